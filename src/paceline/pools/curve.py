"""A swap through concentrated liquidity, in one direction.

Between two initialized ticks the liquidity is constant. Crossing such a stretch whole costs the
same whatever the swap's size, so the totals are kept: a quote is a bisection and one part-stretch.
Inputs round up and outputs down, as on the chain.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Final

from paceline.pools.quote import Quote, ceil_div, payable
from paceline.pools.ticks import PRICE_BITS

#: Fee rates are in millionths.
MILLION: Final = 1_000_000

#: Its liquidity, and the square roots of the prices at which it is entered and left.
Stretch = tuple[int, int, int]


class Curve:
    """*stretches* is drawn on only as far as the largest quote so far has needed.

    If it *is_cut_short*, the chain's last stretch may go on further. A swap that ends exactly where
    ours does would then round differently, and so is not quoted.
    """

    def __init__(
        self, stretches: Iterator[Stretch], fee_rate: int, *, a_to_b: bool, is_cut_short: bool
    ) -> None:
        self._margin = int(is_cut_short)
        self._ahead = stretches
        self._fee_rate = fee_rate
        self._a_to_b = a_to_b
        self._seen: list[Stretch] = []
        # The totals on entering each stretch, and after the last.
        self._inputs, self._outputs, self._fees = [0], [0], [0]

    def quote(self, amount: int, *, exact_in: bool) -> Quote | None:
        """None if the stretches run out first."""
        totals = self._inputs if exact_in else self._outputs
        while totals[-1] < amount + self._margin:
            if not self._extend():
                return None
        index = bisect_left(totals, amount)
        if totals[index] == amount:
            return payable(self._inputs[index], self._outputs[index], self._fees[index])
        index -= 1
        finish = self._spend if exact_in else self._obtain
        liquidity, price, _ = self._seen[index]
        paid, received, fee = finish(amount - totals[index], liquidity, price)
        return payable(
            self._inputs[index] + paid + fee,
            self._outputs[index] + received,
            self._fees[index] + fee,
        )

    def _extend(self) -> bool:
        if not (stretch := next(self._ahead, None)):
            return False
        paid, received = self._amounts(*stretch)
        fee = self._fee_on(paid)
        self._seen.append(stretch)
        self._inputs.append(self._inputs[-1] + paid + fee)
        self._outputs.append(self._outputs[-1] + received)
        self._fees.append(self._fees[-1] + fee)
        return True

    def _spend(self, amount: int, liquidity: int, price: int) -> tuple[int, int, int]:
        usable = amount * (MILLION - self._fee_rate) // MILLION
        if self._a_to_b:
            end = _price_after_a(usable, liquidity, price)
        else:
            end = _price_after_b(usable, liquidity, price)
        paid, received = self._amounts(liquidity, price, end)
        return paid, received, amount - paid

    def _obtain(self, amount: int, liquidity: int, price: int) -> tuple[int, int, int]:
        if self._a_to_b:
            end = _price_after_b(-amount, liquidity, price)
        else:
            end = _price_after_a(-amount, liquidity, price)
        paid, _ = self._amounts(liquidity, price, end)
        return paid, amount, self._fee_on(paid)

    def _amounts(self, liquidity: int, price: int, end: int) -> tuple[int, int]:
        """What goes in, before the fee, and what comes out, to move from *price* to *end*."""
        moved = liquidity * abs(price - end)
        if self._a_to_b:
            return ceil_div(moved << PRICE_BITS, price * end), moved >> PRICE_BITS
        return ceil_div(moved, 1 << PRICE_BITS), (moved << PRICE_BITS) // (price * end)

    def _fee_on(self, paid: int) -> int:
        return ceil_div(paid * self._fee_rate, MILLION - self._fee_rate)


def _price_after_a(added: int, liquidity: int, price: int) -> int:
    scaled = liquidity << PRICE_BITS
    return ceil_div(scaled * price, scaled + added * price)


def _price_after_b(added: int, liquidity: int, price: int) -> int:
    return price + (added << PRICE_BITS) // liquidity
