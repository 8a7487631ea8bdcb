"""Counting arrivals in windows aligned to the venue's clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    name: str
    capacity: int
    period_ns: int


class Counter:
    """What has arrived in the current window, and what a foreign client has spent evenly in it."""

    def __init__(self, limit: Limit, *, foreign_per_window: int = 0) -> None:
        self.limit = limit
        self._foreign_per_window = foreign_per_window
        self._window = 0
        self._units = 0

    def used(self, now_ns: int) -> int:
        window, elapsed_ns = divmod(now_ns, self.limit.period_ns)
        foreign = self._foreign_per_window * elapsed_ns // self.limit.period_ns
        return foreign + (0 if window > self._window else self._units)

    def add(self, units: int, now_ns: int) -> None:
        """Count *units*, or give them back if negative. A count never falls below zero."""
        window = now_ns // self.limit.period_ns
        if window > self._window:
            self._window, self._units = window, 0
        self._units = max(0, self._units + units)

    def resets_at_ns(self, now_ns: int) -> int:
        return (now_ns // self.limit.period_ns + 1) * self.limit.period_ns
