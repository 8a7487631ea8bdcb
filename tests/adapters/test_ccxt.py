"""Unmodified ccxt, governed, against the simulator over real sockets."""

import asyncio
import logging
import subprocess
import sys
import time
from contextvars import copy_context
from pathlib import Path
from types import SimpleNamespace

import ccxt
import ccxt.async_support
import ccxt.pro
import pytest

import paceline
from tests.simulated import CREDENTIALS, point_at, simulator

BUY = ("BTC/USDT", "limit", "buy", 0.001, 40_000)
DEPTH, ORDER = "/api/v3/depth", "/api/v3/order"
ONE_ORDER = '[venues.binance.limits.orders_10s]\ncapacity = 2\nwindow = "rolling"\nperiod_s = {}'


@pytest.fixture
def sim():
    with simulator() as running:
        yield running


class Blocking:
    """An async exchange behind plain calls, so that one test serves every flavour."""

    def __init__(self, exchange, runner):
        self.exchange, self._runner = exchange, runner

    def __getattr__(self, name):
        async def call(*arguments):
            return await getattr(self.exchange, name)(*arguments)

        return lambda *arguments: self._runner.run(call(*arguments), context=copy_context())


@pytest.fixture(params=[ccxt, ccxt.async_support], ids=["sync", "async"])
def connect(request, sim):
    made = []

    def connect(module=request.param, **settings):
        exchange = point_at(module.binance(CREDENTIALS | settings), sim.url)
        assert paceline.govern(exchange) is paceline.govern(exchange) is exchange
        made.append(exchange if exchange.synchronous else Blocking(exchange, runner))
        made[-1].load_markets()
        return made[-1]

    with asyncio.Runner() as runner:
        yield connect
        for exchange in made:
            exchange.close()


def sent(sim, path):
    return [SimpleNamespace(**arrival) for arrival in sim.arrivals() if arrival["path"] == path]


def test_a_bots_whole_round(connect, sim, caplog):
    with caplog.at_level(logging.WARNING, "paceline"):
        for exchange in (connect(), connect(ccxt.pro)):
            assert exchange.fetch_order_book("BTC/USDT")["bids"]
            assert exchange.fetch_ohlcv("BTC/USDT")
            assert exchange.fetch_balance()["USDT"]["free"]
            order = exchange.create_order(*BUY)
            assert exchange.fetch_order(order["id"], "BTC/USDT")["status"] == "open"
            assert exchange.cancel_order(order["id"], "BTC/USDT")["status"] == "canceled"

    assert len(sent(sim, ORDER)) == 6
    assert not caplog.messages
    assert b"testkey" not in Path("state/budget").read_bytes()


def test_ban_stops_other_objects_and_reaches_their_handlers(connect, sim):
    first, second = connect(), connect(apiKey="another")
    sim.script(path=DEPTH, status=418, retry_after=900)
    with pytest.raises(ccxt.DDoSProtection) as from_venue:
        first.fetch_order_book("BTC/USDT")

    with pytest.raises(paceline.Refused) as refusal:
        second.create_order(*BUY)

    assert not isinstance(from_venue.value, paceline.Refused)
    assert isinstance(refusal.value, ccxt.DDoSProtection)
    assert isinstance(refusal.value, ccxt.RateLimitExceeded)
    assert refusal.value.retry_after == pytest.approx(900, abs=30)
    assert second.fapipublic_get_time()["serverTime"]
    assert sim.report()["violations"] == 0


def test_it_waits_before_signing(connect, sim):
    Path("paceline.toml").write_text(ONE_ORDER.format(2))
    exchange = connect(options={"recvWindow": 1500})

    exchange.create_order(*BUY)
    exchange.create_order(*BUY)

    first, second = sent(sim, ORDER)
    assert second.time_ns - first.time_ns >= 2 * 10**9
    assert second.status == 200


def test_wait_limit_is_the_clients_timeout_and_lane_overrides_reach_ccxt(connect, sim):
    Path("paceline.toml").write_text(ONE_ORDER.format(9))
    exchange = connect(timeout=4000)
    exchange.create_order(*BUY)

    with pytest.raises(paceline.Refused, match="only 4 s"):
        exchange.create_order(*BUY)

    with paceline.lane("exit"):
        assert exchange.create_order(*BUY)["status"] == "open"


