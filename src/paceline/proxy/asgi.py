"""Between ASGI's messages and ours."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any, Final

from paceline.net.http import Reply
from paceline.proxy.answers import Rejected

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
#: Names are in lower case.
Headers = dict[str, str]

MAX_BODY_BYTES: Final = 1 << 20

#: Headers that describe one connection, and so end with it.
_HOP: Final = frozenset(
    {
        *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization"),
        *("proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", "content-length"),
    }
)
_NOT_FORWARDED: Final = _HOP | {"host", "accept-encoding", "expect", "origin", "http2-settings"}


def read_headers(scope: Message) -> Headers:
    return {_name(name): value.decode("latin-1") for name, value in scope["headers"]}


@lru_cache(maxsize=256)
def _name(raw: bytes) -> str:
    """Cached, so that thousands of waiting requests share one copy."""
    return raw.decode().lower()


def for_the_venue(headers: Headers) -> Headers:
    return {
        name: value
        for name, value in headers.items()
        if name not in _NOT_FORWARDED and not name.startswith(("x-paceline-", "sec-websocket-"))
    }


async def read_body(headers: Headers, receive: Receive) -> bytes:
    body = b""
    declared = int(headers.get("content-length", 0))
    while max(declared, len(body)) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Rejected(400, "The caller left before its request was whole.")
        body += bytes(message["body"])
        if not message["more_body"] and len(body) <= MAX_BODY_BYTES:
            return body
    raise Rejected(413, f"A request body may have at most {MAX_BODY_BYTES:,} bytes.")


async def write(reply: Reply, send: Send, prefix: str = "http") -> None:
    """With the prefix `websocket.http`, the reply declines a WebSocket."""
    headers = [(name.encode(), value.encode()) for name, value in reply.headers if name not in _HOP]
    headers.append((b"content-length", b"%d" % len(reply.body)))
    await send({"type": f"{prefix}.response.start", "status": reply.status, "headers": headers})
    await send({"type": f"{prefix}.response.body", "body": reply.body})
