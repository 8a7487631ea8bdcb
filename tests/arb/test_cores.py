"""The pure parts, each on both sides of its edges."""

from collections import Counter
from math import inf, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline.arb.costs import Tariff
from paceline.arb.gate import check_ages
from paceline.arb.planning import Plan
from paceline.arb.referee import Referee
from paceline.arb.settings import Costs, Gate, Pools
from paceline.arb.sizing import best_size
from paceline.arb.stats import Histogram, Stats, Window
from paceline.arb.tokens import USDC, Direction, Token
from paceline.clock import SECOND
from paceline.market.fx import Rate


@pytest.mark.parametrize(
    ("cex_ms", "dex_ms", "reason"),
    [
        (0, 250, None),
        (250, 0, None),
        (250, 250, None),
        (0, 250.001, "age_diff"),
        (250.001, 0, "age_diff"),
        (250.001, 250.001, "too_old"),
        (100, 340, "too_old"),
    ],
)
def test_the_gate(cex_ms, dex_ms, reason):
    assert check_ages(Gate(), cex_ms, dex_ms) == reason


def test_profit_is_what_the_money_comes_to():
    tariff = Tariff(Costs(tip_lamports=100_000), Rate(bid=0.9995, ask=1.0005))
    fixed = 125_000 / 1e9 * 150

    bought = tariff.profit(Direction.BUY_DEX, usdc=1000, usdt=1010, sol_price=150)
    sold = tariff.profit(Direction.SELL_DEX, usdc=1010, usdt=1000, sol_price=150)

    assert bought.net == pytest.approx(1010 * 0.999 / 1.0005 - 1000 - fixed, abs=1e-9)
    assert sold.net == pytest.approx(1010 - 1000 / 0.9995 - fixed, abs=1e-9)
    assert (bought.taker_fee, bought.tip) == pytest.approx((1.01, 0.015))
    # A purchase pays its fee in the token, so more is bought than was sold.
    assert tariff.hedge(Direction.SELL_DEX, 999) == pytest.approx(1000)
    assert tariff.hedge(Direction.BUY_DEX, 999) == 999


@given(st.sampled_from([5, 6, 9]), st.integers(1, 10**15))
def test_amounts_round_trip_exactly(decimals, units):
    token = Token("X", "mint", decimals)
    assert token.units(token.amount(units)) == units
    assert token.input_worth(Direction.BUY_DEX, 100, price=4) == USDC.units(100) == 10**8
    assert token.input_worth(Direction.SELL_DEX, 100, price=4) == 25 * 10**decimals


@given(st.floats(10, 10_000), st.floats(101, 10_000))
def test_the_search_finds_the_peak_within_the_limits_and_the_depth(peak, depth):
    def profit_at(size):
        return 2 * sqrt(size * peak) - size if size <= depth else -inf

    best = min(max(peak, 100), depth, 2000)
    assert best_size(profit_at, 100, 2000) == pytest.approx(best, rel=0.04)
    assert 100 <= best_size(profit_at, 100, 2000) <= min(depth, 2000)


def asked_in_ten_minutes(calls_a_minute, priorities):
    plan = Plan(0.75, 0.5, 0)
    plan.fit(calls_a_minute, priorities)
    cycles = [plan.next_cycle() for _ in range(1200)]
    return plan, cycles, Counter(key for cycle in cycles for key in cycle)


def test_quotes_are_shared_by_priority_and_spread_evenly():
    plan, cycles, asked = asked_in_ten_minutes(40, {"a": 4, "b": 1, "c": 1})

    assert asked == pytest.approx({"a": 200, "b": 50, "c": 50}, abs=1)
    assert max(map(len, cycles)) == 1
    assert (plan.interval_s("a"), plan.interval_s("b")) == (3, 12)


def test_no_key_is_asked_for_twice_a_cycle_and_what_it_leaves_passes_down():
    _, _, asked = asked_in_ten_minutes(240, {"a": 100, "b": 1})
    assert asked == pytest.approx({"a": 1200, "b": 600}, abs=1)


def test_spare_calls_stay_within_what_the_routine_leaves():
    plan, _, _ = asked_in_ten_minutes(40, {"a": 1})

    spent = sum(plan.spend_spare(tenth * SECOND // 10) for tenth in range(6000))

    assert spent == pytest.approx(100, abs=2)
    assert not plan.spend_spare(608 * SECOND, keep=2)
    assert plan.spend_spare(608 * SECOND)


@pytest.mark.parametrize(("slow", "p95"), [(5, 250), (6, 260)])
def test_a_quantile_is_exact_at_its_limit(slow, p95):
    histogram = Histogram()
    assert histogram.quantile(95) is None
    for value in [250] * (100 - slow) + [250.001] * slow:
        histogram.add(value)
    assert histogram.quantile(95) == p95


def test_health_is_the_worse_source_and_forgets_what_left_its_window():
    stats = Stats()
    window, pool, jupiter = (
        Window(stats, 60 * SECOND, 0),
        *map(stats.sources.get, ("pool", "jupiter")),
    )
    for _ in range(1000):
        pool.decision_ms.add(0.01)
    jupiter.decision_ms.add(400)
    pool.samples, jupiter.samples, jupiter.discarded = 1000, 2, 1

    healths = [window.advance(second * SECOND) for second in range(1, 62)]

    assert healths[59] == (400, None, 0.5, None)
    assert healths[60] == (None, None, None, None)


def test_three_disagreements_in_a_row_bench_a_pool_for_ten_minutes():
    referee = Referee(Pools(), 0)
    outputs = [[10_021], [10_021], [9000, 10_020], [9979], [], [10_021]]

    assert [referee.note(10_000, ours, 0) for ours in outputs] == [False] * 5 + [True]
    assert referee.is_benched(600 * SECOND - 1)
    assert not referee.is_benched(600 * SECOND)
