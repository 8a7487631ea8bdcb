"""Requests in the forms that callers have them."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from paceline.rules.costs import Params


def take_apart(url: str, params: Any, base_url: str | None) -> tuple[str, Params, str | None]:
    """Path, parameters and base URL, from a path with a query or host and any form of params."""
    parts = urlsplit(url) if "://" in url.partition("?")[0] else None
    path, _, query = url.partition("?")
    if parts:
        path, base_url = parts.path, base_url or f"{parts.scheme}://{parts.netloc}"
    if isinstance(params, bytes):
        params = params.decode(errors="replace")
    if isinstance(params, str):
        params = parse_qsl(params, keep_blank_values=True)
    # Where both are given, venues read the query.
    return path, {**dict(params or ()), **dict(parse_qsl(query, keep_blank_values=True))}, base_url
