"""The path of a request through a Binance host: count, authenticate, carry out, report usage."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from paceline.sim.binance import formats, rejections, signing
from paceline.sim.binance.endpoints import Access, Endpoint
from paceline.sim.binance.gate import Gate
from paceline.sim.binance.params import Params
from paceline.sim.binance.rejections import Rejection
from paceline.sim.counters import Counter, Limit
from paceline.sim.messages import Arrival, Call, Reply
from paceline.sim.script import Script, Scripts
from paceline.sim.settings import Settings
from paceline.sim.units import MILLISECOND, SECOND
from paceline.sim.venue import AcceptedWeight, Tally

Handler = Callable[[Params, int], object]

DEFAULT_ACCOUNT = "main"

_WEIGHT_HEADERS = {"weight": "X-MBX-USED-WEIGHT-1M", "sapi_weight": "X-SAPI-USED-IP-WEIGHT-1M"}
_LOGGABLE = re.compile(r"[\w.:/-]{1,36}")


class Host(ABC):
    """What spot and futures have in common. Each supplies a price list and its behaviour."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        scripts: Scripts,
        *,
        ip_limits: Sequence[Limit],
        order_limits: Sequence[Limit],
        foreign_weight: int = 0,
    ) -> None:
        capacities = settings.capacities()
        self.name = name
        self.tally = Tally()
        self.limits = {
            limit.name: replace(
                limit, capacity=capacities.get(f"{name}.{limit.name}", limit.capacity)
            )
            for limit in (*ip_limits, *order_limits)
        }
        self.order_counters = {
            account: {limit.name: Counter(self.limits[limit.name]) for limit in order_limits}
            for account in (DEFAULT_ACCOUNT, *settings.accounts.values())
        }
        self._ip_counters = {limit.name: Counter(self.limits[limit.name]) for limit in ip_limits}
        self._ip_counters["weight"] = Counter(
            self.limits["weight"], foreign_per_window=foreign_weight
        )
        self._settings = settings
        self._scripts = scripts
        self._gate = Gate(self.tally)
        self._accepted = AcceptedWeight()

    @abstractmethod
    def endpoint(self, route: str) -> Endpoint:
        """The cost of a route such as `GET /api/v3/depth`, whether or not it exists."""

    @abstractmethod
    def handler(self, route: str, account: str) -> Handler | None:
        """What carries out *route*, if anything does."""

    @abstractmethod
    def catch_up(self, account: str, now_ns: int) -> None:
        """Apply whatever has happened to *account* since its last request."""

    def handle(self, call: Call, arrival: Arrival) -> Reply:
        params = Params.of(call)
        endpoint = self.endpoint(f"{call.method} {call.path}")
        weight_counter = self._ip_counters[endpoint.weighs_on]
        arrival.weight = endpoint.weigh(params)
        arrival.symbol = _loggable(params.get("symbol"))
        arrival.client_order_id = _loggable(
            params.get("origClientOrderId") or params.get("newClientOrderId")
        )
        charges = [(self._ip_counters[name], 1) for name in endpoint.also_counts]
        script = None
        try:
            self._gate.admit_request([(weight_counter, arrival.weight), *charges], call.now_ns)
            script = self._scripts.take(call.method, call.path)
            if script and script.status:
                raise self._perform(script, script.status, call, params, endpoint)
            reply = self._carry_out(call, params, endpoint)
        except Rejection as rejection:
            arrival.code = rejection.code
            reply = rejection.reply()
        else:
            if endpoint.free_on_success:
                weight_counter.add(-arrival.weight, call.now_ns)
                arrival.weight = 0
            if endpoint.weighs_on == "weight":
                self._accepted.add(arrival.weight, call.now_ns)
        if script:
            self.tally.scripted += 1
            reply.lost = script.lose
        reply.headers[_WEIGHT_HEADERS[endpoint.weighs_on]] = str(weight_counter.used(call.now_ns))
        return reply

    def spend(self, weight: int, now_ns: int) -> None:
        self._ip_counters["weight"].add(weight, now_ns)

    def state(self, now_ns: int) -> dict[str, Any]:
        banned_until_ns = self._gate.banned_until_ns
        return {
            "banned_until_ms": banned_until_ns // MILLISECOND if now_ns < banned_until_ns else None,
            "limits": {name: limit.capacity for name, limit in self.limits.items()},
            "used": {name: counter.used(now_ns) for name, counter in self._ip_counters.items()},
            "windows": self._accepted.windows(),
        }

    def exchange_info(self, symbols: Sequence[object], now_ns: int) -> object:
        published = filter(formats.is_published, self.limits.values())
        return {
            "timezone": "UTC",
            "serverTime": now_ns // MILLISECOND,
            "rateLimits": [formats.rate_limit(limit) for limit in published],
            "exchangeFilters": [],
            "symbols": symbols,
        }

    def _carry_out(self, call: Call, params: Params, endpoint: Endpoint) -> Reply:
        if params.has_duplicates:
            raise Rejection(-1101, "Duplicate values for a parameter detected.")
        self._authenticate(call, params, endpoint.access)
        account = self._account(call)
        counters = self.order_counters[account]
        if endpoint.access is Access.SIGNED:
            self.catch_up(account, call.now_ns)
        if endpoint.orders:
            charges = [(counters[name], units) for name, units in endpoint.orders.items()]
            self._gate.admit_order(charges, call.now_ns)
        handler = self.handler(f"{call.method} {call.path}", account)
        if handler is None:
            raise rejections.not_simulated("a call to this endpoint")
        reply = Reply.of(handler(params, call.now_ns))
        for name in endpoint.orders:
            header = f"X-MBX-ORDER-COUNT-{formats.header_suffix(self.limits[name])}"
            reply.headers[header] = str(counters[name].used(call.now_ns))
        return reply

    def _account(self, call: Call) -> str:
        return self._settings.accounts.get(call.headers.get("x-mbx-apikey", ""), DEFAULT_ACCOUNT)

    def _authenticate(self, call: Call, params: Params, access: Access) -> None:
        if access is not Access.PUBLIC:
            signing.require_api_key(call)
        if access is not Access.SIGNED:
            return
        try:
            signing.check_signature(call, params, self._settings.secret.encode())
            signing.check_timestamp(params, call.now_ns)
        except Rejection as rejection:
            self.tally.bad_signatures += rejection.code == rejections.BAD_SIGNATURE
            self.tally.bad_timestamps += rejection.code == rejections.BAD_TIMESTAMP
            raise

    def _perform(
        self, script: Script, status: int, call: Call, params: Params, endpoint: Endpoint
    ) -> Rejection:
        """Bring about what a scripted reply says, and return that reply."""
        if script.execute:
            with suppress(Rejection):
                self._carry_out(call, params, endpoint)
        code = script.code or (rejections.TOO_MANY_REQUESTS if status in (418, 429) else -1000)
        message = rejections.STOCK_MESSAGES.get(code, "This reply was scripted.")
        if script.retry_after:
            until_ns = call.now_ns + script.retry_after * SECOND
            if status == 418:
                self._gate.banned_until_ns = until_ns
                message = str(self._gate.ban_rejection(call.now_ns))
            elif status == 429:
                about_orders = code == rejections.TOO_MANY_ORDERS
                paused = (
                    self.order_counters[self._account(call)] if about_orders else self._ip_counters
                )
                for counter in paused.values():
                    self._gate.pause(counter, call.now_ns, until_ns)
        return Rejection(code, script.message or message, status, script.retry_after)


def _loggable(name: str | None) -> str | None:
    return name if name and _LOGGABLE.fullmatch(name) else None
