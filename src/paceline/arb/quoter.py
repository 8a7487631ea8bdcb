"""Every quote from Jupiter comes this way: cache, breaker, a slot, the call, the comparison."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Final, NamedTuple

from paceline.arb.comparer import Comparer
from paceline.arb.gate import OF_QUOTE, Reason
from paceline.arb.model import Comparison, DexPrice, Watch
from paceline.arb.planning import KEPT_FOR_CANDIDATES, Plan
from paceline.arb.settings import JUPITER_KEY_VARIABLE, Settings
from paceline.arb.stats import JUPITER, Stats
from paceline.arb.tokens import Direction
from paceline.clock import MILLISECOND
from paceline.net.concurrency import Concurrency, Slots
from paceline.net.quote_cache import NoQuote, QuoteCache
from paceline.venues.jupiter import Jupiter, Quote, Swap

log = logging.getLogger("paceline.arb")

#: With the call's own cut-off at 500 ms, this keeps a cycle under a second.
_SLOT_WAIT_S: Final = 0.4

Leg = tuple[Watch, Direction]


class Ask(NamedTuple):
    watch: Watch
    direction: Direction
    amount_in: int


class Quoter:
    def __init__(
        self,
        settings: Settings,
        jupiter: Jupiter,
        comparer: Comparer,
        stats: Stats,
        now_ns: Callable[[], int],
    ) -> None:
        self.plan = Plan[Leg](settings.jupiter.routine_share, settings.cycle_s, now_ns())
        self.concurrency = Concurrency(settings.parallel, now_ns())
        self.cache = QuoteCache(
            self._fetch,
            now_ns,
            ttl_ns=round(settings.cache.ttl_ms * MILLISECOND),
            capacity=settings.cache.size,
            may_revalidate=lambda: self.may_ask(keep=KEPT_FOR_CANDIDATES),
            states=stats.cache,
        )
        #: Hears of each quote that passes the gate, as it arrives.
        self.on_comparison: Callable[[Watch, Comparison], None] | None = None
        self._settings = settings
        self._jupiter = jupiter
        self._comparer = comparer
        self._record = stats.sources[JUPITER]
        self._empty: Counter[NoQuote] = stats.empty_quotes
        self._now_ns = now_ns
        self._was_limited = False
        self._slots = Slots(lambda: self.concurrency.limit(now_ns()))

    def may_ask(self, keep: float = 0) -> bool:
        """For a quote beyond the routine ones. If so, the spare quota for it is spent."""
        return self.plan.spend_spare(self._now_ns(), keep)

    def set_tightened(self, is_tightened: bool) -> None:
        stale, ttl_ms = self._settings.stale, self._settings.cache.ttl_ms
        self.cache.ttl_ns = round(ttl_ms * (stale.ttl_share if is_tightened else 1) * MILLISECOND)
        self.concurrency.cap(stale.parallel if is_tightened else None)

    def note_failure(self, watch: Watch, reason: Reason) -> None:
        self._record.samples += 1
        self._record.discarded += 1
        self._comparer.discard(watch, reason)

    async def _fetch(self, ask: Ask) -> DexPrice | NoQuote:
        watch, direction, amount_in = ask
        asked_ns = self._now_ns()
        quote = await self._call(watch.token.swap(direction, amount_in))
        if isinstance(quote, NoQuote):
            self._note_empty(watch, quote, asked_ns)
            return quote
        price = DexPrice(
            watch.token, direction, amount_in, quote.amount_out, JUPITER, quote.fetched_ns
        )
        verdict = self._comparer.compare(watch.book, price, self._record)
        self._note_decision(asked_ns)
        if isinstance(verdict, Reason):
            self.note_failure(watch, verdict)
        else:
            self._record.samples += 1
            if self.on_comparison:
                self.on_comparison(watch, verdict)
        return price

    async def _call(self, swap: Swap) -> Quote | NoQuote:
        try:
            async with self._slots.take(_SLOT_WAIT_S):
                if self.concurrency.is_open(self._now_ns()):
                    return NoQuote.CIRCUIT_OPEN
                return self._heed(await self._jupiter.quote(swap))
        except TimeoutError:
            return NoQuote.NOT_ASKED

    def _heed(self, quote: Quote | NoQuote) -> Quote | NoQuote:
        if quote is NoQuote.RATE_LIMIT:
            self.concurrency.note_429(self._now_ns())
            self._was_limited = True
        elif quote is NoQuote.NOT_ASKED:
            # The governor holds calls back after a 429. That is Jupiter's doing, not our choice.
            return NoQuote.PAUSED if self._was_limited else quote
        elif quote is not NoQuote.TIMEOUT:
            self.concurrency.note_answer()
            self._was_limited = False
        return quote

    def _note_empty(self, watch: Watch, why: NoQuote, asked_ns: int) -> None:
        if why is NoQuote.UNAUTHORIZED and not self._empty[why]:
            log.warning("Jupiter refused us with 401 or 403. Check %s.", JUPITER_KEY_VARIABLE)
        self._empty[why] += 1
        if why is NoQuote.TIMEOUT:  # A quick refusal is left out: it would flatter the latency.
            self._note_decision(asked_ns)
        if why is not NoQuote.NOT_ASKED:
            self.note_failure(watch, OF_QUOTE[why])

    def _note_decision(self, asked_ns: int) -> None:
        self._record.decision_ms.add((self._now_ns() - asked_ns) / MILLISECOND)
