"""The store's gauges and the bots' reports, as Prometheus metrics."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from operator import attrgetter
from typing import Final

from prometheus_client import Metric
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector

from paceline.clock import MINUTE, SECOND
from paceline.errors import StateError
from paceline.ledger import Gauge, Lane
from paceline.telemetry.counters import Limit, by_limit, fullness, is_banned
from paceline.telemetry.hub import Telemetry
from paceline.telemetry.reports import WAIT_BOUNDS, Counts, Report, Topic, summed
from paceline.telemetry.totals import Row, Totals

_LIMIT_GAUGES: Final[dict[str, tuple[str, Callable[[Gauge], float | None]]]] = {
    "used": ("Units that count against the limit now.", attrgetter("used")),
    "capacity": ("Units that the limit allows, after any cut.", attrgetter("capacity")),
    "stated_capacity": ("Units that the rules or the venue state.", attrgetter("stated")),
    "in_flight": ("Used units that are unanswered or on hold.", attrgetter("flying")),
    "reported": ("The venue's own count for this window.", attrgetter("reported")),
    "unexplained": ("Used units that only the venue has counted.", attrgetter("foreign")),
}
_FAILURES: Final = {
    "refused_requests": ("Requests that paceline refused to send.", attrgetter("refused")),
    "venue_refusals": ("Requests that the venue refused for our rate.", attrgetter("limited")),
    "retries_given_up": ("Requests whose every attempt failed.", attrgetter("gave_up")),
}
_BY_TOPIC: Final = ("bot", *Topic._fields)
_BY_LANE: Final = ("bot", "venue", "environment", "lane")


class FleetCollector(Collector):
    """Reads the store at each scrape. Register it with any prometheus_client registry."""

    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        # Bots that are started together with the exporter count in full.
        self._totals = Totals(since_ns=telemetry.created_ns - MINUTE)
        self._lock = threading.Lock()

    def describe(self) -> list[Metric]:
        return []  # Or registering it would read the store.

    def collect(self) -> list[Metric]:
        telemetry, families = self._telemetry, list[Metric]()
        with self._lock:
            try:
                gauges, reports = telemetry.gauges(), telemetry.reports()
            except StateError:
                is_up = False
            else:
                is_up, now_ns = True, telemetry.clock.wall_ns()
                self._totals.update(reports, now_ns)
                limits = by_limit(gauges, telemetry.owners)
                families += [*_usage(limits), *_pauses(limits), *_bots(reports.values(), now_ns)]
            families += [*_spending(self._totals.rows), *_outcomes(self._totals.rows)]
        up = GaugeMetricFamily("paceline_store_up", "Whether the store could be read.", is_up)
        return [up, *families]


def _usage(limits: Mapping[Limit, list[Gauge]]) -> Iterator[Metric]:
    """A limit with a counter for each instrument or connection is shown by its fullest one."""
    counting = {limit: gauges for limit, gauges in limits.items() if not limit.is_gate}
    fullest = {limit: max(gauges, key=fullness) for limit, gauges in counting.items()}
    for name, (meaning, read) in _LIMIT_GAUGES.items():
        values = ((limit, read(gauge)) for limit, gauge in fullest.items())
        yield _gauge(f"limit_{name}", meaning, Limit._fields, values)
    yield _gauge(
        "limit_peak",
        "The highest usage in the last five to ten minutes.",
        Limit._fields,
        ((limit, max(gauge.peak for gauge in gauges)) for limit, gauges in counting.items()),
    )
    yield _gauge(
        "limit_ceiling",
        "The usage up to which a lane may send.",
        (*Limit._fields, "lane"),
        (
            ((*at, str(lane)), gauge.ceilings[lane])
            for at, gauge in fullest.items()
            for lane in Lane
        ),
    )


def _pauses(limits: Mapping[Limit, list[Gauge]]) -> Iterator[Metric]:
    longest = {limit: max(gauges, key=attrgetter("paused_ns")) for limit, gauges in limits.items()}
    yield _gauge(
        "pause_remaining_seconds",
        "What is left of a pause after a refusal. The limit ip stands for the whole venue.",
        Limit._fields,
        ((limit, gauge.paused_ns / SECOND) for limit, gauge in longest.items()),
    )
    yield _gauge(
        "banned",
        "Whether the venue has shut the IP out.",
        Limit._fields,
        ((limit, is_banned(gauge)) for limit, gauge in longest.items() if limit.is_gate),
    )


def _bots(reports: Iterable[Report], now_ns: int) -> Iterator[Metric]:
    running, waiting, flags = (Counter[tuple[str, ...]]() for _ in range(3))
    for report in reports:
        is_live, bot = report.is_live(now_ns), (report.bot,)
        running[bot] += is_live
        waiting[bot] += is_live * report.waiting
        flags[bot] += is_live * sum(flag.until_ns > now_ns for flag in report.flags)
    yield _gauge("bot_processes", "Running bots of that name.", ["bot"], running.items())
    yield _gauge("bot_waiting_requests", "Requests in the queue.", ["bot"], waiting.items())
    yield _gauge("bot_paused_symbols", "Symbols stopped for futile orders.", ["bot"], flags.items())


def _spending(rows: Mapping[Row, Counts]) -> Iterator[Metric]:
    calls = CounterMetricFamily("paceline_requests", "Requests sent.", labels=_BY_TOPIC)
    units = CounterMetricFamily(
        "paceline_spent_units", "Units charged, less refunds.", labels=(*_BY_TOPIC, "limit")
    )
    for (bot, topic), counts in rows.items():
        calls.add_metric((bot, *topic), counts.calls)
        for limit, spent in counts.units.items():
            units.add_metric((bot, *topic, limit), spent)
    yield from (calls, units)


def _outcomes(rows: Mapping[Row, Counts]) -> Iterator[Metric]:
    lanes = summed(
        ((bot, topic.venue, topic.environment, topic.lane), counts)
        for (bot, topic), counts in rows.items()
    )
    for name, (meaning, read) in _FAILURES.items():
        family = CounterMetricFamily(f"paceline_{name}", meaning, labels=_BY_LANE)
        for labels, counts in lanes.items():
            family.add_metric(labels, read(counts))
        yield family
    queued = HistogramMetricFamily(
        "paceline_queue_seconds", "How long sent requests waited in paceline.", labels=_BY_LANE
    )
    replies = SummaryMetricFamily(
        "paceline_reply_seconds", "From the end of the wait to the reply.", labels=_BY_LANE
    )
    bounds = [*(str(bound / SECOND) for bound in WAIT_BOUNDS), "+Inf"]
    for labels, counts in lanes.items():
        below = accumulate(counts.waits.get(bucket, 0) for bucket in range(len(bounds)))
        queued.add_metric(labels, list(zip(bounds, below, strict=True)), counts.queued_ns / SECOND)
        replies.add_metric(labels, counts.replies, counts.reply_ns / SECOND)
    yield from (queued, replies)


def _gauge(
    name: str,
    meaning: str,
    labels: Iterable[str],
    values: Iterable[tuple[tuple[str, ...], float | None]],
) -> Metric:
    family = GaugeMetricFamily(f"paceline_{name}", meaning, labels=list(labels))
    for names, value in values:
        if value is not None:
            family.add_metric(names, value)
    return family
