"""Limits that look inside a request: one counter an instrument, one unit an order."""

import re
from collections import Counter
from collections.abc import Iterable

from paceline.rules.conditions import AnyOf
from paceline.rules.costs import Params
from paceline.rules.schema import Limit


class Split:
    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._when = AnyOf(limit.when)
        self._unless = AnyOf(limit.unless)
        self._family = re.compile(limit.family) if limit.family else None
        self.parameters = {*limit.per, *self._when.parameters, *self._unless.parameters}

    @staticmethod
    def applies_to(limit: Limit) -> bool:
        return bool(limit.per or limit.each or limit.when or limit.unless)

    def counts(self, items: Iterable[Params]) -> dict[str, int]:
        """How often the request's *items* charge each of the limit's counters."""
        limit = self._limit
        counts = Counter(
            self._counter_of(item)
            for item in items
            if (not limit.when or self._when(item)) and not self._unless(item)
        )
        return counts if limit.each else dict.fromkeys(counts, 1)

    def _counter_of(self, item: Params) -> str:
        values = (item.get(name) for name in self._limit.per)
        # Spellings that differ only in letter case share a counter, which is safe either way.
        name = ",".join(str(value).lower() for value in values if value not in (None, ""))
        member = self._family and self._family.fullmatch(name)
        return member[1] if member else name
