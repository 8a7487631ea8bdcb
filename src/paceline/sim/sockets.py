"""WebSocket connections without I/O: frames go in and come out, and time is the venue's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import msgspec

from paceline.sim.call import Call, loggable
from paceline.sim.gate import Charges, note_accepted
from paceline.sim.messages import Reply
from paceline.sim.params import decoded
from paceline.sim.units import SECOND
from paceline.sim.venue import Venue

DIAL = "DIAL"
"""The method that a handshake has in the log and in scripts."""
NORMAL_CLOSURE = 1000
POLICY_VIOLATION = 1008
PUSH_NS = SECOND


class Frame(msgspec.Struct, frozen=True):
    """One whole message. For a `close`, `data` is the reason."""

    kind: Literal["text", "binary", "ping", "pong", "close"]
    data: bytes = b""
    code: int | None = None

    @classmethod
    def of(cls, document: object) -> Self:
        return cls("text", msgspec.json.encode(document))

    def json(self) -> Any:
        return msgspec.json.decode(self.data)


Feed = Callable[[int], Frame]
"""What a topic pushes at a given time."""


class Hangup(Exception):
    """The venue closes the connection, after sending *last_words*."""

    def __init__(self, code: int, reason: str, *last_words: Frame) -> None:
        self.frames = [*last_words, Frame("close", reason.encode(), code)]


@dataclass
class _Subscription:
    feed: Feed | None
    due_ns: int = 0


class Socket(ABC):
    """One connection. Answering a client's ping frame is left to the transport."""

    own_limits: ClassVar[tuple[str, ...]] = ()
    """The limits that count for each connection."""

    def __init__(self, venue: Venue, dial: Call) -> None:
        self.venue = venue
        self.number = dial.arrival.socket = next(venue.world.ids)
        self.closed = False
        self.api_key = ""
        self.opened_ns = self.heard_ns = self.spoke_ns = dial.now_ns
        self.topics: dict[str, _Subscription] = {}
        self._dial = dial

    @abstractmethod
    def dial_charges(self) -> Charges: ...

    @abstractmethod
    def on_message(self, call: Call, message: dict[str, Any]) -> list[Frame]:
        """Answer a data frame. *message* is empty unless `call.body` is a JSON object."""

    def on_frame(self, call: Call, frame: Frame) -> None:  # noqa: B027
        """See every frame first, pings and pongs too."""

    def on_time(self, now_ns: int) -> list[Frame]:
        """Keep the venue's heartbeat, and raise `Hangup` for a connection that has lapsed."""
        return []

    def admit_dial(self, call: Call) -> None:
        self.venue.gate.charge(call, self.dial_charges())

    def open(self) -> Reply:
        """Count the handshake. Unless the status is 101, the connection is closed."""
        reply = self.venue.answer(self._dial, self.admit_dial, lambda _: Reply(101, b""))
        self.venue.tally.dials += 1
        self.venue.record(self._dial)
        if reply.status != 101 or reply.lost:
            self.close()
        return reply

    def receive(self, frame: Frame) -> list[Frame]:
        """Count and answer a frame that arrives now."""
        if self.closed or frame.kind == "close":
            self.close()
            return []
        dial = self._dial
        call = self.venue.world.call(self.venue.name, "WS", dial.path, dial.headers, frame.data)
        call.api_key, call.arrival.socket = self.api_key, self.number
        self.heard_ns = call.now_ns
        frames = self._speak(lambda: self._answer(call, frame), call.now_ns)
        self.venue.record(call)
        return [] if call.arrival.lost else frames

    def poll(self) -> list[Frame]:
        """What the venue has to send by now, unasked. Call it a few times a second."""
        now_ns = self.venue.world.now_ns()
        if self.closed:
            return []
        return self._speak(lambda: [*self.on_time(now_ns), *self._pushes(now_ns)], now_ns)

    def close(self) -> None:
        self.closed = True
        for name in self.own_limits:
            self.venue.meters.forget(name, str(self.number))

    def subscribe(self, topic: str, feed: Feed | None) -> None:
        """Without a *feed*, the topic is held and counted but stays silent."""
        self.topics[topic] = _Subscription(feed)

    def within(self, call: Call, limit: str) -> bool:
        """Count one message on a limit of this connection, and say whether it had room."""
        counter = self.venue.meters.counter(limit, str(self.number))
        had_room = counter.has_room(1, call.now_ns)
        counter.add(1, call.now_ns)
        if had_room:
            note_accepted(call, counter, 1)
        else:
            counter.refusals += 1
            call.arrival.refused_by = counter.label
        return had_room

    def fits(self, call: Call, cap: str, amount: int) -> bool:
        """Whether *amount* is within a cap. If it is not, that is a violation."""
        if amount > self.venue.meters.limit(cap).capacity:
            call.arrival.refused_by = cap
            return False
        return True

    def forward(self, call: Call, route: str, body: object) -> Reply:
        """Treat a message as the REST call it stands for, on the same counters and account."""
        call.method, call.path = call.arrival.method, call.arrival.path = route.split()
        call.body = msgspec.json.encode(body)
        return self.venue.answer(call, self.venue.admit, self.venue.carry_out)

    def _answer(self, call: Call, frame: Frame) -> list[Frame]:
        is_data = frame.kind in ("text", "binary")
        message = json_object(frame.data) if is_data else {}
        operation = message.get("op") or message.get("method") if is_data else frame.kind
        call.arrival.operation = loggable(operation)
        self.on_frame(call, frame)
        return self.on_message(call, message) if is_data else []

    def _speak(self, compose: Callable[[], list[Frame]], now_ns: int) -> list[Frame]:
        try:
            frames = compose()
        except Hangup as hangup:
            self.close()
            return hangup.frames
        if frames:
            self.spoke_ns = now_ns
        return frames

    def _pushes(self, now_ns: int) -> list[Frame]:
        frames = []
        for subscription in self.topics.values():
            if subscription.feed and subscription.due_ns <= now_ns:
                subscription.due_ns = (now_ns // PUSH_NS + 1) * PUSH_NS
                frames.append(subscription.feed(now_ns))
        return frames


def json_object(data: bytes) -> dict[str, Any]:
    document = decoded(data)
    return document if isinstance(document, dict) else {}


def texts(value: object) -> list[str] | None:
    """*value*, if it is a list of strings with at least one."""
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return value
    return None
