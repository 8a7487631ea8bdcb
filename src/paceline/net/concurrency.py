"""How many calls may be under way at once: halved by a 429, and slow to grow again."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated

from msgspec import Meta

from paceline.clock import SECOND
from paceline.config import Table

_Count = Annotated[int, Meta(ge=1, le=1000)]
_Seconds = Annotated[float, Meta(ge=0.1, le=86_400)]


class ConcurrencyLimits(Table, frozen=True):
    start: _Count = 6
    least: _Count = 2
    most: _Count = 8
    #: How many 429s in a row open the breaker, and for how long.
    open_after: _Count = 3
    open_s: _Seconds = 15
    #: Each span of this length with no 429 allows one more call.
    grow_s: _Seconds = 30

    def __post_init__(self) -> None:
        if not self.least <= self.start <= self.most:
            raise ValueError(
                f"start = {self.start} must lie between least = {self.least} and most = {self.most}"
            )


class Concurrency:
    """The limit and its breaker. Time is an argument."""

    def __init__(self, limits: ConcurrencyLimits, now_ns: int) -> None:
        self._limits = limits
        self._cap = limits.most
        self._base, self._since_ns = limits.start, now_ns
        self._open_until_ns = now_ns
        self._streak = 0

    def limit(self, now_ns: int) -> int:
        if self.is_open(now_ns):
            return self._limits.least
        return min(self._cap, self._base + (now_ns - self._since_ns) // self._grow_ns)

    def is_open(self, now_ns: int) -> bool:
        return now_ns < self._open_until_ns

    def note_answer(self) -> None:
        """Any reply but a 429."""
        self._streak = 0

    def note_429(self, now_ns: int) -> None:
        limits = self._limits
        self._base, self._since_ns = max(limits.least, self.limit(now_ns) // 2), now_ns
        if self.is_open(now_ns):
            return  # It left before the breaker opened, and tells nothing new.
        self._streak += 1
        if self._streak >= limits.open_after:
            self._base, self._streak = limits.least, 0
            self._open_until_ns = now_ns + round(limits.open_s * SECOND)

    def cap(self, most: int | None) -> None:
        """Keep the limit at or below *most*, whatever it has grown to. None lifts the cap."""
        limits = self._limits
        self._cap = limits.most if most is None else max(limits.least, min(most, limits.most))

    @property
    def _grow_ns(self) -> int:
        return round(self._limits.grow_s * SECOND)


class Slots:
    """A semaphore whose size may change at any moment."""

    def __init__(self, size: Callable[[], int]) -> None:
        self.taken = 0
        self._size = size
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def take(self, timeout_s: float) -> AsyncIterator[None]:
        """Raises `TimeoutError` if none comes free in time."""
        async with asyncio.timeout(timeout_s):
            while self.taken >= self._size():
                self._freed.clear()
                await self._freed.wait()
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1
            self._freed.set()
