"""What every store promises, on virtual time. tests/ledger runs the counting rules on both."""

import pytest

from paceline.clock import MINUTE, SECOND
from paceline.governor.stores import FileStore
from paceline.ledger import (
    UNSENT,
    Cause,
    Fate,
    Lane,
    Outcome,
    Pause,
    Turn,
    Wait,
    Window,
)
from tests.ledger.books import bill, limit
from tests.stores.virtual_redis import RedisWorld, VirtualStore
from tests.virtual import ORDER, World, admitted, longest_gap

WEIGHT = limit("weight", Window.ROLLING, 100)
ORDERS = limit("orders", Window.ROLLING, 2, 10)


class FileWorld(World):
    def store(self):
        return FileStore(self.state, self.clock)


@pytest.fixture(params=[FileWorld, RedisWorld], ids=["file", "redis"])
def world(request):
    return request.param()


def spend(store, what, outcome=None, turn=None):
    ticket = store.reserve(what, turn)
    assert not isinstance(ticket, Wait), ticket
    store.settle(what, ticket, outcome)


def refusal(seconds, **more):
    return Outcome(Fate.ANSWERED, pause=Pause(0, seconds * SECOND, **more))


def gauge(store, name):
    return next(gauge for gauge in store.survey() if gauge.key == f"venue/{name}")


def kill(store):
    store.cut_off() if isinstance(store, VirtualStore) else store._folder.close()


def test_stores_share_one_budget_and_charge_all_or_nothing(world):
    one, other, order = world.store(), world.store(), bill(WEIGHT(5), ORDERS())
    spend(one, order)
    spend(other, order)

    wait = one.reserve(order, None)

    assert (wait.cause, wait.position) == (Cause.FULL, 2)
    assert gauge(other, "weight").used == 10


def test_settle_reaches_the_others_though_its_sender_makes_no_further_call(world):
    one, other = world.store(), world.store()
    spend(one, bill(WEIGHT(100)), UNSENT)
    world.wait(0.005)

    assert gauge(other, "weight").used == 0


def test_pause_stops_the_others_at_once_until_it_is_pardoned(world):
    one, other, cancel = world.store(), world.store(), bill(lane=Lane.EXIT)
    spend(other, cancel)
    spend(one, cancel, refusal(30, status=418, code=-1003))

    assert other.reserve(cancel, None)[:2] == (Cause.PAUSED, 30 * SECOND)
    assert gauge(other, "gate")[-3:] == (30 * SECOND, 418, -1003)
    assert (other.pardon("ven"), other.pardon("venue")) == (0, 1)
    spend(one, cancel)


def test_refusal_hard_on_the_end_of_a_pause_lasts_longer(world):
    store, call = world.store(), bill()
    spend(store, call, refusal(2, repeat_ns=MINUTE))
    world.wait(2.5)
    spend(store, call, refusal(2, repeat_ns=MINUTE))

    assert store.reserve(call, None).delay_ns == MINUTE


def test_unpredicted_refusal_halves_the_rate_and_clean_windows_restore_it(world):
    store = world.store()
    spend(store, bill(limit("quick", Window.ROLLING, 100, 2)()), refusal(1))
    capacities = [gauge(store, "quick").capacity]
    for seconds in (3, 2, 10):
        world.wait(seconds)
        capacities.append(gauge(store, "quick").capacity)

    assert capacities == [50, 60, 72, 100]


def test_stated_capacity_lowers_ours_but_does_not_raise_it(world):
    store = world.store()
    spend(store, bill(WEIGHT(), ORDERS()), Outcome(Fate.ANSWERED, capacities={1: 40, 2: 10**9}))

    assert (gauge(store, "weight").capacity, gauge(store, "orders").capacity) == (40, 2)


def test_forced_request_is_counted_past_the_limit(world):
    store = world.store()
    for _ in range(3):
        spend(store, bill(ORDERS()), turn=Turn(force=True))

    assert gauge(store, "orders").used == 3


def test_borrowed_and_second_replies_are_charged_when_settled(world):
    weight = limit("weight", Window.ROLLING, 100, ceilings=(100, 99, 97, 95, 90))
    store, cancel = world.store(), bill(weight(2), lane=Lane.EXIT)
    tickets = [store.borrow(cancel) for _ in range(3)]
    assert tickets.pop().cause is Cause.UNREACHABLE

    for ticket in (*tickets, (0, tickets[0][1])):
        store.settle(cancel, ticket, None)

    assert (gauge(store, "weight").used, gauge(store, "weight").flying) == (6, 0)


def test_hold_keeps_room_from_others_until_it_is_released(world):
    one, other, order = world.store(), world.store(), bill(ORDERS())
    hold = one.reserve(bill(ORDERS(2)), Turn(lease_ns=MINUTE))
    spend(one, order, turn=Turn(hold=hold))
    assert other.reserve(order, None).cause is Cause.FULL

    one.release(hold)

    spend(other, order)
    assert gauge(other, "orders").used == 2


def test_dead_process_loses_its_flights_and_its_say_in_the_terms(world):
    doomed, survivor = world.store(), world.store()
    doomed.reserve(bill(limit("orders", Window.ROLLING, 1, 10)()), None)
    assert survivor.reserve(bill(ORDERS()), None).cause is Cause.FULL

    kill(doomed)

    world.wait(29)
    assert survivor.reserve(bill(ORDERS(2)), None).cause is Cause.FULL
    assert gauge(survivor, "orders").capacity == 2
    world.wait(12)
    spend(survivor, bill(ORDERS(2)))


def test_largest_bill_and_long_listings(world):
    store = world.store()
    for batch in range(10):
        pairs = [limit(f"pair{batch}-{n}", Window.ROLLING, 9, 2)(3) for n in range(24)]
        spend(store, bill(*pairs))

    assert sorted(gauge.used for gauge in store.survey()) == [0] + [3] * 240


def test_notes_are_replaced_and_expire(world):
    one, other = world.store(), world.store()
    one.publish("bot/1", b"old", MINUTE)
    one.publish("bot/1", b"\0\xff", 2 * SECOND)
    other.publish("bøt", b"", MINUTE)
    assert other.collect() == {"bot/1": b"\0\xff", "bøt": b""}

    world.wait(2)

    assert one.collect() == {"bøt": b""}


def test_name_is_claimed_once_for_its_lifetime(world):
    one, other = world.store(), world.store()
    one.publish("alert", b"", MINUTE)
    assert [store.claim("alert", 5 * SECOND) for store in (one, one, other)] == [True, False, False]

    world.wait(5)

    assert other.claim("alert", SECOND)


def test_overloaded_bots_share_fairly_and_draw_no_refusal(world):
    bots = [world.bot() for _ in range(3)]
    polls = [world.every(0.5, lambda bot=bot: world.depth(bot, 1000)) for bot in bots]
    orders = world.every(1, lambda: world.order(bots[0]))
    world.wait(110)

    assert world.violations == 0
    assert world.weight(60, 120) > 0.95 * 5400
    assert min(map(len, polls)) > 0.85 * max(map(len, polls))
    assert longest_gap(orders) < 1.05


def test_lanes_leave_room_for_exits(world):
    first, second = world.bot(), world.bot()

    assert admitted(first, "GET", "/api/v3/account", lane="order") == 5940 // 20
    assert admitted(second, "DELETE", ORDER) == 60
