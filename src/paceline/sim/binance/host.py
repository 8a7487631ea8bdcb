"""What Binance's spot and futures hosts have in common: weights, order counts and signing."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from paceline.sim import signing
from paceline.sim.binance import formats, rejections
from paceline.sim.binance.endpoints import Access, Endpoint
from paceline.sim.binance.market_data import MarketData
from paceline.sim.broker import Broker
from paceline.sim.call import Call
from paceline.sim.counters import Counter, Limit
from paceline.sim.errors import Failure, Fault, Rejection
from paceline.sim.gate import Refusal, note_accepted
from paceline.sim.listings import Listings
from paceline.sim.messages import Reply
from paceline.sim.params import Params, decoded
from paceline.sim.units import MILLISECOND, MINUTE
from paceline.sim.venue import Venue
from paceline.sim.world import World

MINUTES_KEPT = 1440

_WEIGHT_HEADERS = {"weight": "X-MBX-USED-WEIGHT-1M", "sapi_weight": "X-SAPI-USED-IP-WEIGHT-1M"}
_DEFAULT_RECV_WINDOW_MS = 5000
_MAX_RECV_WINDOW_MS = 60_000


class Host(Venue):
    """Each host supplies a price list and its handlers."""

    ban_status = 418
    bans_repeaters = True
    main_limit = "weight"
    unclear_answers = ((504, -1007), (500, -1006), (503, -1000))
    broker: Broker[Any]
    ip_limits: ClassVar[Sequence[Limit]]
    order_limits: ClassVar[Sequence[Limit]]
    socket_limits: ClassVar[Sequence[Limit]]

    def __init__(self, world: World, listings: Listings) -> None:
        super().__init__(world, (*self.ip_limits, *self.order_limits, *self.socket_limits))
        self.listings = listings
        self.data = MarketData(listings)
        self._ip_counters = {
            limit.name: self.meters.counter(limit.name) for limit in self.ip_limits
        }
        self._accepted_by_minute: dict[int, int] = {}

    @abstractmethod
    def endpoint(self, route: str) -> Endpoint:
        """The cost of a route such as `GET /api/v3/depth`, whether or not it exists."""

    def catch_up(self, call: Call) -> None:
        """Apply to the caller's order counts whatever has happened since its last request."""

    def admit(self, call: Call) -> None:
        params = call.params = _params(call)
        endpoint = self.endpoint(call.route)
        call.arrival.weight = endpoint.weigh(params)
        client_id = params.get("origClientOrderId") or params.get("newClientOrderId")
        call.concerns(params.get("symbol"), client_id)
        call.api_key = (
            params.get("apiKey", call.api_key)
            if call.over_socket
            else call.headers.get("x-mbx-apikey", "")
        )
        charges = [(self._ip_counters[endpoint.weighs_on], call.arrival.weight)]
        if not call.over_socket:
            charges += [(self._ip_counters[name], 1) for name in endpoint.also_counts]
        self.charge_ip(call, charges)

    def authorise(self, call: Call) -> None:
        if call.params.has_duplicates:
            raise rejections.stock(-1101)
        access = self.endpoint(call.route).access
        if access is not Access.PUBLIC and not call.api_key:
            raise Failure(Fault.NO_KEY)
        if access is Access.SIGNED:
            self._authenticate(call)
            self.catch_up(call)

    def carry_out(self, call: Call) -> Reply:
        self.authorise(call)
        endpoint = self.endpoint(call.route)
        if not endpoint.orders:
            return Reply.of(self.result(call))
        charges = [(c, endpoint.orders[c.limit.name]) for c in self.order_counters(call)]
        self.gate.charge(call, charges, even_if_refused=False)
        reply = Reply.of(self.result(call))
        for counter, _ in charges:
            header = f"X-MBX-ORDER-COUNT-{formats.header_suffix(counter.limit)}"
            reply.headers[header] = str(counter.used(call.now_ns))
        return reply

    def finish(self, call: Call, reply: Reply) -> None:
        endpoint, arrival = self.endpoint(call.route), call.arrival
        counter = self._ip_counters[endpoint.weighs_on]
        succeeded = reply.status == 200 and (arrival.code is None or bool(call.items))
        if succeeded and endpoint.free_on_success:
            counter.add(-arrival.weight, call.now_ns)
            note_accepted(call, counter, -arrival.weight)
            arrival.weight = 0
        if succeeded and endpoint.weighs_on == "weight":
            self._note_useful(arrival.weight, call.now_ns // MINUTE)
        reply.headers[_WEIGHT_HEADERS[endpoint.weighs_on]] = str(counter.used(call.now_ns))

    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        return rejections.refusal(refusal)

    def error_reply(self, rejection: Rejection, call: Call) -> Reply:
        error = formats.error(rejection)
        if call.over_socket and rejection.retry_after is not None:
            retry_at_ms = call.now_ms + rejection.retry_after * 1000
            error["data"] = {"serverTime": call.now_ms, "retryAfter": retry_at_ms}
        return Reply.of(error, rejection.status).retry_after(rejection.retry_after)

    def paused_by(self, call: Call, code: int) -> Iterable[Counter]:
        about_orders = code == rejections.TOO_MANY_ORDERS
        return self.order_counters(call) if about_orders else self._ip_counters.values()

    def stock_message(self, code: int) -> str | None:
        return rejections.STOCK_MESSAGES.get(code) or super().stock_message(code)

    def state(self, now_ns: int) -> dict[str, Any]:
        windows = [
            {"start_ms": minute * MINUTE // MILLISECOND, "accepted_weight": weight}
            for minute, weight in self._accepted_by_minute.items()
        ]
        return super().state(now_ns) | {"windows": windows}

    def order_counters(self, call: Call) -> list[Counter]:
        account = self.world.account_of(call)
        return [self.meters.counter(limit.name, account) for limit in self.order_limits]

    def order_counts(self, call: Call) -> object:
        return [formats.usage(counter, call.now_ns) for counter in self.order_counters(call)]

    def exchange_info(self, symbols: Sequence[object], call: Call) -> object:
        published = filter(formats.is_published, (*self.ip_limits, *self.order_limits))
        return {
            "timezone": "UTC",
            "serverTime": call.now_ms,
            "rateLimits": [formats.rate_limit(self.meters.limit(each.name)) for each in published],
            "exchangeFilters": [],
            "symbols": symbols,
        }

    def _authenticate(self, call: Call) -> None:
        params = call.params
        is_logged_on = call.over_socket and "apiKey" not in params
        if not is_logged_on:
            self._check_signature(call)
        age_ms = call.now_ms - params.integer("timestamp")
        window_ms = (
            params.decimal("recvWindow") if "recvWindow" in params else _DEFAULT_RECV_WINDOW_MS
        )
        if window_ms > _MAX_RECV_WINDOW_MS:
            raise Failure(Fault.INVALID, "recvWindow")
        signing.check_age(age_ms, float(window_ms))

    def _check_signature(self, call: Call) -> None:
        signature = call.params.text("signature")
        payload = _sorted_payload(call.params) if call.over_socket else signing.form_payload(call)
        if key := self.world.public_keys.get(call.api_key):
            key.check(signature, payload)
        else:
            signing.check_hex(signature.lower(), payload, self.world.settings.secret)

    def _note_useful(self, weight: int, minute: int) -> None:
        by_minute = self._accepted_by_minute
        by_minute[minute] = by_minute.get(minute, 0) + weight
        if len(by_minute) > MINUTES_KEPT:
            del by_minute[next(iter(by_minute))]


def _params(call: Call) -> Params:
    if call.over_socket:
        return Params.from_json(decoded(call.body))
    return Params.from_form(call.query, b"" if call.method == "GET" else call.body)


def _sorted_payload(params: Params) -> bytes:
    """What the WebSocket API signs: by name, in UTF-8, with no percent-encoding."""
    pairs = (f"{name}={params[name]}" for name in sorted(params) if name != "signature")
    return "&".join(pairs).encode()
