"""The quote source for tokens with no usable pool: ask Jupiter, as often as the plan allows."""

import asyncio
from collections.abc import Sequence

from paceline.arb.gate import OF_BOOK, Reason
from paceline.arb.model import Comparison, DexPrice, Episode, Watch
from paceline.arb.quoter import Ask, Leg
from paceline.arb.source import Shared
from paceline.arb.tokens import Direction
from paceline.market.book import NoPrice


class Polling:
    def __init__(self, shared: Shared, watches: Sequence[Watch]) -> None:
        self._shared = shared
        self._quoter, self._comparer = shared.quoter, shared.comparer
        self._watches = watches
        self._calls_a_minute = 0.0
        self._polled: list[Watch] = []
        self._quoter.on_comparison = self._on_comparison

    def fit(self, calls_a_minute: float) -> None:
        self._calls_a_minute = calls_a_minute
        self._polled = [watch for watch in self._watches if not watch.is_streamed]
        priorities = {leg: leg[0].token.priority for leg in self._legs()}
        self._quoter.plan.fit(calls_a_minute, priorities)

    async def prewarm(self) -> None:
        asks = [self._ask(leg, self._shared.settings.sizes_usd[0]) for leg in self._legs()]
        await self._quoter.cache.prewarm(ask for ask in asks if isinstance(ask, Ask))

    async def cycle(self) -> None:
        if self._polled != [watch for watch in self._watches if not watch.is_streamed]:
            self.fit(self._calls_a_minute)
        await asyncio.gather(*map(self._probe, self._quoter.plan.next_cycle()))

    def on_change(self, watch: Watch) -> None:
        """Follow an open opportunity from the cache, which refreshes its quote meanwhile."""
        for direction, episode in [*watch.open.items()]:
            ask = Ask(watch, direction, episode.latest.dex.amount_in)
            held = self._quoter.cache.read(ask)
            verdict = held and self._comparer.compare(watch.book, held)
            if isinstance(verdict, Comparison):
                is_over = verdict.profit.net <= 0
            else:
                is_over = not held or self._quoter.cache.is_abandoned(ask)
            if is_over:
                del watch.open[direction]

    def _legs(self) -> list[Leg]:
        return [(watch, direction) for watch in self._polled for direction in Direction]

    def _ask(self, leg: Leg, usd: float) -> Ask | Reason:
        watch, direction = leg
        vwap = watch.book.vwap("buy", quote=usd)
        if isinstance(vwap, NoPrice):
            return OF_BOOK[vwap]
        amount = watch.token.input_worth(direction, usd, vwap.price)
        if (
            direction is Direction.SELL_DEX
        ):  # Three digits keep one cache key while the price drifts.
            amount -= amount % 10 ** max(0, len(str(amount)) - 3)
        return Ask(watch, direction, amount) if amount else Reason.EMPTY_QUOTE

    async def _probe(self, leg: Leg) -> None:
        """The smallest size has the best price, so it shows whether any size could pay."""
        watch, direction = leg
        ask = self._ask(leg, self._shared.settings.sizes_usd[0])
        if isinstance(ask, Reason):
            self._quoter.note_failure(watch, ask)
            return
        price = await self._quoter.cache.refresh(ask)
        probe = isinstance(price, DexPrice) and self._comparer.compare(watch.book, price)
        if not isinstance(probe, Comparison) or watch.is_streamed:
            return
        watch.edges[direction] = probe.edge
        if probe.edge < self._comparer.least_edge:
            watch.open.pop(direction, None)
        elif self._is_due(watch.open.get(direction)):
            self._shared.spawn(self._size_up(leg, probe))

    def _is_due(self, episode: Episode | None) -> bool:
        return episode is None or episode.take_turn(self._shared.now_ns())

    async def _size_up(self, leg: Leg, probe: Comparison) -> None:
        """Ask for the other sizes, as far as the spare quota goes, and confirm the best."""
        watch, _ = leg
        asks = [self._ask(leg, usd) for usd in self._shared.settings.sizes_usd[1:]]
        afforded = [ask for ask in asks if isinstance(ask, Ask) and self._quoter.may_ask()]
        answers = await asyncio.gather(*map(self._quoter.cache.get, afforded))
        prices = [probe.dex, *(each for each in answers if isinstance(each, DexPrice))]
        verdicts = [self._comparer.compare(watch.book, price) for price in prices]
        found = [each for each in verdicts if isinstance(each, Comparison)]
        best = max(found, key=lambda each: each.profit.net, default=None)
        if best and self._comparer.is_opportunity(best):
            self._shared.desk.sight(watch, best).take_turn(self._shared.now_ns())
            self._shared.desk.confirm(best)

    def _on_comparison(self, watch: Watch, comparison: Comparison) -> None:
        if not watch.is_streamed:
            watch.trouble = None
            if self._comparer.is_opportunity(comparison):
                self._shared.desk.sight(watch, comparison)
