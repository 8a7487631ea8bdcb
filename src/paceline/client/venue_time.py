"""The venue's clock, learned against our uptime so that no step of the wall clock disturbs it."""

from typing import Final

from paceline.clock import MILLISECOND, Clock

#: Two clocks drift apart by less than one part in this many.
DRIFT: Final = 10_000


class VenueTime:
    """It errs on the early side, so that a request never outlives the deadline it was given."""

    def __init__(self, clock: Clock) -> None:
        self._now = clock.uptime_ns
        self._offset_ns = clock.wall_ns() - clock.uptime_ns()
        self._learned_at: int | None = None

    def now_ms(self) -> int:
        return (self._now() + self._offset_ns) // MILLISECOND

    def learn(self, venue_ms: int, sent_ns: int, answered_ns: int) -> None:
        """The venue read its clock at some moment between the two uptimes."""
        least = venue_ms * MILLISECOND - answered_ns
        most = (venue_ms + 1) * MILLISECOND - sent_ns
        if self._learned_at is not None:
            # A slow reply says little, so it does not replace an estimate that it agrees with.
            kept = self._offset_ns - (answered_ns - self._learned_at) // DRIFT
            if least < kept <= most:
                least = kept
        self._offset_ns, self._learned_at = least, answered_ns
