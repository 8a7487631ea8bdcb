"""What the reads return."""

from decimal import Decimal
from typing import NamedTuple

from paceline.orders.model import Side


class Ticker(NamedTuple):
    """A price is None while that side of the book is empty, or before the first trade."""

    symbol: str
    bid: Decimal | None
    ask: Decimal | None
    last: Decimal | None
    #: Over 24 hours, in the base asset.
    volume: Decimal


class Level(NamedTuple):
    price: Decimal
    amount: Decimal


class Depth(NamedTuple):
    """Best first."""

    bids: list[Level]
    asks: list[Level]


class Trade(NamedTuple):
    time_ms: int
    price: Decimal
    amount: Decimal
    #: The taker's.
    side: Side


class Balance(NamedTuple):
    free: Decimal
    locked: Decimal

    @property
    def total(self) -> Decimal:
        return self.free + self.locked


class FeeRates(NamedTuple):
    """Shares of a trade's value. Positive if you pay, and negative for a rebate."""

    maker: Decimal
    taker: Decimal