def test_retries_only_as_often_as_asked_and_keeps_the_exception_type(connect, sim):
    sim.script(path=DEPTH, status=502, count=3)
    with pytest.raises(ccxt.OperationFailed):
        connect().fetch_order_book("BTC/USDT")
    assert len(sent(sim, DEPTH)) == 1

    with pytest.raises(ccxt.OperationFailed) as error:
        connect(options={"maxRetriesOnFailure": 1}).fetch_order_book("BTC/USDT")

    _, first, second = sent(sim, DEPTH)
    assert second.time_ns - first.time_ns >= 10**9
    assert "failed 2 times" in error.value.__notes__[0]


def test_order_is_resent_after_a_refusal_but_never_after_a_timeout(connect, sim):
    exchange = connect(options={"maxRetriesOnFailure": 3})
    sim.script(path=ORDER, status=429, code=-1015, retry_after=1)
    assert exchange.create_order(*BUY)["status"] == "open"
    sim.script(path=ORDER, status=400, code=-1007, execute=True)

    with pytest.raises(ccxt.RequestTimeout):
        exchange.create_order("BTC/USDT", "market", "buy", 0.001)

    report = sim.report()
    assert (len(sent(sim, ORDER)), report["orders"], report["duplicate_orders"]) == (3, 2, 0)
    assert report["violations"] == 0


def test_call_that_fails_to_sign_costs_nothing(connect):
    Path("paceline.toml").write_text(ONE_ORDER.format(600))
    with pytest.raises(ccxt.AuthenticationError):
        connect(apiKey="", secret="").private_post_order({"symbol": "BTCUSDT"})

    assert connect().create_order(*BUY)["status"] == "open"


def test_cancel_of_a_queued_order_sends_nothing(sim):
    Path("paceline.toml").write_text(ONE_ORDER.format(8))

    async def scenario():
        async with point_at(ccxt.async_support.binance(CREDENTIALS), sim.url) as exchange:
            await paceline.govern(exchange).create_order(*BUY)
            name = {"clientOrderId": "mine"}
            create = asyncio.ensure_future(exchange.create_order(*BUY, name))
            await asyncio.sleep(0.1)
            with pytest.raises(ccxt.OrderNotFound):
                await exchange.cancel_order(None, "BTC/USDT", name)
            with pytest.raises(paceline.Withdrawn):
                await create

    asyncio.run(scenario())

    assert len(sent(sim, ORDER)) == 1


def test_restarted_bot_remembers_the_ban_until_reset(sim):
    bot = f"""
import ccxt, paceline
from paceline.demo import point_at
try:
    paceline.govern(point_at(ccxt.binance(), {sim.url!r})).public_get_time()
    print("answered")
except ccxt.DDoSProtection as error:
    print(type(error).__name__)
"""

    def run(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, **options
        )

    sim.script(status=418, retry_after=900)
    assert [run("-c", bot).stdout for _ in range(2)] == ["DDoSProtection\n", "Refused\n"]
    assert run("-m", "paceline", "reset", "binance", input="n\n").returncode == 1
    assert "cleared: 2" in run("-m", "paceline", "reset", "BINANCE", input="y\n").stdout
    assert len(sim.arrivals()) == 1
    assert run("-c", bot).stdout == "DDoSProtection\n"


def test_clients_proxy_has_ip_counters_of_its_own(sim):
    sim.script(status=418, retry_after=900)
    direct = paceline.govern(point_at(ccxt.binance(), sim.url))
    with pytest.raises(ccxt.DDoSProtection):
        direct.public_get_time()

    with simulator() as elsewhere:
        proxied = paceline.govern(point_at(ccxt.binance({"httpProxy": elsewhere.url}), sim.url))
        assert proxied.public_get_time()["serverTime"] / 1000 == pytest.approx(time.time(), abs=60)


def test_what_cannot_be_governed_says_why():
    with pytest.raises(paceline.ConfigError, match="ccxt exchange object"):
        paceline.govern(ccxt.binance)
