"""`paceline.govern`: ccxt's throttle and retry loop, replaced on one exchange object.

ccxt runs every REST call as fetch2 -> throttle -> sign -> fetch -> on_rest_response. Wrapping
`fetch2` puts the wait before the signature; the two hooks below it report what became of it.
"""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import TracebackType
from typing import Any, Final
from urllib.parse import urlsplit

import ccxt

from paceline import errors
from paceline.clock import MILLISECOND
from paceline.config import find_config, state_location
from paceline.governor import Governor, Permit
from paceline.governor.catalog import Client

#: The venue that each ccxt class starts from. Paths then lead to its siblings.
_VENUES: Final = {"binance": "binance", "binanceusdm": "binance", "binancecoinm": "binance"}
_PROXY_SETTINGS: Final = (
    *("httpsProxy", "https_proxy", "httpProxy", "http_proxy", "socksProxy", "socks_proxy"),
    *("proxyUrl", "proxy_url", "aiohttp_proxy"),
)
_RETRIES: Final = "maxRetriesOnFailure"


class Refused(errors.Refused, ccxt.DDoSProtection, ccxt.RateLimitExceeded):  # type: ignore[misc]
    """Both of ccxt's rate-limit errors, so that whichever a bot handles, it handles this."""


class Withdrawn(Refused, errors.Withdrawn):
    pass


class CostTooLarge(errors.CostTooLarge, ccxt.BadRequest):  # type: ignore[misc]
    pass


def attach(exchange: Any, governor: Governor | None) -> None:
    hooks = getattr(exchange.fetch2, "__self__", None)
    if not isinstance(hooks, _Hooks):
        _Hooks(exchange, governor or _shared_governor())
    elif governor:
        hooks.governor = governor


_governors: dict[tuple[str, Path | None], Governor] = {}


def _shared_governor() -> Governor:
    """One for all exchanges in the process, which is then one bot with one fair share."""
    key = os.path.abspath(state_location()), find_config()
    if key not in _governors:
        _governors[key] = Governor()
    return _governors[key]


class _Sending:
    """One attempt, from its permit to its end."""

    def __init__(self, permit: Permit) -> None:
        self.permit = permit
        self.has_left = False

    def __enter__(self) -> None:
        if self.permit.is_moot:
            self.permit.unsent()
            raise ccxt.OrderNotFound(
                f"{self.permit.call} was not sent: the order was still queued, and is withdrawn."
            )
        self._token = _sending.set(self)

    def __exit__(self, *_: object) -> None:
        _sending.reset(self._token)
        if not self.has_left:  # Signing failed.
            self.permit.unsent()


_sending: ContextVar[_Sending | None] = ContextVar("paceline_sending", default=None)


class _AsCcxtErrors:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        match error:
            case errors.Withdrawn():
                raise Withdrawn(str(error)) from None
            case errors.Refused():
                raise Refused(str(error), error.retry_after, error.limit) from None
            case errors.CostTooLarge():
                raise CostTooLarge(str(error)) from None
            case errors.GaveUp(__cause__=Exception() as last):
                last.add_note(str(error))
                raise last from last.__cause__


class _Hooks:
    def __init__(self, exchange: Any, governor: Governor) -> None:
        if exchange.id not in _VENUES:
            hint = errors.choices(exchange.id, _VENUES)
            raise errors.ConfigError(f"paceline has no rules for ccxt.{exchange.id}. {hint}")
        self.governor = governor
        self._exchange = exchange
        self._venue = _VENUES[exchange.id]
        # Where each API really lies, whatever prefix a simulator or proxy puts before it.
        described = exchange.describe()["urls"]["api"]
        self._prefixes = {
            api: urlsplit(url).path for api, url in described.items() if isinstance(url, str)
        }
        self._fetch2, self._fetch = exchange.fetch2, exchange.fetch
        self._on_rest_response = exchange.on_rest_response
        is_async = inspect.iscoroutinefunction(type(exchange).fetch2)
        exchange.fetch2 = self.fetch2_async if is_async else self.fetch2
        exchange.fetch = self.fetch
        exchange.on_rest_response = self.on_rest_response
        # `enableRateLimit` stays as it is, because it also paces WebSocket messages.
        exchange.throttle = _no_throttle_async if is_async else _no_throttle

    def fetch2(
        self,
        path: str,
        api: Any = "public",
        method: str = "GET",
        params: Any = None,
        *rest: Any,
        **named: Any,
    ) -> Any:
        with _AsCcxtErrors():
            permits, params = self._permits(path, api, method, params or {}, rest, named)
            for permit in permits:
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
        with _AsCcxtErrors():
            permits, params = self._permits(path, api, method, params or {}, rest, named)
            for permit in permits:
                async with permit:
                    with _Sending(permit):
                        reply = await self._fetch2(path, api, method, params, *rest, **named)
            return reply

    def fetch(self, *arguments: Any, **named: Any) -> Any:
        if sending := _sending.get():
            sending.has_left = True
        return self._fetch(*arguments, **named)

    def on_rest_response(
        self, code: int, reason: str, url: str, method: str, headers: Any, body: Any, *rest: Any
    ) -> Any:
        if sending := _sending.get():
            sending.permit.observe(code, headers, body)
        return self._on_rest_response(code, reason, url, method, headers, body, *rest)

    def _permits(
        self,
        path: str,
        api: Any,
        method: str,
        params: Any,
        rest: tuple[Any, ...],
        named: Mapping[str, Any],
    ) -> tuple[Iterator[Permit], Any]:
        """A permit for each attempt, and the parameters that switch ccxt's own retries off."""
        exchange = self._exchange
        name = api if isinstance(api, str) else api[0]
        config = named.get("config") or (rest[-1] if rest else None) or {}
        client = Client(
            exchange.apiKey,
            self._proxy(),
            "public" not in name.lower() and not name.endswith("Data"),
            exchange.calculate_rate_limiter_cost(api, method, path, params, config),
        )
        full_path = f"{self._prefixes.get(name, '')}/{path}"
        base_url = exchange.urls["api"].get(name)
        request = (self._venue, method, full_path, params, None, None, None, base_url, client)
        retries, _ = exchange.handle_option_and_params(params, path, _RETRIES, 0)
        if retries:
            permits = self.governor.retry(request, max(1, 1 + int(retries)), ccxt.OperationFailed)
            params = {**params, _RETRIES: 0}
        else:
            permits = iter([self.governor.issue(Permit, *request)])
        return map(self._with_timeout, permits), params

    def _with_timeout(self, permit: Permit) -> Permit:
        if timeout_ms := self._exchange.timeout:
            permit.client_timeout_ns = round(timeout_ms * MILLISECOND)
        return permit

    def _proxy(self) -> str | None:
        """The proxy through which requests leave. One chosen by a callback is not known."""
        exchange = self._exchange
        for setting in _PROXY_SETTINGS:
            if (proxy := getattr(exchange, setting, None)) and isinstance(proxy, str):
                return proxy
        # Only the synchronous client reads `proxies`.
        return exchange.proxies.get("https") if exchange.synchronous and exchange.proxies else None


def _no_throttle(cost: float | None = None) -> None:
    pass


async def _no_throttle_async(cost: float | None = None) -> None:
    pass
