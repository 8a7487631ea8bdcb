"""WebSocket frames, as the requests and replies that they stand for."""

from typing import Any, NamedTuple

from paceline.rules.costs import WHOLE_BODY, Params, from_json
from paceline.rules.listings import rate_limits
from paceline.rules.schema import StreamRule
from paceline.rules.venue import Venue


class Sent(NamedTuple):
    #: The endpoint whose counters the frame charges, if it is a request such as an order.
    endpoint: str | None
    params: Params
    #: What its reply will repeat.
    tag: str
    api_key: str | None


class Received(NamedTuple):
    tag: str
    status: int
    headers: Params


def read_sent(venue: Venue, rule: StreamRule, frame: Any) -> Sent:
    message = _as_object(frame)
    op = str(message.get(rule.op_field, "")).lower()
    arguments = message.get(rule.params_field)
    items = arguments if isinstance(arguments, list) else [arguments]
    first = items[0] if items else None
    key = first.get("apiKey") if isinstance(first, dict) else first if op == "auth" else None
    params: Params = {rule.op_field: op}
    if op in rule.ops:
        orders = [_by_symbol(venue, item) for item in items if isinstance(item, dict)]
        params = orders[0] if len(orders) == 1 else {WHOLE_BODY: orders}
    return Sent(rule.ops.get(op), params, _tag(rule, message), str(key) if key else None)


def read_received(venue: Venue, rule: StreamRule, text: str) -> Received:
    message = _as_object(text)
    status, headers = message.get("status"), message.get("header")
    counts = {limit.header: entry.get("count") for _, limit, entry in rate_limits(venue, text)}
    return Received(
        _tag(rule, message),
        status if type(status) is int else 200,
        headers if isinstance(headers, dict) else counts,
    )


def _as_object(frame: Any) -> dict[str, Any]:
    message = from_json(frame) if isinstance(frame, str | bytes) else frame
    return message if isinstance(message, dict) else {}


def _tag(rule: StreamRule, message: dict[str, Any]) -> str:
    """A request with no id is answered in turn, under the name of its operation."""
    given = message.get(rule.id_field)
    return str(message.get(rule.op_field) if given in (None, "") else given)


def _by_symbol(venue: Venue, order: dict[str, Any]) -> dict[str, Any]:
    """Name the instrument as REST does, so that both charge one counter."""
    fields = venue.rules.orders
    if symbol := venue.aliases.get(str(order.get(fields.symbol_alias))):
        return {**order, fields.symbol_alias: None, fields.symbol: symbol}
    return order
