"""Limits, and the counting of arrivals against them."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    """Units in a period. With no period, it caps what is held, or sent, at one time."""

    name: str
    capacity: int
    period_ns: int = 0
    aligned: bool = False
    """Whether windows start on the venue's clock. If not, every span of the period is one."""
    ban_ns: int = 0
    """The ban that passing the limit earns at once."""


class Counter(ABC):
    """One limit's count for one key, such as an account or an instrument."""

    def __init__(self, limit: Limit, key: str) -> None:
        self.limit = limit
        self.key = key
        self.label = f"{limit.name}@{key}" if key else limit.name
        self.paused_until_ns = 0
        self.accepted = 0
        self.refusals = 0
        self.peak = 0

    @abstractmethod
    def used(self, now_ns: int) -> int: ...

    @abstractmethod
    def add(self, units: int, now_ns: int) -> None: ...

    @abstractmethod
    def frees_at_ns(self, units: int, now_ns: int) -> int:
        """When a counter that has no room for *units* will have it, if nothing more arrives."""

    def has_room(self, units: int, now_ns: int) -> bool:
        return self.used(now_ns) + units <= self.limit.capacity


class AlignedCounter(Counter):
    """What has arrived in the current window, and what a foreign client has spent evenly in it."""

    foreign_per_window = 0
    _window = 0
    _units = 0

    def used(self, now_ns: int) -> int:
        window, elapsed_ns = divmod(now_ns, self.limit.period_ns)
        foreign = self.foreign_per_window * elapsed_ns // self.limit.period_ns
        return foreign + (0 if window > self._window else self._units)

    def add(self, units: int, now_ns: int) -> None:
        """Count *units*, or give them back if negative. A count never falls below zero."""
        window = now_ns // self.limit.period_ns
        if window > self._window:
            self._window, self._units = window, 0
        self._units = max(0, self._units + units)

    def frees_at_ns(self, units: int, now_ns: int) -> int:
        return (now_ns // self.limit.period_ns + 1) * self.limit.period_ns


class RollingCounter(Counter):
    """Every arrival of the last period, each with the time at which it stops counting."""

    def __init__(self, limit: Limit, key: str) -> None:
        super().__init__(limit, key)
        self._arrivals: deque[tuple[int, int]] = deque()
        self._units = 0

    def used(self, now_ns: int) -> int:
        while self._arrivals and self._arrivals[0][0] <= now_ns:
            self._units -= self._arrivals.popleft()[1]
        return self._units

    def add(self, units: int, now_ns: int) -> None:
        self._arrivals.append((now_ns + self.limit.period_ns, units))
        self._units += units

    def frees_at_ns(self, units: int, now_ns: int) -> int:
        # From the newest, so that a flood of refused requests does not lengthen the search.
        room = self.limit.capacity - units
        for expiry_ns, counted in reversed(self._arrivals):
            room -= counted
            if room < 0:
                return expiry_ns
        return now_ns + self.limit.period_ns
