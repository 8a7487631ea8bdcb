"""MEXC's WebSocket: JSON for requests and their replies, protobuf for data."""

import re
from typing import Any

from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.feeds import Feed
from paceline.sim.gate import Charges
from paceline.sim.messages import Frame
from paceline.sim.mexc import feeds, user_data
from paceline.sim.mexc.host import Mexc
from paceline.sim.params import Params
from paceline.sim.sockets import NORMAL_CLOSURE, POLICY_VIOLATION, Hangup, Socket, texts
from paceline.sim.units import DAY, SECOND
from paceline.sim.venue import Venue

_PUBLIC_CHANNEL = re.compile(r"spot@public\.[\w.]+\.pb@.+")
_IDLE_UNSUBSCRIBED_NS = 30 * SECOND
_IDLE_NS = 60 * SECOND


def socket_for(venue: Venue, dial: Call) -> Socket | None:
    return MexcSocket(venue, dial) if isinstance(venue, Mexc) and dial.path == "/ws" else None


class MexcSocket(Socket):
    own_limits = ("ws_messages",)

    def __init__(self, mexc: Mexc, dial: Call) -> None:
        super().__init__(mexc, dial)
        self.listen_key = Params.from_form(dial.query).get("listenKey")
        self._mexc = mexc
        self._listings = mexc.listings
        self._subscribed_ns = dial.now_ns

    def dial_charges(self) -> Charges:
        return [(self.venue.meters.counter("ws_dials"), 1)]

    def admit_dial(self, call: Call) -> None:
        super().admit_dial(call)
        key = self._mexc.listen_keys.get(self.listen_key or "", call.now_ns)
        if key is None:
            return
        sharing = sum(
            isinstance(peer, MexcSocket) and peer.listen_key == self.listen_key
            for peer in self.venue.world.sockets.values()
        )
        if not self.fits(call, "ws_key_connections", sharing):
            raise Failure(Fault.RATE_LIMIT)
        self.api_key = key.api_key

    def on_frame(self, call: Call, frame: Frame) -> None:
        if not self.within(call, "ws_messages"):
            raise Hangup(POLICY_VIOLATION, "Too many requests")

    def on_time(self, now_ns: int) -> list[Frame]:
        if self.listen_key and not self._mexc.listen_keys.get(self.listen_key, now_ns):
            raise Hangup(NORMAL_CLOSURE, "", Frame("text", b"Invalid listen key"))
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
            (taken if self._take(call, channel) else refused).append(channel)
        notes = [",".join(taken)] if taken else []
        if refused:
            notes.append(f"Not Subscribed successfully! [{','.join(refused)}].  Reason: Blocked! ")
        return notes

    def _take(self, call: Call, channel: str) -> bool:
        if channel in self.topics:
            return True
        symbol = next(filter(self._listings.get, channel.split("@")), None)
        feed: Feed | None = None
        if symbol and _PUBLIC_CHANNEL.fullmatch(channel):
            feed = feeds.public(channel, symbol, self._listings.named(symbol), call.now_ns)
        elif self.api_key and channel in user_data.CHANNELS:
            feed = self._mexc.broker.feed(call, user_data.CHANNELS[channel])
        elif not (self.api_key and channel == user_data.BALANCES):
            return False
        if self.is_told_to_refuse(call, [channel]):
            return False
        if has_room := self.fits(call, "ws_streams", len(self.topics) + 1):
            self.subscribe(channel, feed)
        return has_room
