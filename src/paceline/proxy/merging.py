"""Identical public reads share one journey to the venue."""

import asyncio
from collections.abc import Hashable
from typing import Final

from paceline.clock import SECOND
from paceline.net.http import Reply
from paceline.proxy.asgi import Headers
from paceline.proxy.lobby import Wait

#: A read that left longer ago than this is not joined: it may be stale, or never be answered.
JOINABLE_NS: Final = SECOND

#: Headers known not to change a reply. Any other, such as a key, tells two reads apart.
_IMMATERIAL: Final = frozenset({"user-agent", "accept", "content-type", "referer"})


def identity(url: str, headers: Headers, ignoring: str) -> Hashable:
    material = (h for h in headers.items() if h[0] not in _IMMATERIAL and h[0] != ignoring)
    return url, *sorted(material)


class Flight:
    """One request's journey, from its wait to its reply."""

    __slots__ = ("_landed", "_reply", "sent_ns", "wait")

    def __init__(self, wait: Wait) -> None:
        self.wait = wait
        self.sent_ns: int | None = None
        self._reply: Reply | None = None
        self._landed: asyncio.Event | None = None

    def is_joinable(self, now_ns: int) -> bool:
        return self.wait.is_on if self.sent_ns is None else now_ns - self.sent_ns < JOINABLE_NS

    async def join(self) -> Reply | None:
        """Its reply, or None if it failed without one."""
        self._landed = self._landed or asyncio.Event()
        self.wait.callers += 1
        try:
            await self._landed.wait()
        finally:
            self.wait.lose_caller()
        return self._reply

    def land(self, reply: Reply | None) -> None:
        self._reply = reply
        if self._landed:
            self._landed.set()
