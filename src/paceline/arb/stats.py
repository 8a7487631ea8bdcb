"""What the engine has measured. The SLO, the burn-in and the metrics all read these counts."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf
from typing import Final, NamedTuple

from paceline.arb.gate import Reason
from paceline.net.quote_cache import NoQuote, State

JUPITER: Final = "jupiter"
POOL: Final = "pool"

#: Every number of two significant digits, so a quantile is exact against a limit such as 250.
_BOUNDS: Final = (0, *(float(f"{n}e{e}") for e in range(-4, 4) for n in range(10, 100)), inf)


class Histogram:
    __slots__ = ("counts", "total")

    def __init__(self, counts: Mapping[int, int] | None = None, total: float = 0) -> None:
        self.counts = defaultdict(int, counts or {})
        self.total = total

    def add(self, value: float) -> None:
        self.counts[bisect_left(_BOUNDS, value)] += 1
        self.total += value

    def since(self, earlier: "Histogram") -> "Histogram":
        before = earlier.counts.get
        counts = {bucket: n - before(bucket, 0) for bucket, n in self.counts.copy().items()}
        return Histogram(counts, self.total - earlier.total)

    def copy(self) -> "Histogram":
        return Histogram(self.counts, self.total)

    def at_most(self, bound: float) -> int:
        return sum(count for bucket, count in self.counts.items() if _BOUNDS[bucket] <= bound)

    def quantile(self, percent: int) -> float | None:
        """Rounded up to two digits. None with no data."""
        buckets = sorted(self.counts)
        below = [*accumulate(100 * self.counts[bucket] for bucket in buckets)]
        if not (below and below[-1]):
            return None
        bucket = buckets[bisect_left(below, below[-1] // 100 * percent)]
        return _BOUNDS[min(bucket, len(_BOUNDS) - 2)]


@dataclass(slots=True)
class Record:
    """Of one source of DEX prices."""

    decision_ms: Histogram = field(default_factory=Histogram)
    age_diff_ms: Histogram = field(default_factory=Histogram)
    #: For the uncomparable rate: each quote fetched, and each streamed token once a cycle.
    samples: int = 0
    discarded: int = 0

    def copy(self) -> "Record":
        return Record(
            self.decision_ms.copy(), self.age_diff_ms.copy(), self.samples, self.discarded
        )

    def since(self, earlier: "Record") -> "Record":
        return Record(
            self.decision_ms.since(earlier.decision_ms),
            self.age_diff_ms.since(earlier.age_diff_ms),
            self.samples - earlier.samples,
            self.discarded - earlier.discarded,
        )


class Health(NamedTuple):
    """None is no data. The first three are of the worse source, so a flood of quick pool
    comparisons cannot hide a failing Jupiter."""

    quote_to_submit_ms: float | None = None
    compare_age_diff_ms: float | None = None
    uncomparable_rate: float | None = None
    stale_share: float | None = None


class Mark(NamedTuple):
    """The counts at some moment, to measure from."""

    sources: dict[str, Record]
    cache: Counter[State]


@dataclass(slots=True)
class Stats:
    sources: dict[str, Record] = field(default_factory=lambda: {JUPITER: Record(), POOL: Record()})
    cache: Counter[State] = field(default_factory=Counter)
    discards: Counter[Reason] = field(default_factory=Counter)
    empty_quotes: Counter[NoQuote] = field(default_factory=Counter)
    #: The rest are taken once a cycle.
    cycle_ms: Histogram = field(default_factory=Histogram)
    fx_sources: Counter[str] = field(default_factory=Counter)
    fx_distance_bp: Histogram = field(default_factory=Histogram)

    def mark(self) -> Mark:
        return Mark({name: each.copy() for name, each in self.sources.items()}, self.cache.copy())

    def health_since(self, earlier: Mark) -> Health:
        records = [each.since(earlier.sources[name]) for name, each in self.sources.items()]
        cache = self.cache - earlier.cache
        return Health(
            _worst(each.decision_ms.quantile(95) for each in records),
            _worst(each.age_diff_ms.quantile(95) for each in records),
            _worst(each.discarded / each.samples for each in records if each.samples),
            cache[State.STALE] / cache.total() if cache else None,
        )


class Window:
    """Health over the last *span_ns*, to the precision of how often it is asked."""

    def __init__(self, stats: Stats, span_ns: int, now_ns: int) -> None:
        self._stats = stats
        self._span_ns = span_ns
        self._history = deque([(now_ns, stats.mark())])

    def advance(self, now_ns: int) -> Health:
        history = self._history
        history.append((now_ns, self._stats.mark()))
        while history[1][0] <= now_ns - self._span_ns:
            history.popleft()
        return self._stats.health_since(history[0][1])


def _worst(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)
