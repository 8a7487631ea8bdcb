"""The simulator over HTTP on loopback, on the real clock."""

import asyncio
import gc
import socket
import time
from collections.abc import Awaitable, Callable
from functools import partial
from random import Random
from typing import Any, cast

import uvicorn

from paceline.sim import control
from paceline.sim.books import encode_ladders
from paceline.sim.messages import Reply, Request
from paceline.sim.settings import BadSetting, Settings
from paceline.sim.simulator import MAX_BODY_BYTES, Simulator
from paceline.sim.socket_server import Connection
from paceline.sim.units import SECOND

HOST = "127.0.0.1"

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class Application:
    """The ASGI shell, which turns the core's delays and lost replies into real ones."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        request = await _read(scope, receive)
        if request is None:
            return
        if request.target.startswith(control.PREFIX):
            await _write(control.answer(self._simulator, request), send)
            return
        await self._cross_the_link(request)
        reply = self._simulator.handle(request)
        if reply.lost:
            await _until_disconnected(receive)
            return
        await self._cross_the_link()
        await _write(reply, send)

    async def _cross_the_link(self, request: Request | None = None) -> None:
        if transit_ns := self._simulator.transit_ns(request):
            await asyncio.sleep(transit_ns / SECOND)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A graceful stop would wait for replies that are meant never to come.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        self.force_exit = True
        await super().shutdown(sockets)


def serve(settings: Settings, *, port: int, seed: int, on_listening: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. *on_listening* is given the root URL."""
    simulator = Simulator(settings, clock=time.time_ns, rng=Random(seed))
    config = uvicorn.Config(
        Application(simulator),
        http="httptools",
        ws=cast(type[asyncio.Protocol], partial(Connection, simulator)),
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,  # uvicorn's is cached, and knows nothing of the skew
        timeout_keep_alive=600,
    )
    config.load()
    # Neither a first deep book nor a full collection should hold up an order.
    encode_ladders()
    gc.freeze()
    with _listen(port) as listener:
        on_listening(f"http://{HOST}:{listener.getsockname()[1]}")
        _Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=4096)
    except OSError as error:
        raise BadSetting(
            f"cannot listen on port {port}: {error.strerror}. Use --port 0 for any free one."
        ) from None


async def _read(scope: Message, receive: Receive) -> Request | None:
    """The request, with just enough of an oversized body to refuse it. None if the caller left."""
    body, more = b"", True
    while more and len(body) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message["body"]
        more = message["more_body"]
    target = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    return Request(scope["method"], target, headers, body)


async def _write(reply: Reply, send: Send) -> None:
    headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
    headers.append((b"Content-Length", b"%d" % len(reply.body)))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
