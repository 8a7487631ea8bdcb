from decimal import Decimal
from functools import reduce
from itertools import accumulate, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline import Fill, InvalidOrder, Order, State
from paceline.orders.batch_size import BatchSize
from paceline.orders.model import merge, report_of
from paceline.orders.states import MOVES, after
from paceline.orders.tracker import Tracker

SENT = Order("A/B", "mine", State.PENDING, "", "buy", Decimal(100), Decimal(2))


def fill(number, amount, client_id="mine"):
    return Fill(
        symbol="A/B",
        order_id="7",
        client_id=client_id,
        trade_id=str(number),
        side="buy",
        amount=Decimal(amount),
        price=Decimal(2),
        fee=Decimal(1),
        fee_asset="A",
        is_maker=True,
        time_ms=number,
    )


def report(state, filled=0, order_id="7", at=0):
    total = Decimal(filled)
    return Order("A/B", "mine", state, order_id, "buy", None, None, total, 2 * total, at)


def hear(tracker, news):
    tracker.apply(record := tracker.record_for(news), news)
    return record


def test_no_order_ever_returns_to_an_earlier_state():
    assert MOVES.keys() == set(State)
    assert not [(a, b) for a, b in product(State, State) if b in MOVES[a] and a in MOVES[b]]


def test_only_proof_ends_an_unknown_order():
    assert {after(State.UNKNOWN, news) for news in (State.REJECTED, State.UNSENT)} == {"unknown"}


def test_a_fill_after_a_cancel_is_kept():
    order = reduce(merge, [report(State.CANCELED), report_of(fill(1, 30))], SENT)

    assert (order.state, order.filled, order.fees) == (State.CANCELED, 30, {"A": 1})
    assert merge(order, report(State.FILLED, 100)).state is State.FILLED


def test_a_stale_report_does_not_undo_an_amendment():
    before, amended = (
        Order("A/B", "mine", State.OPEN, "7", price=Decimal(at), updated_ms=at) for at in (2, 3)
    )

    assert reduce(merge, [amended, before], SENT).price == 3


@given(st.lists(st.integers(1, 20), max_size=5), st.sampled_from(["filled", "canceled"]), st.data())
def test_news_in_any_order_and_any_number_of_times_gives_the_same_order(sizes, ending, data):
    news = [report(State.ACCEPTED), Order("A/B", "mine", State.UNKNOWN)]
    news += [report(State.OPEN, total, at=at) for at, total in enumerate(accumulate(sizes))]
    news += [report_of(fill(n, size, "mine" * (n % 2))) for n, size in enumerate(sizes)]
    news += [report(State(ending), sum(sizes), at=9)]
    news += data.draw(st.lists(st.sampled_from(news), max_size=8))
    tracker = Tracker()
    record = tracker.begin(SENT)

    totals, announced = [], []
    for each in data.draw(st.permutations(news)):
        announced += tracker.apply(tracker.record_for(each), each)
        totals.append(record.order.filled)

    order = record.order
    assert totals == sorted(totals)
    assert (order.state, order.filled, order.filled_value) == (ending, sum(sizes), 2 * sum(sizes))
    assert sorted(each.trade_id for each in order.fills) == [*map(str, range(len(sizes)))]
    assert len(announced) == len(sizes)
    assert not tracker.unsettled


def test_a_reused_client_id_is_another_order():
    tracker = Tracker()
    first = hear(tracker, report(State.FILLED, 5))

    second = hear(tracker, report(State.OPEN, order_id="8"))

    assert (first.order.filled, second.order.filled) == (5, 0)


def test_only_finished_orders_are_forgotten():
    tracker = Tracker(finished_kept=2)
    tracker.begin(SENT)
    done = [Order("A/B", f"done{n}", State.CANCELED, str(n)) for n in range(5)]
    for order in done:
        hear(tracker, order)

    assert [bool(tracker.find(order)) for order in done] == [False, False, False, True, True]
    with pytest.raises(InvalidOrder, match="is pending"):
        tracker.begin(SENT)


def test_the_batch_size_follows_its_rules():
    size, seen = BatchSize(venue_maximum=20), []
    steps = [("succeeded", 10), ("failed", 2), ("failed", 1), ("refused", 1), ("succeeded", 9)]
    for event, times in [*steps, ("succeeded", 1), ("failed", 30)]:
        for _ in range(times):
            getattr(size, event)()
        seen.append(size.value)

    assert seen == [10, 10, 8, 3, 3, 4, 1]


@given(st.integers(1, 20), st.lists(st.sampled_from(["succeeded"] * 9 + ["failed", "refused"])))
def test_the_batch_size_stays_in_bounds(most, events):
    size = BatchSize(most)
    for event in events:
        getattr(size, event)()

    assert 1 <= size.value <= min(most, 10)
