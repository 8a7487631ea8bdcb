"""Bybit's order and execution topics, which come in no fixed order."""

from typing import Final

from paceline.client.credentials import Credentials
from paceline.client.dialect import Fields, decode
from paceline.client.private import Greeting, Notice, PrivateFormat
from paceline.net.connection import Upkeep
from paceline.orders.model import Order, report_of
from paceline.venues.bybit.rest import Bybit

_ORDERS, _FILLS = "order.spot", "execution.spot"
_SUBSCRIPTION: Final = {"op": "subscribe", "args": [_ORDERS, _FILLS]}
_LOGIN_LASTS_MS: Final = 5000


class BybitPrivate(PrivateFormat):
    path = "/v5/private"
    upkeep = Upkeep('{"op":"ping"}')

    def __init__(self, dialect: Bybit) -> None:
        self._dialect = dialect

    def greetings(self) -> list[Greeting]:
        return [login, lambda keys, now_ms: _SUBSCRIPTION]

    def read(self, frame: bytes) -> list[Order] | Notice:
        message = decode(frame)
        if message.get("op") in ("auth", "subscribe"):
            return Notice("" if message["success"] else message.get("ret_msg") or "no")
        if message.get("topic") == _ORDERS:
            return [self._dialect.order(row) for row in message["data"]]
        if message.get("topic") == _FILLS:
            return [report_of(self._dialect.fill(row)) for row in message["data"]]
        return []


def login(keys: Credentials, now_ms: int) -> Fields:
    expires = now_ms + _LOGIN_LASTS_MS
    return {"op": "auth", "args": [keys.key, expires, keys.sign(b"GET/realtime%d" % expires)]}
