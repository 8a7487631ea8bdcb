"""Pointing a ccxt object's URLs at a server that has each venue under `/<venue>/<real path>`."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

_ALREADY_MOVED = re.compile(r".*/(binance-usdm|binance|okx|bybit|mexc)(?=/|$)")
_BINANCE_FUTURES_HOST = re.compile(r"\b[fd](api|stream)\.|\bbinancefuture\.")
_BINANCE_SPOT_STREAM_HOST = re.compile(r"(demo-)?stream\.")


def rewritten(urls: Mapping[str, Any], venue: str, root: str) -> dict[str, Any]:
    """A copy of a ccxt object's `urls` in which every URL is under *root*.

    Test, demo and stream URLs move too, so that no later setting can bypass *root*. A Binance
    object spans both `binance` and `binance-usdm`, whichever of them *venue* names. A table that
    was rewritten before can be rewritten again.
    """
    return {name: _moved(entry, venue, root.rstrip("/")) for name, entry in urls.items()}


def _moved(entry: Any, venue: str, root: str) -> Any:
    if isinstance(entry, Mapping):
        return {name: _moved(inner, venue, root) for name, inner in entry.items()}
    if isinstance(entry, list):
        return [_moved(inner, venue, root) for inner in entry]
    if not (isinstance(entry, str) and "://" in entry):
        return entry
    old = urlsplit(entry)
    if old.scheme.startswith("ws"):
        root = root.replace("http", "ws", 1)
    query = f"?{old.query}" if old.query else ""
    return f"{root}/{_location(venue, old.netloc, old.path)}{query}"


def _location(venue: str, host: str, path: str) -> str:
    """What follows the root: the venue that *host* belongs to, and the real path."""
    if moved := _ALREADY_MOVED.match(path):
        return moved[1] + path[moved.end() :]
    if not venue.startswith("binance"):
        return venue + path
    if _BINANCE_FUTURES_HOST.search(host):
        return "binance-usdm" + path
    if _BINANCE_SPOT_STREAM_HOST.match(host):
        # ccxt.pro takes a stream for spot only if "/stream" is in its URL. This detour keeps it
        # there, and the HTTP client resolves it away before it dials.
        return "binance/stream/.." + path
    return "binance" + path
