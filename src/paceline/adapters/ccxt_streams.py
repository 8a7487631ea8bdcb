"""ccxt.pro's dials, messages and WebSocket orders."""

import posixpath
from typing import TYPE_CHECKING, Any, Final
from urllib.parse import urlsplit

from paceline.adapters.ccxt_errors import AsCcxtErrors, withdrawn_order
from paceline.adapters.ccxt_intents import Purpose, current_purpose
from paceline.adapters.ccxt_urls import rewritten
from paceline.clock import MILLISECOND
from paceline.errors import PacelineError
from paceline.governor import Permit
from paceline.governor.stream import FramePermit

if TYPE_CHECKING:
    from paceline.adapters.ccxt import Hooks

#: A request that has waited this long is stamped again.
_STALE: Final = 100 * MILLISECOND


def govern_streams(hooks: "Hooks") -> None:
    exchange, find_client = hooks.exchange, hooks.exchange.client

    def client(url: str) -> Any:
        found = find_client(url)
        if "send" not in vars(found):
            _Connection(hooks, found)
        return found

    exchange.client = client


class _Connection:
    """Hooks on one of ccxt's clients, each of which dials once."""

    def __init__(self, hooks: "Hooks", client: Any) -> None:
        self._hooks = hooks
        self._client = client
        venue, path = hooks.venue.name, "/"
        if hooks.venue.is_built_in:
            located = urlsplit(rewritten({"": client.url}, venue, "")[""]).path
            venue, _, path = posixpath.normpath(located)[1:].partition("/")
            # It would put an order behind every subscription.
            client.throttle = _no_throttle
        self._stream = hooks.governor.stream(
            venue, f"/{path}", base_url=client.url, client=hooks.client("private")
        )
        self._open, self._send = client.open, client.send
        self._connect, self._close = client.create_connection, client.aiohttp_close
        self._receive = client.handle_text_or_binary_message
        client.open, client.send = self.open, self.send
        client.create_connection, client.aiohttp_close = self.create_connection, self.close
        client.handle_text_or_binary_message = self.receive

    async def open(self, *arguments: Any, **named: Any) -> None:
        try:
            with AsCcxtErrors():
                async with self._hooks.with_timeout(self._stream.dial()) as self._dial:
                    await self._open(*arguments, **named)
        except PacelineError as error:
            self._client.on_error(error)

    async def create_connection(self, session: Any) -> Any:
        try:
            return await self._connect(session)
        except Exception as error:
            if status := getattr(error, "status", 0):  # The handshake was answered, and refused.
                self._dial.observe(status, getattr(error, "headers", None))
            raise

    async def send(self, message: Any) -> Any:
        hooks, call = self._hooks, current_purpose()
        if call and call.is_on_socket and not hooks.venue.is_built_in:
            return await self._send_unread(message, call)
        hooks.venue.teach_aliases()
        try:
            with AsCcxtErrors():
                permit = self._stream.message(message)
                if isinstance(permit, FramePermit):
                    return await self._send_request(message, permit, call)
        except PacelineError as error:
            # Raising would close the connection, and fail every other request on it.
            return self._client.reject(error, str(message.get("id") or message.get("reqId")))
        with AsCcxtErrors():
            async with permit:
                return await self._send(message)

    async def _send_request(self, message: Any, permit: FramePermit, call: Purpose | None) -> None:
        since = call.since if call else permit.parts.now()
        async with self._hooks.with_timeout(permit):
            if self._is_still_wanted(permit):
                is_stale = permit.parts.now() - since > _STALE
                await self._send(self._signed_anew(message) if is_stale else message)
            else:
                permit.unsent()

    async def _send_unread(self, message: Any, call: Purpose) -> None:
        """Where we cannot read a venue's frames, a request costs one REST call."""
        hooks = self._hooks
        request = (hooks.venue.name, "POST", "/websocket", call.params, None, None, None)
        base_url, client = hooks.venue.base_url(("private",)), hooks.client(call.intent, 1)
        with AsCcxtErrors():
            async with hooks.with_timeout(hooks.governor.issue(Permit, *request, base_url, client)):
                await self._send(message)

    def receive(self, data: str | bytes) -> Any:
        self._stream.observe(data)
        return self._receive(data)

    def close(self) -> Any:
        self._stream.close()
        return self._close()

    def _is_still_wanted(self, permit: FramePermit) -> bool:
        if permit.is_moot:
            self._client.reject(withdrawn_order(permit.call), permit.tag)
            return False
        reply = self._client.futures.get(permit.tag)
        is_given_up = reply is not None and reply.cancelled() and permit.call.endpoint.is_order
        return not (is_given_up or self._client.error)

    def _signed_anew(self, message: Any) -> Any:
        """ccxt stamps a request before it reaches us, and the wait has aged that stamp."""
        exchange = self._hooks.exchange
        if not isinstance(message, dict):
            return message
        if "X-BAPI-TIMESTAMP" in message.get("header", ()):
            stamp = {"X-BAPI-TIMESTAMP": str(exchange.milliseconds())}
            return message | {"header": message["header"] | stamp}
        if "signature" in message.get("params", ()):
            unsigned = exchange.omit(message["params"], ["signature", "timestamp"])
            return message | {"params": exchange.sign_params(unsigned)}
        return message


async def _no_throttle(cost: float | None = None) -> None:
    pass
