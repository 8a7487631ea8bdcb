"""What goes into the simulator, what comes out, and what it remembers of each request."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import msgspec


class Request(msgspec.Struct):
    """One HTTP request. `target` is the path and the query string, exactly as sent."""

    method: str
    target: str
    headers: Mapping[str, str] = {}
    body: bytes = b""


class Reply(msgspec.Struct):
    """One HTTP reply. If it is `lost`, the request took effect but the caller must never hear."""

    status: int
    body: bytes
    headers: dict[str, str] = {}
    lost: bool = False

    @classmethod
    def of(cls, document: object, status: int = 200) -> Self:
        """A JSON reply. Bytes are taken to be encoded already."""
        body = document if isinstance(document, bytes) else msgspec.json.encode(document)
        return cls(status, body, {"Content-Type": "application/json"})

    @classmethod
    def problem(cls, status: int, message: str) -> Self:
        """An error in the simulator's own voice, not a venue's."""
        return cls.of({"error": message}, status)

    def retry_after(self, seconds: int | None) -> Self:
        if seconds is not None:
            self.headers["Retry-After"] = str(seconds)
        return self

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


class Frame(msgspec.Struct, frozen=True):
    """One whole WebSocket message. For a `close`, `data` is the reason."""

    kind: Literal["text", "binary", "ping", "pong", "close"]
    data: bytes = b""
    code: int | None = None

    @classmethod
    def of(cls, document: object) -> Self:
        return cls("text", msgspec.json.encode(document))

    def json(self) -> Any:
        return msgspec.json.decode(self.data)


class Arrival(msgspec.Struct, gc=False):
    """One line of the log. `time_ns` is true time, whatever the venue's clock says."""

    number: int
    time_ns: int
    venue: str
    method: str
    path: str
    client: str | None
    weight: int = 0
    status: int = 0
    code: int | None = None
    symbol: str | None = None
    client_order_id: str | None = None
    lost: bool = False
    charges: dict[str, int] = {}
    """The units that each counter let in."""
    refused_by: str | None = None
    """The counter or cap that refused it, or any of its items, or else "ban"."""
    socket: int | None = None
    operation: str | None = None
    """What a WebSocket message or a JSON-RPC call asked for."""
