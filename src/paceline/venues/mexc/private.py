"""MEXC's orders and deals, in protobuf."""

from typing import Final

from paceline.client.dialect import decode, identifier, number
from paceline.client.private import Greeting, Notice, PrivateFormat
from paceline.net.connection import Upkeep
from paceline.orders.model import Fill, Order, Side, report_of
from paceline.orders.states import State
from paceline.venues.mexc.protobuf import Message, read_push
from paceline.venues.mexc.rest import Mexc

_CHANNELS: Final = ("spot@private.orders.v3.api.pb", "spot@private.deals.v3.api.pb")
_ORDER_BODY, _DEAL_BODY = 304, 306
_MARKET_TYPE: Final = 5
_SIDES: Final[dict[int, Side]] = {1: "buy", 2: "sell"}
_STATES: Final = {
    1: State.OPEN,
    2: State.FILLED,
    3: State.OPEN,
    4: State.CANCELED,
    5: State.CANCELED,
}


class MexcPrivate(PrivateFormat):
    path = "/ws"
    upkeep = Upkeep('{"method":"PING"}', lifetime_s=86_400)
    listen_key_path = "/api/v3/userDataStream"

    def __init__(self, dialect: Mexc) -> None:
        self._symbol = dialect.symbol
        self._trade_ids = dialect.trade_ids

    def greetings(self) -> list[Greeting]:
        return [_subscription(channel) for channel in _CHANNELS]

    def read(self, frame: bytes) -> list[Order] | Notice:
        if frame.startswith(b"{"):
            said = str(decode(frame)["msg"])
            return [] if said == "PONG" else Notice("" if said in _CHANNELS else said or "no")
        push = read_push(frame)
        symbol = self._symbol(push.symbol)
        if _ORDER_BODY in push.fields:
            return [_order(symbol, push.fields.nested(_ORDER_BODY), push.sent_ms)]
        if _DEAL_BODY in push.fields:
            fill = _fill(symbol, push.fields.nested(_DEAL_BODY))
            return [report_of(self._trade_ids.unified(fill, "stream"))]
        return []


def _subscription(channel: str) -> Greeting:
    return lambda keys, now_ms: {"method": "SUBSCRIPTION", "params": [channel]}


def _order(symbol: str, body: Message, sent_ms: int) -> Order:
    return Order(
        symbol,
        client_id=body.text(2),
        state=_STATES.get(body.integer(15), State.ACCEPTED),
        order_id=identifier(body.text(1)),
        side=_SIDES[body.integer(8)],
        amount=number(body.text(4)) or None,
        price=None if body.integer(7) == _MARKET_TYPE else number(body.text(3)),
        filled=number(body.text(13)),
        filled_value=number(body.text(14)),
        updated_ms=sent_ms,
    )


def _fill(symbol: str, body: Message) -> Fill:
    return Fill(
        symbol=symbol,
        order_id=identifier(body.text(9)),
        client_id=body.text(8),
        trade_id=identifier(body.text(7)),
        side=_SIDES[body.integer(4)],
        amount=number(body.text(2)),
        price=number(body.text(1)),
        fee=number(body.text(10)),
        fee_asset=body.text(11),
        is_maker=bool(body.integer(5)),
        time_ms=body.integer(12),
    )
