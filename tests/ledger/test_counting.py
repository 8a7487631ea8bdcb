import pytest

from paceline.clock import SECOND
from paceline.ledger import (
    ABANDONED,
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
from paceline.ledger.layout import MAX_COUNTERS
from tests.ledger.books import at, bill, limit, new_ledger, new_redis_ledger, peer

WEIGHT = limit("weight", Window.FIXED, 100, reported=True)
ORDERS = limit("orders", Window.FIXED, 1, 10)
ROLLING = limit("rolling", Window.ROLLING, 10, 2)


@pytest.fixture(params=[new_ledger, new_redis_ledger], ids=["python", "lua"])
def ledger(request):
    return request.param()


def spend(ledger, what, second, outcome=None):
    ticket = ledger.reserve(at(second), what)
    assert not isinstance(ticket, Wait), ticket
    ledger.settle(at(second), what, ticket, outcome)


def used(ledger, name, second):
    return ledger.used(at(second), f"venue/{name}")


def tell_time(ledger, ahead_s=0):
    spend(ledger, bill(), 1, Outcome(Fate.ANSWERED, venue_time_ns=(at(1 + ahead_s),) * 2))


def header(usage, fate=Fate.ANSWERED):
    return Outcome(fate, {1: usage})


def sweep(ledger, second, alive=(1,)):
    ledger.tend(at(second), at(second), alive.__contains__, sweep=True)


def test_refused_order_spends_no_weight(ledger):
    tell_time(ledger)
    order = bill(WEIGHT(), ORDERS())
    spend(ledger, order, 2)

    wait = ledger.reserve(at(3), order)

    assert (wait.cause, order.charges[wait.position].limit) == (Cause.FULL, "orders")
    assert wait.delay_ns / SECOND == pytest.approx(7.1, abs=0.01)
    assert used(ledger, "weight", 3) == 1


@pytest.mark.parametrize(("ahead_s", "resets"), [(0, 60), (3, 57), (-3, 63), (25, 35)])
def test_fixed_window_resets_by_the_venues_clock(ledger, ahead_s, resets):
    tell_time(ledger, ahead_s)
    spend(ledger, bill(WEIGHT(100)), 20)

    assert used(ledger, "weight", resets) == 100
    assert used(ledger, "weight", resets + 0.2) == 0


def test_boundary_is_wide_until_a_reply_tells_the_time(ledger):
    spend(ledger, bill(WEIGHT(60)), 20)
    spend(ledger, bill(WEIGHT(40)), 58)

    assert used(ledger, "weight", 63) == 100
    assert used(ledger, "weight", 64) == 40


def test_contradicting_clock_readings_widen_the_doubt(ledger):
    tell_time(ledger, 0)
    tell_time(ledger, -2)
    spend(ledger, bill(WEIGHT(100)), 20)

    assert used(ledger, "weight", 62) == 100


def test_request_in_flight_across_a_boundary_is_charged_to_both_windows(ledger):
    tell_time(ledger)
    slow = bill(WEIGHT(30))
    spend(ledger, bill(WEIGHT(50)), 58)
    ticket = ledger.reserve(at(59), slow)
    ledger.settle(at(61), slow, ticket)

    assert used(ledger, "weight", 119) == 30
    assert used(ledger, "weight", 121) == 0


def test_rolling_charge_expires_a_window_after_the_reply(ledger):
    call = bill(ROLLING(10))
    ledger.settle(at(5), call, ledger.reserve(at(0), call))

    assert used(ledger, "rolling", 6.99) == 10
    assert used(ledger, "rolling", 7.05) == 0


@pytest.mark.parametrize("how", ["abandoned", "killed"])
def test_unanswered_request_stays_in_flight_for_thirty_seconds(ledger, how):
    sender, call = peer(ledger, owner=2), bill(ROLLING(10))
    ticket = sender.reserve(at(0), call)
    if how == "abandoned":
        sender.settle(at(1), call, ticket, ABANDONED)

    for second, expected in [(29, 10), (31.9, 10), (32.1, 0)]:
        sweep(ledger, second, alive=(1,) if how == "killed" else (1, 2))
        assert used(ledger, "rolling", second) == expected


def test_live_process_keeps_its_request_in_flight_however_slow(ledger):
    ledger.reserve(at(0), bill(ROLLING(10)))
    sweep(ledger, 100)

    assert used(ledger, "rolling", 100) == 10


def test_unsent_request_costs_nothing(ledger):
    call = bill(WEIGHT(5), ORDERS())
    ledger.settle(at(2), call, ledger.reserve(at(1), call), UNSENT)

    assert used(ledger, "weight", 2) == used(ledger, "orders", 2) == 0


@pytest.mark.parametrize(("fate", "weight"), [(Fate.SUCCEEDED, 0), (Fate.ANSWERED, 1)])
def test_only_success_is_refunded_and_only_where_the_venue_says_so(ledger, fate, weight):
    spend(ledger, bill(WEIGHT(refundable=True), ORDERS()), 5, Outcome(fate))

    assert (used(ledger, "weight", 5), used(ledger, "orders", 5)) == (weight, 1)


def test_usage_is_the_header_plus_what_is_unanswered(ledger):
    ledger.reserve(at(10), bill(WEIGHT(7)))
    spend(ledger, bill(WEIGHT(5)), 11, header(60))

    assert used(ledger, "weight", 11) == 67


def test_header_that_included_a_request_in_flight_does_not_count_it_twice(ledger):
    call = bill(WEIGHT(20))
    first, second = ledger.reserve(at(10), call), ledger.reserve(at(10), call)
    ledger.settle(at(11), call, second, header(40))
    assert used(ledger, "weight", 11) == 60

    ledger.settle(at(12), call, first, header(20))

    assert used(ledger, "weight", 12) == 40


def test_lower_header_never_lowers_the_count(ledger):
    spend(ledger, bill(WEIGHT(5)), 10, header(60))
    spend(ledger, bill(WEIGHT(5)), 11, header(1))

    assert used(ledger, "weight", 11) == 65


def test_header_counts_only_for_its_own_window(ledger):
    tell_time(ledger)
    call = bill(WEIGHT(5))
    spend(ledger, call, 50, header(80))
    ledger.settle(at(61), call, ledger.reserve(at(59), call), header(90))

    assert used(ledger, "weight", 61) == 5


def test_venue_that_resets_late_does_not_cost_a_whole_window(ledger):
    tell_time(ledger)
    spend(ledger, bill(WEIGHT(5)), 60.5, header(95))

    assert used(ledger, "weight", 61) == 95
    assert used(ledger, "weight", 64) == 5


def test_burst_waits_for_one_first_reply_but_at_most_a_second(ledger):
    poll = bill(WEIGHT(), lane=Lane.MARKET)
    ledger.reserve(at(10), poll)

    assert ledger.reserve(at(10.9), poll).cause is Cause.PROBING
    spend(ledger, bill(WEIGHT(), lane=Lane.ORDER), 10.95, UNSENT)
    spend(ledger, poll, 11)


def test_bucket_refills_evenly_and_cap_frees_on_close(ledger):
    bucket = bill(limit("bucket", Window.BUCKET, 10, 10)(10))
    spend(ledger, bucket, 0)
    assert [used(ledger, "bucket", second) for second in (0.9, 1, 4.5, 10)] == [10, 9, 6, 0]

    socket = bill(limit("sockets", Window.CAP, 1)())
    ticket = ledger.reserve(at(10), socket)
    sweep(ledger, 90_000)
    assert ledger.reserve(at(90_000), socket).cause is Cause.FULL
    ledger.settle(at(90_000), socket, ticket)
    spend(ledger, socket, 90_000)


def test_pause_stops_every_lane_and_then_reads_ramp_up(ledger):
    spend(ledger, bill(), 10, Outcome(Fate.ANSWERED, pause=Pause(0, 30 * SECOND)))
    assert ledger.reserve(at(39), bill(lane=Lane.EXIT))[:2] == (Cause.PAUSED, SECOND)

    poll = bill(lane=Lane.MARKET)
    spend(ledger, poll, 40)

    assert ledger.reserve(at(40.1), poll).cause is Cause.RAMPING
    spend(ledger, bill(), 40.1)
    spend(ledger, poll, 45)
    spend(ledger, poll, 45)


def test_room_that_frees_goes_to_the_highest_waiting_lane(ledger):
    spend(ledger, bill(ROLLING(10)), 0)
    cancel, order = bill(ROLLING(), lane=Lane.EXIT), bill(ROLLING())
    ledger.reserve(at(2.02), cancel, Turn(waited_ns=SECOND))

    assert ledger.reserve(at(2.04), order).cause is Cause.YIELDING
    spend(ledger, cancel, 2.04)


def test_hold_lasts_across_windows_until_spent_or_its_lease_ends(ledger):
    tell_time(ledger)
    hold = ledger.reserve(at(50), bill(WEIGHT(100)), Turn(lease_ns=30 * SECOND))
    leg = bill(WEIGHT(40))
    assert ledger.reserve(at(70), leg).cause is Cause.FULL

    ledger.settle(at(70), leg, ledger.reserve(at(70), leg, Turn(hold=hold)))
    assert used(ledger, "weight", 70) == 100

    sweep(ledger, 80)
    assert used(ledger, "weight", 80) == 40


def test_strictest_live_terms_win(ledger):
    strict = peer(ledger, owner=2)
    spend(strict, bill(limit("weight", Window.FIXED, 10)(10)), 10)
    assert ledger.reserve(at(10), bill(WEIGHT())).cause is Cause.FULL

    sweep(ledger, 11, alive=(1,))

    spend(ledger, bill(WEIGHT(90)), 11)


def test_counters_of_dead_processes_are_reused_once_they_remember_nothing():
    ledger = new_ledger()
    dead = peer(ledger, owner=2)
    spend(dead, bill(limit("daily", Window.ROLLING, 5, 86_400)(5)), 0)
    for number in range(MAX_COUNTERS - 2):
        dead.check(at(0), bill(limit(f"old{number}", Window.ROLLING, 1, 1)()))
    sweep(ledger, 10)

    spend(ledger, bill(ROLLING(3)), 10)

    assert (used(ledger, "rolling", 10), used(ledger, "daily", 10)) == (3, 5)
