"""Work that outlives the call that started it, but not the client."""

import asyncio
import logging
from collections.abc import Awaitable, Coroutine, Iterable
from contextvars import Context
from typing import Any, TypeVar

from paceline.errors import Refused

log = logging.getLogger("paceline")
T = TypeVar("T")


def closed_error() -> Refused:
    return Refused("The client has been closed.")


async def all_of(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but a failure is raised only when all the rest has had its chance."""
    results = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        self.is_closed = False

    def spawn(
        self, work: Coroutine[Any, Any, T], context: Context | None = None
    ) -> asyncio.Task[T]:
        # By default in a blank context, so that it spends neither the caller's lane nor its hold.
        task = asyncio.get_running_loop().create_task(work, context=context or Context())
        self._running.add(task)
        task.add_done_callback(self._reap)
        if self.is_closed:
            task.cancel()
        return task

    async def close(self) -> None:
        self.is_closed = True
        for task in self._running:
            task.cancel()
        while self._running:
            await asyncio.wait(self._running)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A client's background work failed.", exc_info=error)
