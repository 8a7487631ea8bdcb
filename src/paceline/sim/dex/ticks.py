"""Concentrated liquidity in integers: the prices of ticks, and a swap across them."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from decimal import Decimal, localcontext
from functools import cache, lru_cache

from paceline.sim.dex.pool import MILLION, CannotFill, State, Swap, divided_up, with_vaults_moved

ONE = 1 << 64
"""A square root of a price has 64 binary places."""
TICKS_IN_ARRAY = 88

_ARRAYS_IN_SWAP = 3
_TICK_BITS = 19
_LOG_PER_TICK = math.log(1.0001) / 2


@cache
def _factors(sign: int, places: int) -> list[int]:
    with localcontext(prec=100):
        root = Decimal("1.0001").sqrt()
        return [int(root ** (sign << bit) * 2**places) for bit in range(_TICK_BITS)]


@lru_cache(maxsize=8192)
def sqrt_price_of(tick: int) -> int:
    sign, places = (1, 96) if tick >= 0 else (-1, 64)
    product = 1 << places
    for bit, factor in enumerate(_factors(sign, places)):
        if abs(tick) >> bit & 1:
            product = product * factor >> places
    return product >> places - 64


def tick_of(sqrt_price: int) -> int:
    nearest = round(math.log(sqrt_price / ONE) / _LOG_PER_TICK)
    return nearest - (sqrt_price_of(nearest) > sqrt_price)


class Curve:
    """*net* is the liquidity that each initialized tick adds as the price rises through it."""

    def __init__(self, spacing: int, net: Mapping[int, int]) -> None:
        self.spacing = spacing
        self.net = net
        self.array_width = TICKS_IN_ARRAY * spacing
        self._ticks = sorted(net)

    def array_starts(self, tick: int, *, falling: bool) -> list[int]:
        """The arrays that one swap from *tick* can see."""
        width = self.array_width
        first = (tick if falling else tick + self.spacing) // width * width
        return [first + n * (-width if falling else width) for n in range(_ARRAYS_IN_SWAP)]

    def swap(self, state: State, amount: int, rate: int, *, falling: bool, exact_in: bool) -> Swap:
        price, tick, liquidity = state.sqrt_price, state.tick, state.liquidity
        last_start = self.array_starts(tick, falling=falling)[-1]
        end = last_start if falling else last_start + self.array_width - 1
        paid = got = fees = 0
        while left := amount - (paid if exact_in else got):
            if tick < end if falling else tick >= end:
                raise CannotFill
            stop = self._next_stop(tick, end, falling=falling)
            target = sqrt_price_of(stop)
            usable = left * (MILLION - rate) // MILLION if exact_in else left
            reached = target
            if _amounts(price, target, liquidity, falling=falling)[not exact_in] > usable:
                reached = _moved(price, liquidity, usable, falling=falling, exact_in=exact_in)
            step_in, step_out = _amounts(price, reached, liquidity, falling=falling)
            fee = divided_up(step_in * rate, MILLION - rate)
            if exact_in and reached != target:
                fee = left - step_in
            paid, fees = paid + step_in + fee, fees + fee
            got += step_out if exact_in else min(step_out, left)
            if reached == target:
                liquidity += self.net.get(stop, 0) * (-1 if falling else 1)
                tick = stop - falling
            elif reached != price:
                tick = tick_of(reached)
            price = reached
        after = state._replace(sqrt_price=price, tick=tick, liquidity=liquidity)
        return Swap(paid, got, fees, with_vaults_moved(after, paid, got, selling=falling))

    def _next_stop(self, tick: int, end: int, *, falling: bool) -> int:
        above = bisect_right(self._ticks, tick)
        if falling:
            return max(self._ticks[above - 1], end) if above else end
        return min(self._ticks[above], end) if above < len(self._ticks) else end


def _amounts(start: int, stop: int, liquidity: int, *, falling: bool) -> tuple[int, int]:
    """What goes in, rounded up, and what comes out, rounded down, between two prices."""
    span = liquidity * abs(start - stop)
    if falling:
        return divided_up(span * ONE, start * stop), span // ONE
    return divided_up(span, ONE), span * ONE // (start * stop)


def _moved(price: int, liquidity: int, amount: int, *, falling: bool, exact_in: bool) -> int:
    if falling == exact_in:  # the amount is of token A
        change = amount if exact_in else -amount
        return divided_up(liquidity * price * ONE, liquidity * ONE + change * price)
    if exact_in:
        return price + amount * ONE // liquidity
    return price - divided_up(amount * ONE, liquidity)
