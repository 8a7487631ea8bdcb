"""What a request is for, on a venue whose paths mean nothing to us: its unified method tells."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import wraps
from typing import Any, Final, NamedTuple

from paceline.rules import Intent, Params
from paceline.rules.costs import WHOLE_BODY

#: Where one of these calls another, as an order may load the markets, the inner one counts.
INTENTS: Final[dict[str, Intent]] = {
    "create_order": "place",
    "create_orders": "place",
    "edit_order": "amend",
    "edit_orders": "amend",
    "cancel_order": "cancel",
    "cancel_orders": "cancel",
    "cancel_all_orders": "cancel_all",
    "cancel_all_orders_after": "cancel",
    "close_position": "close",
    "close_all_positions": "close",
    "fetch_order": "query",
    "fetch_orders": "query",
    "fetch_open_orders": "query",
    "fetch_closed_orders": "query",
    "fetch_my_trades": "query",
    "fetch_balance": "private",
    "fetch_positions": "private",
    "fetch_markets": "data",
    "fetch_currencies": "data",
    "fetch_ticker": "data",
    "fetch_tickers": "data",
    "fetch_order_book": "data",
    "fetch_ohlcv": "data",
    "fetch_trades": "data",
}


class Purpose(NamedTuple):
    intent: Intent
    #: The order in ccxt's unified terms, such as `symbol` and `reduceOnly`.
    params: Params


purpose: ContextVar[Purpose | None] = ContextVar("paceline_purpose", default=None)


def mark_purposes(exchange: Any) -> None:
    for name, intent in INTENTS.items():
        if method := getattr(exchange, name, None):
            replace_method(exchange, name, _marking(method, intent))


def replace_method(exchange: Any, name: str, method: Callable[..., Any]) -> None:
    """ccxt has each method under two spellings."""
    first, *rest = name.split("_")
    setattr(exchange, name, method)
    setattr(exchange, first + "".join(map(str.capitalize, rest)), method)


def unified_params(names: Iterable[str], arguments: Any, named: Any) -> Params:
    """The order in a call to a unified method whose parameters have these *names*."""
    given = dict(zip(names, arguments, strict=False)) | named
    orders = given.get("orders")
    if isinstance(orders, list):
        return {WHOLE_BODY: [_flat(order) for order in orders if isinstance(order, Mapping)]}
    return _flat(given)


def _flat(order: Params) -> Params:
    more = order.get("params")
    return {**order, **more} if isinstance(more, Mapping) else order


def _marking(method: Callable[..., Any], intent: Intent) -> Callable[..., Any]:
    names = inspect.signature(method).parameters

    @wraps(method)
    def marked(*arguments: Any, **named: Any) -> Any:
        token = purpose.set(Purpose(intent, unified_params(names, arguments, named)))
        try:
            return method(*arguments, **named)
        finally:
            purpose.reset(token)

    @wraps(method)
    async def marked_async(*arguments: Any, **named: Any) -> Any:
        token = purpose.set(Purpose(intent, unified_params(names, arguments, named)))
        try:
            return await method(*arguments, **named)
        finally:
            purpose.reset(token)

    return marked_async if inspect.iscoroutinefunction(method) else marked
