from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from paceline import Fill
from paceline.venues.mexc.trade_ids import TradeIds


def fill(trade_id):
    terms = {"amount": Decimal(1), "price": Decimal(150), "fee": Decimal(0), "fee_asset": "SOL"}
    names = {"symbol": "SOL/USDT", "order_id": "7", "trade_id": trade_id}
    return Fill(**names, **terms, side="buy", is_maker=True, time_ms=0)


@given(
    heard=st.lists(st.tuples(st.sampled_from(["stream", "rest"]), st.sampled_from("abcd"))),
    ending=st.sampled_from(["", "X1"]),
)
def test_equal_fills_count_once_each_whether_or_not_the_ids_agree(heard, ending):
    ids, counted = TradeIds(), set()

    for origin, name in [*heard, *(("rest", name) for name in "abcd")]:
        reported = fill(name + ending if origin == "stream" else name)
        counted.add(ids.unified(reported, origin).trade_id)

    assert len(counted) == 4
