"""All the counters of one venue, each made when it is first needed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from paceline.sim.counters import AlignedCounter, Counter, Limit, RollingCounter
from paceline.sim.units import MILLISECOND

COUNTERS_KEPT = 20_000


class Meters:
    """*main* limits are always reported; those of *endpoints*, being hundreds, only once used."""

    def __init__(
        self, main: Iterable[Limit], endpoints: Mapping[str, Limit], capacities: Mapping[str, int]
    ) -> None:
        self._main = {limit.name: limit for limit in main}
        self._endpoints = endpoints
        self._capacities = capacities
        self._counters: dict[tuple[str, str], Counter] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._main or name in self._endpoints

    def names(self) -> list[str]:
        return [*self._main, *self._endpoints]

    def limit(self, name: str) -> Limit:
        """The limit in force."""
        limit = self._main.get(name) or self._endpoints[name]
        capacity = self._capacities.get(name)
        return replace(limit, capacity=capacity) if capacity else limit

    def counter(self, name: str, key: str = "") -> Counter:
        counter = self._counters.get((name, key))
        if counter is None:
            limit = self.limit(name)
            kind = AlignedCounter if limit.aligned else RollingCounter
            counter = self._counters[name, key] = kind(limit, key)
        return counter

    def forget(self, name: str, key: str) -> None:
        self._counters.pop((name, key), None)

    def forget_idle_if_crowded(self, now_ns: int) -> None:
        """Keys come from requests, so a client that invents symbols makes counters without end."""
        if len(self._counters) > COUNTERS_KEPT:
            self._counters = {
                name: counter
                for name, counter in self._counters.items()
                if not counter.key or counter.used(now_ns)
            }

    def state(self, now_ns: int) -> dict[str, Any]:
        counters = self._counters.values()
        shown = {*self._main, *self._capacities, *(counter.limit.name for counter in counters)}
        return {
            "limits": {name: self.limit(name).capacity for name in sorted(shown)},
            "used": {counter.label: counter.used(now_ns) for counter in counters},
            "counters": {
                counter.label: {
                    **described(counter.limit),
                    "accepted": counter.accepted,
                    "peak": counter.peak,
                    "refusals": counter.refusals,
                }
                for counter in counters
            },
        }


def described(limit: Limit) -> dict[str, object]:
    return {
        "capacity": limit.capacity,
        "period_ms": limit.period_ns // MILLISECOND,
        "aligned": limit.aligned,
    }
