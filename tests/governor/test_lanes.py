"""Priority, waiting and holds, on virtual time."""

import asyncio
import logging
from contextvars import Context

import pytest

import paceline
from tests.virtual import BUY, DEPTH, ORDER, World, admitted

KLINES = "/api/v3/klines"
CANDLE = {"symbol": "BTCUSDT", "interval": "1m", "limit": 1}
RESTING = {"timeInForce": "GTC", "newClientOrderId": "mine"}
CANCEL = {"symbol": "BTCUSDT", "origClientOrderId": "mine"}


@pytest.fixture
def world():
    return World(second=11)


def test_each_lane_stops_at_its_ceiling_across_bots(world):
    config = "[venues.binance.limits.weight]\ncapacity = 100\nperiod_s = 20"
    lanes = ["market", "account", "status", "order", "exit"]

    room = [admitted(world.bot(config), "GET", "/api/v3/time", lane=lane) for lane in lanes]

    assert room == [90, 5, 2, 2, 1]


def test_lane_block_overrides_the_inferred_lane(world):
    bot = world.bot()
    assert admitted(bot, "POST", ORDER) == 99

    with paceline.lane("EXIT"):
        assert admitted(bot, "POST", ORDER) == 1


def test_orders_pass_thousands_of_queued_candles(world):
    bot = world.bot()

    async def scenario():
        candles = [world.call(bot, "GET", KLINES, CANDLE, timeout=20) for _ in range(3000)]
        results = asyncio.gather(*candles, return_exceptions=True)
        await asyncio.sleep(1)
        started = world.now
        await world.call(bot, "DELETE", ORDER, CANCEL)
        await world.order(bot)
        return world.now - started, await results

    elapsed, results = world.run(scenario())

    refused = [result for result in results if isinstance(result, paceline.Refused)]
    assert elapsed < 0.05
    assert len(refused) + len(world.arrivals(path=KLINES)) == 3000
    assert 1000 < len(refused) < 2000
    assert world.violations == 0


def test_simultaneous_orders_and_an_idle_burst_go_at_once(world):
    bot = world.bot()

    async def scenario():
        await asyncio.gather(*(world.order(bot) for _ in range(5)))
        await asyncio.gather(*(world.depth(bot, 1000) for _ in range(20)))

    world.run(scenario())

    assert len({arrival.time_ns for arrival in world.arrivals(path=ORDER)}) == 1
    assert len(world.arrivals(11, 11.1, status=200)) == 25


def test_wait_known_to_pass_its_limit_is_refused_at_once_and_says_when(world):
    bot = world.bot("[venues.binance.limits.orders_10s]\ncapacity = 2")
    world.run(world.call(bot, "GET", "/api/v3/time"))
    world.run(world.order(bot))

    with pytest.raises(paceline.Refused, match="orders_10s") as refusal:
        world.run(world.order(bot, timeout=5))

    assert world.now < 11.1
    assert refusal.value.retry_after == pytest.approx(9.1, abs=0.05)
    world.run(world.order(bot))
    assert world.now == pytest.approx(20.1, abs=0.05)


def test_order_waits_ten_seconds_at_most_and_a_read_five_minutes(world):
    bot = world.bot()
    with bot.permit("binance", "GET", DEPTH) as permit:
        permit.observe(418, {"Retry-After": "120"})

    with pytest.raises(paceline.Refused):
        world.run(world.order(bot, lane="exit"))
    with pytest.raises(paceline.Refused), bot.permit("binance", "GET", DEPTH):
        pass
    world.run(world.depth(bot))

    assert world.now == pytest.approx(131, abs=0.1)


def test_queue_too_deep_to_be_served_in_time_is_refused_at_once(world):
    bot = world.bot()

    async def scenario():
        orders = [asyncio.ensure_future(world.order(bot, timeout=15)) for _ in range(400)]
        await asyncio.sleep(0.5)
        refused_early = sum(order.done() and bool(order.exception()) for order in orders)
        await asyncio.gather(*orders, return_exceptions=True)
        return refused_early

    assert world.run(scenario()) == 400 - 2 * 99
    assert world.violations == 0


def test_cancelled_waiters_cost_nothing_and_block_nobody(world):
    bot = world.bot()
    admitted(bot, "POST", ORDER)

    async def scenario():
        orders = [asyncio.ensure_future(world.order(bot, timeout=30)) for _ in range(50)]
        await asyncio.sleep(1)
        for order in orders[:-1]:
            order.cancel()
        await orders[-1]

    world.run(scenario())

    assert len(world.arrivals()) == 1
    assert admitted(bot, "POST", ORDER) == 98


def test_waiting_is_driven_by_timers(world):
    bot = world.bot()
    with bot.permit("binance", "GET", DEPTH) as permit:
        permit.observe(429, {"Retry-After": "100"})
    timers = []
    call_at = world.loop.call_at
    world.loop.call_at = lambda *given, **named: timers.append(1) or call_at(*given, **named)

    async def scenario():
        waiters = asyncio.gather(*(world.depth(bot) for _ in range(1000)))
        await asyncio.wait([waiters], timeout=90)
        waiters.cancel()
        await asyncio.gather(waiters, return_exceptions=True)

    world.run(scenario())

    assert len(timers) < 1000 + 100


