import asyncio

from paceline.clock import SECOND
from paceline.net.concurrency import Concurrency, ConcurrencyLimits, Slots
from tests.virtual import World


def after_429s(count):
    concurrency = Concurrency(ConcurrencyLimits(), 0)
    for _ in range(count):
        concurrency.note_429(0)
    return concurrency


def test_it_starts_at_six_and_each_429_halves_it_down_to_two():
    assert [after_429s(count).limit(0) for count in range(3)] == [6, 3, 2]


def test_each_thirty_seconds_without_a_429_adds_one_up_to_eight():
    concurrency = after_429s(1)
    moments = (30 * SECOND - 1, 30 * SECOND, 60 * SECOND, 3600 * SECOND)

    assert [concurrency.limit(now) for now in moments] == [3, 4, 5, 8]
    concurrency.note_429(3600 * SECOND)
    assert [concurrency.limit(3600 * SECOND + later) for later in moments[:2]] == [4, 5]


def test_three_in_a_row_open_the_breaker_for_fifteen_seconds():
    assert not after_429s(2).is_open(0)
    concurrency = after_429s(3)
    concurrency.note_429(SECOND)  # It was already in flight.

    assert concurrency.is_open(15 * SECOND - 1)
    assert not concurrency.is_open(15 * SECOND)
    assert concurrency.limit(15 * SECOND) == 2


def test_any_other_answer_ends_the_row():
    concurrency = after_429s(2)
    concurrency.note_answer()
    concurrency.note_429(0)

    assert not concurrency.is_open(0)


def test_a_cap_holds_until_it_is_lifted():
    concurrency = after_429s(0)
    concurrency.cap(4)
    assert concurrency.limit(3600 * SECOND) == 4
    concurrency.cap(None)
    assert concurrency.limit(3600 * SECOND) == 8


def test_slots_follow_their_size_and_turn_away_who_waits_too_long():
    world, size, starts = World(second=0), [3], []
    slots = Slots(lambda: size[0])

    async def work():
        async with slots.take(2.5):
            starts.append(world.now)
            await asyncio.sleep(1)
            size[0] = 1

    async def six():
        return await asyncio.gather(*[work() for _ in range(6)], return_exceptions=True)

    outcomes = world.run(six())

    assert starts == [0, 0, 0, 1, 2]
    assert [type(each) for each in outcomes].count(TimeoutError) == 1
    assert slots.taken == 0
