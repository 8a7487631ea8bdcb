"""Sleep that another thread, task or signal handler can cut short."""

import contextlib
import threading
from collections.abc import Hashable
from typing import Protocol

from paceline.clock import MILLISECOND


class Alarm(Protocol):
    #: Sleepers of one home queue together. A stalled event loop then holds up only its own.
    home: Hashable

    def ring(self) -> None: ...


class ThreadAlarm:
    home: Hashable = None

    def __init__(self) -> None:
        # A bare lock, because an Event can deadlock when a signal handler sets it.
        self._silent = threading.Lock()
        self._silent.acquire()

    def sleep(self, delay_ns: int) -> None:
        self._silent.acquire(timeout=_seconds(delay_ns))

    def ring(self) -> None:
        with contextlib.suppress(RuntimeError):  # It is ringing already.
            self._silent.release()


class TaskAlarm:
    def __init__(self) -> None:
        import asyncio  # Programs that use only threads do not pay for this import.

        self._loop = asyncio.get_running_loop()
        self.home: Hashable = self._loop
        self._rung: asyncio.Future[None] | None = None

    async def sleep(self, delay_ns: int) -> None:
        self._rung = self._loop.create_future()
        timer = self._loop.call_later(_seconds(delay_ns), self._wake)
        try:
            await self._rung
        finally:
            timer.cancel()

    def ring(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if self._rung and not self._rung.done():
            self._rung.set_result(None)


def _seconds(delay_ns: int) -> float:
    # Rounded up, so that a sleeper never wakes just before its time and spins.
    return max(1, -(-delay_ns // MILLISECOND)) / 1000
