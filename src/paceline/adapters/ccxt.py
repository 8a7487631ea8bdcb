"""`paceline.govern`: ccxt's throttle and retry loop, replaced on one exchange object.

ccxt runs every REST call as fetch2 -> throttle -> sign -> fetch -> on_rest_response. Wrapping
`fetch2` puts the wait before the signature; the two hooks below it report what became of it.
"""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Final

import ccxt

from paceline.adapters.ccxt_errors import AsCcxtErrors, withdrawn_order
from paceline.adapters.ccxt_intents import OTHERS, TRADING, Purposes, current_purpose
from paceline.adapters.ccxt_streams import govern_streams
from paceline.adapters.ccxt_venues import CcxtVenue, as_reply
from paceline.clock import MILLISECOND
from paceline.config import find_config, state_location
from paceline.governor import Governor, Permit
from paceline.governor.catalog import Client
from paceline.rules import Intent

_PROXY_SETTINGS: Final = (
    *("httpsProxy", "https_proxy", "httpProxy", "http_proxy", "socksProxy", "socks_proxy"),
    *("proxyUrl", "proxy_url", "aiohttp_proxy"),
)
_RETRIES: Final = "maxRetriesOnFailure"


def attach(exchange: Any, governor: Governor | None, name: str | None = None) -> None:
    if name is not None:
        governor = _named(governor or _shared_governor(), name)
    hooks = getattr(exchange.fetch2, "__self__", None)
    if not isinstance(hooks, Hooks):
        Hooks(exchange, governor or _shared_governor())
    elif governor:
        hooks.governor, hooks.venue = governor, CcxtVenue(exchange, governor.rulebook)


_governors: dict[tuple[str, Path | None], Governor] = {}


@cache
def _named(governor: Governor, name: str) -> Governor:
    """Exchanges that are given the same name are one bot."""
    return governor if name == governor.name else governor.bot(name)


def _shared_governor() -> Governor:
    """One for all exchanges in the process, which is then one bot with one fair share."""
    location = state_location()
    key = location if "://" in location else os.path.abspath(location), find_config()
    if key not in _governors:
        _governors[key] = Governor()
    return _governors[key]


class _Sending:
    """One attempt, from its permit to its end."""

    def __init__(self, permit: Permit) -> None:
        self.permit = permit
        self.has_left = False
        #: The status and headers of a reply whose body only ccxt can read.
        self.unread: tuple[int, Any] | None = None

    def __enter__(self) -> None:
        if self.permit.is_moot:
            self.permit.unsent()
            raise withdrawn_order(self.permit.call)
        self._token = _sending.set(self)

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        _sending.reset(self._token)
        if not self.has_left:  # Signing failed.
            self.permit.unsent()
        elif self.unread:
            status, body = as_reply(self.unread[0], error, self.permit.params)
            self.permit.observe(status, self.unread[1], body)
        if (call := current_purpose()) and call.order:
            call.order.since += self.permit.reply_ns
            call.order.has_left |= self.has_left and self.permit.call.endpoint.is_order


_sending: ContextVar[_Sending | None] = ContextVar("paceline_sending", default=None)


