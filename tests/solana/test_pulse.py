from hypothesis import given
from hypothesis import strategies as st

from paceline.clock import MILLISECOND as MS
from paceline.venues.solana.pulse import Pulse


def steady(slot_ms=400, slots=100):
    pulse = Pulse()
    for slot in range(1, slots + 1):
        pulse.beat(slot, slot * slot_ms * MS)
    return pulse


def test_one_slot_measures_nothing():
    assert not steady(slots=1).is_live(400 * MS)


@given(st.integers(100, 600))
def test_it_is_live_for_exactly_three_measured_slots(slot_ms):
    pulse = steady(slot_ms)
    assert pulse.is_live(103 * slot_ms * MS)
    assert not pulse.is_live(103 * slot_ms * MS + 1)


@given(st.lists(st.tuples(st.integers(1, 2), st.integers(0, 200)), max_size=200))
def test_jitter_and_skipped_slots_do_not_make_it_stale(steps):
    pulse, slot = steady(), 100
    for step, late_ms in steps:
        slot += step
        pulse.beat(slot, now_ns := (slot * 400 + late_ms) * MS)
        assert pulse.is_live(now_ns)


def test_a_backlog_is_not_taken_for_the_present():
    pulse, now_ns = steady(), 110 * 400 * MS
    pulse.beat(101, now_ns)
    assert not pulse.is_live(now_ns)
    assert pulse.lag_ns == 3500 * MS

    for slot in range(102, 111):
        pulse.beat(slot, now_ns)
    assert pulse.is_live(now_ns)
    assert pulse.lag_ns == 0


def test_a_repeated_slot_is_no_sign_of_life():
    pulse, now_ns = steady(), 104 * 400 * MS
    pulse.beat(100, now_ns)
    assert not pulse.is_live(now_ns)


def test_a_reply_shows_a_steady_lag_until_later_ones_show_none():
    pulse = steady()
    pulse.note_reply(102, 40_100 * MS)
    assert pulse.lag_ns == 700 * MS

    for slot in range(101, 121):
        pulse.beat(slot, slot * 400 * MS)
    assert pulse.lag_ns == 700 * MS

    for slot in range(121, 141):
        pulse.beat(slot, slot * 400 * MS)
        pulse.note_reply(slot, (slot * 400 + 100) * MS)
    assert pulse.lag_ns == 0


@given(st.integers(0, 100), st.integers(0, 399))
def test_a_reply_from_a_slot_already_announced_shows_no_lag(slot, later_ms):
    pulse = steady()
    pulse.note_reply(slot, now_ns := (40_000 + later_ms) * MS)
    assert (pulse.lag_ns, pulse.is_live(now_ns)) == (0, True)
