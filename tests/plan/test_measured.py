import asyncio

import pytest

from paceline.plan import as_document, as_text, make_plan, with_measured
from paceline.plan.workload import Workload
from paceline.telemetry import Usage
from tests.plan.planning import RULES, bot, counter, plan_of
from tests.virtual import World


def plan_from(usage, gauges=(), times=1, workload=None):
    workload = workload or Workload()
    return make_plan(
        RULES, with_measured(workload, usage, gauges, RULES, egress="", times_symbols=times)
    )


def measure(world, governor):
    for _ in range(14):
        world.run(asyncio.sleep(5))
        governor.telemetry.report()
    return governor.telemetry.usage(), governor.telemetry.gauges()


def depth(name="scanner", venue="binance", environment="production"):
    return Usage(name, venue, environment, "GET /api/v3/depth", "market", 2, {"weight": 50}, 60)


def test_twice_the_symbols_doubles_only_the_calls_that_name_one():
    world = World()
    governor = world.bot()
    world.every(0.5, lambda: world.depth(governor, 500))
    world.every(2, lambda: world.call(governor, "GET", "/api/v3/account"))
    world.every(10, lambda: world.call(governor, "GET", "/api/v3/ticker/24hr"))
    measured = measure(world, governor)

    now, doubled = (as_document(plan_from(*measured, times)) for times in (1, 2))

    assert counter(now, "weight")["at_rest"] == pytest.approx(3000 + 600 + 480, rel=0.02)
    assert counter(doubled, "weight")["at_rest"] == pytest.approx(6000 + 600 + 480, rel=0.02)
    assert (now["fits"], doubled["fits"]) == (True, False)
    assert doubled["bots"][0]["most_symbols"] == pytest.approx(1.44, abs=0.03)
    assert "ask for depth 100" in [s["advice"] for s in doubled["savings"] if s["plan_fits"]]


def test_orders_on_many_instruments_are_not_piled_on_one_counter():
    world = World()
    governor = world.bot()

    async def order(name):
        async with governor.permit("okx", "POST", "/api/v5/trade/order", params={"instId": name}):
            pass

    for number in range(4):
        world.every(0.1, lambda number=number: order(f"COIN{number}-USDT"))

    plan = as_document(plan_from(*measure(world, governor), times=3))

    assert counter(plan, "POST /api/v5/trade/order")["at_rest"] == pytest.approx(21, abs=1)


def test_a_new_bot_is_planned_beside_the_running_ones():
    new = plan_of(bot("binance", 'ticker = "1s"', "scanner", symbols=10)).workload

    plan = plan_from([depth()], workload=new)

    assert counter(as_document(plan), "weight")["at_rest"] == 3000 + 1200
    assert "scanner: 1.4 times its symbols" in as_text(plan)
    assert "scanner: 20 symbols" in as_text(plan)


def test_other_budgets_are_left_out_with_a_note():
    usage = [depth(), depth("b", environment="testnet"), depth("c", "kraken")]

    plan = as_document(plan_from(usage))

    assert counter(plan, "weight")["at_rest"] == 3000
    assert ["testnet" in plan["notes"][0], "kraken" in plan["notes"][1]] == [True, True]