class Hooks:
    def __init__(self, exchange: Any, governor: Governor) -> None:
        self.governor = governor
        self.exchange = exchange
        self.venue = CcxtVenue(exchange, governor.rulebook)
        self._demo_header = governor.rulebook.venue(self.venue.name).rules.demo_header
        self._fetch2, self._fetch = exchange.fetch2, exchange.fetch
        self._on_rest_response = exchange.on_rest_response
        self._read_option = exchange.handle_option_and_params
        exchange.handle_option_and_params = self.read_option
        is_async = inspect.iscoroutinefunction(type(exchange).fetch2)
        exchange.fetch2 = self.fetch2_async if is_async else self.fetch2
        exchange.fetch = self.fetch
        exchange.on_rest_response = self.on_rest_response
        self._throttle = exchange.throttle
        # `enableRateLimit` stays as it is, because it also paces other venues' WebSocket messages.
        exchange.throttle = self.throttle_async if is_async else self.throttle
        methods = TRADING if self.venue.is_built_in else TRADING | OTHERS
        Purposes(exchange, methods, governor.clock.uptime_ns)
        if is_async:
            govern_streams(self)

    def fetch2(
        self,
        path: str,
        api: Any = "public",
        method: str = "GET",
        params: Any = None,
        *rest: Any,
        **named: Any,
    ) -> Any:
        with AsCcxtErrors():
            params = params or {}
            for permit in self._permits(path, api, method, params, rest, named):
                with permit, _Sending(permit):
                    reply = self._fetch2(path, api, method, params, *rest, **named)
            return reply

    async def fetch2_async(
        self,
        path: str,
        api: Any = "public",
        method: str = "GET",
        params: Any = None,
        *rest: Any,
        **named: Any,
    ) -> Any:
        with AsCcxtErrors():
            params = params or {}
            for permit in self._permits(path, api, method, params, rest, named):
                async with permit:
                    with _Sending(permit):
                        reply = await self._fetch2(path, api, method, params, *rest, **named)
            return reply

    def throttle(self, cost: float | None = None) -> Any:
        """ccxt's gap is kept only where a burst would bring nonces in out of order."""
        sending = self.venue.keeps_order and _sending.get()
        if sending and sending.permit.call.endpoint.rule.lane != "market":
            return self._throttle(min(cost or 1, 1))
        return None

    async def throttle_async(self, cost: float | None = None) -> None:
        if gap := self.throttle(cost):
            await gap

    def fetch(self, *arguments: Any, **named: Any) -> Any:
        if sending := _sending.get():
            sending.has_left = True
        return self._fetch(*arguments, **named)

    def on_rest_response(
        self, code: int, reason: str, url: str, method: str, headers: Any, body: Any, *rest: Any
    ) -> Any:
        if sending := _sending.get():
            if self.venue.is_built_in:
                sending.permit.observe(code, headers, body)
            else:
                sending.unread = code, headers
        return self._on_rest_response(code, reason, url, method, headers, body, *rest)

    def read_option(self, params: Any, method: str, option: str, *rest: Any, **named: Any) -> Any:
        """ccxt's own loop would resend an order after a timeout, so it is told to try once."""
        found = self._read_option(params, method, option, *rest, **named)
        return [0, found[1]] if option == _RETRIES else found

    def client(self, intent: Intent, cost: float | None = None) -> Client:
        exchange = self.exchange
        is_demo = bool(self._demo_header) and str(exchange.headers.get(self._demo_header)) == "1"
        return Client(exchange.apiKey, self._proxy(), intent, cost, is_demo)

    def with_timeout(self, permit: Permit) -> Permit:
        if timeout_ms := self.exchange.timeout:
            permit.client_timeout_ns = round(timeout_ms * MILLISECOND)
        if (call := current_purpose()) and call.order:
            call.order.bind(permit)
        return permit

    def _permits(
        self,
        path: str,
        api: Any,
        method: str,
        params: Any,
        rest: tuple[Any, ...],
        named: Mapping[str, Any],
    ) -> Iterator[Permit]:
        """A permit for each attempt."""
        exchange, venue = self.exchange, self.venue
        config = named.get("config") or (rest[-1] if rest else None) or {}
        cost = exchange.calculate_rate_limiter_cost(api, method, path, params, config)
        names = (api,) if isinstance(api, str) else tuple(api)
        is_public = any("public" in name.lower() or name.endswith("Data") for name in names)
        intent: Intent = "public" if is_public else "private"
        facts = params
        if not venue.is_built_in:
            intent, facts = "data" if is_public else intent, {}
            # Some venues take signed transactions on a public path.
            if (call := current_purpose()) and not (is_public and method == "GET"):
                intent, facts = call.intent, call.params
        base_url, client = venue.base_url(names), self.client(intent, float(cost))
        path_there = venue.path(names, path)
        request = (venue.name, method, path_there, facts, None, None, None, base_url, client)
        if retries := self._read_option(params, path, _RETRIES, 0)[0]:
            permits = self.governor.retry(request, max(1, 1 + int(retries)), ccxt.OperationFailed)
        else:
            permits = iter([self.governor.issue(Permit, *request)])
        return map(self.with_timeout, permits)

    def _proxy(self) -> str | None:
        """The proxy through which requests leave. One chosen by a callback is not known."""
        exchange = self.exchange
        for setting in _PROXY_SETTINGS:
            if (proxy := getattr(exchange, setting, None)) and isinstance(proxy, str):
                return proxy
        # Only the synchronous client reads `proxies`.
        return exchange.proxies.get("https") if exchange.synchronous and exchange.proxies else None
