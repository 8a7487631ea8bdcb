"""Says each thing once for the whole fleet: in the log, and to a webhook."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NamedTuple

from paceline.clock import MINUTE, SECOND, Clock
from paceline.config import AlertSettings
from paceline.errors import Unreachable
from paceline.telemetry.board import Board, patiently
from paceline.telemetry.names import printable

if TYPE_CHECKING:
    from paceline.telemetry.webhook import Webhook

log = logging.getLogger("paceline.alerts")

REMINDER: Final = 60 * MINUTE
MAX_PENDING: Final = 100
MAX_TEXT: Final = 500


class _Alert(NamedTuple):
    text: str
    quiet_ns: int
    lasting_ns: int


class Alerts:
    def __init__(
        self, board: Board, settings: AlertSettings, clock: Clock, on_alert: Callable[[], None]
    ) -> None:
        self._board = board
        self._quiet_s = settings.quiet_s
        self._clock = clock
        self._on_alert = on_alert
        self.webhook: Webhook | None = None
        if url := settings.webhook_url():
            from paceline.telemetry import webhook  # Only its users pay for importing urllib.

            self.webhook = webhook.Webhook(url)
        self.start_afresh()

    def start_afresh(self) -> None:
        self._pending: dict[str, _Alert] = {}
        #: When each claim that this process holds lapses, by uptime.
        self._held: dict[str, int] = {}
        self._is_alone = False
        if self.webhook:
            self.webhook.start_afresh()

    @property
    def is_busy(self) -> bool:
        return bool(self._pending or (self.webhook and self.webhook.is_busy))

    def send(
        self, key: str, text: str, *, quiet_s: float | None = None, lasting_s: float = 0
    ) -> None:
        """Raise an alert. It never blocks: the alert leaves within about a second.

        No process repeats that *key* for *quiet_s*, by default `alerts.quiet_s`. A key that keeps
        being raised, with gaps under *lasting_s*, is one lasting condition, repeated only hourly.
        """
        if len(self._pending) < MAX_PENDING:
            quiet_ns = round((self._quiet_s if quiet_s is None else quiet_s) * SECOND)
            alert = _Alert(printable(text[:MAX_TEXT]), quiet_ns, round(lasting_s * SECOND))
            self._pending.setdefault(printable(key), alert)
            self._on_alert()

    def flush(self) -> None:
        now = self._clock.uptime_ns()
        self._held = {name: until for name, until in self._held.items() if until > now}
        self._is_alone = False
        for key in list(self._pending):
            alert = self._pending.pop(key)
            if text := self._news(f"log/{key}", alert):
                log.warning("%s", text)
            # Claimed apart, or a bot with no webhook would silence those that have one.
            if self.webhook and (text := self._news(f"{self.webhook.digest}/{key}", alert)):
                self.webhook.add(f"paceline: {text}")
        if self.webhook:
            self.webhook.dispatch()

    def _news(self, key: str, alert: _Alert) -> str | None:
        """What to say, if it falls to this process to say anything."""
        if not alert.lasting_ns:
            return alert.text if self._claim(key, alert.quiet_ns) else None
        # Each sighting claims the next span of time too, so only the first finds its own span free.
        span = self._clock.wall_ns() // alert.lasting_ns
        if not self._claim(f"{key}@{span + 1}", 2 * alert.lasting_ns):
            return None  # It has been sighted in this span already.
        is_new = self._claim(f"{key}@{span}", alert.lasting_ns)
        is_due = self._claim(f"{key}@reminder", REMINDER)
        if (is_new or is_due) and self._claim(key, alert.quiet_ns):
            return alert.text if is_new else f"Still: {alert.text}"
        return None

    def _claim(self, name: str, lifetime_ns: int) -> bool:
        now = self._clock.uptime_ns()
        if name in self._held:
            return False
        is_ours = True  # With the store out of reach, an alert from each process beats none.
        if not self._is_alone:
            try:
                is_ours = patiently(lambda: self._board.claim(f"alert/{name}", lifetime_ns))
            except Unreachable:
                self._is_alone = True
        if is_ours:
            self._held[name] = now + lifetime_ns
        return is_ours
