"""What a bot publishes about itself, and the sums that readers make of it."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple, Self, TypeVar

import msgspec

from paceline.clock import MILLISECOND, MINUTE, SECOND

K = TypeVar("K", bound=Hashable)

#: Begins the name of a report's note. Another format takes another number.
PREFIX: Final = "bot/1/"
#: How long a report outlives its bot, so that a scrape still finds its last counts.
LIFETIME: Final = 5 * MINUTE
HEARTBEAT: Final = 5 * SECOND
#: A bot that has been silent for this long was killed, or cannot reach the store.
SILENCE: Final = 4 * HEARTBEAT
#: The upper bounds of the buckets of time queued. A last bucket has none.
WAIT_BOUNDS: Final = tuple(ms * MILLISECOND for ms in (1, 10, 50, 250, 1000, 5000, 30_000))


class Topic(NamedTuple):
    """What a bot's calls are counted by."""

    venue: str
    environment: str
    #: The method and the path, as in `GET /api/v3/depth`.
    endpoint: str
    lane: str


class Counts(msgspec.Struct, frozen=True, omit_defaults=True):
    calls: int = 0
    #: Not sent, because paceline refused them.
    refused: int = 0
    #: Sent, and refused by the venue for our rate.
    limited: int = 0
    gave_up: int = 0
    queued_ns: int = 0
    #: The replies that were observed, and their time since the grant.
    replies: int = 0
    reply_ns: int = 0
    #: By limit, less refunds.
    units: dict[str, int] = {}
    #: Calls, by their bucket in `WAIT_BOUNDS`.
    waits: dict[int, int] = {}

    def plus(self, other: Self, sign: int = 1) -> Self:
        """No count goes below zero."""
        *ours, units, waits = msgspec.structs.astuple(self)
        *theirs, _, _ = msgspec.structs.astuple(other)
        fields: list[Any] = [max(0, a + sign * b) for a, b in zip(ours, theirs, strict=True)]
        fields += _merge(units, other.units, sign), _merge(waits, other.waits, sign)
        return type(self)(*fields)


NOTHING: Final = Counts()


class Flag(msgspec.Struct, frozen=True):
    """The bot's new orders on a symbol are paused, because the venue keeps rejecting them."""

    venue: str
    symbol: str
    until_ns: int


class Report(msgspec.Struct, frozen=True):
    """Times are since 1970."""

    bot: str
    host: str
    pid: int
    started_ns: int
    written_ns: int
    has_ended: bool
    waiting: int
    flags: list[Flag]
    totals: list[tuple[Topic, Counts]]
    #: The part of the totals that fell in the last *recent_ns*.
    recent: list[tuple[Topic, Counts]]
    recent_ns: int

    def is_live(self, now_ns: int) -> bool:
        return not self.has_ended and now_ns - self.written_ns < SILENCE


class Usage(NamedTuple):
    """What one running bot has lately spent on one endpoint, in one lane."""

    bot: str
    venue: str
    environment: str
    endpoint: str
    lane: str
    calls_per_s: float
    #: By limit, less refunds, and summed over the counters of a limit that has several.
    units_per_s: dict[str, float]
    #: The time measured: about a minute, or less for a bot that has just started.
    seconds: float


_decode: Final = msgspec.json.Decoder(Report).decode


def read_reports(notes: Mapping[str, bytes]) -> dict[str, Report]:
    """The reports among *notes*, by an id that no other run of any bot has."""
    reports = {}
    for name, note in notes.items():
        if name.startswith(PREFIX):
            with suppress(ValueError):  # Cut short by a crash. The next one replaces it.
                reports[name] = _decode(note)
    return reports


def measured_usage(reports: Iterable[Report], now_ns: int) -> list[Usage]:
    return [
        Usage(
            report.bot,
            *topic,
            counts.calls / seconds,
            {limit: units / seconds for limit, units in counts.units.items()},
            seconds,
        )
        for report in sorted(reports, key=lambda report: report.bot)
        if report.is_live(now_ns) and (seconds := report.recent_ns / SECOND)
        for topic, counts in report.recent
        if counts.calls
    ]


def summed(rows: Iterable[tuple[K, Counts]]) -> dict[K, Counts]:
    sums: dict[K, Counts] = {}
    for key, counts in rows:
        sums[key] = sums[key].plus(counts) if key in sums else counts
    return sums


def growth(earlier: Mapping[K, Counts], later: Mapping[K, Counts]) -> dict[K, Counts]:
    """What was counted in between. Keys with nothing new are left out."""
    return {
        key: counts.plus(before, -1)
        for key, counts in later.items()
        if counts != (before := earlier.get(key, NOTHING))
    }


def _merge(ours: dict[K, int], theirs: dict[K, int], sign: int) -> dict[K, int]:
    merged = dict(ours)
    for key, count in theirs.items():
        merged[key] = max(0, merged.get(key, 0) + sign * count)
    return merged
