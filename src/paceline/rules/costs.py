"""Costs that depend on a request's parameters. What cannot be read costs the most."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

import msgspec

from paceline.rules.schema import CostRule

Params = Mapping[str, Any]

#: The name under which a body that is a bare list stands among the parameters.
WHOLE_BODY: Final = "[]"


def units_of(cost: int | CostRule, params: Params) -> int:
    if isinstance(cost, int):
        return cost
    if cost.by not in params:
        return units_of(cost.absent, params)
    value = params[cost.by]
    if value is None or value == "":  # Some clients leave these out, and some send them.
        return max(units_of(cost.absent, params), cost.present)
    size = len(as_list(value)) if cost.count else _as_number(value)
    if size < 1:
        return cost.present
    if cost.each:
        return min(cost.each * size, cost.present)
    return next((units for highest, units in cost.up_to if size <= highest), cost.present)


def parameters_of(cost: int | CostRule) -> Iterator[str]:
    while isinstance(cost, CostRule):
        yield cost.by
        cost = cost.absent


def as_list(value: object) -> list[Any]:
    """A list parameter, given either as a list or as the JSON text that goes on the wire."""
    if isinstance(value, str):
        value = from_json(value)
    return list(value) if isinstance(value, list | tuple) else []


def from_json(text: str | bytes) -> Any:
    """None if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None


def _as_number(value: Any) -> int:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return 0
