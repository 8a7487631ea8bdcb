"""Stops a bot that keeps sending orders which cannot succeed, before they use up the account."""

import logging
from typing import Final

from paceline.clock import MINUTE, SECOND
from paceline.errors import Refused
from paceline.governor.catalog import Call
from paceline.rules import OrderFacts, Reading, Verdict

log = logging.getLogger("paceline")

REJECTIONS: Final = 10
STOP: Final = MINUTE
MAX_SYMBOLS: Final = 10_000

#: The venue, the sender, the category and the symbol.
Book = tuple[str, object, str, str]


class Brake:
    """It stops only the sides that failed: a bot that cannot buy must still be able to sell."""

    def __init__(self) -> None:
        #: The side of each rejection in a row.
        self.streaks: dict[Book, list[str]] = {}
        #: When each stop ends, by book and side.
        self.stops: dict[tuple[Book, str], int] = {}

    def note(self, call: Call, orders: list[OrderFacts], reading: Reading, now: int) -> list[Book]:
        """Returns the books that this reply has stopped.

        An accepted order ends a streak. A post-only miss or a lost reply leaves it as it is.
        """
        stopped = []
        if len(self.streaks) >= MAX_SYMBOLS:
            self.streaks.clear()
        for book, side in _sides(call, orders):
            if reading.verdict is Verdict.OK:
                self.streaks.pop(book, None)
            elif reading.is_futile and self.stops.get((book, side), 0) <= now:
                self.streaks.setdefault(book, []).append(side)
                if len(self.streaks[book]) >= REJECTIONS:
                    for failed in self.streaks.pop(book):
                        self.stops[book, failed] = now + STOP
                    log.error("%s for %d s. Exits go on.", explain(book), STOP // SECOND)
                    stopped.append(book)
        return stopped

    def check(self, call: Call, orders: list[OrderFacts], now: int) -> None:
        for book, side in _sides(call, orders):
            left = (self.stops.get((book, side), 0) - now) / SECOND
            if left > 0:
                message = f"{call} was not sent: {explain(book)}. Try again in {left:.1f} s."
                raise Refused(message, left, "runaway")
            self.stops.pop((book, side), None)


def _sides(call: Call, orders: list[OrderFacts]) -> set[tuple[Book, str]]:
    venue = call.endpoint.venue.name
    return {((venue, call.sender, order.category, order.symbol), order.side) for order in orders}


def explain(book: Book) -> str:
    venue, _, _, symbol = book
    return (
        f"{venue} rejected {REJECTIONS} orders in a row for balance, filters or permissions, "
        f"so this bot's new orders on {symbol[:40]!r} are paused"
    )
