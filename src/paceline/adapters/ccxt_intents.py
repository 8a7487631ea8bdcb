"""What a request is for. One call of a unified method may make several, and dial on the way."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Final

from paceline.errors import Refused, Withdrawn
from paceline.governor import Permit
from paceline.rules import Intent, Params
from paceline.rules.costs import WHOLE_BODY
from paceline.rules.orders import OrderReader
from paceline.rules.schema import OrderFields

#: How ccxt's unified methods speak of an order.
UNIFIED: Final[dict[str, Any]] = {
    "exit_when": ("reduceOnly=true", "stopLossPrice=*"),
    "never_rest_when": ("type=market", "timeInForce=IOC", "timeInForce=FOK"),
}
TRADING: Final[dict[str, Intent]] = {
    "create_order": "place",
    "create_orders": "place",
    "edit_order": "amend",
    "edit_orders": "amend",
    "cancel_order": "cancel",
    "cancel_orders": "cancel",
    "cancel_all_orders": "cancel_all",
}
#: Needed only where the paths mean nothing to us. If one calls another, the inner one counts.
OTHERS: Final[dict[str, Intent]] = {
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
_ORDERS: Final = OrderReader(OrderFields(**UNIFIED))


class Purpose:
    """One call of a unified method."""

    def __init__(self, intent: Intent, params: Params, outer: "Purpose | None", now: int) -> None:
        self.intent = intent
        self.params = params
        #: The call that places or amends an order, if this is that call or a part of it.
        self.order: Purpose | None = self if intent in ("place", "amend") else outer and outer.order
        #: When its wait began. The time that the venue takes over its look-ups is added.
        self.since = now
        self.is_withdrawn = False
        self.has_left = False
        #: Whether it is one of ccxt.pro's `*_ws` methods.
        self.is_on_socket = False
        self.is_over = False

    def bind(self, permit: Permit) -> None:
        """Give all the waits of one order one deadline, and keep it back if it was cancelled."""
        if self.has_left:  # What follows must not pass for a sign that the order was not sent.
            return
        permit.since = self.since
        permit.timeout_ns = permit.client_timeout_ns
        if not permit.call.endpoint.is_order:
            return
        if self.is_withdrawn:
            raise Withdrawn(f"{permit.call} was not sent: it was cancelled while it waited.")
        if permit.parts.now() > self.since + permit.timeout_ns:
            raise Refused(f"{permit.call} was not sent: its turn came too late.")


purpose: ContextVar[Purpose | None] = ContextVar("paceline_purpose", default=None)


def current_purpose() -> Purpose | None:
    """Tasks that a call started, such as a socket's pings, outlive it and do not inherit it."""
    found = purpose.get()
    return None if found is None or found.is_over else found


class Purposes:
    """Marks the calls of one exchange object."""

    def __init__(self, exchange: Any, methods: dict[str, Intent], now: Callable[[], int]) -> None:
        self._now = now
        self._placing: set[Purpose] = set()
        for base, intent in methods.items():
            for name in (base, f"{base}_ws"):
                if method := getattr(exchange, name, None):
                    first, *rest = name.split("_")
                    marked = self._marked(method, intent, is_on_socket=name != base)
                    setattr(exchange, name, marked)
                    setattr(exchange, first + "".join(map(str.capitalize, rest)), marked)

    def _marked(self, method: Any, intent: Intent, *, is_on_socket: bool) -> Callable[..., Any]:
        names = inspect.signature(method).parameters

        def purpose_of(arguments: Any, named: Any) -> Purpose:
            given = dict(zip(names, arguments, strict=False)) | named
            found = Purpose(intent, _unified(given), current_purpose(), self._now())
            found.is_on_socket = is_on_socket
            return found

        @wraps(method)
        def marked(*arguments: Any, **named: Any) -> Any:
            with self._under(purpose_of(arguments, named)):
                return method(*arguments, **named)

        @wraps(method)
        async def marked_async(*arguments: Any, **named: Any) -> Any:
            with self._under(purpose_of(arguments, named)):
                return await method(*arguments, **named)

        return marked_async if inspect.iscoroutinefunction(method) else marked

    @contextmanager
    def _under(self, call: Purpose) -> Iterator[None]:
        if call.intent == "place":
            self._placing.add(call)
        elif self._placing and call.intent in ("cancel", "cancel_all"):
            self._withdraw_for(call)
        token = purpose.set(call)
        try:
            yield
        finally:
            purpose.reset(token)
            self._placing.discard(call)
            call.is_over = True

    def _withdraw_for(self, cancel: Purpose) -> None:
        """An order that has not yet asked for its permit is not on the governor's desk."""
        targets, is_all = _ORDERS.named(cancel.params), cancel.intent == "cancel_all"
        for place in list(self._placing):
            place.is_withdrawn |= all(
                any(order.is_reached_by(target, is_cancel_all=is_all) for target in targets)
                for order in _ORDERS.placed(place.params)
            )


def _unified(given: dict[str, Any]) -> Params:
    orders = given.get("orders")
    if isinstance(orders, list):
        return {WHOLE_BODY: [_flat(order) for order in orders if isinstance(order, Mapping)]}
    return _flat(given)


def _flat(order: Params) -> Params:
    more = order.get("params")
    return {**order, **more} if isinstance(more, Mapping) else order
