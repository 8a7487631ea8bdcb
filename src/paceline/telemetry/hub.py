"""One governor's telemetry: it writes for its own bots, and reads for the whole fleet."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Final, TypeVar

import msgspec

from paceline.clock import MILLISECOND, SYSTEM_CLOCK, Clock
from paceline.config import AlertSettings
from paceline.errors import StateError, Unreachable
from paceline.ledger import Gauge
from paceline.telemetry.alerts import Alerts
from paceline.telemetry.board import Board, patiently
from paceline.telemetry.incidents import Incidents
from paceline.telemetry.meter import Meter
from paceline.telemetry.reporter import REPORTER
from paceline.telemetry.reports import LIFETIME, Report, Usage, measured_usage, read_reports

T = TypeVar("T")

#: One process looks over the counters for all: about every second, and for 2% of its time at most.
_WATCH_EVERY: Final = 900 * MILLISECOND
_REST_PER_WORK: Final = 50


class Telemetry:
    """On any clock but the system's there is no thread, and `report` is for the caller to call."""

    def __init__(
        self, board: Board, settings: AlertSettings, clock: Clock, owners: Mapping[str, str]
    ) -> None:
        self.clock = clock
        self.created_ns = clock.wall_ns()
        #: The names of accounts and egresses, by the digests that stand for them in counters' keys.
        self.owners = owners
        self.alerts = Alerts(board, settings, clock, partial(_wake, weakref.ref(self)))
        self.incidents = Incidents(self.alerts, settings, owners)
        self._board = board
        webhook = self.alerts.webhook
        # Processes that would not raise the same alerts cannot stand in for each other.
        self._duty = f"watch/{settings.usage_percent:g}/{webhook.digest if webhook else ''}"
        self._watch_ns = 0
        self._meters: set[Meter] = set()

    def gauges(self) -> list[Gauge]:
        """Every counter as it stands."""
        return _read(self._board.survey)

    def reports(self) -> dict[str, Report]:
        """The latest report of each bot that is running, or was a few minutes ago."""
        return read_reports(_read(self._board.collect))

    def usage(self) -> list[Usage]:
        """What the running bots have spent in the last minute or so."""
        return measured_usage(self.reports().values(), self.clock.wall_ns())

    def enrol(self, meter: Meter) -> None:
        self._meters.add(meter)
        _wake(weakref.ref(self))

    @property
    def is_busy(self) -> bool:
        return bool(self._meters) or self.alerts.is_busy

    def report(self) -> None:
        """Publish this governor's counts, and raise the alerts that are due."""
        try:
            with suppress(Unreachable, StateError):
                is_leaving = any(meter.has_ended for meter in self._meters.copy())
                self._publish()
                rest_ns = max(_WATCH_EVERY, _REST_PER_WORK * self._watch_ns)
                # A bot that is leaving may be the last one, and what it spent must be seen.
                if is_leaving or (self._meters and self._board.claim(self._duty, rest_ns)):
                    self._watch()
        finally:
            self.alerts.flush()

    def finish(self) -> None:
        """The last report, of a process that is ending."""
        for meter in self._meters.copy():
            meter.end()
        self.report()
        if self.alerts.webhook:
            self.alerts.webhook.finish()

    def forked(self) -> None:
        self._meters = set()
        self.alerts.start_afresh()

    def _publish(self) -> None:
        meters = self._meters.copy()
        # Even if the store is out of reach, or it would be kept open for good.
        self._meters -= {meter for meter in meters if meter.has_ended}
        for meter in meters:
            if report := meter.news():
                self._board.publish(meter.note_name, msgspec.json.encode(report), LIFETIME)

    def _watch(self) -> None:
        started = self.clock.uptime_ns()
        self.incidents.review(self._board.survey())
        # Capped, because the process may have been stopped meanwhile.
        self._watch_ns = min(self.clock.uptime_ns() - started, 200 * MILLISECOND)


def _wake(reference: weakref.ref[Telemetry]) -> None:
    # Weak, because a cycle would keep a dropped governor's files open.
    if (telemetry := reference()) and telemetry.clock is SYSTEM_CLOCK:
        REPORTER.enrol(telemetry)


def _read(ask: Callable[[], T]) -> T:
    try:
        return patiently(ask)
    except Unreachable:
        raise StateError(
            "The shared budget is out of reach: its folder cannot be read, or Redis is down."
        ) from None
