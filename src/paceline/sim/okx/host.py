"""The path of a request through OKX: sign in, charge the endpoint's counter, wrap the result."""

import re
from contextlib import suppress
from datetime import datetime
from functools import partial

from paceline.sim import signing
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault, Rejection
from paceline.sim.gate import Charges, Refusal
from paceline.sim.listings import Document, Listings
from paceline.sim.messages import Reply
from paceline.sim.okx import limits
from paceline.sim.okx.market_data import MarketData
from paceline.sim.okx.trading import Trading
from paceline.sim.okx.wording import RATE_LIMIT, SUBACCOUNT_LIMIT, WORDING
from paceline.sim.orders import Order
from paceline.sim.params import Params, decoded
from paceline.sim.rates import limit_name
from paceline.sim.venue import Venue
from paceline.sim.world import World

MAX_SKEW_MS = 30_000

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?Z")
_ORDER_ENTRY = {*limits.BATCHES, *limits.BATCHES.values()}


class Okx(Venue):
    name = "okx"
    wording = WORDING
    error_status = 200
    limit_codes = (RATE_LIMIT, SUBACCOUNT_LIMIT)
    unclear_answers = ((400, 50004), (500, 51149), (503, 50001), (500, 50026))

    def __init__(self, world: World) -> None:
        super().__init__(world, limits.MAIN, limits.ENDPOINTS)
        self.listings = Listings(world.markets, "instId", "-")
        self.data = MarketData(self.listings)
        trading = self.trading = Trading(self, self.listings)
        self.broker = trading.broker
        self.handlers = self.data.handlers | trading.handlers
        self._order_actions = trading.order_actions

    def admit(self, call: Call) -> None:
        name = limit_name(call.method, call.path, limits.ROOT)
        document = None if call.method == "GET" else decoded(call.body)
        first = document[0] if isinstance(document, list) and document else document
        call.params = Params.from_form(call.query) if first is None else self._read(first, call)
        call.concerns(call.params.get("instId"), call.params.get("clOrdId"))
        self.charge_ip(call)
        account = ""
        if name in limits.PRIVATE:
            self._authenticate(call)
            account = self.world.account_of(call)
        elif name not in limits.PUBLIC:
            name = "unlisted"
        if name in _ORDER_ENTRY:
            self._admit_orders(call, name, account, document)
        else:
            call.arrival.weight = 1
            self.gate.charge(call, self._charges(name, account, call.params))

    def carry_out(self, call: Call) -> Reply:
        if not call.items:
            return Reply.of({"code": "0", "msg": "", "data": self.result(call)})
        outcomes = self.each(call, self._order_actions.get(call.route, _not_simulated))
        failed = sum(isinstance(outcome, Rejection) for outcome in outcomes)
        code, message = ("0", "") if not failed else ("2", "Bulk operation partially succeeded")
        if failed == len(outcomes):
            code, message = "1", "All operations failed"
        if call.over_socket:
            message = ""
        data = [_item(call, *pair) for pair in zip(call.items, outcomes, strict=True)]
        microseconds = str(call.now_ns // 1000)
        times = {"inTime": microseconds, "outTime": microseconds}
        return Reply.of({"code": code, "msg": message, "data": data, **times})

    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        if refusal.counter and refusal.counter.limit.name == "subaccount_orders":
            return Rejection(SUBACCOUNT_LIMIT, "Sub-account rate limit exceeded", 200)
        return self.rejection(Fault.RATE_LIMIT)

    def error_reply(self, rejection: Rejection, call: Call) -> Reply:
        error = {"code": str(rejection.code), "msg": str(rejection), "data": []}
        return Reply.of(error, rejection.status)

    def _admit_orders(self, call: Call, name: str, account: str, document: object) -> None:
        orders = document if name in limits.BATCHES else [document]
        if not (isinstance(orders, list) and 0 < len(orders) <= limits.MOST_IN_BATCH):
            self.gate.charge(call, self._charges(name, account, call.params))
            raise Failure(Fault.INVALID, "body")
        call.items = [self._read(order, call) for order in orders]
        call.arrival.weight = len(orders)
        if len(orders) == 1:
            name = limits.BATCHES.get(name, name)
        self.charge_each(call, partial(self._charges, name, account))

    def _charges(self, name: str, account: str, params: Params) -> Charges:
        charges = [
            (self.meters.counter(limit, limits.key(limit, account, params)), 1)
            for limit in filter(None, (limits.SECOND_LIMIT.get(name), name))
        ]
        single = limits.BATCHES.get(name, name)
        if single in limits.ON_SUBACCOUNT_LIMIT and limits.is_derivative(params):
            charges.insert(0, (self.meters.counter("subaccount_orders", account), 1))
        return charges

    def _read(self, document: object, call: Call) -> Params:
        """An object's members. Over a WebSocket, only `instIdCode` names an instrument."""
        params = Params.from_json(document)
        if call.over_socket:
            params.pop("instId", None)
            if symbol := self.data.symbols_by_code.get(params.get("instIdCode", "")):
                params["instId"] = symbol
        return params

    def _authenticate(self, call: Call) -> None:
        if call.over_socket:
            return
        signing.take_key(call, "ok-access-key")
        if not call.headers.get("ok-access-passphrase"):
            raise Rejection(50104, "Request header OK-ACCESS-PASSPHRASE can not be empty.", 401)
        timestamp = call.headers.get("ok-access-timestamp", "")
        signing.check_age(call.now_ms - _epoch_ms(timestamp), MAX_SKEW_MS, MAX_SKEW_MS)
        target = f"{call.path}?{call.query}" if call.query else call.path
        payload = signing.as_sent(timestamp + call.method + target) + call.body
        signature = call.headers.get("ok-access-sign", "")
        signing.check_base64(signature, payload, self.world.settings.secret)


def _epoch_ms(timestamp: str) -> float:
    with suppress(ValueError):
        if _TIMESTAMP.fullmatch(timestamp):
            return datetime.fromisoformat(timestamp).timestamp() * 1000
    raise Rejection(50112, "Invalid OK-ACCESS-TIMESTAMP", 401)


def _not_simulated(call: Call, params: Params) -> Order:
    raise Failure(Fault.NOT_SIMULATED, "a call to this endpoint")


def _item(call: Call, sent: Params, outcome: Order | Rejection) -> Document:
    if isinstance(outcome, Rejection):
        ids = {"ordId": sent.get("ordId", ""), "clOrdId": sent.get("clOrdId", "")}
        status = {"sCode": str(outcome.code), "sMsg": str(outcome)}
    else:
        ids = {"ordId": str(outcome.id), "clOrdId": outcome.given_id}
        status = {"sCode": "0", "sMsg": ""}
    if "amend" in call.path:
        ids["reqId"] = sent.get("reqId", "")
    return {**ids, "tag": sent.get("tag", ""), "ts": str(call.now_ms), **status}
