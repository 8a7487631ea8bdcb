"""The most profitable size."""

from collections.abc import Callable
from math import exp, log, sqrt
from typing import Final

_GOLDEN: Final = (sqrt(5) - 1) / 2
#: Profit is flat at its peak: a size 2% off gives up about 0.04% of it.
_CLOSE_ENOUGH: Final = 0.02


def best_size(profit_at: Callable[[float], float], least: float, most: float) -> float:
    """A golden-section search. Each side's price only worsens with size, so there is one peak.

    *profit_at* gives minus infinity for a size that one side is too shallow for.
    """
    at_most = profit_at(most)
    if least == most or at_most > profit_at(most * (1 - _CLOSE_ENOUGH / 2)):
        return most
    low, high = log(least), log(most)
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = profit_at(exp(left)), profit_at(exp(right))
    while high - low > 2 * _CLOSE_ENOUGH:
        if at_left >= at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = profit_at(exp(left))
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = profit_at(exp(right))
    tried = {least: profit_at(least), exp(left): at_left, exp(right): at_right, most: at_most}
    return max(tried, key=tried.__getitem__)
