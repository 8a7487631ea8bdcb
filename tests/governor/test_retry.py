import asyncio
import logging
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import paceline
from paceline.clock import SECOND
from paceline.governor.retry import backoff_ns
from paceline.sim import Script
from tests.virtual import BUY, DEPTH, ORDER, World

BOOK = ("GET", DEPTH, {"symbol": "BTCUSDT"})
PLACE = ("POST", ORDER, BUY | {"timeInForce": "GTC", "newClientOrderId": "mine"})


async def with_retries(world, bot, method, path, params, **options):
    for permit in bot.attempts("binance", method, path, params=params, **options):
        async with permit:
            reply = await world.send(permit, method, path, params)
    return reply


def run(script, request, **options):
    world = World()
    world.sim.script(script)
    try:
        result = world.run(with_retries(world, world.bot(), *request, **options))
    except Exception as error:
        result = error
    return result, [arrival.time_ns / SECOND for arrival in world.arrivals()]


@given(st.integers(1, 100), st.integers(0, 200), st.integers())
def test_backoff_doubles_to_a_minute_and_is_never_before_retry_after(failures, after_s, seed):
    delay_s = backoff_ns(failures, after_s * SECOND, Random(seed)) / SECOND

    assert max(min(2 ** (failures - 1), 60), after_s) <= delay_s
    assert delay_s <= max(min(1.2 * 2 ** (failures - 1), 60), after_s + 12)


def test_read_is_tried_five_times_and_then_gives_one_clear_error(caplog):
    with caplog.at_level(logging.WARNING, "paceline"):
        error, times = run(Script(status=502, count=99), BOOK)

    assert isinstance(error, paceline.GaveUp)
    assert "GET /api/v3/depth failed 5 times, last with HTTP 502" in str(error)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert all(base < gap < base * 1.21 for base, gap in zip((1, 2, 4, 8), gaps, strict=True))
    assert sum("GET /api/v3/depth, attempt" in message for message in caplog.messages) == 5


def test_read_is_retried_after_a_lost_reply_and_not_before_retry_after():
    assert run(Script(lose=True), BOOK)[0].status == 200

    reply, (first, second) = run(Script(status=429, retry_after=30), BOOK)

    assert reply.status == 200
    assert 30 <= second - first < 31


def test_final_rejection_is_not_retried():
    reply, times = run(Script(status=400, code=-1121), BOOK)

    assert (reply.status, len(times)) == (400, 1)


@pytest.mark.parametrize(
    "script",
    [Script(status=400, code=-1007, execute=True), Script(status=503), Script(lose=True)],
)
def test_write_is_never_retried_after_an_unknown_outcome(script):
    assert len(run(script, PLACE)[1]) == 1


def test_refused_write_is_retried_only_within_its_deadline():
    reply, times = run(Script(status=429, code=-1015, retry_after=3), PLACE)
    assert (reply.status, len(times)) == (200, 2)

    error, times = run(Script(status=429, code=-1015, retry_after=4, count=9), PLACE)
    assert isinstance(error, paceline.Refused)
    assert times[-1] - times[0] < 10


def test_cancel_withdraws_a_create_that_is_backing_off():
    world = World(delay_ms=100)
    bot = world.bot()
    world.sim.script(Script(status=429, code=-1015, retry_after=2))
    cancel = {"symbol": "BTCUSDT", "origClientOrderId": "mine"}

    async def scenario():
        calls = with_retries(world, bot, *PLACE), world.call(bot, "DELETE", ORDER, cancel)
        return await asyncio.gather(*calls, return_exceptions=True)

    assert isinstance(world.run(scenario())[0], paceline.Withdrawn)
    assert world.sim.report()["orders"] == 0
