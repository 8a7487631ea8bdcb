"""One venue's rules, ready to price its requests."""

import math
from collections.abc import Iterator
from typing import Final, NamedTuple

import msgspec

from paceline.clock import MINUTE, SECOND
from paceline.config import Ceilings
from paceline.ledger import Lane, Terms, Window
from paceline.rules.costs import Params, parameters_of, units_of
from paceline.rules.orders import OrderReader
from paceline.rules.schema import Area, Costs, EndpointRule, VenueRules

DEFAULT_CEILINGS: Final = Ceilings(exit=100, order=99, status=97, account=95, market=90)


class Price(NamedTuple):
    lane: Lane
    #: Units, by the name of their limit.
    costs: tuple[tuple[str, int], ...]


class Endpoint:
    def __init__(
        self, venue: "Venue", method: str, path: str, rule: EndpointRule, *, known: bool = True
    ) -> None:
        self.venue = venue
        self.name = f"{method} {path}"
        self.rule = rule
        self.known = known
        self.is_write = method not in ("GET", "HEAD")
        #: Orders are reached only by cancels of the same book.
        self.book = f"{venue.name}{first_segment(path)}/{rule.book}"
        self._lane = Lane[rule.lane.upper()]
        #: Whether it places or amends an order, so that being late is worse than not going.
        self.is_order = self._lane == Lane.ORDER
        self._costs = rule.costs | venue.area(path).every_call
        names = {name for cost in self._costs.values() for name in parameters_of(cost)}
        #: The parameters on which the price depends.
        self.parameters = tuple(names | venue.orders.lane_parameters if self.is_order else names)

    def price(self, params: Params, ccxt_cost: float | None = None) -> Price:
        costs = {limit: units_of(cost, params) for limit, cost in self._costs.items()}
        if ccxt_cost is not None:
            costs |= self._from_ccxt(costs, ccxt_cost)
        is_exit = self.is_order and self.venue.orders.is_exit(params)
        return Price(Lane.EXIT if is_exit else self._lane, tuple(costs.items()))

    def _from_ccxt(self, costs: dict[str, int], ccxt_cost: float) -> dict[str, int]:
        """ccxt's figure replaces our guess, and can only raise that of a look-alike endpoint."""
        if self.name in self.venue.rules.endpoints:
            return {}
        scales = self.venue.area(self.name.partition(" ")[2]).ccxt_scale
        changes = {}
        for limit in scales.keys() & costs.keys():
            # Some of ccxt's costs mean "wait for minutes", which is more than a window holds.
            most = self.venue.terms[limit].ceilings[self._lane]
            units = min(math.ceil(round(ccxt_cost * scales[limit], 6)), most)
            changes[limit] = max(units, costs[limit] if self.known else 1)
        return changes


class Venue:
    def __init__(self, name: str, rules: VenueRules, ceilings: Ceilings) -> None:
        self.name = name
        self.rules = rules
        self.orders = OrderReader(rules.orders)
        top_lanes = dict.fromkeys(rules.limits, Lane.MARKET)
        for lane, costs in self._uses():
            for limit in costs:
                top_lanes[limit] = min(top_lanes[limit], lane)
        self.terms = {limit: self._terms(limit, top, ceilings) for limit, top in top_lanes.items()}

    def owns(self, path: str) -> bool:
        return first_segment(path) in self.rules.areas

    def area(self, path: str) -> Area:
        """A path of no known area is charged to the first one, so that it is never free."""
        areas = self.rules.areas
        return areas.get(first_segment(path)) or next(iter(areas.values()))

    def endpoint(self, method: str, path: str, *, private: bool = False) -> Endpoint:
        endpoints, area = self.rules.endpoints, self.area(path)
        twin = area.like + path.removeprefix(first_segment(path))
        rule = endpoints.get(f"{method} {path}") or (
            area.like and endpoints.get(f"{method} {twin}")
        )
        if rule:
            return Endpoint(self, method, path, rule)
        return Endpoint(self, method, path, _guess(area, method, path, private), known=False)

    def environment(self, host: str) -> str | None:
        """The name of the test environment to which *host* belongs, if it does."""
        return next((name for name, hosts in self.rules.test_hosts.items() if host in hosts), None)

    def _uses(self) -> Iterator[tuple[Lane, Costs]]:
        # Any order can be an exit, by its parameters or because its sender says so.
        for name, rule in self.rules.endpoints.items():
            lane = Lane.EXIT if rule.lane == "order" else Lane[rule.lane.upper()]
            yield lane, rule.costs | self.area(name.partition(" ")[2]).every_call
        for area in self.rules.areas.values():
            yield Lane.EXIT, area.every_call | area.unknown | area.unknown_order

    def _terms(self, name: str, top_lane: Lane, ceilings: Ceilings) -> Terms:
        limit = self.rules.limits[name]
        layers = (limit.ceilings, self.rules.ceilings, ceilings, DEFAULT_CEILINGS)
        allowed: list[int] = []
        for lane in Lane:
            percent = next(p for layer in layers if (p := msgspec.structs.astuple(layer)[lane]))
            units = math.floor(limit.capacity * percent / 100)
            if lane <= top_lane and lane != Lane.EXIT:
                units = limit.capacity
            elif top_lane == Lane.EXIT and lane != Lane.EXIT:
                units = min(units, allowed[Lane.EXIT] - 1)
            # No lane may use more than one above it.
            allowed.append(max(0, min([units, *allowed])))
        period_ns = round(limit.period_s * SECOND) if limit.period_s else MINUTE
        window = Window[limit.window.upper()]
        return Terms(window, period_ns, limit.capacity, tuple(allowed), bool(limit.header))


def first_segment(path: str) -> str:
    return "/" + path[1:].partition("/")[0]


def _guess(area: Area, method: str, path: str, private: bool) -> EndpointRule:
    """A rule for an endpoint that the file does not list, from its method and its name."""
    words = path.lower()
    about_orders = "order" in words
    book = words.rpartition("/")[0]
    if method in ("GET", "HEAD"):
        if about_orders and private:
            return EndpointRule("status", area.unknown)
        return EndpointRule("account" if private else "market", area.unknown)
    if not about_orders:
        return EndpointRule("account", area.unknown)
    if method == "DELETE" or ("cancel" in words and "replace" not in words):
        covers_all = words.endswith(("openorders", "all"))
        return EndpointRule(
            "exit", area.unknown, action="cancel_all" if covers_all else "cancel", book=book
        )
    costs = area.unknown | area.unknown_order
    return EndpointRule("order", costs, action="place" if method == "POST" else None, book=book)
