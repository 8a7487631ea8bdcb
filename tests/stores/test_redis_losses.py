"""Redis loses data, loses touch, or has its clock set. On virtual time."""

import pytest

import paceline
from paceline.clock import DAY, MINUTE, SECOND
from paceline.governor.stores import Unreachable
from paceline.governor.stores.redis.script import FORMAT_KEY, LEDGER_KEY
from paceline.ledger import Cause, Fate, Lane, Outcome, Pause, Wait, Window
from tests.ledger.books import bill, limit
from tests.stores.test_contract import gauge, refusal, spend
from tests.stores.virtual_redis import RedisWorld
from tests.virtual import ORDER, admitted

WEIGHT = limit("weight", Window.ROLLING, 1000, ceilings=(1000, 1000, 1000, 1000, 900))
CANCEL = bill(WEIGHT(), lane=Lane.EXIT)


@pytest.fixture
def world():
    return RedisWorld()


def empty(world):
    world.client.delete(LEDGER_KEY, FORMAT_KEY)


def cancels(store):
    """How many exits go now, from the store or else from the allowance."""
    for count in range(10_000):
        try:
            answer = store.reserve(CANCEL, None)
        except Unreachable:
            answer = store.borrow(CANCEL)
        if isinstance(answer, Wait):
            return count
        store.settle(CANCEL, answer, None)
    return None


def reconnect(store):
    store.is_cut_off = False
    store.tend()


def admitted_while_time_passes(world, bot):
    answers = world.every(0.1, lambda: world.depth(bot, timeout=0))
    world.wait(2)
    return len(answers)


LOSSES = {
    "emptied": lambda world, _: empty(world),
    "evicted": lambda world, _: world.client.delete(LEDGER_KEY),
    "old snapshot": lambda world, old: world.client.restore(LEDGER_KEY, 0, old, replace=True),
    "header garbled": lambda world, _: world.client.hset(LEDGER_KEY, "header", b"\xc1"),
    "time deleted": lambda world, _: world.client.hdel(LEDGER_KEY, "time"),
    "counter garbled": lambda world, _: world.client.hset(
        LEDGER_KEY, "h:binance/production/shared/raw_requests", "text"
    ),
}


@pytest.mark.parametrize("how", LOSSES)
def test_loss_gives_nobody_a_fresh_budget_but_lets_exits_go(world, how, caplog):
    bot = world.bot()
    admitted(bot, "DELETE", ORDER, most=300)
    old = world.client.dump(LEDGER_KEY)
    admitted(bot, "DELETE", ORDER, most=300)
    world.wait(2)

    LOSSES[how](world, old)

    assert admitted_while_time_passes(world, bot) == 0
    newcomer = world.bot()
    assert [admitted(each, "POST", ORDER) for each in (bot, newcomer)] == [0, 0]
    assert [admitted(each, "DELETE", ORDER) for each in (bot, newcomer)] == [60, 0]
    assert sum("lost data" in message for message in caplog.messages) == 1
    world.wait(60)
    assert admitted(newcomer, "POST", ORDER) == 99


def test_newcomer_to_an_empty_redis_waits_for_bots_that_know_better(world):
    veteran = world.store()
    empty(world)
    newcomer = world.store()
    assert newcomer.reserve(bill(), None)[:2] == (Cause.DAMAGED, 0.75 * SECOND)

    veteran.tend()

    assert newcomer.reserve(bill(), None)[:2] == (Cause.DAMAGED, MINUTE)


def test_venues_own_count_does_not_use_up_the_exits_share_after_a_loss(world):
    store = world.store()
    empty(world)
    store.tend()

    spend(store, CANCEL, Outcome(Fate.ANSWERED, {1: 995}))

    assert cancels(store) == 5


def test_ban_that_any_bot_knows_outlives_the_loss(world):
    banned, bystander = world.store(), world.store()
    spend(banned, bill(), refusal(600, status=418))
    world.wait(100)
    banned.cut_off()
    empty(world)

    bystander.tend()

    newcomer = world.store()
    assert newcomer.reserve(CANCEL, None)[:2] == (Cause.PAUSED, 500 * SECOND)
    assert gauge(newcomer, "gate").pause_status == 418


def test_bot_that_missed_a_reset_does_not_bring_the_ban_back(world):
    absent, operator = world.store(), world.store()
    spend(absent, bill(), refusal(600))
    absent.cut_off()
    world.wait(1)
    operator.pardon("venue")
    assert cancels(absent) == 0

    reconnect(absent)

    assert not isinstance(operator.reserve(CANCEL, None), Wait)


def test_usage_of_a_long_window_outlives_the_loss(world):
    store, daily = world.store(), limit("daily", Window.FIXED, 1000, 86_400)
    spend(store, bill(daily(900)))
    world.wait(2)
    empty(world)
    world.wait(1)

    spend(store, bill(daily(10), lane=Lane.EXIT))
    world.wait(61)

    assert gauge(store, "daily").used == 910


