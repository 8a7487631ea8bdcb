import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from paceline.arb.tokens import Direction
from paceline.arb.trading.settings import TradingSettings
from paceline.arb.trading.steps import AwaitSwap, Close, PlaceHedge, Unwind, limit_price, next_step
from paceline.arb.trading.trade import Fate, Hedge, State
from tests.trading.records import BOUGHT, FAILED, PAIR, SENT, SOLD, D, sale, trade

SETTINGS = TradingSettings()
MISSES = [Hedge("miss")] * 6


@pytest.mark.parametrize(
    ("known", "step"),
    [
        (trade(SENT), AwaitSwap()),
        (trade(FAILED), Close(State.FAILED)),
        (trade(replace(SENT, fate=Fate.EXPIRED), carried=D(1)), Close(State.EXPIRED)),
        (trade(), PlaceHedge("th0", "sell", D(10))),
        (trade(carried=D("0.0125")), PlaceHedge("th0", "sell", D("10.012"))),
        (trade(SOLD), PlaceHedge("th0", "buy", D("10.010"))),
        (trade(BOUGHT, sale(4)), PlaceHedge("th1", "sell", D(6))),
        (trade(BOUGHT, sale("9.966")), PlaceHedge("th1", "sell", D("0.034"))),
        (trade(BOUGHT, sale("9.967")), Close(State.HEDGED)),
        (trade(BOUGHT, *MISSES), Unwind(Direction.SELL_DEX, 10**10, 1485 * 10**6)),
        (trade(SOLD, *MISSES), Unwind(Direction.BUY_DEX, 1500 * 10**6, 9_900_990_099)),
        (trade(BOUGHT, *MISSES, swaps=(BOUGHT, SENT)), AwaitSwap()),
        (trade(BOUGHT, *MISSES, swaps=(BOUGHT, SOLD)), Close(State.UNWOUND)),
        (trade(BOUGHT, *MISSES, swaps=(BOUGHT, *[FAILED] * 3)), Close(State.STRANDED)),
        (trade(BOUGHT, *MISSES, rounds=2), PlaceHedge("th6", "sell", D(10))),
    ],
)
def test_the_next_step_follows_from_the_record(known, step):
    found = next_step(known, PAIR, SETTINGS)

    assert (type(found), found) == (type(step), step)


@given(
    st.sampled_from(["buy", "sell"]),
    st.none() | st.decimals("0.01", 10_000, places=2),
    st.integers(0, 5),
)
def test_no_hedge_is_priced_beyond_the_loss_cap(side, market, misses):
    limit = limit_price(trade(BOUGHT, *MISSES[:misses]), side, market, PAIR, SETTINGS)

    assert D("148.5") <= limit <= D("151.5")


def test_each_miss_reaches_further_into_the_book():
    tries = (trade(BOUGHT, *MISSES[:n]) for n in range(3))

    limits = [limit_price(each, "sell", D(150), PAIR, SETTINGS) for each in tries]

    assert limits == [D("149.85"), D("149.70"), D("149.55")]
