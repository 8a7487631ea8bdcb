"""When a counter's usage stops counting.

Answers are grouped into slices of time, a sixtieth of the period each, and filed in a ring
under the time their slice ended. Expiry is worked out when it is needed, so whatever is learnt
later about the venue's clock or the counter's terms applies to earlier charges too.
"""

from collections.abc import Iterator
from typing import Final

from paceline.clock import SECOND
from paceline.ledger.layout import (
    CAPACITY,
    DRAINED_AT,
    FILED,
    FLYING,
    FOREIGN,
    FOREIGN_UNTIL,
    PERIOD,
    REPORTED,
    REPORTED_AT,
    RING,
    RING_HEAD,
    RING_LENGTH,
    RING_SLOTS,
    SLICE_END,
    USED,
    WINDOW,
)
from paceline.ledger.model import Window
from paceline.ledger.venue_clock import PRIOR_DOUBT, VenueClock

SLICES: Final = 60
#: From this period on, a window is long: worth pacing, and costly to misjudge.
LONG: Final = 30 * SECOND


def _boundary_after(time: int, offset: int, period: int) -> int:
    return time + period - (time + offset) % period


class History:
    def __init__(self, w: memoryview, clock: VenueClock) -> None:
        self._w = w
        self._clock = clock

    def alignment(self, now: int) -> tuple[int, int] | None:
        """The venue's clock offset, if windows follow it. Without it they count as rolling."""
        if self._w[WINDOW] != Window.FIXED:
            return None
        return self._clock.offset(now)

    def expiry(self, answered: int, offset: tuple[int, int] | None) -> int:
        """The latest end of any window that a request answered then can have landed in."""
        period = self._w[PERIOD]
        if offset is None:
            return answered + period
        low, high = offset
        return min(answered + period, _boundary_after(answered, high, period) + high - low)

    def next_reset(self, now: int) -> int | None:
        """When the oldest window that may still be open is sure to have ended."""
        offset = self.alignment(now)
        if offset is None or 2 * (offset[1] - offset[0]) > self._w[PERIOD]:
            return None
        return _boundary_after(now, offset[0], self._w[PERIOD])

    def outlasts(self, answered: int, reset: int) -> bool:
        """Whether a request answered then may belong to the window after *reset*."""
        return self.expiry(answered, self.alignment(answered)) > reset + SECOND

    def expire(self, now: int) -> int:
        """Drop what no longer counts, and return when to do so next."""
        w = self._w
        own = w[USED] - w[FLYING] - w[FOREIGN]
        if now >= w[FOREIGN_UNTIL]:
            w[FOREIGN] = w[REPORTED] = 0
        if w[WINDOW] == Window.CAP:
            own = w[FILED] = w[RING_LENGTH] = due = 0
        elif w[WINDOW] == Window.BUCKET:
            own, due = self._drain(own, now), 0
        else:
            own, due = self._turn_ring(own, now)
        if w[REPORTED] and w[WINDOW] == Window.FIXED:
            # What expired may have been our doubt about an earlier window, not part of this one.
            w[FOREIGN] = max(w[FOREIGN], w[REPORTED] - own)
        w[USED] = w[FLYING] + own + w[FOREIGN]
        return min(due, w[FOREIGN_UNTIL]) if w[REPORTED] else due

    def correct(self, usage: int, units: int, sent: int, now: int) -> int:
        """Take the venue's figure from a reply that was just booked at *units*.

        Returns until when the figure holds, or zero if it may belong to a window that has ended.
        """
        w = self._w
        until = self._report_ends(sent, now)
        if until <= now:
            return 0
        foreign = w[FOREIGN]
        own = w[USED] - w[FLYING] - foreign
        if sent < w[REPORTED_AT]:
            # An earlier header may have included this request, which then passed for foreign.
            foreign = max(0, foreign - units)
        if usage - own >= foreign or w[WINDOW] == Window.FIXED:
            w[FOREIGN_UNTIL] = until
        foreign = max(foreign, usage - own)
        if usage > w[REPORTED]:
            w[REPORTED], w[REPORTED_AT] = usage, now
        w[USED] += foreign - w[FOREIGN]
        w[FOREIGN] = foreign
        return until

    def frees(self, units: int, now: int) -> int:
        """The soonest that *units* of the present usage can have expired."""
        w = self._w
        if w[WINDOW] == Window.CAP:
            return now
        if w[WINDOW] == Window.BUCKET:
            return max(now, w[DRAINED_AT] - (-units * w[PERIOD] // w[CAPACITY]))
        offset = self.alignment(now)
        fresh = w[USED] - w[FLYING] - w[FILED] - w[FOREIGN]
        parts = [(self.expiry(answered, offset), filed) for answered, filed in self.ring()]
        parts += [
            (w[FOREIGN_UNTIL], w[FOREIGN]),
            (self.expiry(w[SLICE_END] - 1, offset), fresh),
            (self.expiry(now, offset), w[FLYING]),
        ]
        for expiry, part in sorted(parts):
            units -= part
            if units <= 0:
                return expiry
        return self.expiry(now, offset)

    def ring(self) -> Iterator[tuple[int, int]]:
        w = self._w
        for age in range(w[RING_LENGTH]):
            slot = RING + 2 * ((w[RING_HEAD] + age) % RING_SLOTS)
            yield w[slot], w[slot + 1]

    def _report_ends(self, sent: int, now: int) -> int:
        period = self._w[PERIOD]
        offset = self.alignment(now)
        if offset is None or 2 * (offset[1] - offset[0]) > period:
            return now + period
        low, high = offset
        if period >= LONG:
            # If the venue resets later than its clock suggests, a figure from the first seconds
            # is the old window's. Believing it for a whole window would idle the budget.
            doubtful_until = _boundary_after(sent, (low + high) // 2 - PRIOR_DOUBT, period)
            return min(doubtful_until, _boundary_after(sent, low, period))
        return _boundary_after(sent, low, period)

    def _turn_ring(self, own: int, now: int) -> tuple[int, int]:
        w = self._w
        offset = self.alignment(now)
        if now >= w[SLICE_END]:
            if own > w[FILED]:
                self._file(w[SLICE_END] - 1, own - w[FILED])
            w[SLICE_END] = now + w[PERIOD] // SLICES
            if offset:  # A slice must not straddle the moment the next window may begin.
                w[SLICE_END] = min(w[SLICE_END], _boundary_after(now, offset[1], w[PERIOD]))
        while w[RING_LENGTH]:
            slot = RING + 2 * w[RING_HEAD]
            expiry = self.expiry(w[slot], offset)
            if expiry > now:
                return own, min(expiry, w[SLICE_END])
            own -= w[slot + 1]
            w[FILED] -= w[slot + 1]
            w[RING_HEAD] = (w[RING_HEAD] + 1) % RING_SLOTS
            w[RING_LENGTH] -= 1
        return own, w[SLICE_END]

    def _file(self, answered: int, units: int) -> None:
        w = self._w
        w[FILED] += units
        if w[RING_LENGTH] == RING_SLOTS:  # Moving units later is always safe.
            w[RING_LENGTH] -= 1
            units += w[RING + 2 * ((w[RING_HEAD] - 1) % RING_SLOTS) + 1]
        slot = RING + 2 * ((w[RING_HEAD] + w[RING_LENGTH]) % RING_SLOTS)
        w[slot], w[slot + 1] = answered, units
        w[RING_LENGTH] += 1

    def _drain(self, level: int, now: int) -> int:
        # A bucket advances before every answer, so all of its level dates from then or earlier.
        w = self._w
        drained = min(level, (now - w[DRAINED_AT]) * w[CAPACITY] // w[PERIOD])
        level -= drained
        w[DRAINED_AT] = w[DRAINED_AT] - (-drained * w[PERIOD] // w[CAPACITY]) if level else now
        w[FILED] = w[RING_LENGTH] = 0
        w[SLICE_END] = now + 1
        return level
