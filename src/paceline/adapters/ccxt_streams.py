"""ccxt.pro's dials, messages and WebSocket orders."""

import inspect
import posixpath
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import ccxt

from paceline.adapters.ccxt_errors import AsCcxtErrors, withdrawn_order
from paceline.adapters.ccxt_intents import INTENTS, replace_method, unified_params
from paceline.adapters.ccxt_urls import rewritten
from paceline.adapters.ccxt_venues import as_reply
from paceline.errors import PacelineError
from paceline.governor import Permit
from paceline.governor.stream import FramePermit
from paceline.rules import Intent

if TYPE_CHECKING:
    from paceline.adapters.ccxt import Hooks


def govern_streams(hooks: "Hooks") -> None:
    exchange, find_client = hooks.exchange, hooks.exchange.client

    def client(url: str) -> Any:
        found = find_client(url)
        if "send" not in vars(found):
            _Connection(hooks, found)
        return found

    exchange.client = client
    if not hooks.venue.is_built_in:
        for name, intent in INTENTS.items():
            if method := getattr(exchange, f"{name}_ws", None):
                replace_method(exchange, f"{name}_ws", _permitted(hooks, method, intent))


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
            client.throttle = no_throttle_async
        self._stream = hooks.governor.stream(
            venue, f"/{path}", base_url=client.url, client=hooks.client("private")
        )
        self._open, self._send = client.open, client.send
        self._connect, self._reset = client.create_connection, client.reset
        self._receive = client.handle_text_or_binary_message
        client.open, client.send = self.open, self.send
        client.create_connection, client.reset = self.create_connection, self.reset
        client.handle_text_or_binary_message = self.receive

    async def open(self, *arguments: Any, **named: Any) -> None:
        try:
            with AsCcxtErrors():
                async with self._stream.dial() as self._dial:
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
        permit = None
        try:
            with AsCcxtErrors():
                permit = self._hooks.with_timeout(self._stream.message(message))
                asked_at = self._hooks.exchange.milliseconds()
                async with permit:
                    if isinstance(permit, FramePermit):
                        if not self._is_still_wanted(permit):
                            return permit.unsent()
                        if self._hooks.exchange.milliseconds() - asked_at > 100:
                            message = self._signed_anew(message)
                    return await self._send(message)
        except PacelineError as error:
            if permit is not None and not isinstance(permit, FramePermit):
                raise
            # Raising would close the connection, and fail every other request on it.
            self._client.reject(error, str(message.get("id") or message.get("reqId")))

    def receive(self, data: str | bytes) -> Any:
        self._stream.observe(data)
        return self._receive(data)

    def reset(self, error: object) -> Any:
        self._stream.close()
        return self._reset(error)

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


def _permitted(hooks: "Hooks", method: Callable[..., Any], intent: Intent) -> Callable[..., Any]:
    """Where we cannot read a venue's frames, a WebSocket request costs one REST call."""
    names = inspect.signature(method).parameters

    @wraps(method)
    async def permitted(*arguments: Any, **named: Any) -> Any:
        params = unified_params(names, arguments, named)
        request = (hooks.venue.name, "POST", f"/{method.__name__}", params, None, None, None)
        with AsCcxtErrors():
            client, base_url = hooks.client(intent, 1), hooks.venue.base_url(("private",))
            permit = hooks.with_timeout(hooks.governor.issue(Permit, *request, base_url, client))
            async with permit:
                if permit.is_moot:
                    permit.unsent()
                    raise withdrawn_order(permit.call)
                try:
                    result = await method(*arguments, **named)
                except (ccxt.ExchangeError, ccxt.RateLimitExceeded, ccxt.DDoSProtection) as error:
                    if not isinstance(error, PacelineError):
                        status, body = as_reply(200, error, post_only=bool(params.get("postOnly")))
                        permit.observe(status, None, body)
                    raise
                permit.observe(200)
                return result

    return permitted


async def no_throttle_async(cost: float | None = None) -> None:
    pass
