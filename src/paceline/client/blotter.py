"""The client's record of its orders, and the tasks that wait on it."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final, Self
from weakref import WeakSet

from paceline.errors import PacelineError
from paceline.orders.model import Fill, Order
from paceline.orders.states import State
from paceline.orders.tracker import Record, Tracker

log = logging.getLogger("paceline")

MAX_BACKLOG: Final = 100_000


class FellBehind(PacelineError):
    """Updates were left unread for so long that some had to be dropped."""


class Updates:
    """Each new fill, and each order as it changes, from now until the client closes."""

    def __init__(self) -> None:
        self._backlog: deque[Order | Fill] = deque()
        self._has_news = asyncio.Event()
        self._has_ended = False
        self._has_overflowed = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Order | Fill:
        while not self._backlog:
            if self._has_overflowed:
                raise FellBehind(f"Over {MAX_BACKLOG:,} updates went unread. Later ones are lost.")
            if self._has_ended:
                raise StopAsyncIteration
            self._has_news.clear()
            await self._has_news.wait()
        return self._backlog.popleft()

    def put(self, *updates: Order | Fill) -> None:
        self._has_overflowed |= len(self._backlog) >= MAX_BACKLOG
        if not self._has_overflowed:
            self._backlog += updates
        self._has_news.set()

    def end(self) -> None:
        self._has_ended = True
        self._has_news.set()


class Blotter:
    def __init__(self) -> None:
        self.tracker = Tracker()
        self._readers: WeakSet[Updates] = WeakSet()
        self._watchers: dict[Record, list[asyncio.Event]] = {}
        self._is_closed = False

    def hear(self, news: Order) -> Record:
        record = self.tracker.record_for(news)
        self.apply(record, news)
        return record

    def mark(self, record: Record, state: State) -> None:
        self.apply(record, Order(record.order.symbol, record.order.client_id, state))

    def apply(self, record: Record, news: Order) -> None:
        before = record.order
        new_fills = self.tracker.apply(record, news)
        order = record.order
        if before.state is State.ABSENT and order.state is not State.ABSENT:
            log.error("The venue shows %s, which had expired unseen.", order)
        if self._readers and order != before:
            for reader in self._readers:
                reader.put(*new_fills, order)
        for changed in self._watchers.get(record, ()):
            changed.set()

    def updates(self) -> Updates:
        self._readers.add(reader := Updates())
        if self._is_closed:
            reader.end()
        return reader

    async def until(
        self, record: Record, is_done: Callable[[Order], bool], timeout: float | None
    ) -> bool:
        changed = asyncio.Event()
        watchers = self._watchers.setdefault(record, [])
        watchers.append(changed)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not (is_done(record.order) or self._is_closed):
                        await changed.wait()
                        changed.clear()
        finally:
            watchers.remove(changed)
            if not watchers:
                del self._watchers[record]
        return is_done(record.order)

    def close(self) -> None:
        self._is_closed = True
        for reader in self._readers:
            reader.end()
        for watchers in self._watchers.values():
            for changed in watchers:
                changed.set()
