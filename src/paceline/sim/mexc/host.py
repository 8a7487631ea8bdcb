"""The path of a request through MEXC, which reports no usage in any header."""

from paceline.sim import signing
from paceline.sim.account import SpotAccount
from paceline.sim.broker import Broker
from paceline.sim.call import Call
from paceline.sim.errors import NOT_SIMULATED, Fault, Rejection, Wording, Words
from paceline.sim.gate import Refusal
from paceline.sim.listings import Listings
from paceline.sim.messages import Reply
from paceline.sim.mexc import weights
from paceline.sim.mexc.market_data import MarketData
from paceline.sim.mexc.trading import Trading
from paceline.sim.mexc.user_data import ListenKeys
from paceline.sim.params import Params
from paceline.sim.rates import limit_name
from paceline.sim.venue import Venue
from paceline.sim.world import World

_TIMESTAMP = "Timestamp for this request is outside of the recvWindow."
_WORDING: Wording = {
    Fault.MISSING: Words(700004, "Mandatory parameter '{0}' was not sent."),
    Fault.INVALID: Words(33333, "Parameter '{0}' is not valid."),
    Fault.UNKNOWN_SYMBOL: Words(-1121, "Invalid symbol."),
    Fault.NO_KEY: Words(700001, "API-key format invalid."),
    Fault.BAD_SIGNATURE: Words(700002, "Signature for this request is not valid."),
    Fault.TOO_OLD: Words(700003, _TIMESTAMP),
    Fault.TOO_NEW: Words(700003, _TIMESTAMP),
    Fault.PRICE_STEP: Words(400, "price scale is invalid"),
    Fault.PRICE_BAND: Words(30087, "Order price exceeds allowed range"),
    Fault.SIZE_STEP: Words(400, "quantity scale is invalid"),
    Fault.VALUE_TOO_SMALL: Words(30002, "The transaction volume is below the minimum."),
    Fault.VALUE_TOO_LARGE: Words(30003, "The transaction volume is above the maximum."),
    Fault.TOO_MANY_OPEN: Words(30029, "Cannot exceed the maximum order limit"),
    Fault.DUPLICATE_ID: Words(400, "Duplicate client order id."),
    Fault.NO_FUNDS: Words(30004, "Insufficient position"),
    Fault.NO_SUCH_ORDER: Words(-2013, "Order does not exist."),
    Fault.NOT_OPEN: Words(-2011, "Unknown order id"),
    Fault.RATE_LIMIT: Words(429, "Too Many Requests", 429),
    Fault.BANNED: Words(418, "The IP is banned for too many requests.", 418),
    Fault.INTERNAL: Words(500, "Internal error", 500),
    Fault.NOT_SIMULATED: Words(33333, NOT_SIMULATED),
}
_DEFAULT_RECV_WINDOW_MS = 5000
_RECV_WINDOW_BELOW_MS = 60_000


class Mexc(Venue):
    name = "mexc"
    wording = _WORDING
    ban_status = 418
    bans_repeaters = True
    limit_codes = (429, 510)
    main_limit = "weight"
    unclear_answers = ((500, 500), (503, 503), (504, 504))
    broker: Broker[SpotAccount]

    def __init__(self, world: World) -> None:
        super().__init__(world, weights.LIMITS)
        self.listings = Listings(world.markets)
        self.listen_keys = ListenKeys(self)
        data, trading = MarketData(self.listings), Trading(self, self.listings)
        self.broker = trading.broker
        self.handlers = data.handlers | trading.handlers | self.listen_keys.handlers

    def admit(self, call: Call) -> None:
        params = Params.from_form(call.query, b"" if call.method == "GET" else call.body)
        name = limit_name(call.method, call.path, weights.ROOT)
        call.params, call.arrival.weight = params, weights.weigh(name, params)
        client_id = params.get("origClientOrderId") or params.get("newClientOrderId")
        call.concerns(params.get("symbol"), client_id)
        counter = self.meters.counter
        charges = [(counter("requests"), 1), (counter("weight"), call.arrival.weight)]
        if name in weights.ON_IP:
            charges.append((counter(weights.ON_IP[name]), 1))
        self.charge_ip(call, charges)
        if call.path.startswith(weights.ROOT) and name not in weights.PUBLIC:
            self._authenticate(call)
            account, limits = self.world.account_of(call), weights.ON_ACCOUNT.get(name, ())
            self.gate.charge(call, [(counter(limit, account), 1) for limit in limits])

    def carry_out(self, call: Call) -> Reply:
        return Reply.of(self.result(call))

    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        rejection = self.rejection(Fault.RATE_LIMIT if refusal.counter else Fault.BANNED)
        rejection.retry_after = refusal.seconds
        return rejection

    def error_reply(self, rejection: Rejection, call: Call) -> Reply:
        error = {"code": rejection.code, "msg": str(rejection)}
        return Reply.of(error, rejection.status).retry_after(rejection.retry_after)

    def _authenticate(self, call: Call) -> None:
        params = call.params
        signing.take_key(call, "x-mexc-apikey")
        signature = params.text("signature")
        signing.check_hex(signature, signing.form_payload(call), self.world.settings.secret)
        window_ms = params.integer("recvWindow", _DEFAULT_RECV_WINDOW_MS)
        if window_ms >= _RECV_WINDOW_BELOW_MS:
            raise Rejection(700005, "recvWindow must be less than 60000")
        signing.check_age(call.now_ms - params.integer("timestamp"), window_ms)
