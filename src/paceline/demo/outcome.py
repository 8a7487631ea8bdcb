"""What a run came to, worked out from the simulator's report and log."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from paceline.demo import workload
from paceline.demo.workload import Poller

Arrival = Mapping[str, Any]


@dataclass(frozen=True)
class Outcome:
    """Order waits cover the orders that arrived, refused ones too. None means no such figure."""

    refusals: int
    bans: int
    banned_requests: int
    violations: int
    accepted_weight: int
    orders_created: int
    orders_accepted: int
    order_wait_p50_ms: float | None
    order_wait_p99_ms: float | None
    longest_poll_gap_s: float | None


def measure(
    report: Mapping[str, Any],
    arrivals: Sequence[Arrival],
    *,
    pollers: Iterable[Poller],
    orders_created: int,
    start_ns: int,
    end_ns: int,
) -> Outcome:
    waits_ms = sorted(
        (arrival["time_ns"] - workload.called_ns(arrival["client_order_id"])) / 1e6
        for arrival in arrivals
        if arrival["client_order_id"]
    )
    gaps_s = [
        _longest_gap_s(poller, arrivals, start_ns, end_ns)
        for poller in pollers
        if poller.weight == workload.LIGHT_WEIGHT
    ]
    return Outcome(
        refusals=report["refusals"],
        bans=report["bans"],
        banned_requests=report["banned_requests"],
        violations=report["violations"],
        accepted_weight=accepted_weight(report),
        orders_created=orders_created,
        orders_accepted=report["orders"],
        order_wait_p50_ms=_percentile(waits_ms, 50),
        order_wait_p99_ms=_percentile(waits_ms, 99),
        longest_poll_gap_s=max(gaps_s, default=None),
    )


def accepted_weight(report: Mapping[str, Any], span_ms: range | None = None) -> int:
    """Spot weight that was answered, in all minutes or in those that start within *span_ms*."""
    return sum(
        window["accepted_weight"]
        for window in report["venues"]["binance"]["windows"]
        if span_ms is None or window["start_ms"] in span_ms
    )


def _percentile(ascending: Sequence[float], percent: int) -> float | None:
    """By nearest rank, so that the figure is one that was really seen."""
    if not ascending:
        return None
    return round(ascending[math.ceil(len(ascending) * percent / 100) - 1], 3)


def _longest_gap_s(
    poller: Poller, arrivals: Iterable[Arrival], start_ns: int, end_ns: int
) -> float:
    answered_ns = [
        arrival["time_ns"]
        for arrival in arrivals
        if (arrival["symbol"], arrival["weight"]) == (poller.symbol, poller.weight)
        and arrival["status"] == 200
        and start_ns < arrival["time_ns"] < end_ns
    ]
    gaps_ns = (after - before for before, after in pairwise([start_ns, *answered_ns, end_ns]))
    return round(max(gaps_ns) / 1e9, 3)
