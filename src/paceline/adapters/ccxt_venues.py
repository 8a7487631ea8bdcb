"""Which rules govern a ccxt object, and what its calls are called in them.

A venue with no rules file gets rules made from ccxt's own pace and costs.
"""

import math
from collections.abc import Iterator
from typing import Any, Final
from urllib.parse import urlsplit

import ccxt

from paceline.adapters.ccxt_intents import UNIFIED
from paceline.rules import CCXT_IDS, Params, Rulebook

#: Units to one of ccxt's cost, which has fractions.
SCALE: Final = 100
#: What ccxt's `sign` puts between a base URL and a path, by venue and API.
_VERSIONS: Final = {
    ("okx", "public"): "/api/v5",
    ("okx", "private"): "/api/v5",
    ("mexc", "spot"): "/api/v3",
}
_SAME_VENUE: Final = {"kucoinfutures": "kucoin"}
_SPANS_MS: Final = {"second": 1000, "ten_seconds": 10_000, "minute": 60_000}
_FUTILE: Final = ("<InsufficientFunds>", "<InvalidOrder>", "<PermissionDenied>")


class CcxtVenue:
    def __init__(self, exchange: Any, rulebook: Rulebook) -> None:
        self._exchange = exchange
        self._rulebook = rulebook
        self._taught_from: object = None
        # Where each API really lies, whatever a simulator or proxy has put before it.
        self._real_urls = exchange.describe().get("urls") or {}
        self._prefixes: dict[tuple[str, ...], str] = {}
        self.is_built_in = exchange.id in CCXT_IDS
        self.name: str = CCXT_IDS.get(exchange.id) or _SAME_VENUE.get(exchange.id, exchange.id)
        #: Whether its signed calls carry a nonce, and so must arrive in the order they were signed.
        self.keeps_order = not self.is_built_in and any(
            "nonce" in name.lower() for name in type(exchange).sign.__code__.co_names
        )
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

    def teach_aliases(self) -> None:
        """For markets that were loaded before `govern`, or from a cache."""
        venue, markets = self._rulebook.venue(self.name), self._exchange.markets
        if (alias := venue.rules.orders.symbol_alias) and markets is not self._taught_from:
            self._taught_from = markets
            for market in (markets or {}).values():
                if code := market.get(alias) or market.get("info", {}).get(alias):
                    venue.aliases[str(code)] = market["id"]

    def base_url(self, api: tuple[str, ...]) -> str:
        url = _url_of(self._exchange.urls.get("api"), api)
        return url.replace("{hostname}", self._exchange.hostname or "") if "{" in url else url


def as_reply(status: int, error: BaseException | None, order: Params) -> tuple[int, str]:
    """A status and a body for what ccxt made of a reply, since only ccxt can read this venue's."""
    if not isinstance(error, ccxt.BaseError) or status in (418, 429):
        return status, ""
    if isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection):
        return 429, "<in words>"
    if status < 300:
        status = 500 if isinstance(error, ccxt.OperationFailed) else 400
    # Many venues' post-only misses become a plain InvalidOrder.
    is_post_only = order.get("postOnly") or order.get("timeInForce") == "PO"
    name = type(error).__name__
    return status, "" if is_post_only and name == "InvalidOrder" else f"<{name}>"


def _rules(gap_ms: float, urls: dict[str, Any]) -> dict[str, Any]:
    # The venue's own window is not known, so ccxt's pace is kept over several.
    paces = {name: _pace(gap_ms, span_ms) for name, span_ms in _SPANS_MS.items()}
    one_call = dict.fromkeys(paces, SCALE)
    refusal = {"verdict": "limited", "status": [429], "pause_s": 10, "repeat_pause_s": 60}
    return {
        "source": "ccxt's rateLimit and costs",
        # On a slow venue, a call that timed out would otherwise hold the only slot for 30 s.
        "flight_s": 1,
        "limits": paces
        | {
            "dials": {"capacity": 60, "period_s": 10, "source": "Our guess"},
            # It never binds. It is there to be paused.
            "new_orders": {"capacity": 10**6, "period_s": 1, "unless": UNIFIED["exit_when"]},
        },
        "areas": {
            "/": {"unknown": one_call, "unknown_order": {"new_orders": 1}, "ccxt_scale": one_call}
        },
        "streams": {"/": {"lane": "status", "dial": {"dials": 1}}},
        "test_hosts": {"sandbox": sorted(_hosts(urls.get("test")) - _hosts(urls.get("api")))},
        "orders": UNIFIED,
        "replies": {
            "ban": {"verdict": "limited", "status": [418], "pause_s": 120},
            # ccxt also calls "too many open orders" a rate limit, which only a cancel can cure.
            "too_many_orders": refusal | {"body_has": ["<in words>"], "stops": "new_orders"},
            "too_many": refusal,
            "futile": {"verdict": "rejected", "futile": True, "body_has": _FUTILE},
        },
    }


def _pace(gap_ms: float, span_ms: int) -> dict[str, Any]:
    calls = math.ceil(span_ms / gap_ms)
    limit = {"capacity": SCALE * calls, "period_s": calls * gap_ms / 1000}
    if calls >= 10:
        return limit
    # To keep one of so few calls back would idle much of the budget, so an exit gets one more.
    percent = 100 * (calls + 0.005) / (calls + 1)
    ceilings = dict.fromkeys(("order", "status", "account", "market"), percent)
    return limit | {"capacity": SCALE * (calls + 1), "ceilings": ceilings}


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
