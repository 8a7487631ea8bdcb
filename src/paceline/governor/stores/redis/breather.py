"""Keeps a burst of round trips from holding up an event loop, and the exits on it."""

import sys
from typing import Final

from paceline.clock import MILLISECOND, Clock
from paceline.governor.stores.base import Unreachable

#: After calls have followed each other for this long, the loop gets a turn.
_LONGEST_RUN: Final = 10 * MILLISECOND
#: A gap that ends a run. A waiter's shortest sleep is longer.
_GAP: Final = 800_000


class Breather:
    """Surrounds a call that can wait. Entering raises `Unreachable` until the loop has turned."""

    def __init__(self, clock: Clock) -> None:
        self._uptime_ns = clock.uptime_ns
        self._began = self._last_call = 0
        self._asked_loop: object = None

    def __enter__(self) -> None:
        now = self._uptime_ns()
        if now - self._last_call > _GAP:
            self._began = now
        self._last_call = now
        asyncio = sys.modules.get("asyncio")
        if now - self._began > _LONGEST_RUN and (loop := asyncio and asyncio._get_running_loop()):
            if loop is not self._asked_loop:
                self._asked_loop = loop
                loop.call_soon(self._turned)
            raise Unreachable

    def __exit__(self, *_: object) -> None:
        self._last_call = self._uptime_ns()

    def _turned(self) -> None:
        self._began, self._asked_loop = self._uptime_ns(), None
