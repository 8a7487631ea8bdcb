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
    def __init__(self) -> None:
        self.streaks: dict[Book, int] = {}
        #: When each stop ends.
        self.stops: dict[Book, int] = {}

    def note(self, call: Call, orders: list[OrderFacts], reading: Reading, now: int) -> list[Book]:
        """Returns the books that this reply has stopped.

        An accepted order ends a streak. A post-only miss or a lost reply leaves it as it is.
        """
        stopped = []
        if len(self.streaks) >= MAX_SYMBOLS:
            self.streaks.clear()
        for book in _books(call, orders):
            if reading.verdict is Verdict.OK:
                self.streaks.pop(book, None)
            elif reading.is_futile and self.stops.get(book, 0) <= now:
                self.streaks[book] = streak = self.streaks.get(book, 0) + 1
                if streak >= REJECTIONS:
                    self.streaks.pop(book, None)
                    self.stops[book] = now + STOP
                    log.error("%s for %d s. Exits go on.", explain(book), STOP // SECOND)
                    stopped.append(book)
        return stopped

    def check(self, call: Call, orders: list[OrderFacts], now: int) -> None:
        for book in _books(call, orders):
            left = (self.stops.get(book, 0) - now) / SECOND
            if left > 0:
                message = f"{call} was not sent: {explain(book)}. Try again in {left:.1f} s."
                raise Refused(message, left, "runaway")
            self.stops.pop(book, None)


def _books(call: Call, orders: list[OrderFacts]) -> set[Book]:
    venue = call.endpoint.venue.name
    return {(venue, call.sender, order.category, order.symbol) for order in orders}


def explain(book: Book) -> str:
    venue, _, _, symbol = book
    return (
        f"{venue} rejected {REJECTIONS} orders in a row for balance, filters or permissions, "
        f"so this bot's new orders on {symbol[:40]!r} are paused"
    )
