"""Carries the capacities that a venue states to the counters that they concern."""

import logging
from collections.abc import Mapping
from typing import Final

from paceline.governor.scopes import Owners, Scopes
from paceline.governor.stores import Store
from paceline.ledger import Bill, Fate, Lane, Outcome
from paceline.rules import Cost

log = logging.getLogger("paceline")

MAX_REMEMBERED: Final = 10_000


class Adopter:
    """A list such as Binance's `exchangeInfo` speaks of accounts that the call did not charge."""

    def __init__(self, store: Store, scopes: Scopes, flight_ns: int) -> None:
        #: The latest capacity that this process was told, by counter.
        self.stated: dict[str, int] = {}
        self._store = store
        self._scopes = scopes
        self._flight_ns = flight_ns
        self._met: set[Owners] = set()
        self._listed: dict[tuple[str, str], Mapping[str, int]] = {}

    def learn(self, owners: Owners, listed: Mapping[str, int], *, for_everyone: bool) -> None:
        concerned = {owners}
        if for_everyone:
            self._listed[_market(owners)] = listed
            concerned |= {owners._replace(account=name) for name in self._scopes.named_accounts()}
            concerned |= {other for other in list(self._met) if _market(other) == _market(owners)}
        for each in concerned:
            self._tell(each, listed)

    def meet(self, owners: Owners) -> None:
        """Apply what was listed earlier to an account or an IP that is new to this process."""
        if owners not in self._met and len(self._met) < MAX_REMEMBERED:
            self._met.add(owners)
            if listed := self._listed.get(_market(owners)):
                self._tell(owners, listed)

    def note(self, bill: Bill, capacities: Mapping[int, int]) -> None:
        """Log each stated capacity that is news."""
        for position, capacity in capacities.items():
            key, limit, terms, _, _ = bill.charges[position]
            if capacity != self.stated.get(key, terms.capacity):
                if len(self.stated) >= MAX_REMEMBERED:
                    self.stated.clear()
                self.stated[key] = capacity
                is_pinned = capacity > max(terms.capacity, terms.most)
                log.log(
                    logging.WARNING if capacity < terms.capacity else logging.INFO,
                    "%s states a capacity of %d for the limit %s, where the rules have %d. %s",
                    key.partition("/")[0],
                    capacity,
                    limit,
                    terms.capacity,
                    "The lower stands." if is_pinned else "Its figure is adopted.",
                )

    def _tell(self, owners: Owners, listed: Mapping[str, int]) -> None:
        charges = (owners.gate(), *(owners.charge(Cost(limit, 0)) for limit in listed))
        bill = Bill(Lane.MARKET, charges, self._flight_ns)
        capacities = dict(enumerate(listed.values(), 1))
        self._store.settle(bill, (0, 0), Outcome(Fate.ANSWERED, capacities=capacities))
        self.note(bill, capacities)


def _market(owners: Owners) -> tuple[str, str]:
    return owners.venue.name, owners.environment
