"""Dialling a WebSocket, once."""

import asyncio
from collections.abc import Mapping

from picows import WSError
from picows.websockets import (
    ClientConnection,
    ConnectionClosed,
    InvalidStatus,
    WebSocketException,
    connect,
)

from paceline.net.http import NoAnswer, Reply

__all__ = ["ClientConnection", "ConnectionClosed", "dial"]


async def dial(
    url: str, headers: Mapping[str, str], *, timeout_s: float, max_bytes: int
) -> ClientConnection | Reply:
    """The open connection, or the HTTP reply with which the server declined it."""
    try:
        async with asyncio.timeout(timeout_s):
            return await connect(
                url,
                additional_headers=headers,
                user_agent_header=None,
                compression=None,
                proxy=None,
                max_redirects=0,
                max_size=max_bytes,
                ping_interval=None,  # Venues count pings as messages.
                close_timeout=1,
            )
    except InvalidStatus as declined:
        response = declined.response
        found = [(name.lower(), value) for name, value in response.headers.items()]
        return Reply(response.status_code, found, bytes(response.body))
    except (WebSocketException, WSError, OSError) as error:
        raise NoAnswer(type(error).__name__) from None
