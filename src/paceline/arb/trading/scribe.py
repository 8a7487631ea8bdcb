"""Writes to the journal off the event loop, so that no hedge ever waits for the disk."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from paceline.arb.trading.journal import Entry, Journal, JournalError
from paceline.arb.trading.trade import Trade
from paceline.client.tasks import Tasks

#: For the order that follows a note, which would otherwise share the interpreter with the write.
_HEAD_START_S: Final = 0.002


class Scribe:
    """What cannot be written is kept, in order, for the next `flush`."""

    def __init__(self, journal: Journal, tasks: Tasks, alert: Callable[[str, str], None]) -> None:
        self.is_failing = False
        self._journal = journal
        self._tasks = tasks
        self._alert = alert
        self._unwritten: list[Entry] = []
        self._turn = asyncio.Lock()

    def note(self, *entries: Entry) -> None:
        """For what a restart could find out again. It returns at once."""
        self._unwritten += entries
        self._tasks.spawn(self._flush_soon())

    async def commit(self, trade: Trade) -> None:
        """For what must be on the disk before it is acted on. Raises `JournalError`."""
        async with self._turn:
            await self._write(trade)

    async def flush(self) -> None:
        async with self._turn:
            if self._unwritten or self.is_failing:
                with suppress(JournalError):
                    await self._write()

    async def _flush_soon(self) -> None:
        await asyncio.sleep(_HEAD_START_S)
        await self.flush()

    async def _write(self, *urgent: Entry) -> None:
        backlog = self._unwritten.copy()
        try:
            await asyncio.to_thread(self._journal.write, [*backlog, *urgent])
        except JournalError as error:
            self.is_failing = True
            self._alert("journal", f"{error} No new trade begins. Open ones are still hedged.")
            raise
        self.is_failing = False
        del self._unwritten[: len(backlog)]
