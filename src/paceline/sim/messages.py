"""What goes into the simulator, what comes out, and what it remembers of each request."""

from collections.abc import Mapping
from typing import Any, Self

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

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


class Call(msgspec.Struct):
    """A request as a venue sees it: header names in lower case, and time by the venue's clock."""

    method: str
    path: str
    query: str
    headers: Mapping[str, str]
    body: bytes
    now_ns: int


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
