"""How trades have gone, and what the next one can be expected to earn."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import ceil
from typing import Final, NamedTuple

from paceline.arb.trading.accounting import Costs, Result
from paceline.arb.trading.trade import BP, Trade
from paceline.market.instrument import ZERO

SIZE_BUCKETS: Final = ("0-250", "250-1000", "1000-5000", "5000+")
_BUCKET_TOPS_USD: Final = (250, 1000, 5000)

#: Before any trade, it is as if this many had filled half the time and slipped by 5 bp.
PRIOR_TRADES: Final = 10
PRIOR_FILL_RATE: Final = Decimal("0.5")
PRIOR_SLIP: Final = 5 * BP
#: A bad spell stops trading, so that no new trade can correct it. It has to age out.
MEMORY_MS: Final = 6 * 3_600_000
MEMORY_TRADES: Final = 200


class Sample(NamedTuple):
    closed_ms: int
    bucket: str
    is_filled: bool
    result: Result

    @classmethod
    def of(cls, trade: Trade, result: Result) -> "Sample":
        return cls(trade.closed_ms, bucket_of(result.size), trade.is_filled, result)


class Kpis(NamedTuple):
    """None is no data. Basis points are of the dollars that were swapped."""

    p_fill: dict[str, float | None]
    slip_bp: dict[str, float | None]
    exec_spread_bp: float | None
    cost_bp: dict[str, float | None]
    #: In dollars: the mean net of every trade, failed ones included.
    EV_per_trade: float | None


def bucket_of(size_usd: Decimal) -> str:
    return SIZE_BUCKETS[bisect_left(_BUCKET_TOPS_USD, size_usd)]


def kpis_of(samples: Sequence[Sample]) -> Kpis:
    filled = [sample.result for sample in samples if sample.is_filled]
    volume_bp = sum(result.size for result in filled) * BP
    slips = sorted(result.in_bp(result.costs.slip) for result in filled)
    costs = total_costs(sample.result for sample in samples)._asdict()
    fills = {name: [s.is_filled for s in samples if s.bucket == name] for name in SIZE_BUCKETS}
    return Kpis(
        {name: _ratio(sum(each), len(each)) for name, each in fills.items()},
        {"p50": quantile(slips, 0.5), "p95": quantile(slips, 0.95)},
        _ratio(sum(result.executed_spread for result in filled), volume_bp),
        {kind: _ratio(dollars, volume_bp) for kind, dollars in costs.items()},
        _ratio(sum(sample.result.net for sample in samples), len(samples)),
    )


def total_costs(results: Iterable[Result]) -> Costs:
    return Costs(*(sum(kind, ZERO) for kind in zip(*(r.costs for r in results), strict=True)))


def quantile(ordered: Sequence[float], share: float) -> float | None:
    return ordered[max(0, ceil(share * len(ordered)) - 1)] if ordered else None


class Experience:
    """The latest trades."""

    def __init__(self) -> None:
        self.samples: deque[Sample] = deque(maxlen=MEMORY_TRADES)

    def expected_value(
        self, size: Decimal, net: Decimal, miss_fee: Decimal, now_ms: int
    ) -> Decimal:
        """In dollars, of a trade that earns *net* as quoted and costs *miss_fee* if it fails."""
        recent = [sample for sample in self.samples if now_ms - sample.closed_ms < MEMORY_MS]
        bucket = bucket_of(size)
        fills = [sample.is_filled for sample in recent if sample.bucket == bucket]
        slips = [s.result.costs.slip / s.result.size for s in recent if s.is_filled]
        p_fill = (sum(fills) + PRIOR_TRADES * PRIOR_FILL_RATE) / (len(fills) + PRIOR_TRADES)
        slip = (sum(slips) + PRIOR_TRADES * PRIOR_SLIP) / (len(slips) + PRIOR_TRADES)
        # Luck is not counted on.
        return p_fill * (net - max(slip, ZERO) * size) - (1 - p_fill) * miss_fee


def _ratio(part: Decimal | int, total: Decimal | int) -> float | None:
    return float(part / total) if total else None
