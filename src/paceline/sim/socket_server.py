"""A simulated WebSocket on a real connection.

ASGI hides pings and pongs, which Binance counts, so uvicorn hands upgraded connections here.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, cast

from websockets import frames, http11
from websockets.frames import Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol

from paceline.sim.messages import Frame, Reply, Request
from paceline.sim.simulator import MAX_BODY_BYTES, Simulator
from paceline.sim.sockets import ABNORMAL_CLOSURE, Socket
from paceline.sim.units import SECOND

_POLL_S = 0.025
_CLOSING_S = 5
_MAX_UNREAD_BYTES = 8 << 20
_KINDS: dict[Opcode, Literal["text", "binary", "ping", "pong"]] = {
    Opcode.TEXT: "text",
    Opcode.BINARY: "binary",
    Opcode.PING: "ping",
    Opcode.PONG: "pong",
}


class _Lane:
    """One direction of the link. Jitter delays messages but, as on TCP, never reorders them."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._in_transit: deque[Callable[[], None]] = deque()
        self._last_due = 0.0

    def carry(self, deliver: Callable[[], None]) -> None:
        transit_s = self._simulator.transit_ns() / SECOND
        if not (transit_s or self._in_transit):
            deliver()
            return
        loop = asyncio.get_running_loop()
        self._last_due = max(self._last_due, loop.time() + transit_s)
        self._in_transit.append(deliver)
        loop.call_at(self._last_due, lambda: self._in_transit.popleft()())


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, simulator: Simulator, *, server_state: Any, **_: object) -> None:
        self._simulator = simulator
        self._all_connections = server_state.connections
        self._wire = ServerProtocol(max_size=MAX_BODY_BYTES)
        self._inbound, self._outbound = _Lane(simulator), _Lane(simulator)
        self._socket: Socket | None = None
        self._fragments: list[frames.Frame] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._all_connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._all_connections.discard(self)
        self._inbound.carry(partial(self._arrive, Frame("close")))

    def shutdown(self) -> None:
        self.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._wire.receive_data(data)
        for event in self._wire.events_received():
            if isinstance(event, http11.Request):
                self._inbound.carry(partial(self._dial, event))
            elif isinstance(event, frames.Frame) and (frame := self._assembled(event)):
                self._inbound.carry(partial(self._arrive, frame))
        self._flush()

    def _assembled(self, part: frames.Frame) -> Frame | None:
        if part.opcode is Opcode.CLOSE:
            return None
        if part.opcode in (Opcode.PING, Opcode.PONG):
            return Frame(_KINDS[part.opcode], bytes(part.data))
        self._fragments.append(part)
        if not part.fin:
            return None
        parts, self._fragments = self._fragments, []
        return Frame(_KINDS[parts[0].opcode], b"".join(part.data for part in parts))

    def _dial(self, request: http11.Request) -> None:
        response = self._wire.accept(request)
        if response.status_code == 101:
            outcome = self._simulator.dial(
                Request("GET", request.path, dict(request.headers.raw_items()))
            )
            if isinstance(outcome, Socket):
                self._socket = outcome
            elif outcome.lost:
                return
            else:
                response = self._refusal(outcome)
        self._outbound.carry(partial(self._greet, response))

    def _refusal(self, reply: Reply) -> http11.Response:
        response = self._wire.reject(400, reply.body.decode())
        response.status_code, response.reason_phrase = reply.status, "Refused"
        for name, value in reply.headers.items():
            if name in response.headers:
                del response.headers[name]
            response.headers[name] = value
        return response

    def _greet(self, response: http11.Response) -> None:
        if self._wire.state is State.CONNECTING:
            self._wire.send_response(response)
        self._flush()
        self._poll()

    def _arrive(self, frame: Frame) -> None:
        if self._socket:
            self._post(self._socket.receive(frame))

    def _poll(self) -> None:
        if self._socket is None or self._socket.closed:
            return
        if self.transport.is_closing():
            self._inbound.carry(self._socket.close)
            return
        self._post(self._socket.poll())
        asyncio.get_running_loop().call_later(_POLL_S, self._poll)

    def _post(self, outgoing: list[Frame]) -> None:
        if outgoing:
            self._outbound.carry(partial(self._send, outgoing))

    def _send(self, outgoing: list[Frame]) -> None:
        if self._wire.state is not State.OPEN:
            return
        for frame in outgoing:
            match frame.kind:
                case "text":
                    self._wire.send_text(frame.data)
                case "binary":
                    self._wire.send_binary(frame.data)
                case "ping":
                    self._wire.send_ping(frame.data)
                case "close" if frame.code == ABNORMAL_CLOSURE:
                    self.transport.abort()
                case "close":
                    self._wire.send_close(frame.code, frame.data.decode())
                    asyncio.get_running_loop().call_later(_CLOSING_S, self.transport.abort)
        self._flush()

    def _flush(self) -> None:
        chunks = self._wire.data_to_send()
        if self.transport.is_closing() or not chunks:
            return
        self.transport.write(b"".join(chunks))
        if self.transport.get_write_buffer_size() > _MAX_UNREAD_BYTES:
            self.transport.abort()
        elif not chunks[-1]:  # how the protocol asks for the end of the stream
            self.transport.close()
