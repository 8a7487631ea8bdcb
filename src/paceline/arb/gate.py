"""Why two prices may not be compared."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final

from paceline.arb.settings import Gate
from paceline.market.book import NoPrice
from paceline.net.quote_cache import NoQuote


class Reason(StrEnum):
    """The `uncomparable_reason` of a pair that was discarded."""

    AGE_DIFF = "age_diff"
    TOO_OLD = "too_old"
    FX_MISSING = "fx_missing"
    BOOK_DOWN = "book_down"
    BOOK_GAPPED = "book_gapped"
    BOOK_STALE = "book_stale"
    BOOK_THIN = "book_thin"
    #: It shows a profit, but against a book too long silent to rule out a frozen stream.
    BOOK_UNPROVEN = "book_unproven"
    #: The network's fees are in SOL.
    SOL_PRICE_MISSING = "sol_price_missing"
    ABSURD_SPREAD = "absurd_spread"
    RATE_LIMIT = "rate_limit"
    CIRCUIT_OPEN = "circuit_open"
    PAUSED = "paused"
    TIMEOUT = "timeout"
    EMPTY_QUOTE = "empty_quote"


OF_BOOK: Final[Mapping[NoPrice, Reason]] = dict.fromkeys(NoPrice, Reason.BOOK_DOWN) | {
    NoPrice.GAPPED: Reason.BOOK_GAPPED,
    NoPrice.CROSSED: Reason.BOOK_GAPPED,
    NoPrice.STALE: Reason.BOOK_STALE,
    NoPrice.LATE: Reason.BOOK_STALE,
    NoPrice.NOT_ENOUGH_DEPTH: Reason.BOOK_THIN,
}
OF_QUOTE: Final[Mapping[NoQuote, Reason]] = dict.fromkeys(NoQuote, Reason.EMPTY_QUOTE) | {
    NoQuote.RATE_LIMIT: Reason.RATE_LIMIT,
    NoQuote.CIRCUIT_OPEN: Reason.CIRCUIT_OPEN,
    NoQuote.PAUSED: Reason.PAUSED,
    NoQuote.TIMEOUT: Reason.TIMEOUT,
}


def check_ages(gate: Gate, cex_age_ms: float, dex_age_ms: float) -> Reason | None:
    """A fetched price is as old as its request. A live stream's is as old as the stream's lag."""
    if abs(cex_age_ms - dex_age_ms) > gate.max_age_diff_ms:
        return Reason.AGE_DIFF
    if cex_age_ms > gate.max_age_ms or dex_age_ms > gate.max_age_ms:
        return Reason.TOO_OLD
    return None
