"""Which rules govern a ccxt object, and what its calls are called in them.

A venue with no rules file gets rules made from ccxt's own pace and costs.
"""

import math
from collections.abc import Iterator
from typing import Any, Final
from urllib.parse import urlsplit

import ccxt

from paceline.rules import CCXT_IDS, Rulebook

#: Units to one of ccxt's cost, which has fractions.
SCALE: Final = 100
#: What ccxt's `sign` puts between a base URL and a path, by venue and API.
_VERSIONS: Final = {
    ("okx", "public"): "/api/v5",
    ("okx", "private"): "/api/v5",
    ("mexc", "spot"): "/api/v3",
}
_SAME_VENUE: Final = {"kucoinfutures": "kucoin"}
_FUTILE: Final = ("InsufficientFunds", "InvalidOrder", "PermissionDenied", "AccountNotEnabled")


class CcxtVenue:
    def __init__(self, exchange: Any, rulebook: Rulebook) -> None:
        self._exchange = exchange
        # Where each API really lies, whatever a simulator or proxy has put before it.
        self._real_urls = exchange.describe().get("urls") or {}
        self._prefixes: dict[tuple[str, ...], str] = {}
        self.is_built_in = exchange.id in CCXT_IDS
        self.name: str = CCXT_IDS.get(exchange.id) or _SAME_VENUE.get(exchange.id, exchange.id)
        if not self.is_built_in:
            self.name = self.name.lower()
            rulebook.define(self.name, _rules(max(exchange.rateLimit, 0.1), self._real_urls))

    def path(self, api: tuple[str, ...], path: str) -> str:
        if not self.is_built_in:
            return f"/{path}"
        if api not in self._prefixes:
            base = urlsplit(_url_of(self._real_urls["api"], api)).path
            self._prefixes[api] = base + _VERSIONS.get((self.name, api[0]), "")
        return f"{self._prefixes[api]}/{path}"

    def base_url(self, api: tuple[str, ...]) -> str:
        url = _url_of(self._exchange.urls.get("api"), api)
        return url.replace("{hostname}", self._exchange.hostname or "") if "{" in url else url


def as_reply(status: int, error: BaseException | None, *, post_only: bool) -> tuple[int, str]:
    """A status and a body for what ccxt made of a reply, since only ccxt can read this venue's."""
    if not isinstance(error, ccxt.BaseError):
        return status, ""
    if isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection):
        status = status if status == 418 else 429
    elif status < 300:
        status = 500 if isinstance(error, ccxt.OperationFailed) else 400
    # Many venues' post-only misses become a plain InvalidOrder.
    name = type(error).__name__
    return status, "" if post_only and name == "InvalidOrder" else f"<{name}>"


def _rules(gap_ms: float, urls: dict[str, Any]) -> dict[str, Any]:
    """ccxt's pace, kept over several spans because the venue's own window is not known."""
    limits = {}
    for name, span_ms in (("second", 1000), ("ten_seconds", 10_000), ("minute", 60_000)):
        calls = math.ceil(span_ms / gap_ms)
        limit: dict[str, Any] = {"capacity": SCALE * calls, "period_s": calls * gap_ms / 1000}
        if calls < 10:
            # To keep a whole call back would idle much of the budget. An order takes the next slot.
            limit["capacity"] += 1
            limit["ceilings"] = dict.fromkeys(("order", "status", "account", "market"), 100)
        limits[name] = limit
    one_call = dict.fromkeys(limits, SCALE)
    return {
        "source": "ccxt's rateLimit and costs",
        "limits": limits,
        "areas": {"/": {"unknown": one_call, "ccxt_scale": one_call}},
        "streams": {"/": {"lane": "status", "dial": one_call}},
        "test_hosts": {"sandbox": sorted(_hosts(urls.get("test")) - _hosts(urls.get("api")))},
        "orders": {
            "placed_as": ["clientOrderId"],
            "named_by": ["clientOrderId"],
            "exit_when": ["reduceOnly=true", "stopLossPrice=*"],
            "never_rest_when": ["type=market", "timeInForce=IOC", "timeInForce=FOK"],
        },
        "replies": {
            "ban": {"verdict": "limited", "status": [418], "pause_s": 120},
            "too_many": {
                "verdict": "limited",
                "status": [429],
                "pause_s": 10,
                "repeat_pause_s": 60,
            },
            "futile": {
                "verdict": "rejected",
                "futile": True,
                "body_has": [f"<{e}>" for e in _FUTILE],
            },
        },
    }


def _url_of(urls: Any, api: tuple[str, ...]) -> str:
    for name in api:
        urls = urls.get(name, urls) if isinstance(urls, dict) else urls
    return urls if isinstance(urls, str) else next((u for u in _all(urls) if u[:2] != "ws"), "")


def _hosts(urls: Any) -> set[str]:
    return {urlsplit(url).hostname or "" for url in _all(urls)}


def _all(urls: Any) -> Iterator[str]:
    if isinstance(urls, dict):
        for inner in urls.values():
            yield from _all(inner)
    elif isinstance(urls, str):
        yield urls
