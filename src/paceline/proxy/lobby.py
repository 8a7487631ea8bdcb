"""The requests that wait in the proxy, and the ways in which a wait is cut short."""

import asyncio
from types import TracebackType
from typing import Final, Self

from paceline.errors import Refused
from paceline.ledger import Lane
from paceline.proxy.asgi import Receive

#: A body takes one more place for each this many bytes, which bounds the memory of a full lobby.
PLACE_BYTES: Final = 16_384


class Lobby:
    def __init__(self, places: int) -> None:
        self.places = places
        self.taken = 0
        self.waits: set[Wait] = set()

    def is_full_for(self, lane: Lane) -> bool:
        """A tenth is kept for orders and their look-ups. An exit is never turned away."""
        share = 0.9 if lane > Lane.STATUS else 1
        return lane != Lane.EXIT and self.taken >= self.places * share

    def turn_all_away(self) -> None:
        for wait in list(self.waits):
            wait.abort("the proxy is stopping")


class Wait:
    """A block that raises `Refused` if its caller hangs up before `end` is called.

    Without this, an order would go out after its bot had given up on it.
    """

    _reason = ""
    _watcher: "asyncio.Handle | asyncio.Task[None]"

    def __init__(self, lobby: Lobby, receive: Receive, body_bytes: int = 0) -> None:
        self._lobby = lobby
        self._receive = receive
        self._places = 1 + body_bytes // PLACE_BYTES
        #: Its own caller, and those that share its reply.
        self.callers = 1

    def __enter__(self) -> Self:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        # Most requests never wait, and end before a task has to be made for this.
        self._watcher = task.get_loop().call_soon(self._start_watching)
        self._lobby.waits.add(self)
        self._lobby.taken += self._places
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.end()
        if self._reason and kind is asyncio.CancelledError and self._task.uncancel() == 0:
            raise Refused(f"The request was not sent: {self._reason}.", 1)

    @property
    def is_on(self) -> bool:
        return self in self._lobby.waits

    def end(self) -> None:
        if self.is_on:
            self._lobby.waits.remove(self)
            self._lobby.taken -= self._places
            self._watcher.cancel()

    def abort(self, reason: str) -> None:
        if self.is_on:
            self.end()
            self._reason = reason
            self._task.cancel()

    def lose_caller(self) -> None:
        self.callers -= 1
        if not self.callers:
            self.abort("its caller hung up")

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while not (await self._receive())["type"].endswith(".disconnect"):
            pass
        self.lose_caller()
