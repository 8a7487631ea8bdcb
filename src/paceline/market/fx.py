"""What a USDC is worth in USDT, and when that cannot be trusted."""

from collections.abc import Mapping
from typing import Annotated, Final, NamedTuple

from msgspec import Meta

from paceline.config import Table

BP: Final = 1e-4
#: In order of preference.
SOURCES: Final = ("bybit", "binance")
SYMBOL: Final = "USDC/USDT"


class FxLimits(Table, frozen=True):
    max_age_ms: Annotated[float, Meta(gt=0, le=3_600_000)] = 5000
    max_disagreement_bp: Annotated[float, Meta(gt=0, le=1000)] = 10
    max_depeg_bp: Annotated[float, Meta(gt=0, le=1000)] = 10


class Rate(NamedTuple):
    """USDT for one USDC."""

    bid: float
    ask: float

    @property
    def mid(self) -> float:
        return (self.bid + self.ask) / 2


class Fx(NamedTuple):
    #: None if nothing may be compared.
    rate: Rate | None = None
    source: str = "missing"
    #: How far the preferred source is from 1. It is known even when it is too far.
    stable_bp: float | None = None
    trouble: str = "no source has a current price"


def choose(seen: Mapping[str, tuple[Rate, float]], limits: FxLimits) -> Fx:
    """The rate to use, from each source's best prices and their age in milliseconds."""
    current = [
        (source, seen[source][0])
        for source in SOURCES
        if source in seen and seen[source][1] <= limits.max_age_ms
    ]
    if not current:
        return Fx()
    source, rate = current[0]
    stable_bp = in_bp(rate.mid - 1)
    apart_bp = max(abs(in_bp(other.mid - rate.mid)) for _, other in current)
    if apart_bp > limits.max_disagreement_bp:
        return Fx(stable_bp=stable_bp, trouble=f"the sources are {apart_bp:.1f} bp apart")
    if abs(stable_bp) > limits.max_depeg_bp:
        return Fx(stable_bp=stable_bp, trouble=f"USDC is {stable_bp:+.1f} bp from USDT")
    return Fx(rate, source, stable_bp, "")


def in_bp(ratio: float) -> float:
    """Rounded, so that a binary tail never decides which side of a limit it falls on."""
    return round(ratio / BP, 6)
