"""Binance's WebSockets: market streams, and the API that takes orders."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

from paceline.sim.binance import feeds, formats
from paceline.sim.binance.host import Host
from paceline.sim.binance.session import Session
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.feeds import DepthFeed, DepthRules, EachSecond, Feed
from paceline.sim.gate import Charges
from paceline.sim.messages import Frame
from paceline.sim.params import Params, decoded
from paceline.sim.sockets import (
    NORMAL_CLOSURE,
    POLICY_VIOLATION,
    Hangup,
    Socket,
    texts,
)
from paceline.sim.units import DAY, MILLISECOND, MINUTE, SECOND
from paceline.sim.venue import Venue

_STREAM_PATH = re.compile(r"(?P<route>/\w+)??/(?:stream|ws(?:/(?P<names>.*))?)")


@dataclass(frozen=True)
class _Dialect:
    ping_every_ns: int
    pong_within_ns: int
    events: Mapping[str | None, Mapping[str, feeds.Event]]
    """The streams served under each prefix of the path."""
    depths: Mapping[str, DepthRules]
    api_path: str
    api_dial_weight: int
    methods: Mapping[str, str]
    """The REST call that each method of the API stands for."""


_DIALECTS = {
    "binance": _Dialect(
        ping_every_ns=20 * SECOND,
        pong_within_ns=MINUTE,
        events={None: feeds.SPOT},
        depths=feeds.SPOT_DEPTH,
        api_path="/ws-api/v3",
        api_dial_weight=2,
        methods={
            "ping": "GET /api/v3/ping",
            "time": "GET /api/v3/time",
            "exchangeInfo": "GET /api/v3/exchangeInfo",
            "depth": "GET /api/v3/depth",
            "order.place": "POST /api/v3/order",
            "order.test": "POST /api/v3/order/test",
            "order.cancel": "DELETE /api/v3/order",
            "order.status": "GET /api/v3/order",
            "order.cancelReplace": "POST /api/v3/order/cancelReplace",
            "order.amend.keepPriority": "PUT /api/v3/order/amend/keepPriority",
            "allOrders": "GET /api/v3/allOrders",
            "myTrades": "GET /api/v3/myTrades",
            "account.commission": "GET /api/v3/account/commission",
            "openOrders.status": "GET /api/v3/openOrders",
            "openOrders.cancelAll": "DELETE /api/v3/openOrders",
            "account.status": "GET /api/v3/account",
        },
    ),
    "binance-usdm": _Dialect(
        ping_every_ns=3 * MINUTE,
        pong_within_ns=10 * MINUTE,
        events={"/public": feeds.FUTURES_PUBLIC, "/market": feeds.FUTURES_MARKET, "/private": {}},
        depths={},
        api_path="/ws-fapi/v1",
        api_dial_weight=5,
        methods={
            "depth": "GET /fapi/v1/depth",
            "order.place": "POST /fapi/v1/order",
            "order.cancel": "DELETE /fapi/v1/order",
            "order.status": "GET /fapi/v1/order",
            "account.status": "GET /fapi/v2/account",
        },
    ),
}


def socket_for(venue: Venue, dial: Call) -> Socket | None:
    if not isinstance(venue, Host):
        return None
    dialect = _DIALECTS[venue.name]
    if dial.path == dialect.api_path:
        return ApiSocket(venue, dial)
    path = _STREAM_PATH.fullmatch(dial.path)
    return StreamSocket(venue, dial, path) if path and path["route"] in dialect.events else None


class _BinanceSocket(Socket):
    """The heartbeat: only a pong that echoes a ping counts."""

    def __init__(self, host: Host, dial: Call) -> None:
        super().__init__(host, dial)
        self._host = host
        self._dialect = _DIALECTS[host.name]
        self._pinged_ns = dial.now_ns
        self._unanswered: dict[bytes, int] = {}

    def dial_charges(self) -> Charges:
        return [(self.venue.meters.counter("ws_dials"), 1)]

    def on_frame(self, call: Call, frame: Frame) -> None:
        if frame.kind == "pong" and frame.data in self._unanswered:
            self._unanswered.clear()

    def on_time(self, now_ns: int) -> list[Frame]:
        if now_ns >= self.opened_ns + DAY:
            raise Hangup(NORMAL_CLOSURE, "The connection is 24 hours old")
        if now_ns >= min(self._unanswered.values(), default=now_ns) + self._dialect.pong_within_ns:
            raise Hangup(POLICY_VIOLATION, "Pong timeout")
        if now_ns < self._pinged_ns + self._dialect.ping_every_ns:
            return []
        ping = Frame("ping", b"%d" % now_ns)
        self._pinged_ns = self._unanswered[ping.data] = now_ns
        return [ping]

    def _count(self, call: Call, limit: str) -> None:
        if not self.within(call, limit):
            raise Hangup(POLICY_VIOLATION, "Too many requests")


class StreamSocket(_BinanceSocket):
    own_limits = ("ws_messages",)

    def __init__(self, host: Host, dial: Call, path: re.Match[str]) -> None:
        super().__init__(host, dial)
        self._events = self._dialect.events[path["route"]]
        self._combined = dial.path.endswith("/stream")
        names = Params.from_form(dial.query).get("streams") or unquote(path["names"] or "")
        self._add([name for name in names.split("/") if "@" in name], dial.now_ns)

    def admit_dial(self, call: Call) -> None:
        super().admit_dial(call)
        if not self.fits(call, "ws_streams", len(self.topics)):
            raise Failure(Fault.INVALID, "streams")

    def on_frame(self, call: Call, frame: Frame) -> None:
        self._count(call, "ws_messages")
        super().on_frame(call, frame)

    def on_message(self, call: Call, message: dict[str, Any]) -> list[Frame]:
        names, result = texts(message.get("params")), None
        match message.get("method"):
            case "SUBSCRIBE" if names and not self.is_told_to_refuse(call, names):
                if not self.fits(call, "ws_streams", len({*self.topics, *names})):
                    raise Hangup(POLICY_VIOLATION, "Too many subscriptions")
                self._add(names, call.now_ns)
            case "UNSUBSCRIBE" if names:
                for name in names:
                    self.topics.pop(name, None)
            case "LIST_SUBSCRIPTIONS":
                result = list(self.topics)
            case _:
                error = {"code": 2, "msg": "Invalid request"}
                return [Frame.of({"error": error, "id": message.get("id")})]
        return [Frame.of({"result": result, "id": message.get("id")})]

    def restart_notices(self, now_ns: int) -> list[Frame]:
        return [self._wrapped("!serverShutdown", _shutdown(now_ns))]

    def _add(self, names: list[str], now_ns: int) -> None:
        for name in names:
            if name not in self.topics:
                self.subscribe(name, self._feed(name, now_ns))

    def _feed(self, name: str, now_ns: int) -> Feed | None:
        symbol, _, kind = name.partition("@")
        market, wrap = self._host.listings.get(symbol.upper()), partial(self._wrapped, name)
        if market is None or symbol != symbol.lower():
            return None
        if rules := self._dialect.depths.get(kind):
            return DepthFeed(market, rules, lambda u: wrap(feeds.depth_event(market, u)), now_ns)
        event = self._events.get(kind)
        return EachSecond(lambda at_ns: wrap(event(market, at_ns))) if event else None

    def _wrapped(self, name: str, event: object) -> Frame:
        return Frame.of({"stream": name, "data": event} if self._combined else event)


def _shutdown(now_ns: int) -> object:
    return {"e": "serverShutdown", "E": now_ns // MILLISECOND}


class ApiSocket(_BinanceSocket):
    own_limits = ("ws_api_pings",)

    def __init__(self, host: Host, dial: Call) -> None:
        super().__init__(host, dial)
        self._session = Session(host, self) if host.name == "binance" else None

    def dial_charges(self) -> Charges:
        weight = self._dial.arrival.weight = self._dialect.api_dial_weight
        return [(self.venue.meters.counter("weight"), weight), *super().dial_charges()]

    def on_frame(self, call: Call, frame: Frame) -> None:
        if frame.kind in ("ping", "pong"):
            self._count(call, "ws_api_pings")
        super().on_frame(call, frame)

    def on_time(self, now_ns: int) -> list[Frame]:
        if now_ns < self.venue.gate.banned_until_ns:
            raise Hangup(POLICY_VIOLATION, "The IP is banned")
        return super().on_time(now_ns)

    def restart_notices(self, now_ns: int) -> list[Frame]:
        return [Frame.of({"event": _shutdown(now_ns)})]

    def on_message(self, call: Call, message: dict[str, Any]) -> list[Frame]:
        method, params = str(message.get("method")), message.get("params")
        if self._session and method in self._session.methods:
            reply = self.forward(call, f"WS /{method}", params, self._session.carry_out)
        else:
            reply = self.forward(call, self._dialect.methods.get(method, f"WS {call.path}"), params)
        answer: dict[str, object] = {"id": message.get("id"), "status": reply.status}
        answer["result" if reply.status == 200 else "error"] = decoded(reply.body)
        if call.params.get("returnRateLimits") != "false":
            published = (c for c in call.counters if formats.is_published(c.limit))
            answer["rateLimits"] = [formats.usage(counter, call.now_ns) for counter in published]
        return [Frame.of(answer)]
