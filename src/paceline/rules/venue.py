"""One venue's rules: its endpoints and streams, and the terms of its counters."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Final

import msgspec

from paceline.clock import MINUTE, SECOND
from paceline.config import Ceilings
from paceline.ledger import Lane, Terms, Window
from paceline.rules.endpoint import DIAL, SEND, Endpoint
from paceline.rules.guesses import Intent, guess
from paceline.rules.orders import OrderReader
from paceline.rules.schema import MAX_UNITS, Area, Costs, EndpointRule, StreamRule, VenueRules
from paceline.rules.splits import Split

DEFAULT_CEILINGS: Final = Ceilings(exit=100, order=99, status=97, account=95, market=90)
#: No tier is this many times the default one, so a venue that says so is garbled.
HIGHEST_RAISE: Final = 1000


class Venue:
    """*pinned* names the limits whose capacity the user has set, which nothing may raise."""

    def __init__(
        self, name: str, rules: VenueRules, ceilings: Ceilings, pinned: Collection[str] = ()
    ) -> None:
        self.name = name
        self.rules = rules
        self.orders = OrderReader(rules.orders)
        #: Symbols, by the other names that the venue's instrument lists have given them.
        self.aliases: dict[str, str] = {}
        self.terms = cache(self._terms)
        self.split = cache(self._split)
        self._ceilings = ceilings
        self._pinned = pinned
        self._top_lanes = dict.fromkeys(rules.limits, Lane.MARKET)
        for lane, costs in self._uses():
            for limit in costs:
                self._top_lanes[limit] = min(self._top_lanes[limit], lane)

    def owns(self, path: str) -> bool:
        return _longest_prefix(self.rules.areas, path) is not None

    def area_of(self, path: str) -> str:
        """A path of no known area is charged to the first one, so that it is never free."""
        return _longest_prefix(self.rules.areas, path) or next(iter(self.rules.areas))

    def area(self, path: str) -> Area:
        return self.rules.areas[self.area_of(path)]

    def stream(self, path: str) -> tuple[str, StreamRule | None]:
        """The stream's name, which unlike its whole path holds no listen key, and its rule."""
        prefix = _longest_prefix(self.rules.streams, path) or "/"
        return prefix, self.rules.streams.get(prefix)

    def endpoint(self, method: str, path: str, intent: Intent = "public") -> Endpoint:
        endpoints, area = self.rules.endpoints, self.area(path)
        if method in (DIAL, SEND):
            path, stream = self.stream(path)
            return Endpoint(self, method, path, _as_endpoint(stream or StreamRule(), method))
        if self.rules.rpc_field and f"{method} {path}" not in endpoints:
            path = "/"  # Providers put the API key in the path.
        twin = area.like + path.removeprefix(self.area_of(path))
        rule = endpoints.get(f"{method} {path}") or (
            area.like and endpoints.get(f"{method} {twin}")
        )
        if rule:
            return Endpoint(self, method, path, rule)
        return Endpoint(self, method, path, guess(area, method, path, intent), known=False)

    def environment(self, host: str) -> str | None:
        """The name of the test environment to which *host* belongs, if it does."""
        return next((name for name, hosts in self.rules.test_hosts.items() if host in hosts), None)

    def withheld(self, capacity: int) -> int:
        return math.ceil(capacity * self.rules.withhold / 100)

    def _uses(self) -> Iterator[tuple[Lane, Costs]]:
        # Any order can be an exit, by its parameters or because its sender says so.
        for rule in self.rules.endpoints.values():
            yield Lane.EXIT if rule.lane == "order" else Lane[rule.lane.upper()], rule.costs
        for area in self.rules.areas.values():
            yield Lane.EXIT, area.every_call | area.unknown_order
            yield Lane.EXIT, {name: 1 for name in area.unknown if not self._is_by_path(name)}
        for stream in self.rules.streams.values():
            yield Lane[stream.lane.upper()], stream.dial | stream.message

    def _is_by_path(self, limit: str) -> bool:
        return "@path" in self.rules.limits[limit].per

    def _split(self, name: str) -> Split | None:
        limit = self.rules.limits[name]
        return Split(limit) if Split.applies_to(limit) else None

    def _terms(self, name: str) -> Terms:
        limit, top_lane = self.rules.limits[name], self._top_lanes[name]
        layers = (limit.ceilings, self.rules.ceilings, self._ceilings, DEFAULT_CEILINGS)
        ours = limit.capacity - self.withheld(limit.capacity)
        allowed: list[int] = []
        for lane in Lane:
            percent = next(p for layer in layers if (p := msgspec.structs.astuple(layer)[lane]))
            units = math.floor(ours * percent / 100)
            if lane <= top_lane and lane != Lane.EXIT:
                units = ours
            elif top_lane == Lane.EXIT and lane != Lane.EXIT:
                units = min(units, allowed[Lane.EXIT] - 1)
            # No lane may use more than one above it, and a limit of one has nothing to keep back.
            allowed.append(max(1, min([units, *allowed])))
        return Terms(
            Window[limit.window.upper()],
            round(limit.period_s * SECOND) if limit.period_s else MINUTE,
            limit.capacity,
            tuple(allowed),
            bool(limit.header or limit.remaining_header),
            0 if name in self._pinned else min(HIGHEST_RAISE * limit.capacity, MAX_UNITS),
        )


def _longest_prefix(prefixes: Iterable[str], path: str) -> str | None:
    found = (prefix for prefix in prefixes if f"{path}/".startswith(f"{prefix.rstrip('/')}/"))
    return max(found, key=len, default=None)


def _as_endpoint(stream: StreamRule, method: str) -> EndpointRule:
    return EndpointRule(stream.lane, stream.dial if method == DIAL else stream.message)
