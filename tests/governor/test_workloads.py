"""Fleets under overload, counted by the simulator, on virtual time."""

import asyncio

import pytest

import paceline
from paceline.demo.workload import share
from paceline.sim import Script
from tests.virtual import DEPTH, World, admitted, longest_gap

FAULTS = {
    "clean": {},
    "ahead": {"jitter_ms": (5, 400), "skew_ms": 3000},
    "behind": {"jitter_ms": (5, 400), "skew_ms": -3000},
}


def start_bot(world, index, bots, **options):
    """One bot's share of the demo's work. Returns its light pollers' answers, and order waits."""
    bot, light, waits = world.bot(), [], []

    def read(poller):
        if poller.symbol:
            return world.depth(bot, poller.depth, **options)
        return world.call(bot, "GET", "/api/v3/account", **options)

    async def order():
        asked = world.now
        async with bot.permit("binance", "POST", "/api/v3/order"):
            waits.append(world.now - asked)

    for poller in share(index, bots):
        answers = world.every(poller.every_s, lambda poller=poller: read(poller))
        light += [answers] * (poller.weight == 5)
    world.every(bots, lambda: world.order(bot, **options))
    world.every(bots, order)
    return light, waits


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("bots", [1, 4])
def test_three_times_the_budget_draws_no_refusal_and_delays_no_order(bots, fault):
    world = World(second=30, **FAULTS[fault])
    fleet = [start_bot(world, index, bots) for index in range(bots)]

    world.wait(215)

    skew = FAULTS[fault].get("skew_ms", 0) / 1000
    assert world.violations == 0
    assert world.weight(60 - skew, 240 - skew) / 3 >= (0.85 * 6000 if skew else 0.97 * 5400)
    assert max(longest_gap(answers) for light, _ in fleet for answers in light) < 5
    assert max(wait for _, waits in fleet for wait in waits) == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_bots_that_never_show_a_reply_are_safe_too(fault):
    world = World(second=30, **FAULTS[fault])
    for index in range(4):
        start_bot(world, index, 4, observe=False)

    world.wait(155)

    assert world.violations == 0
    assert world.weight(60, 180) / 2 > 0.7 * 6000


@pytest.mark.parametrize("fault", [{"foreign_weight": 3000}, {"lost_replies": 0.1}])
def test_foreign_client_and_lost_replies_draw_no_refusal(fault):
    world = World(second=30, jitter_ms=(5, 400), **fault)
    for index in range(4):
        start_bot(world, index, 4)

    world.wait(155)

    assert world.violations == 0
    assert world.weight(60, 180) / 2 > 0.8 * (5400 - fault.get("foreign_weight", 0))


def test_burst_finds_out_about_a_foreign_client_first():
    world = World()
    world.sim.spend(5500)
    bot = world.bot()

    async def burst():
        calls = (world.depth(bot, 1000, timeout=5) for _ in range(20))
        return await asyncio.gather(*calls, return_exceptions=True)

    assert sum(isinstance(result, paceline.Refused) for result in world.run(burst())) == 19
    assert world.violations == 0


def test_our_charge_equals_the_simulators_with_and_without_a_symbol():
    world = World(second=5)
    bot = world.bot()
    for path in ("/api/v3/ticker/24hr", "/api/v3/openOrders"):
        for params in ({}, {"symbol": "BTCUSDT"}):
            world.every(0.3, lambda p=path, q=params: world.call(bot, "GET", p, q, observe=False))

    world.wait(40)

    counted = sum(arrival.weight for arrival in world.arrivals())
    assert {arrival.weight for arrival in world.arrivals()} == {2, 6, 80}
    assert admitted(bot, "DELETE", "/api/v3/order") == 6000 - counted


@pytest.mark.parametrize("status", [429, 418])
def test_one_refusal_stops_every_bot_and_then_traffic_ramps_up(status):
    world = World(second=5, delay_ms=20)
    bots = [world.bot() for _ in range(3)]
    for index in range(50):
        world.every(1, lambda bot=bots[index % 3]: world.depth(bot))
    world.wait(3)
    world.sim.script(Script(status=status, retry_after=30))

    world.wait(40)

    refused_at = 5 + (world.arrivals(status=status)[0].time_ns - world.true_ns()) / 1e9 + 43
    back = refused_at + 30
    assert not world.arrivals(refused_at + 0.05, back)
    ramp = [len(world.arrivals(back + second, back + second + 1)) for second in range(3)]
    assert 0 < ramp[0] < ramp[1] < ramp[2]
    assert ramp[0] <= 6
    assert world.sim.report()["bans"] <= (status == 418)


def test_idle_bots_lend_their_share_and_get_it_back():
    world = World(second=0)
    bots = [world.bot() for _ in range(10)]

    def hammer(index, pollers):
        for _ in range(pollers):
            limit = (100, 500, 1000)[index % 3]
            world.every(0, lambda limit=limit: world.depth(bots[index], limit, client=str(index)))

    hammer(0, pollers=30)
    for index in range(1, 10):
        world.every(10, lambda index=index: world.depth(bots[index]))
    world.wait(120)
    assert world.weight(60, 120, client="0") > 0.9 * 5400

    for index in range(1, 10):
        hammer(index, pollers=1)
    world.wait(60)

    shares = [world.weight(120, 180, client=str(index)) for index in range(10)]
    assert 0.75 * 540 < min(shares) <= max(shares) < 1.25 * 540


@pytest.fixture
def overloaded():
    """Twenty seconds into a window that one bot's light calls would fill many times over."""
    world = World(second=0)
    hog = world.bot()
    for _ in range(30):
        world.every(0, lambda: world.depth(hog))
    world.wait(20)
    return world, hog


@pytest.mark.parametrize("same_bot", [True, False])
def test_heavy_request_is_not_starved_by_light_ones(overloaded, same_bot):
    world, hog = overloaded

    world.run(world.depth(hog if same_bot else world.bot(), 5000))

    assert world.now < 20 + (15 if same_bot else 10)


def test_heavy_call_that_times_out_gets_through_on_a_later_try(overloaded):
    world, hog = overloaded
    answers = world.every(1, lambda: world.depth(hog, 5000, timeout=6))

    world.wait(30)

    assert answers


def test_restarted_bot_trades_at_once_under_overload(overloaded):
    world, _ = overloaded
    bot = world.bot()

    async def start_up():
        await world.call(bot, "GET", "/api/v3/exchangeInfo")
        await world.call(bot, "GET", "/api/v3/account")
        await world.order(bot)

    world.run(start_up())

    assert world.now < 20.05


def test_a_third_of_the_ceiling_goes_at_once_whenever_the_burst_starts():
    for second in (5, 30, 50):
        assert admitted(World(second).bot(), "GET", DEPTH, params={"limit": 1000}) == 1800 // 50


def test_pacing_ends_when_the_overload_does():
    world = World(second=4)
    bot = world.bot()
    admitted(bot, "GET", DEPTH)
    world.every(0.2, lambda: world.depth(bot))

    world.wait(30)

    assert admitted(bot, "GET", DEPTH) * 5 > 1000


def test_heavy_call_is_not_starved_on_a_short_window():
    config = '[venues.binance.limits.weight]\nwindow = "rolling"\nperiod_s = 2\ncapacity = 100'
    world = World()
    light, heavy = world.bot(config), world.bot(config)
    for _ in range(18):
        world.every(1, lambda: world.depth(light, observe=False))
    world.wait(5)

    world.run(world.depth(heavy, 1000, observe=False))

    assert world.now < 15 + 5
