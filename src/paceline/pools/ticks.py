"""The square root of a tick's price, 1.0001 ** tick, rounded exactly as on the chain."""

from functools import lru_cache
from math import isqrt
from typing import Final

MAX_TICK: Final = 443_636
MIN_TICK: Final = -MAX_TICK
#: Square roots of prices have this many fractional bits.
PRICE_BITS: Final = 64

_WORKING_BITS: Final = 384


def _factors(numerator: int, denominator: int, bits: int) -> tuple[int, ...]:
    """The root of the ratio to the powers 1, 2, 4 and so on, each with *bits* fractional bits."""
    power, factors = isqrt((numerator << 2 * _WORKING_BITS) // denominator), []
    for _ in range(MAX_TICK.bit_length()):
        factors.append(power >> (_WORKING_BITS - bits))
        power = power * power >> _WORKING_BITS
    return tuple(factors)


_RISING: Final = 96, _factors(10_001, 10_000, 96)
_FALLING: Final = 64, _factors(10_000, 10_001, 64)


@lru_cache(maxsize=1 << 15)
def sqrt_price_at(tick: int) -> int:
    """A tick beyond the range has the price of the range's end."""
    bits, factors = _RISING if tick >= 0 else _FALLING
    root, distance = 1 << bits, min(abs(tick), MAX_TICK)
    for position, factor in enumerate(factors):
        if distance >> position & 1:
            root = root * factor >> bits
    return root >> (bits - PRICE_BITS)
