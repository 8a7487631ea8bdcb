"""The methods of spot's WebSocket API that concern the connection: logon and user data."""

import itertools
from functools import partial

from paceline.sim.binance import orders, rejections
from paceline.sim.binance.host import Host
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault, Rejection
from paceline.sim.messages import Frame, Reply
from paceline.sim.orders import OrderEvent
from paceline.sim.sockets import Socket
from paceline.sim.units import MILLISECOND
from paceline.sim.venue import Handler

_TOPIC = "userData"


class Session:
    def __init__(self, host: Host, socket: Socket) -> None:
        self._host = host
        self._socket = socket
        self._authorized_ms: int | None = None
        self._subscription_ids = itertools.count()
        self._topics_by_id: dict[int, str] = {}
        self.methods: dict[str, Handler] = {
            "session.logon": self._log_on,
            "session.status": self._status,
            "session.logout": self._log_out,
            "userDataStream.subscribe": self._subscribe_logged_on,
            "userDataStream.subscribe.signature": self._subscribe_signed,
            "userDataStream.unsubscribe": self._unsubscribe,
        }

    def carry_out(self, call: Call) -> Reply:
        self._host.authorise(call)
        return Reply.of(self.methods[call.path.removeprefix("/")](call))

    def _log_on(self, call: Call) -> object:
        key = self._host.world.public_keys.get(call.params.text("apiKey"))
        if not (key and key.is_ed25519):
            raise Rejection(-2015, "Only an Ed25519 key can log on.", 401)
        self._socket.api_key, self._authorized_ms = call.api_key, call.now_ms
        return self._status(call)

    def _log_out(self, call: Call) -> object:
        self._socket.api_key, self._authorized_ms = "", None
        return self._status(call)

    def _status(self, call: Call) -> object:
        return {
            "apiKey": self._socket.api_key or None,
            "authorizedSince": self._authorized_ms,
            "connectedSince": self._socket.opened_ns // MILLISECOND,
            "returnRateLimits": True,
            "serverTime": call.now_ms,
            "userDataStream": bool(self._topics_by_id),
        }

    def _subscribe_logged_on(self, call: Call) -> object:
        if call.api_key != self._socket.api_key:
            raise Failure(Fault.NO_KEY)
        return self._subscribe(call)

    def _subscribe_signed(self, call: Call) -> object:
        call.params.text("apiKey")
        return self._subscribe(call)

    def _subscribe(self, call: Call) -> object:
        topic = f"{_TOPIC}@{self._host.world.account_of(call)}"
        if topic in self._socket.topics:
            raise rejections.stock(-2035)
        if self._socket.is_told_to_refuse(call, [topic]):
            raise Failure(Fault.INTERNAL)
        number = next(self._subscription_ids)
        self._topics_by_id[number] = topic
        self._socket.subscribe(topic, self._host.broker.feed(call, partial(_frame, number)))
        return {"subscriptionId": number}

    def _unsubscribe(self, call: Call) -> object:
        numbers = list(self._topics_by_id)
        if "subscriptionId" in call.params:
            numbers = [n for n in numbers if n == call.params.integer("subscriptionId")]
        if not numbers:
            raise rejections.stock(-2036)
        for number in numbers:
            del self._socket.topics[self._topics_by_id.pop(number)]
        return {}


def _frame(subscription_id: int, event: OrderEvent) -> Frame:
    return Frame.of({"subscriptionId": subscription_id, "event": orders.execution_report(event)})
