"""Enters each change in the position and in the journal, and halts trading when it must."""

from collections.abc import Callable

from paceline.arb.trading.journal import Entry, Halt
from paceline.arb.trading.legs import Alert, Declined, Why
from paceline.arb.trading.position import Position
from paceline.arb.trading.scribe import Scribe
from paceline.arb.trading.trade import State, Trade
from paceline.market.instrument import plain


class Bookkeeper:
    def __init__(
        self,
        position: Position,
        scribe: Scribe,
        max_failures: int,
        alert: Alert,
        now_ms: Callable[[], int],
    ) -> None:
        self.position = position
        self.scribe = scribe
        self.alert = alert
        self.now_ms = now_ms
        self._max_failures = max_failures

    async def commit(self, trade: Trade) -> None:
        """Before its latest swap is sent. Raises `Declined` or `JournalError` if it must not be."""
        *earlier, latest = (swap.signature for swap in trade.swaps)
        # The same terms under the same blockhash are the same transaction, and it lands only once.
        if latest in earlier or latest in self.position.signatures:
            raise Declined(Why.REPEAT)
        await self.scribe.commit(trade)
        self.position.apply(trade)

    def note(self, *entries: Entry) -> None:
        for entry in entries:
            self.position.apply(entry)
        self.scribe.note(*entries)

    def close(self, trade: Trade) -> None:
        """The trade and any halt that it causes reach the disk together."""
        self.note(trade)
        if trade.state is State.STRANDED:
            self.halt(
                f"Trade {trade.id} leaves {plain(trade.exposure)} {trade.symbol} unhedged: "
                "neither venue took it within the loss cap."
            )
        elif (failures := self.position.failures_in_a_row) >= self._max_failures:
            self.halt(f"{failures} trades in a row have failed.")

    def halt(self, reason: str) -> None:
        self.note(Halt(self.now_ms(), reason))
        self._announce_halt()

    def announce_backlog(self) -> None:
        """Before any venue is called, since the start may go no further."""
        self._announce_halt()
        for trade in self.position.open.values():
            text = f"Trade {trade.id} in {trade.symbol} was left open. It comes first."
            self.alert(f"left/{trade.id}", text)

    def _announce_halt(self) -> None:
        if reason := self.position.halt.reason:
            self.alert(f"halt/{reason}", f"Trading is halted. {reason} See `paceline arb resume`.")
