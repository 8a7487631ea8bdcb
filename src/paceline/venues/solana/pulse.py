"""Whether a node's stream is current, judged by its slots. A quiet pool sends nothing else."""

from collections import deque
from typing import Final

LIVE_FOR_SLOTS: Final = 3
_MEASURED_OVER: Final = 64
#: A reply comes at any point in its slot, so each shows only part of the lag.
_REPLIES_KEPT: Final = 4


class Pulse:
    def __init__(self) -> None:
        self.slot = 0
        #: Measured, because the network keeps shortening it. Zero until two slots have come.
        self.slot_ns = 0
        #: How much later the last slot came than its number, or a reply, says it should have.
        self.lag_ns = 0
        self._current_at_ns = 0
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_MEASURED_OVER)
        self._shown_lags_ns = deque([0], maxlen=_REPLIES_KEPT)

    def beat(self, slot: int, now_ns: int) -> None:
        if slot <= self.slot:
            return
        # After a stall the backlog comes first, and is old news: a slot vouches for little more
        # than its own length. The extra quarter lets a chain that really paused be caught up with.
        vouched_ns = self._current_at_ns + (slot - self.slot) * self.slot_ns * 5 // 4
        latest_ns = now_ns - max(self._shown_lags_ns)
        self._current_at_ns = min(latest_ns, vouched_ns) if self.slot_ns else now_ns
        self.slot, self.lag_ns = slot, now_ns - self._current_at_ns
        self._arrivals.append((slot, now_ns))
        first_slot, first_ns = self._arrivals[0]
        if slot > first_slot:
            self.slot_ns = (now_ns - first_ns) // (slot - first_slot)

    def note_reply(self, slot: int, now_ns: int) -> None:
        """A call was answered at *slot*. Only that can show a stream that is late by a constant."""
        if not self.slot_ns:
            return
        arrived_ns = self._arrivals[-1][1]
        began_by_ns = now_ns - (slot - self.slot) * self.slot_ns
        self._shown_lags_ns.append(max(0, arrived_ns - began_by_ns))
        self._current_at_ns = min(self._current_at_ns, began_by_ns)
        self.lag_ns = arrived_ns - self._current_at_ns

    def is_live(self, now_ns: int) -> bool:
        return self.slot_ns > 0 and now_ns - self._current_at_ns <= LIVE_FOR_SLOTS * self.slot_ns
