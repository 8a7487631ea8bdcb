"""The venue's clock, learned against our uptime so that no step of the wall clock disturbs it."""

from typing import Final

from paceline.clock import MILLISECOND, Clock

#: Two clocks drift apart by less than one part in this many.
DRIFT: Final = 10_000


class VenueTime:
    """Each reading bounds the offset. Until the first, our wall clock stands in."""

    def __init__(self, clock: Clock) -> None:
        self._now = clock.uptime_ns
        #: The best guess at the venue's time less our uptime.
        self.offset_ns = self._least_ns = self._most_ns = clock.wall_ns() - clock.uptime_ns()
        self._learned_at: int | None = None

    def now_ms(self) -> int:
        """It errs on the early side, so that a request never outlives its deadline."""
        return (self._now() + self._least_ns) // MILLISECOND

    def learn(self, venue_ms: int, sent_ns: int, answered_ns: int) -> None:
        """The venue read its clock at some moment between the two uptimes."""
        least = venue_ms * MILLISECOND - answered_ns
        most = (venue_ms + 1) * MILLISECOND - sent_ns
        if self._learned_at is not None:
            # A slow reply says little, so it only narrows the bounds that it agrees with.
            drift = (answered_ns - self._learned_at) // DRIFT
            both = max(least, self._least_ns - drift), min(most, self._most_ns + drift)
            if both[0] <= both[1]:
                least, most = both
        self._least_ns, self._most_ns, self._learned_at = least, most, answered_ns
        self.offset_ns = (least + most) // 2