@pytest.mark.parametrize("is_lost", [False, True])
def test_open_socket_and_strict_terms_return_with_their_bot(world, is_lost):
    owner, other = world.store(), world.store()
    socket = bill(limit("sockets", Window.CAP, 1)())
    lenient = bill(limit("sockets", Window.CAP, 9)())
    ticket = owner.reserve(socket, None)
    owner.cut_off()
    world.wait(40)
    if is_lost:
        empty(world)

    reconnect(owner)

    world.wait(100)
    assert other.reserve(lenient, None).cause is Cause.FULL
    owner.settle(socket, ticket, None)
    world.wait(1)
    assert gauge(other, "sockets").used == 0


def test_outage_charges_only_the_exits_that_still_count(world):
    store = world.store()
    store.cut_off()
    granted = []
    for _ in range(3):
        world.wait(70)
        granted.append(cancels(store))

    reconnect(store)

    assert granted == [10, 10, 10]
    assert gauge(store, "weight").used == 10


def test_allowance_waits_out_a_small_short_limit_that_data_has_filled(world):
    store, requests = (
        world.store(),
        limit("requests", Window.ROLLING, 20, 1, ceilings=(20, 19, 19, 19, 18)),
    )
    cancel, poll = (bill(requests(), lane=lane) for lane in (Lane.EXIT, Lane.MARKET))
    while not isinstance(answer := store.reserve(poll, None), Wait):
        store.settle(poll, answer, None)
    store.cut_off()

    assert store.borrow(cancel).cause is Cause.FULL
    world.wait(1.01)
    assert [isinstance(store.borrow(cancel), Wait) for _ in range(2)] == [False, True]


def test_allowance_respects_a_limit_that_was_known_to_be_full(world):
    store = world.store()
    assert cancels(store) == 1000
    store.cut_off()

    assert cancels(store) == 0
    world.wait(62)
    assert cancels(store) == 10


@pytest.mark.parametrize(
    ("pause", "lasts_s"),
    [(Pause(0, 30 * SECOND), 30), (Pause(0, SECOND, window_of=1), 60)],
)
def test_ban_heard_in_an_outage_stops_exits_and_is_passed_on(world, pause, lasts_s):
    store, other = world.store(), world.store()
    store.cut_off()
    store.settle(CANCEL, store.borrow(CANCEL), Outcome(Fate.ANSWERED, pause=pause))
    assert store.borrow(CANCEL)[:2] == (Cause.PAUSED, lasts_s * SECOND)
    world.wait(20)

    reconnect(store)

    assert other.reserve(CANCEL, None)[:2] == (Cause.PAUSED, (lasts_s - 20) * SECOND)


@pytest.mark.parametrize("step_s", [-3600, -25, 45, 61, 86_400])
def test_stepped_clock_frees_nothing_early_and_holds_nothing_long(world, step_s):
    store, everything = world.store(), bill(WEIGHT(1000))
    spend(store, everything)
    world.wait(1.5)
    world.redis_error_ns = step_s * SECOND

    world.wait(58)
    assert store.reserve(everything, None).cause is Cause.FULL
    world.wait(4)
    spend(store, everything)


def test_what_nobody_uses_is_cleared_away(world):
    leaver, stayer = world.store(), world.store()
    before = set(world.client.hkeys(LEDGER_KEY))
    for number in range(40):
        leaver.reserve(bill(limit(f"pair{number}", Window.ROLLING, 5, 2)()), None)
        leaver.publish(f"note{number}", b"", SECOND)
        leaver.claim(f"claim{number}", SECOND)
    leaver.cut_off()
    world.wait(60)
    stayer.cut_off()
    world.loop._selector.clock.advance(DAY / SECOND)

    reconnect(stayer)
    world.wait(30)

    assert set(world.client.hkeys(LEDGER_KEY)) < before
    assert set(world.client.keys("paceline*")) == {LEDGER_KEY.encode(), FORMAT_KEY.encode()}


def test_bot_with_many_stakes_lets_go_of_the_idle_ones_and_can_stake_them_again(world):
    strict, lenient = world.store(), world.store()
    busy = bill(limit("busy", Window.ROLLING, 1, 600)())
    idle = [bill(limit(f"pair{n}", Window.ROLLING, 1, 1)()) for n in range(300)]
    for each in (busy, *idle):
        spend(strict, each)
    world.wait(10)

    assert lenient.reserve(bill(limit("busy", Window.ROLLING, 9, 600)()), None).cause is Cause.FULL
    spend(lenient, bill(limit("pair0", Window.ROLLING, 9, 1)(3)))
    assert strict.reserve(idle[0], None).cause is Cause.FULL


def test_state_of_another_format_is_left_alone(world):
    world.client.set(FORMAT_KEY, "2")
    before = world.client.hgetall(LEDGER_KEY)

    with pytest.raises(paceline.StateError, match=r"format 2.*same version"):
        paceline.Governor(world.redis.server.url)
    assert world.client.hgetall(LEDGER_KEY) == before
