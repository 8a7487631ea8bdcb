"""Requests in the forms that callers have them."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from paceline.errors import ConfigError
from paceline.rules.costs import WHOLE_BODY, Params, from_json


def take_apart(url: str, params: Any, base_url: str | None) -> tuple[str, Params, str | None]:
    """Path, parameters and base URL, from a path with a query or host and any form of params."""
    parts = urlsplit(url) if "://" in url.partition("?")[0] else None
    path, _, query = url.partition("?")
    if parts:
        path, base_url = parts.path, base_url or f"{parts.scheme}://{parts.netloc}"
    # Where both are given, venues read the query.
    return path, {**as_params(params), **dict(parse_qsl(query, keep_blank_values=True))}, base_url


def as_params(params: Any) -> Params:
    """From a mapping, a list of pairs or of orders, or the text of a query or a JSON body."""
    if isinstance(params, bytes | bytearray):
        params = params.decode(errors="replace")
    if isinstance(params, str):
        is_json = params.lstrip().startswith(("{", "["))
        if not is_json:
            return dict(parse_qsl(params, keep_blank_values=True))
        params = from_json(params)
        return params if isinstance(params, dict) else {WHOLE_BODY: params}
    if isinstance(params, list | tuple) and params and isinstance(params[0], Mapping):
        return {WHOLE_BODY: params}
    try:
        return dict(params or ())
    except (TypeError, ValueError):
        raise ConfigError(
            "params must be a mapping, a list of orders, or the text of a query or JSON body."
        ) from None
