"""OKX's orders channel, which carries fills too."""

from typing import Final

from msgspec.structs import replace

from paceline.client.credentials import Credentials
from paceline.client.dialect import Fields, Json, decode, number
from paceline.client.private import Greeting, Notice, PrivateFormat
from paceline.net.connection import Upkeep
from paceline.orders.model import Order
from paceline.venues.okx.rest import Okx

_SUBSCRIPTION: Final = {"op": "subscribe", "args": [{"channel": "orders", "instType": "SPOT"}]}
#: A notice announces a disconnect. One connection too many is acknowledged, and then refused.
_TROUBLES: Final = ("error", "notice", "channel-conn-count-error")


class OkxPrivate(PrivateFormat):
    path = "/ws/v5/private"
    upkeep = Upkeep("ping")

    def __init__(self, dialect: Okx) -> None:
        self._dialect = dialect

    def greetings(self) -> list[Greeting]:
        return [login, lambda keys, now_ms: _SUBSCRIPTION]

    def read(self, frame: bytes) -> list[Order] | Notice:
        if frame == b"pong":
            return []
        message = decode(frame)
        event = message.get("event")
        if event in _TROUBLES:
            return Notice(message.get("msg") or event)
        if event in ("login", "subscribe"):
            return Notice()
        return [] if event else [self._order(row) for row in message["data"]]

    def _order(self, row: Json) -> Order:
        order = self._dialect.order(row)
        if not (row.get("tradeId") and number(row["fillSz"])):
            return order
        time_ms = row.get("fillTime") or row["uTime"]
        fill = self._dialect.fill(row, row["fillFee"], row["fillFeeCcy"], time_ms)
        return replace(order, fills=(fill,))


def login(keys: Credentials, now_ms: int) -> Fields:
    stamp = str(now_ms // 1000)
    sign = keys.sign_base64(f"{stamp}GET/users/self/verify".encode())
    who = {"apiKey": keys.key, "passphrase": keys.passphrase, "timestamp": stamp, "sign": sign}
    return {"op": "login", "args": [who]}
