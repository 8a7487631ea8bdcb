"""Pacing of the account and market lanes on a long window.

Idle time earns *credit*, up to a third of the market lane's ceiling, which anyone may spend at
once. With no credit left, what remains of the ceiling is spread over what remains of the window,
and each busy bot earns an equal *share* of that rate. Bots keep their own earnings, so all that
they have in common is the size of the crowd.
"""

from math import exp
from typing import Final

from paceline.clock import MILLISECOND, SECOND
from paceline.ledger.history import LONG, History
from paceline.ledger.layout import (
    CAPACITY,
    CEILING,
    CROWD,
    CROWDED_AT,
    DUE,
    FOREIGN,
    PACE_LINE,
    PERIOD,
    USED,
    WINDOW,
)
from paceline.ledger.model import Cause, Lane, Wait, Window

#: A quota for a day or a month has no freshness to protect.
LONGEST: Final = 3600 * SECOND
#: How quickly the crowd is forgotten. Busy bots report twice in this time, or more often.
MEMORY: Final = 500 * MILLISECOND
#: Overload this recent is lasting overload, and a new window then brings no new burst.
LASTING: Final = 3 * SECOND
#: Finishing a little early keeps the last requests clear of the boundary.
LEAD: Final = SECOND


def is_light(units: int, capacity: int) -> bool:
    """A ticker, a candle or a shallow book: a quarter of a percent of the limit, or less."""
    return 400 * units <= max(capacity, 400)


class Pace:
    def __init__(self, w: memoryview, history: History) -> None:
        self._w = w
        self._history = history

    def applies(self) -> bool:
        return LONG <= self._w[PERIOD] <= LONGEST and self._w[WINDOW] <= Window.ROLLING

    def advance(self, used_before: int, since: int, now: int) -> int:
        """Earn credit for idle time. Returns the usage up to which nobody need be paced."""
        w = self._w
        credit = max(0, w[PACE_LINE] / 1000 - used_before)
        if not self.is_overloaded(now):
            credit += max(0, used_before - w[USED])
        crowd = int(w[CROWD] * exp((since - now) / MEMORY))
        idle_ns = now - since - (w[CROWD] - crowd)
        w[CROWD] = crowd
        burst = self._burst()
        if idle_ns > 0 and credit < burst:
            credit += self._rate(Lane.MARKET, now) * idle_ns / SECOND
        w[PACE_LINE] = int(1000 * (w[USED] + min(credit, burst)))
        return w[PACE_LINE] // 1000

    def wait(self, units: int, lane: Lane, ahead: int, saved: float, now: int) -> Wait | None:
        w = self._w
        credit = max(0, w[PACE_LINE] / 1000 - w[USED])
        # Full credit admits any one request, or a very heavy one would never go.
        missing = ahead * units + min(units, self._burst()) - credit
        if missing <= 0:
            return None
        reset = self._history.next_reset(now)
        if reset and not is_light(units, w[CAPACITY]):
            # A heavy call must not take all that light ones have left until the window ends.
            kept = w[CEILING + lane] * min(0.06, 0.5 * (reset - now - LEAD) / w[PERIOD])
            if w[USED] + units + kept > w[CEILING + lane]:
                return Wait(Cause.YIELDING, 0, MEMORY // 4)
        missing -= saved
        if missing <= 0:
            return None
        # Both lanes aim at the lower ceiling, or market data would run dry before the window ends.
        has_room = w[USED] + units <= w[CEILING + Lane.MARKET]
        rate = self._rate(Lane.MARKET if has_room else lane, now)
        reset = reset or now + w[PERIOD]
        delay = min(int(missing / rate * SECOND), reset - now)
        # The crowd is read just after a report, so it stands above its mean.
        share = rate / max(1.0, w[CROWD] / MEMORY - 0.125)
        return Wait(Cause.PACED, delay, MEMORY // 2, missing=missing, share=share)

    def join(self, busy_ns: int, now: int) -> None:
        """Count a bot's time spent earning. Over MEMORY, the sum is the number of busy bots."""
        w = self._w
        w[CROWD] += min(busy_ns, MEMORY)
        if w[CROWD] > MEMORY * 3 // 4:
            w[CROWDED_AT] = now

    def is_overloaded(self, now: int) -> bool:
        return now - self._w[CROWDED_AT] <= LASTING

    def forfeit(self) -> None:
        self._w[PACE_LINE] = self._w[DUE] = 0

    def _burst(self) -> int:
        return max(1, self._w[CEILING + Lane.MARKET] // 3)

    def _rate(self, lane: Lane, now: int) -> float:
        """Units a second that would just reach the lane's ceiling as the window ends."""
        w = self._w
        ceiling = w[CEILING + lane]
        left = max(1, ceiling - w[USED])
        even_rate = max(1, ceiling) * SECOND / w[PERIOD]
        if reset := self._history.next_reset(now):
            # Other programs on the IP will probably go on as they have so far.
            ahead, behind = reset - now, max(w[PERIOD] - (reset - now), w[PERIOD] // 4)
            ours = max(left / 4, left - w[FOREIGN] * ahead / behind)
            rate = ours * SECOND / max(ahead - LEAD, LEAD // 10)
            # A last rush that may land in the next window would spend that one as well.
            may_spill = self._history.outlasts(now + LEAD // 4, reset)
            return min(rate, even_rate) if may_spill else rate
        until_room = max(self._history.frees(1, now) - now, 1)
        return min(even_rate, left * SECOND / until_room)
