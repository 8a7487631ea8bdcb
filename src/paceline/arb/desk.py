"""Where opportunities go: to whoever reports them, and once confirmed, to a trader."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

from paceline.arb.model import Comparison, Episode, Watch
from paceline.arb.tokens import Token


class Trader(Protocol):
    """The engine's one way out. For current prices, see `Engine.book`, `price` and `compare`."""

    def consider(self, opportunity: Comparison, *, may_trade: bool) -> None:
        """Jupiter has quoted it, and it is profitable at this moment. This must not block.

        *may_trade* is false while the engine is demoted, or the token is new. An opportunity that
        lasts comes again, after 2 s and then ever less often.
        """


class Reporter(Protocol):
    def __call__(self, opportunity: Comparison, *, confirmed: bool) -> None: ...


class Desk:
    def __init__(self, may_trade: Callable[[Token], bool]) -> None:
        self.trader: Trader | None = None
        self.reporters: list[Reporter] = []
        #: By symbol.
        self.seen = Counter[str]()
        self.confirmed = Counter[str]()
        self._may_trade = may_trade

    def sight(self, watch: Watch, opportunity: Comparison) -> Episode:
        """An opportunity is reported when it opens, and not again while it lasts."""
        direction = opportunity.dex.direction
        if episode := watch.open.get(direction):
            episode.latest = opportunity
            return episode
        episode = watch.open[direction] = Episode(opportunity)
        self.seen[watch.token.symbol] += 1
        self._report(opportunity, confirmed=False)
        return episode

    def confirm(self, opportunity: Comparison) -> None:
        token = opportunity.dex.token
        self.confirmed[token.symbol] += 1
        if self.trader:
            self.trader.consider(opportunity, may_trade=self._may_trade(token))
        self._report(opportunity, confirmed=True)

    def _report(self, opportunity: Comparison, *, confirmed: bool) -> None:
        for reporter in self.reporters:
            reporter(opportunity, confirmed=confirmed)
