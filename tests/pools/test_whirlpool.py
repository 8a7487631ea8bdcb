import subprocess
import sys
from decimal import Decimal, localcontext
from fractions import Fraction
from math import ceil, floor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline.pools import BadAccount, CannotQuote, NoQuote, Whirlpool
from paceline.pools.ticks import MAX_TICK, MIN_TICK, sqrt_price_at
from tests.pools.accounts import POOL, liquidity_at, nets_of, pool_of, tick_array, whirlpool

Q, M, WIDTH = 2**64, 10**6, 88 * 8
WIDE = [(-8000, 8000, 10**12)]

ends = st.lists(st.integers(-300, 300), min_size=2, max_size=2, unique=True).map(sorted)
position = st.tuples(ends, st.integers(1, 10**13)).map(lambda p: (p[0][0] * 8, p[0][1] * 8, p[1]))
positions = st.lists(position, min_size=1, max_size=12)
ticks = st.integers(-WIDTH, WIDTH - 1) | st.integers(-88, 87).map(lambda place: place * 8)
amounts = st.integers(0, 11).flatmap(lambda digits: st.integers(1, 10**digits))


def outcome(pool, amount, a_to_b, exact_in=True):
    try:
        return pool.quote(amount, a_to_b=a_to_b, exact_in=exact_in)
    except CannotQuote as refusal:
        return refusal.reason


def step_by_step(tick, price, held, left, a_to_b, exact_in, fee_rate=500):
    """The chain's loop, in fractions, with nothing kept between swaps."""
    liquidity, nets, totals = liquidity_at(tick, held), nets_of(held), [0, 0, 0]
    if a_to_b:
        last = tick // WIDTH * WIDTH - 2 * WIDTH
        stops = sorted((at for at in {*nets, last} if last <= at <= tick), reverse=True)
    else:
        last = (tick + 8) // WIDTH * WIDTH + 3 * WIDTH - 1
        stops = sorted(at for at in {*nets, last} if tick < at <= last)

    def moved(end):
        b = Fraction(liquidity * abs(price - end), Q)
        a = b * Q * Q / (price * end)
        return (ceil(a), floor(b)) if a_to_b else (ceil(b), floor(a))

    for stop in stops:
        end = target = sqrt_price_at(stop)
        usable = left * (M - fee_rate) // M if exact_in else left
        if moved(target)[not exact_in] > usable:
            added = usable if exact_in else -usable
            if a_to_b == exact_in:
                end = ceil(Fraction(liquidity * price * Q, liquidity * Q + added * price))
            else:
                end = price + floor(Fraction(added * Q, liquidity))
        paid, received = moved(end)
        received = received if exact_in else min(received, left)
        fee = ceil(Fraction(paid * fee_rate, M - fee_rate))
        fee = left - paid if exact_in and end != target else fee
        totals = [totals[0] + paid + fee, totals[1] + received, totals[2] + fee]
        if not (left := left - (paid + fee if exact_in else received)):
            return tuple(totals)
        price, liquidity = end, liquidity + nets.get(stop, 0) * (-1 if a_to_b else 1)
    return NoQuote.TOO_LARGE


@given(st.integers(MIN_TICK, MAX_TICK - 1))
def test_a_ticks_price_is_a_power_of_1_0001(tick):
    with localcontext(prec=60):
        exact = (Decimal("1.0001") ** tick).sqrt() * Q
        assert abs(sqrt_price_at(tick) - exact) <= 20 + exact / 10**24
    assert sqrt_price_at(tick) < sqrt_price_at(tick + 1)


@given(ticks, st.integers(0, 10), positions, st.lists(amounts, min_size=1), st.booleans())
def test_quotes_in_any_order_match_the_step_by_step_swap(tick, tenths, held, sizes, dynamic):
    low, high = sqrt_price_at(tick), sqrt_price_at(tick + 1)
    price = low + (high - low) * tenths // 10
    pool = pool_of(tick, held, price=price, dynamic=dynamic)
    for amount in sizes[:4]:
        for way in [(True, True), (True, False), (False, True), (False, False)]:
            assert outcome(pool, amount, *way) == step_by_step(tick, price, held, amount, *way)


@given(ticks, positions, amounts, st.booleans(), st.booleans(), st.sets(st.integers(-3, 3)))
def test_missing_arrays_never_change_a_quote(tick, held, amount, a_to_b, exact_in, loaded):
    whole = outcome(pool_of(tick, held), amount, a_to_b, exact_in)
    partial = outcome(pool_of(tick, held, loaded), amount, a_to_b, exact_in)
    assert partial in (whole, NoQuote.ARRAY_NOT_LOADED)


