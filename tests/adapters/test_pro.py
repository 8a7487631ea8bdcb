"""Unmodified ccxt and ccxt.pro, governed, on every simulated CEX over real sockets."""

import asyncio
import time
from pathlib import Path

import ccxt.pro
import pytest

import paceline
from tests.simulated import CREDENTIALS, point_at, simulator

SYMBOLS = {"binanceusdm": "BTC/USDT:USDT"}
BUY = ("limit", "buy", 0.005, 40_000)
#: Two orders and an exit in each window.
SCARCE = {
    "binance": '[venues.binance.limits.orders_10s]\nwindow = "rolling"',
    "okx": '[venues.okx.limits."POST /api/v5/trade/order"]',
    "bybit": "[venues.bybit.limits.create_spot]",
}


@pytest.fixture
def sim():
    with simulator("--pairs=30") as running:
        yield running


def run(name, sim, work, **settings):
    async def session():
        exchange = point_at(getattr(ccxt.pro, name)(CREDENTIALS | settings), sim.url)
        async with paceline.govern(exchange):
            await exchange.load_markets()
            return await asyncio.wait_for(work(exchange, SYMBOLS.get(name, "BTC/USDT")), 30)

    result = asyncio.run(session())
    assert sim.report()["violations"] == sim.report()["duplicate_orders"] == 0
    return result


@pytest.mark.parametrize("name", ["binanceusdm", "okx", "bybit", "mexc"])
def test_burst_of_orders_and_cancels_breaks_no_limit(name, sim):
    async def work(exchange, symbol):
        async def round_trip():
            order = await exchange.create_order(symbol, *BUY)
            await exchange.cancel_order(order["id"], symbol)

        await asyncio.gather(*(round_trip() for _ in range(70 if name == "okx" else 22)))
        return await exchange.fetch_open_orders(symbol)

    assert run(name, sim, work) == []


@pytest.mark.parametrize("name", SCARCE)
def test_websocket_order_shares_rests_counter_and_is_stamped_after_its_wait(name, sim):
    Path("paceline.toml").write_text(SCARCE[name] + "\ncapacity = 3\nperiod_s = 2")

    async def work(exchange, symbol):
        await exchange.create_order_ws(symbol, *BUY)
        await exchange.create_order(symbol, *BUY)
        started = time.monotonic()
        order = await exchange.create_order_ws(symbol, *BUY)
        return order["id"], time.monotonic() - started

    order_id, waited = run(name, sim, work, options={"recvWindow": 1000})

    assert order_id
    assert waited > 0.2


@pytest.mark.parametrize("name", SCARCE)
def test_refused_websocket_order_leaves_the_connection_open(name, sim):
    Path("paceline.toml").write_text(SCARCE[name] + "\ncapacity = 2\nperiod_s = 600")

    async def work(exchange, symbol):
        order = await exchange.create_order_ws(symbol, *BUY)
        with pytest.raises(ccxt.RateLimitExceeded, match="was not sent"):
            await exchange.create_order_ws(symbol, *BUY)
        await exchange.cancel_order_ws(order["id"], symbol)
        return await exchange.fetch_open_orders(symbol)

    assert run(name, sim, work) == []
    assert sum(arrival["method"] == "DIAL" for arrival in sim.arrivals()) == 1


def test_many_subscriptions_on_one_connection_are_paced(sim):
    async def work(exchange, _):
        symbols = [symbol for symbol in exchange.symbols if symbol.endswith("/USDT")][:9]
        return await asyncio.gather(*map(exchange.watch_ticker, symbols))

    options = {"streamLimits": {"spot": 1}}
    assert len(run("binance", sim, work, options=options, enableRateLimit=False)) == 9


def test_ban_stops_dials(sim):
    async def work(exchange, symbol):
        sim.script(status=418, headers={"Retry-After": "600"})
        with pytest.raises(ccxt.DDoSProtection):
            await exchange.fetch_time()
        with pytest.raises(paceline.Refused):
            await exchange.watch_ticker(symbol)

    run("binance", sim, work)

    assert not any(arrival["method"] == "DIAL" for arrival in sim.arrivals())


@pytest.mark.parametrize("name", SCARCE)
def test_order_that_waits_for_its_dial_is_cancelled_or_refused_in_time(name, sim):
    id_name = "orderLinkId" if name == "bybit" else "clientOrderId"

    async def work(exchange, symbol):
        await exchange.create_order(
            symbol, "market", "buy", 0.005, 40_000 if name != "okx" else None
        )
        sim.script(venue=name, status=418, body="", headers={"Retry-After": "2"})
        with pytest.raises(ccxt.BaseError):
            await exchange.fetch_time()
        exchange.timeout = 500
        with pytest.raises(paceline.Refused):
            await exchange.create_order_ws(symbol, *BUY)

        exchange.timeout = 10_000
        order = asyncio.create_task(exchange.create_order_ws(symbol, *BUY, {"clientOrderId": "a"}))
        await asyncio.sleep(0.1)
        with pytest.raises(ccxt.OrderNotFound):
            await exchange.cancel_order(None, symbol, {id_name: "a"})
        with pytest.raises(paceline.Withdrawn):
            await order
        return await exchange.fetch_open_orders(symbol)

    assert run(name, sim, work) == []


def test_okx_markets_from_a_cache_still_join_rest_and_websocket_counters(sim):
    markets = point_at(ccxt.okx(), sim.url).load_markets()

    async def work(exchange, symbol):
        ways = [exchange.create_order, exchange.create_order_ws] * 35
        return await asyncio.gather(*(create(symbol, *BUY) for create in ways))

    assert len(run("okx", sim, work, markets=markets)) == 70
