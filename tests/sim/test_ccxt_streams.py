"""Unmodified ccxt.pro follows books, orders and fills on the spot venues, over real sockets."""

import asyncio

import ccxt.pro
import pytest

from tests.sim.streams import EXCHANGES
from tests.simulated import CREDENTIALS, point_at, simulator

SYMBOL = "ETH/USDT"
ROOMY = ("mexc.requests", "mexc.weight", "mexc.orders", "okx.ws_dials")
PATIENCE_S = 60


@pytest.fixture(scope="module")
def sim():
    with simulator(*(f"--limit={name}=10000" for name in ROOMY)) as process:
        yield process
        assert (process.errors(), process.report()["violations"]) == ("", 0)


def run(sim, venue, scenario):
    async def connected():
        # By default ccxt waits for 25 MEXC frames before it fetches a snapshot.
        options = {"watchOrderBook": {"snapshotDelay": 2}} if venue == "mexc" else {}
        settings = {**CREDENTIALS, "enableRateLimit": False, "timeout": 30_000, "options": options}
        exchange = point_at(getattr(ccxt.pro, venue)(settings), sim.url)
        async with exchange, asyncio.timeout(PATIENCE_S):
            await exchange.load_markets()
            return await scenario(exchange)

    return asyncio.run(connected())


def levels(book):
    return [[[float(n) for n in level[:2]] for level in book[s][:20]] for s in ("bids", "asks")]


@pytest.mark.parametrize("venue", EXCHANGES)
def test_a_watched_book_comes_to_rest_on_the_true_one(sim, venue):
    async def watch(exchange):
        for _ in range(4):
            book = await exchange.watch_order_book(SYMBOL)
        sim.disturb("quiet", match=SYMBOL, seconds=PATIENCE_S)
        truth = levels(sim.book(SYMBOL))
        while levels(book) != truth:
            await asyncio.sleep(0.02)
        return levels(book), truth

    sim.calm()
    watched, truth = run(sim, venue, watch)

    assert watched == truth
    assert [len(side) for side in watched] == [20, 20]


@pytest.mark.parametrize("venue", EXCHANGES)
def test_orders_and_own_trades_are_watched(sim, venue):
    async def filled(exchange):
        while True:
            for order in await exchange.watch_orders(SYMBOL):
                if order["status"] == "closed":
                    return order

    async def trade(exchange):
        watching = asyncio.gather(filled(exchange), exchange.watch_my_trades(SYMBOL))
        # ccxt does not say when a subscription is in place, so trade until both have heard.
        while not watching.done():
            await exchange.create_order(SYMBOL, "limit", "buy", 0.01, 3500)
            await asyncio.wait([watching], timeout=0.25)
        return await watching

    order, (fill, *_) = run(sim, venue, trade)

    truth = {each["id"]: each for each in sim.orders(venue)}
    assert (order["side"], order["filled"], truth[order["id"]]["state"]) == ("buy", 0.01, "filled")
    assert fill["amount"] == 0.01
    assert fill["price"] == pytest.approx(float(truth[fill["order"]]["filled_value"]) / 0.01)


@pytest.mark.parametrize("venue", EXCHANGES)
def test_public_trades_and_fee_rates_are_fetched(sim, venue):
    async def fetch(exchange):
        return await exchange.fetch_trades(SYMBOL, limit=7), await exchange.fetch_trading_fee(
            SYMBOL
        )

    trades, fee = run(sim, venue, fetch)

    assert {trade["side"] for trade in trades} == {"buy", "sell"}
    assert [trade["price"] for trade in trades] == pytest.approx([3000] * 7, rel=0.03)
    assert (fee["maker"], fee["taker"]) == (0.001, 0.001)


@pytest.mark.parametrize("venue", ["binance", "okx", "bybit"])
def test_an_order_is_edited(sim, venue):
    async def edit(exchange):
        order = await exchange.create_order(SYMBOL, "limit", "buy", 1, 2000)
        return await exchange.edit_order(order["id"], SYMBOL, "limit", "buy", 2, 2100)

    edited = run(sim, venue, edit)

    (truth,) = (order for order in sim.orders(venue) if order["state"] == "open")
    assert (truth["id"], truth["quantity"], truth["price"]) == (edited["id"], "2", "2100")


def test_a_dropped_connection_reaches_the_client(sim):
    async def watch(exchange):
        await exchange.watch_order_book(SYMBOL)
        sim.disturb("drop", venue="okx")
        while True:
            await exchange.watch_order_book(SYMBOL)

    sim.calm()
    with pytest.raises(ccxt.NetworkError):
        run(sim, "okx", watch)


def test_a_stalled_order_expires_on_its_way(sim):
    async def order(exchange):
        sim.disturb("stall", venue="binance", match="POST api/v3/order", delay_ms=300)
        await exchange.create_order(SYMBOL, "limit", "buy", 1, 2000, {"recvWindow": 200})

    with pytest.raises(ccxt.InvalidNonce):
        run(sim, "binance", order)


def test_chaos_and_keys_are_set_by_control_call(sim):
    async def order(exchange):
        await exchange.create_order(SYMBOL, "market", "sell", 1)

    sim.set_chaos(unclear_replies=1)
    with pytest.raises(ccxt.BaseError):
        run(sim, "okx", order)
    sim.set_chaos()

    assert sim.report()["venues"]["okx"]["scripted"] == 1
    with pytest.raises(ValueError, match="PEM"):
        sim.add_key("testkey", "nonsense")
