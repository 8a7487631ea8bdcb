"""Binance's user data, which comes over its WebSocket API."""

from typing import Final

from paceline.client.credentials import Credentials
from paceline.client.dialect import SIDES, Fields, Json, decode, identifier, label, number
from paceline.client.private import Greeting, Notice, PrivateFormat
from paceline.net.connection import Upkeep
from paceline.orders.model import Fill, Order
from paceline.orders.states import State
from paceline.venues.binance.rest import Binance
from paceline.venues.form_style import STATES

_ENDINGS: Final = ("eventStreamTerminated", "serverShutdown")


class BinancePrivate(PrivateFormat):
    path = "/ws-api/v3"
    upkeep = Upkeep(lifetime_s=86_400)

    def __init__(self, dialect: Binance) -> None:
        self._symbol = dialect.symbol

    def greetings(self) -> list[Greeting]:
        return [_subscription]

    def read(self, frame: bytes) -> list[Order] | Notice:
        message = decode(frame)
        if "status" in message:
            return Notice("" if message["status"] == 200 else str(message["error"]["msg"]))
        event = message["event"]
        if event["e"] in _ENDINGS:
            return Notice(event["e"])
        return [self._order(event)] if event["e"] == "executionReport" else []

    def _order(self, event: Json) -> Order:
        return Order(
            self._symbol(event["s"]),
            label(
                event.get("C") or event["c"]
            ),  # After a cancel, the second is the cancel's own id.
            STATES.get(event["X"], State.ACCEPTED),
            identifier(event["i"]),
            SIDES[event["S"]],
            number(event["q"]) or None,
            number(event["p"]) or None,
            number(event["z"]),
            number(event["Z"]),
            int(event["T"]),
            (self._fill(event),) if event["x"] == "TRADE" else (),
        )

    def _fill(self, event: Json) -> Fill:
        return Fill(
            symbol=self._symbol(event["s"]),
            order_id=identifier(event["i"]),
            trade_id=identifier(event["t"]),
            side=SIDES[event["S"]],
            amount=number(event["l"]),
            price=number(event["L"]),
            fee=number(event["n"]),
            fee_asset=label(event["N"]),
            is_maker=bool(event["m"]),
            time_ms=int(event["T"]),
        )


def signed(params: Fields, keys: Credentials) -> Fields:
    """Unlike in REST, the parameters are sorted and not encoded."""
    params = params | {"apiKey": keys.key}
    payload = "&".join(f"{name}={value}" for name, value in sorted(params.items()))
    return params | {"signature": keys.sign(payload.encode())}


def _subscription(keys: Credentials, now_ms: int) -> Fields:
    params = signed({"timestamp": now_ms}, keys)
    return {"id": "orders", "method": "userDataStream.subscribe.signature", "params": params}
