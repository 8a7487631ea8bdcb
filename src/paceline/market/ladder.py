"""One side of a book: the size at each price, in order."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from itertools import islice
from math import inf
from typing import Annotated, Final

from msgspec import Meta, Struct

#: The bounds also keep out NaN and infinity, which decoders would read from a string.
Price = Annotated[float, Meta(gt=0, lt=1e30)]
Size = Annotated[float, Meta(ge=0, lt=1e30)]

#: What is left of an amount after float subtraction, and is no reason to go a level deeper.
_DUST: Final = 1e-12


class Level(Struct, array_like=True, gc=False, frozen=True):
    """Decodes from `[price, size, ...]`. A size of zero removes the level."""

    price: Price
    size: Size


class Vwap(Struct, gc=False, frozen=True):
    """What an order would get if it took the book as it stands, before fees."""

    price: float
    base: float
    quote: float
    #: Of the deepest level it reaches: the limit that such an order needs.
    worst_price: float


class Ladder:
    __slots__ = ("_highest", "_is_bids", "_lowest", "_sizes", "prices")

    def __init__(self, *, is_bids: bool) -> None:
        self._is_bids = is_bids
        self.replace(())

    def __len__(self) -> int:
        return len(self.prices)

    @property
    def is_cut_off(self) -> bool:
        """Whether the venue may have deeper levels than can be known here."""
        return self._lowest > 0 or self._highest < inf

    def replace(self, levels: Iterable[Level]) -> None:
        self._sizes = {level.price: level.size for level in levels if level.size}
        #: Ascending, on both sides.
        self.prices = sorted(self._sizes)
        self._lowest, self._highest = 0.0, inf

    def cut_off(self, depth: int) -> None:
        """Keep the best *depth* levels, and ignore deeper prices from now on.

        Past the end of a snapshot only the levels that change would be known. An average over
        those would skip the others, and be wrong.
        """
        if len(self.prices) >= depth:
            self.replace(self.best(depth))
            if self._is_bids:
                self._lowest = self.prices[0]
            else:
                self._highest = self.prices[-1]

    def apply(self, levels: Sequence[Level]) -> None:
        sizes, prices = self._sizes, self.prices
        for level in levels:
            price = level.price
            if price in sizes:
                if level.size:
                    sizes[price] = level.size
                else:
                    del sizes[price], prices[bisect_left(prices, price)]
            elif level.size and self._lowest <= price <= self._highest:
                sizes[price] = level.size
                insort(prices, price)

    def best(self, count: int) -> list[Level]:
        prices = reversed(self.prices) if self._is_bids else self.prices
        return [Level(price, self._sizes[price]) for price in islice(prices, count)]

    def take_base(self, base: float) -> Vwap | None:
        sizes, left, quote = self._sizes, base, 0.0
        dust = base * _DUST
        for price in reversed(self.prices) if self._is_bids else self.prices:
            size = sizes[price]
            if left - size <= dust:
                quote += left * price
                return Vwap(quote / base, base, quote, price)
            left -= size
            quote += size * price
        return None

    def take_quote(self, quote: float) -> Vwap | None:
        sizes, left, base = self._sizes, quote, 0.0
        dust = quote * _DUST
        for price in reversed(self.prices) if self._is_bids else self.prices:
            size = sizes[price]
            if left - size * price <= dust:
                base += left / price
                return Vwap(quote / base, base, quote, price)
            left -= size * price
            base += size
        return None
