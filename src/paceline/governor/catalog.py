"""From a request to its bill. A request seen before is priced by two dictionary look-ups."""

import logging
from typing import Any, Final, NamedTuple, TypeVar

from paceline.clock import MINUTE, SECOND
from paceline.config import Config
from paceline.errors import CostTooLarge
from paceline.governor.scopes import Scopes
from paceline.ledger import Bill, Charge, Lane, Terms, Window
from paceline.rules import Endpoint, Params, ReplyReader, Rulebook, parse_lane

log = logging.getLogger("paceline")
T = TypeVar("T")

#: Paths and parameters may hold ids, so every cache here starts over at this size.
MAX_CACHED: Final = 10_000
_GATE: Final = Terms(Window.ROLLING, MINUTE, 1, (1,) * len(Lane))
_ABSENT: Final = (object(),) * 64


class Client(NamedTuple):
    """What an adapter knows of a request that a direct caller does not say."""

    api_key: str | None
    proxy: str | None
    private: bool
    ccxt_cost: float | None


#: venue, method, path, account, lane, base_url, client. A plain tuple, because it is built often.
Request = tuple[str, str, str, str | None, str | None, str | None, Client | None]


class Call:
    """An endpoint at one price, for one sender. Calls of a kind queue in order of arrival."""

    def __init__(self, endpoint: Endpoint, bill: Bill, sender: tuple[str, str | None]) -> None:
        self.endpoint = endpoint
        self.bill = bill
        self.action = endpoint.rule.action
        #: Counters lump keys together when in doubt, but a cancel reaches only its key's orders.
        self.sender = sender
        self.reader = ReplyReader(endpoint, [charge.limit for charge in bill.charges])
        #: Paced units earned by waiting, and how often it has gone first as an instrument list.
        self.saved: dict[int, float] = {}
        self.head_starts = 0

    def __str__(self) -> str:
        return f"{self.endpoint.venue.name} {self.endpoint.name}"


class _Route:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.parameters = endpoint.parameters
        self.calls: dict[tuple[Any, ...], Call] = {}


class Catalog:
    def __init__(self, rulebook: Rulebook, config: Config) -> None:
        self._rulebook = rulebook
        self._scopes = Scopes(config)
        self._flight_ns = round(config.flight_s * SECOND)
        self._routes: dict[Request, _Route] = {}
        self._calls: dict[tuple[Any, ...], Call] = {}
        self._bills: dict[tuple[Lane, tuple[Charge, ...]], Bill] = {}
        self._logged: set[str] = set()

    def find(self, request: Request, params: Params) -> Call:
        route = self._routes.get(request) or self._add_route(request)
        variant = tuple(map(params.get, route.parameters, _ABSENT)) if route.parameters else ()
        try:
            return route.calls[variant]
        except KeyError:
            return _remember(
                route.calls, variant, self._price(request, route.endpoint, params), 256
            )
        except TypeError:  # A list among the parameters.
            return self._price(request, route.endpoint, params)

    def multiple(self, bill: Bill, count: int, what: Call) -> Bill:
        charges = [c._replace(units=c.units * count, refundable=False) for c in bill.charges]
        return self._bill(bill.lane, tuple(charges), f"{count} of {what}")

    def _add_route(self, request: Request) -> _Route:
        venue, method, path, _, _, _, client = request
        private = bool(client and client.private)
        endpoint = self._rulebook.endpoint(venue, method, path, private=private)
        return _remember(self._routes, request, _Route(endpoint), MAX_CACHED)

    def _price(self, request: Request, endpoint: Endpoint, params: Params) -> Call:
        _, _, _, account, lane, base_url, client = request
        venue, scopes = endpoint.venue, self._scopes
        price = endpoint.price(params, client.ccxt_cost if client else None)
        environment = scopes.environment(venue, base_url)
        sender = client.api_key if client else account
        owners = {
            "ip": scopes.egress(client.proxy if client else None),
            "account": scopes.account(sender, is_key=bool(client)),
        }
        charges = [Charge(f"{venue.name}/{environment}/{owners['ip']}", "ip", _GATE, 0)]
        for limit, units in price.costs:
            key = f"{venue.name}/{environment}/{owners[venue.rules.limits[limit].scope]}/{limit}"
            refundable = limit in endpoint.rule.refunds
            charges.append(Charge(key, limit, venue.terms[limit], units, refundable))
        name = f"{venue.name} {endpoint.name}"
        if not endpoint.known:
            self._log_once(name, price.costs, by_ccxt=bool(client))
        bill = self._bill(parse_lane(lane) if lane else price.lane, tuple(charges), name)
        identity = (name, bill, sender)
        return self._calls.get(identity) or _remember(
            self._calls, identity, Call(endpoint, bill, (environment, sender)), MAX_CACHED
        )

    def _bill(self, lane: Lane, charges: tuple[Charge, ...], what: str) -> Bill:
        for charge in charges:
            terms = charge.terms
            if max(charge.units, 1) > terms.ceilings[lane]:
                raise CostTooLarge(
                    f"{what} can never be sent: it costs {charge.units} of the limit "
                    f"{charge.limit}, and the {lane} lane may use {terms.ceilings[lane]} of its "
                    f"{terms.capacity}. Ask for less, or raise the capacity in paceline.toml."
                )
        return self._bills.setdefault((lane, charges), Bill(lane, charges, self._flight_ns))

    def _log_once(self, name: str, costs: tuple[tuple[str, int], ...], *, by_ccxt: bool) -> None:
        if name in self._logged or len(self._logged) >= MAX_CACHED:
            return
        self._logged.add(name)
        if by_ccxt:
            log.info("%s is not in paceline's tables; ccxt's cost makes it %s.", name, dict(costs))
        else:
            log.warning(
                "%s is not in paceline's tables, so it is charged %s to be safe. "
                "Give its real cost in paceline.toml.",
                name,
                dict(costs),
            )


def _remember(cache: dict[Any, T], key: object, value: T, limit: int) -> T:
    if len(cache) >= limit:
        cache.clear()
    cache[key] = value
    return value
