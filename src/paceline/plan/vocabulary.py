"""Plain words for calls, and the requests that they stand for on each venue."""

import re
from functools import cache
from pathlib import Path

from paceline.config import Table, convert, read_toml
from paceline.plan.workload import Request


class Word(Table, frozen=True):
    ccxt: str = ""
    stream: str = ""
    instead: tuple[str, ...] = ()
    #: What it gives, if that is less than the words it stands in for.
    gives: str = ""
    #: The key under which a plan says how much it fetches.
    sized_by: str = ""
    futures_only: bool = False
    private: bool = False


class Phrase(Table, frozen=True):
    """A word on one venue."""

    request: str
    #: The parameter that says how much it fetches.
    size: str = ""
    #: The endpoint for sizes above `deep_above`.
    deep: str = ""
    deep_above: int = 0
    #: The endpoint for batches, and the most orders in one.
    batch: str = ""
    most: int = 1

    @property
    def endpoint(self) -> str:
        return self.request.partition("?")[0]


class Market(Table, frozen=True):
    category: str = ""
    suffix: str = ""


class Dialect(Table, frozen=True):
    """One venue's markets, symbols and calls."""

    markets: dict[str, Market]
    calls: dict[str, Phrase]
    #: What stands between the assets in a symbol.
    joint: str = ""
    futures_venue: str = ""
    streams_per_connection: int = 0
    #: Whether batches have counters of their own, no larger than those of single orders.
    batches_add_room: bool = False

    def words(self, market: str) -> list[str]:
        words = vocabulary().words
        return [name for name in self.calls if market == "futures" or not words[name].futures_only]

    def request(self, word: str, market: str, size: int | None = None, batch: int = 1) -> Request:
        phrase = self.calls[word]
        request = Request(
            *phrase.request.replace("{category}", self.markets[market].category).split()
        )
        if size:
            request = request.with_param(phrase.size, size)
            if phrase.deep and size > phrase.deep_above:
                request = request.sent_to(phrase.deep)
        return request.sent_to(phrase.batch) if batch > 1 else request

    def word_for(self, endpoint: str, *, names_symbol: bool) -> str:
        """The word that a raw request amounts to, or nothing."""
        for word, phrase in self.calls.items():
            if phrase.endpoint == endpoint and ("{symbol}" in phrase.request) == names_symbol:
                return word
        return ""


class Vocabulary(Table, frozen=True):
    words: dict[str, Word]
    venues: dict[str, Dialect]

    def find(self, text: str) -> str | None:
        """`order book`, `order_book` and `fetchOrderBook` are one word."""
        spellings = ((name, s) for name, word in self.words.items() for s in (name, word.ccxt) if s)
        return next((name for name, each in spellings if _letters(each) == _letters(text)), None)


@cache
def vocabulary() -> Vocabulary:
    file = Path(__file__).with_name("calls.toml")
    return convert(read_toml(file), Vocabulary, str(file))


def _letters(text: str) -> str:
    return re.sub(r"[ _-]", "", text.lower())