def test_exception_with_nothing_observed_is_still_in_flight(world):
    bot = world.bot('[venues.binance.limits.orders_10s]\nwindow = "rolling"\ncapacity = 2')
    with pytest.raises(TimeoutError), bot.permit("binance", "POST", ORDER):
        raise TimeoutError

    world.wait(39)
    assert admitted(bot, "POST", ORDER) == 0
    world.wait(2)
    assert admitted(bot, "POST", ORDER) == 1


@pytest.mark.parametrize(
    ("path", "params", "is_moot"),
    [(ORDER, CANCEL, True), ("/api/v3/openOrders", {"symbol": "BTCUSDT"}, False)],
)
def test_cancel_withdraws_the_queued_create_it_covers(world, path, params, is_moot):
    bot = world.bot()
    admitted(bot, "POST", ORDER)

    async def scenario():
        others = [{"symbol": "ETHUSDT", "price": "2000", "quantity": "0.01"} | RESTING, {}]
        creates = [world.order(bot, order, timeout=30) for order in (*others, RESTING)]
        creates = asyncio.gather(*creates, return_exceptions=True)
        await asyncio.sleep(1)
        async with bot.permit("binance", "DELETE", path, params=params) as cancel:
            assert cancel.is_moot == is_moot
        return await creates

    other_symbol, immediate, covered = world.run(scenario())

    assert isinstance(covered, paceline.Withdrawn)
    assert other_symbol.status == immediate.status == 200
    assert len(world.arrivals()) == 2


@pytest.mark.parametrize("seed", range(10))
def test_cancel_follows_a_create_that_has_left(seed):
    world = World(seed=seed, jitter_ms=(5, 400))
    bot = world.bot()

    async def scenario():
        return await asyncio.gather(
            world.order(bot, RESTING), world.call(bot, "DELETE", ORDER, CANCEL)
        )

    assert world.run(scenario())[1].json()["status"] == "CANCELED"


def test_look_up_of_an_unknown_outcome_takes_the_exit_lane(world):
    bot = world.bot()
    assert admitted(bot, "GET", ORDER, params=CANCEL) == 5820 // 4
    with bot.permit("binance", "POST", ORDER, params=BUY) as permit:
        permit.observe(503)

    assert admitted(bot, "GET", ORDER, params={"symbol": "ETHUSDT"}) == 0
    assert admitted(bot, "GET", ORDER, params=CANCEL) == 5


def test_hold_keeps_room_from_other_bots_and_returns_what_is_unused(world):
    trader, rival = world.bot(), world.bot()

    async def scenario():
        async with trader.hold("binance", "POST", ORDER, count=3):
            assert Context().run(admitted, rival, "POST", ORDER) == 96
            assert admitted(trader, "POST", ORDER, most=2) == 2
        assert admitted(rival, "POST", ORDER) == 1
        with pytest.raises(paceline.Refused), trader.hold("binance", "POST", ORDER, timeout=0):
            pass

    world.run(scenario())


def test_only_loopback_test_hosts_and_egresses_have_budgets_of_their_own(world):
    bot = world.bot("[venues.binance.limits.weight]\ncapacity = 10")

    def room(bot, base_url):
        return admitted(bot, "DELETE", ORDER, base_url=base_url, most=11)

    assert room(bot, None) == 10
    assert room(bot, "https://api3.binance.com") == room(bot, "https://mirror.invalid") == 0
    assert room(bot, "https://testnet.binance.vision") == room(bot, "http://127.0.0.1:1") == 10
    assert room(bot, "http://localhost:1/binance") == 0
    assert room(bot, "http://localhost:2") == 10
    assert room(world.bot('egress = "second"'), None) == 11


def test_unknown_endpoint_is_logged_once_without_its_query(world, caplog):
    bot = world.bot()

    with caplog.at_level(logging.WARNING, "paceline"):
        for signature in ("abc", "def"):
            admitted(bot, "get", f"/api/v3/new?signature={signature}", most=1)

    assert ["GET /api/v3/new is" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("path", [ORDER, f"{ORDER}/cancelReplace"])
def test_cancel_is_sent_if_a_live_order_may_bear_the_withdrawn_id(world, path):
    bot, named = world.bot(), {"symbol": "BTCUSDT", "newClientOrderId": "a"}
    if path == ORDER:
        admitted(bot, "POST", ORDER, most=1, params=named)
    admitted(bot, "POST", ORDER)

    async def scene():
        create = asyncio.create_task(world.call(bot, "POST", path, named, timeout=60))
        await asyncio.sleep(0.1)
        cancel = {"symbol": "BTCUSDT", "origClientOrderId": "a"}
        async with bot.permit("binance", "DELETE", ORDER, params=cancel) as permit:
            assert not permit.is_moot
        with pytest.raises(paceline.Withdrawn):
            await create

    world.run(scene())


def test_cancel_all_reaches_the_queued_orders_of_the_governors_other_bots(world):
    grid = world.bot()
    admitted(grid, "POST", ORDER)

    async def scene():
        create = asyncio.create_task(world.order(grid, {"timeInForce": "GTC"}, timeout=60))
        await asyncio.sleep(0.1)
        await world.call(grid.bot("panic"), "DELETE", "/api/v3/openOrders", {"symbol": "BTCUSDT"})
        with pytest.raises(paceline.Withdrawn):
            await create

    world.run(scene())
