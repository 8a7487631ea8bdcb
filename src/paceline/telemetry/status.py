"""The fleet at one moment, the most pressing first. `paceline status --json` prints this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from paceline.clock import MILLISECOND, MINUTE, SECOND
from paceline.ledger import Gauge, Lane, Window
from paceline.telemetry.counters import Limit, by_limit, fullness, is_banned, locate
from paceline.telemetry.reports import NOTHING, Counts, Report, Topic, summed


class CounterStatus(msgspec.Struct):
    venue: str
    environment: str
    owner: str
    limit: str
    counter: str
    window: str
    period_s: float | None
    used: int
    capacity: int
    stated_capacity: int
    ceilings: dict[str, int]
    peak: int
    in_flight: int
    reported: int | None
    unexplained: int


class PauseStatus(msgspec.Struct):
    venue: str
    environment: str
    owner: str
    limit: str
    counter: str
    is_ban: bool
    status: int
    code: int
    left_s: float


class Spending(msgspec.Struct):
    """Counts over the last minute or so."""

    calls: int
    refused: int
    venue_refusals: int
    gave_up: int
    #: Means. The time in paceline's queue is no part of the time to the reply.
    queued_ms: float | None
    reply_ms: float | None
    #: The fraction of each limit that this spends, by `VENUE LIMIT`, the largest first.
    shares: dict[str, float]

    @property
    def weight(self) -> tuple[float, int]:
        return max(self.shares.values(), default=0), self.calls + self.refused


class FlagStatus(msgspec.Struct):
    venue: str
    symbol: str
    left_s: float


class EndpointStatus(msgspec.Struct):
    venue: str
    environment: str
    endpoint: str
    lane: str
    units: dict[str, int]
    recent: Spending


class BotStatus(msgspec.Struct):
    name: str
    host: str
    pid: int
    #: running, ended or silent
    state: str
    waiting: int
    flags: list[FlagStatus]
    total_calls: int
    recent: Spending
    endpoints: list[EndpointStatus]


class Status(msgspec.Struct):
    counters: list[CounterStatus]
    pauses: list[PauseStatus]
    bots: list[BotStatus]
    lanes: dict[str, Spending]
    endpoints: list[EndpointStatus]


class _Row(NamedTuple):
    topic: Topic
    counts: Counts
    shares: dict[str, float]


class _Room(NamedTuple):
    period_ns: int
    #: For a limit with several counters: the usage of them all at which the fullest is full.
    capacity: float


def status_of(
    gauges: Sequence[Gauge], reports: Iterable[Report], owners: Mapping[str, str], now_ns: int
) -> Status:
    rooms = _rooms(by_limit(gauges, owners))
    bots, rows = [], list[_Row]()
    for report in reports:
        recent = report.recent if now_ns - report.written_ns < MINUTE else []
        own = [_Row(t, counts, _shares(t, counts, report.recent_ns, rooms)) for t, counts in recent]
        bots.append(_bot(report, own, now_ns))
        rows += own
    bots.sort(key=lambda bot: (bot.state == "running", bot.recent.weight), reverse=True)
    located = [(*locate(g.key, owners), g) for g in sorted(gauges, key=fullness, reverse=True)]
    pauses = [_pause(*counter) for counter in located if counter[2].paused_ns]
    lanes = {str(lane): [row for row in rows if row.topic.lane == str(lane)] for lane in Lane}
    return Status(
        [_counter(*counter) for counter in located if not counter[0].is_gate],
        sorted(pauses, key=lambda pause: (pause.is_ban, pause.left_s), reverse=True),
        bots,
        {lane: _spending(own) for lane, own in lanes.items() if own},
        _endpoints(rows),
    )


def _rooms(limits: Mapping[Limit, list[Gauge]]) -> dict[tuple[str, str, str], _Room]:
    of_all_owners: dict[tuple[str, str, str], list[Gauge]] = {}
    for limit, gauges in limits.items():
        of_all_owners.setdefault((limit.venue, limit.environment, limit.limit), []).extend(gauges)
    return {
        key: _Room(gauges[0].period_ns, sum(gauge.peak for gauge in gauges) / fullest)
        for key, gauges in of_all_owners.items()
        if gauges[0].window != Window.CAP and (fullest := max(g.peak / g.capacity for g in gauges))
    }


def _shares(
    topic: Topic, counts: Counts, over_ns: int, rooms: Mapping[tuple[str, str, str], _Room]
) -> dict[str, float]:
    shares = {}
    for limit, units in counts.units.items():
        if units and (room := rooms.get((topic.venue, topic.environment, limit))):
            # The first seconds of a bot are no rate at which it will go on.
            windows = max(over_ns, min(room.period_ns, MINUTE)) / room.period_ns
            shares[f"{topic.venue} {limit}"] = units / windows / room.capacity
    return shares


def _spending(rows: Iterable[_Row]) -> Spending:
    total, shares = NOTHING, dict[str, float]()
    for _, counts, own in rows:
        total = counts if total is NOTHING else total.plus(counts)
        for limit, share in own.items():
            shares[limit] = shares.get(limit, 0) + share
    return Spending(
        total.calls,
        total.refused,
        total.limited,
        total.gave_up,
        _mean_ms(total.queued_ns, total.calls),
        _mean_ms(total.reply_ns, total.replies),
        {name: round(shares[name], 5) for name in sorted(shares, key=lambda name: -shares[name])},
    )


def _mean_ms(total_ns: int, count: int) -> float | None:
    return round(total_ns / count / MILLISECOND, 2) if count else None


def _endpoints(rows: Sequence[_Row]) -> list[EndpointStatus]:
    groups: dict[Topic, list[_Row]] = {}
    for row in rows:
        groups.setdefault(row.topic, []).append(row)
    totals = summed((row.topic, row.counts) for row in rows)
    found = [EndpointStatus(*t, totals[t].units, _spending(own)) for t, own in groups.items()]
    return sorted(found, key=lambda endpoint: endpoint.recent.weight, reverse=True)


def _bot(report: Report, rows: Sequence[_Row], now_ns: int) -> BotStatus:
    is_live = report.is_live(now_ns)
    flags = [
        FlagStatus(flag.venue, flag.symbol, (flag.until_ns - now_ns) / SECOND)
        for flag in report.flags
        if is_live and flag.until_ns > now_ns
    ]
    return BotStatus(
        report.bot,
        report.host,
        report.pid,
        "running" if is_live else "ended" if report.has_ended else "silent",
        report.waiting if is_live else 0,
        flags,
        sum(counts.calls for _, counts in report.totals),
        _spending(rows),
        _endpoints(rows),
    )


def _counter(limit: Limit, counter: str, gauge: Gauge) -> CounterStatus:
    return CounterStatus(
        *limit,
        counter,
        gauge.window.name.lower(),
        None if gauge.window == Window.CAP else gauge.period_ns / SECOND,
        gauge.used,
        gauge.capacity,
        gauge.stated,
        {str(lane): gauge.ceilings[lane] for lane in Lane},
        gauge.peak,
        gauge.flying,
        gauge.reported,
        gauge.foreign,
    )


def _pause(limit: Limit, counter: str, gauge: Gauge) -> PauseStatus:
    cause = gauge.pause_status, gauge.pause_code
    return PauseStatus(*limit, counter, is_banned(gauge), *cause, gauge.paused_ns / SECOND)
