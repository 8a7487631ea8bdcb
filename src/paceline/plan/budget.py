"""Spending summed by counter, and held against the lanes' ceilings."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from paceline.clock import SECOND
from paceline.ledger import Window
from paceline.plan.pricing import CounterKey, Spend
from paceline.plan.symbols import is_any, may_be
from paceline.plan.workload import Workload

#: A plan that meets a ceiling exactly must not fail by a rounding error.
TOLERANCE: Final = 1e-9


class Tally:
    """One counter's usage in a window, in the long run."""

    def __init__(self, key: CounterKey, spends: list[Spend], workload: Workload) -> None:
        self.key = key
        self.spends = spends
        self.rule = key.venue.rules.limits[key.limit]
        self.terms = terms = key.venue.terms(key.limit)
        self.period_s = terms.period_ns / SECOND
        self._surge = workload.surge
        # A cap counts only what is in flight.
        self._span_s = workload.round_trip_s if terms.window is Window.CAP else self.period_s
        #: A lane stops once everyone's usage reaches its ceiling, so the lowest lane decides.
        self.lane = max(spend.lane for spend in spends)
        # Only whole requests go: under a ceiling of 9, batches of 5 reach 5.
        step = math.gcd(*(spend.units for spend in spends))
        self.ceiling: float = max(step, terms.ceilings[self.lane] // step * step)
        if terms.window is Window.ROLLING:
            # The governor keeps a charge until one period after the reply.
            self.ceiling *= self.period_s / (self.period_s + workload.round_trip_s)
        self.at_rest = self._span_s * sum(spend.units_per_s for spend in spends)
        self.in_surge = sum(map(self.surging, spends))
        #: Calls that the governor would refuse outright, however long they waited.
        self.too_large = [spend for spend in spends if spend.units > self._largest(spend)]

    @property
    def load(self) -> float:
        return self.in_surge / self.ceiling

    @property
    def fits(self) -> bool:
        return self.has_room_for(self.in_surge)

    def has_room_for(self, usage: float) -> bool:
        return not self.too_large and usage <= self.ceiling * (1 + TOLERANCE)

    def surging(self, spend: Spend) -> float:
        return spend.units_per_s * self._span_s * self._surge.factor(spend.lane, self.period_s)

    def spenders(self) -> list[tuple[tuple[str, str], float]]:
        """Usage under the surge by bot and call, the largest first."""
        usage: dict[tuple[str, str], float] = defaultdict(float)
        for spend in self.spends:
            usage[spend.bot.name, spend.call] += self.surging(spend)
        return sorted(usage.items(), key=lambda item: -item[1])

    def _largest(self, spend: Spend) -> int:
        # A batch that fits the limit but not its lane's share goes alone.
        return self.terms.capacity if self.rule.each else self.terms.ceilings[spend.lane]


def tally(spends: Iterable[Spend], workload: Workload) -> list[Tally]:
    """Every counter that is charged, the fullest first."""
    by_key: dict[CounterKey, list[Spend]] = defaultdict(list)
    for spend in spends:
        by_key[spend.key].append(spend)
    unnamed: dict[CounterKey, list[CounterKey]] = defaultdict(list)
    for key in filter(lambda key: is_any(key.part), by_key):
        unnamed[key._replace(part="")].append(key)
    tallies = []
    for key, own in by_key.items():
        # Symbols that are only counted may be the very ones that another bot names.
        twins = (k for k in unnamed[key._replace(part="")] if k != key and may_be(k.part, key.part))
        tallies.append(Tally(key, [*own, *(s for twin in twins for s in by_key[twin])], workload))
    return sorted(tallies, key=lambda each: (each.fits, -each.load))
