"""What a request's parameters say about the orders that it places or names."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from paceline.rules.costs import Params, as_list
from paceline.rules.schema import OrderFields


class OrderFacts(NamedTuple):
    symbol: str
    client_ids: frozenset[str]
    rests: bool = True


class _AnyOf:
    def __init__(self, conditions: Iterable[str]) -> None:
        self._conditions = [
            [(name, value.lower()) for name, value in (pair.split("=") for pair in text.split("&"))]
            for text in conditions
        ]
        self.parameters = {name for condition in self._conditions for name, _ in condition}

    def __call__(self, params: Params) -> bool:
        return any(
            all(str(params.get(name)).lower() == value for name, value in condition)
            for condition in self._conditions
        )


class OrderReader:
    def __init__(self, fields: OrderFields) -> None:
        self._fields = fields
        self._is_exit = _AnyOf(fields.exit_when)
        self._never_rests = _AnyOf(fields.never_rest_when)
        #: The parameters on which `is_exit` depends.
        self.lane_parameters = self._is_exit.parameters | ({fields.batch} - {""})

    def is_exit(self, params: Params) -> bool:
        return all(map(self._is_exit, self._items(params)))

    def placed(self, params: Params) -> list[OrderFacts]:
        return [
            OrderFacts(
                self._symbol(item),
                _client_ids(item, self._fields.placed_as),
                not self._never_rests(item),
            )
            for item in self._items(params)
        ]

    def named(self, params: Params) -> OrderFacts:
        return OrderFacts(self._symbol(params), _client_ids(params, self._fields.named_by))

    def _items(self, params: Params) -> list[Params]:
        batch = as_list(params.get(self._fields.batch))
        return [item for item in batch if isinstance(item, Mapping)] or [params]

    def _symbol(self, params: Params) -> str:
        return str(params.get(self._fields.symbol) or "").upper()


def _client_ids(params: Params, names: Iterable[str]) -> frozenset[str]:
    values = (params[name] for name in names if params.get(name))
    return frozenset(str(each) for value in values for each in as_list(value) or [value])