@given(ticks, positions, amounts, st.booleans(), st.booleans())
def test_no_swap_beats_the_marginal_rate(tick, held, amount, a_to_b, exact_in):
    pool = pool_of(tick, held + WIDE)
    best = Fraction(*pool.marginal_rate(a_to_b=a_to_b))
    if quote := outcome(pool, amount, a_to_b, exact_in):
        assert Fraction(quote.amount_out, quote.amount_in) <= best
    small = pool.quote(10**6, a_to_b=a_to_b)
    assert small.amount_out / small.amount_in == pytest.approx(best, rel=1e-4)


def test_an_absent_array_is_empty_and_an_unloaded_one_is_unknown():
    pool, arrays = whirlpool(100, 10**12), [tick_array(0, {})]

    with pytest.raises(CannotQuote, match="tick array at -704, which is not loaded"):
        Whirlpool.from_accounts(pool, arrays).quote(10**10, a_to_b=True)

    quote = Whirlpool.from_accounts(pool, arrays, absent=[-704]).quote(10**10, a_to_b=True)
    assert quote == pool_of(100, WIDE).quote(10**10, a_to_b=True)


@pytest.mark.parametrize(("tick", "a_to_b"), [(MIN_TICK + 5, True), (MAX_TICK - 5, False)])
def test_a_swap_stops_at_the_end_of_the_price_range(tick, a_to_b):
    pool = Whirlpool.from_accounts(whirlpool(tick, 10**6), [], absent=[tick - tick % WIDTH])
    assert outcome(pool, 10**9, a_to_b).amount_in == 10**9
    assert outcome(pool, 2**64 - 1, a_to_b) is NoQuote.TOO_LARGE


def test_an_adaptive_fee_gives_no_price():
    pool = pool_of(0, WIDE, tier=1032)
    assert outcome(pool, 1000, True) is NoQuote.ADAPTIVE_FEE
    with pytest.raises(CannotQuote, match="adaptive fee"):
        pool.marginal_rate(a_to_b=True)


def test_arrays_that_take_away_more_liquidity_than_there_is_give_no_price():
    arrays = [tick_array(0, {16: -(10**13)})]
    pool = Whirlpool.from_accounts(whirlpool(0, 10**12), arrays, absent=[704, 1408])
    assert outcome(pool, 10**10, False) is NoQuote.OUT_OF_STEP


@pytest.mark.parametrize("amount", [0, -1, 2**64, 1.5, True, "1"])
def test_an_amount_is_a_positive_u64(amount):
    assert outcome(pool_of(0, WIDE), amount, True) is NoQuote.BAD_AMOUNT


GOOD, FIXED = whirlpool(0, 1), tick_array(0, {8: 1})
DYNAMIC = tick_array(0, {8: 1}, dynamic=True)
FAULTS = {
    "Whirlpool account is truncated: 652 bytes, not 653": (GOOD[:-1], []),
    "truncated: 0 bytes": (b"", []),
    "too long": (GOOD + b"\0", []),
    "not a Whirlpool account": (FIXED, []),
    "raw bytes of a Whirlpool account, not str": ("P5XR", []),
    "tick spacing is 0": (whirlpool(0, 1, spacing=0), []),
    "price is not at tick 5": (whirlpool(5, 1, price=Q), []),
    "price is not at tick 500000": (whirlpool(500_000, 1), []),
    "The tick array account is truncated": (GOOD, [FIXED[:5000]]),
    "dynamic tick array account is truncated": (GOOD, [DYNAMIC[:-1]]),
    "not a tick array account": (GOOD, [GOOD]),
    "neither 0 nor 1": (GOOD, [FIXED[:125] + b"\2" + FIXED[126:]]),
    "bitmap disagree": (GOOD, [DYNAMIC[:44] + b"\1" + DYNAMIC[45:]]),
    "multiples of 704": (GOOD, [tick_array(88, {})]),
    "Two different tick arrays": (GOOD, [FIXED, tick_array(0, {})]),
    "another pool": (GOOD, [tick_array(0, {}, pool=bytes(32))]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_bad_data_is_refused_with_its_cause(cause):
    with pytest.raises(BadAccount, match=cause):
        Whirlpool.from_accounts(*FAULTS[cause], address=POOL)


def test_it_imports_without_extras():
    extras = "{'solders', 'picows', 'pyreqwest', 'ccxt'}"
    code = f"import sys, paceline.pools; print({extras} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
