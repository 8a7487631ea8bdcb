"""MEXC's WebSocket: JSON for requests and their replies, protobuf for data."""

import re
from functools import partial
from typing import Any

from paceline.sim.call import Call
from paceline.sim.gate import Charges
from paceline.sim.listings import plain
from paceline.sim.market import BEAT_NS, Market
from paceline.sim.mexc import protobuf
from paceline.sim.mexc.host import Mexc
from paceline.sim.sockets import NORMAL_CLOSURE, POLICY_VIOLATION, Frame, Hangup, Socket, texts
from paceline.sim.units import DAY, MILLISECOND, SECOND
from paceline.sim.venue import Venue

_BOOK_TICKER = re.compile(r"spot@public\.aggre\.bookTicker\.v3\.api\.pb@100?ms@(.+)")
_PUBLIC_CHANNEL = re.compile(r"spot@public\.[\w.]+\.pb@.+")
_IDLE_UNSUBSCRIBED_NS = 30 * SECOND
_IDLE_NS = 60 * SECOND


def socket_for(venue: Venue, dial: Call) -> Socket | None:
    return MexcSocket(venue, dial) if isinstance(venue, Mexc) and dial.path == "/ws" else None


class MexcSocket(Socket):
    own_limits = ("ws_messages",)

    def __init__(self, mexc: Mexc, dial: Call) -> None:
        super().__init__(mexc, dial)
        self._listings = mexc.listings
        self._subscribed_ns = dial.now_ns

    def dial_charges(self) -> Charges:
        return [(self.venue.meters.counter("ws_dials"), 1)]

    def on_frame(self, call: Call, frame: Frame) -> None:
        if not self.within(call, "ws_messages"):
            raise Hangup(POLICY_VIOLATION, "Too many requests")

    def on_time(self, now_ns: int) -> list[Frame]:
        if self.topics:
            self._subscribed_ns = now_ns
        lapses_ns = min(
            self.opened_ns + DAY,
            self._subscribed_ns + _IDLE_UNSUBSCRIBED_NS,
            max(self.heard_ns, self.spoke_ns) + _IDLE_NS,
        )
        if now_ns >= lapses_ns:
            raise Hangup(NORMAL_CLOSURE, "Idle, or 24 hours old")
        return []

    def on_message(self, call: Call, message: dict[str, Any]) -> list[Frame]:
        channels = texts(message.get("params")) or []
        match str(message.get("method")).upper():
            case "PING":
                notes = ["PONG"]
            case "SUBSCRIPTION" if channels:
                notes = self._subscribe(call, channels)
            case "UNSUBSCRIPTION" if channels:
                for channel in channels:
                    self.topics.pop(channel, None)
                notes = [",".join(channels)]
            case _:
                notes = ["Invalid request"]
        # A refusal has code 0 as well: only its text tells.
        return [Frame.of({"id": message.get("id", 0), "code": 0, "msg": note}) for note in notes]

    def _subscribe(self, call: Call, channels: list[str]) -> list[str]:
        taken: list[str] = []
        refused: list[str] = []
        for channel in channels:
            markets = list(filter(None, map(self._listings.get, channel.split("@"))))
            exists = markets and _PUBLIC_CHANNEL.fullmatch(channel)
            if exists and self.fits(call, "ws_streams", len({*self.topics, channel})):
                ticker = _BOOK_TICKER.fullmatch(channel)
                self.subscribe(channel, ticker and partial(_top, channel, ticker[1], markets[0]))
                taken.append(channel)
            else:
                refused.append(channel)
        notes = [",".join(taken)] if taken else []
        if refused:
            notes.append(f"Not Subscribed successfully! [{','.join(refused)}].  Reason: Blocked! ")
        return notes


def _top(channel: str, symbol: str, market: Market, now_ns: int) -> Frame:
    bid, ask = market.top(now_ns)
    fields = (*map(plain, (*bid, *ask)), str(now_ns // BEAT_NS))
    body = protobuf.encoded(dict(enumerate(fields, start=1)))
    return Frame(
        "binary", protobuf.encoded({1: channel, 3: symbol, 6: now_ns // MILLISECOND, 315: body})
    )
