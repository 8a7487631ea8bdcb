"""A ledger for limits that nobody else can charge: those of one WebSocket connection."""

import mmap
import threading

from paceline.clock import Clock
from paceline.ledger import ABANDONED, SIZE, Bill, Ledger, Outcome, Ticket, Turn, Wait


class PrivateStore:
    """It ends with its connection, and a ping never has to wait for the shared store."""

    def __init__(self, clock: Clock) -> None:
        # Only the few pages that are touched take up memory.
        self._ledger = Ledger(memoryview(mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE)).cast("q"), owner=1)
        self._lead = clock.wall_ns() - clock.uptime_ns()
        self._uptime_ns = clock.uptime_ns
        self._lock = threading.RLock()
        self._ledger.format(self._uptime_ns(), self._uptime_ns() + self._lead)

    def reserve(self, bill: Bill, turn: Turn | None) -> Ticket | Wait:
        with self._lock:
            return self._ledger.reserve(self._uptime_ns() + self._lead, bill, turn)

    def settle(self, bill: Bill, ticket: Ticket, outcome: Outcome | None) -> None:
        with self._lock:
            # No frame is answered, so one that was abandoned is no different from the rest.
            outcome = None if outcome is ABANDONED else outcome
            self._ledger.settle(self._uptime_ns() + self._lead, bill, ticket, outcome)
