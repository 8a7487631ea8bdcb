"""Cutting a page out of a history of orders, trades or candles."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from paceline.sim.params import Params
from paceline.sim.units import MILLISECOND


class Record(Protocol):
    @property
    def id(self) -> int: ...

    @property
    def time_ns(self) -> int: ...


R = TypeVar("R", bound=Record)


def oldest_first(records: Sequence[R], params: Params, first_id_name: str) -> list[R]:
    """As on Binance and MEXC: the oldest from a given start, or else the newest."""
    first_id, limit = params.integer(first_id_name, 0), params.limit(default=500, most=1000)
    span_ms = range(params.integer("startTime", 0), params.integer("endTime", 2**63) + 1)
    chosen = [r for r in records if r.id >= first_id and r.time_ns // MILLISECOND in span_ms]
    return chosen[:limit] if first_id or "startTime" in params else chosen[-limit:]


def newest_first(records: Sequence[R], *, below_id: int, limit: int) -> list[R]:
    """As on OKX and Bybit: back in time from a cursor, or from now if it is 0."""
    return [r for r in records if not below_id or r.id < below_id][-limit:][::-1]


def candle_starts(span_ns: int, *, from_ms: int, to_ms: int, now_ns: int) -> range:
    """When each candle opened that did so from *from_ms* to *to_ms*, both included."""
    first = -(-from_ms * MILLISECOND // span_ns)
    return range(first * span_ns, min(now_ns, to_ms * MILLISECOND) + 1, span_ns)
