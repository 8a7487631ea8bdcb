"""Pointing a ccxt object at the simulator."""

from typing import Any, TypeVar
from urllib.parse import urlsplit

Exchange = TypeVar("Exchange")

_FUTURES_PATHS = ("/fapi/", "/dapi/", "/futures/")


def point_at(exchange: Exchange, url: str) -> Exchange:
    """Rewrite every URL of a ccxt Binance object to the simulator at *url*, and return it.

    The testnet and stream URLs move too, so that no later setting can reach the real venue.
    """
    settings = vars(exchange)
    settings["urls"] = _rewritten(settings["urls"], url.rstrip("/"))
    return exchange


def _rewritten(urls: Any, root: str) -> Any:
    if isinstance(urls, dict):
        return {name: _rewritten(url, root) for name, url in urls.items()}
    if isinstance(urls, list):
        return [_rewritten(url, root) for url in urls]
    if not (isinstance(urls, str) and "://" in urls):
        return urls
    old = urlsplit(urls)
    if old.scheme.startswith("ws"):
        root = root.replace("http", "ws", 1)
    path = old.path.removeprefix("/binance-usdm").removeprefix("/binance")
    return f"{root}/{'binance-usdm' if path.startswith(_FUTURES_PATHS) else 'binance'}{path}"
