"""One id for each fill, though MEXC does not promise that its stream and REST agree on it."""

from collections import OrderedDict, defaultdict
from decimal import Decimal
from typing import Final, Literal

from msgspec.structs import replace

from paceline.orders.model import Fill
from paceline.orders.tracker import FINISHED_KEPT

Origin = Literal["stream", "rest"]

#: An order's ids must outlast its record, or a fill that is heard again would count again.
_ORDERS_KEPT: Final = 2 * FINISHED_KEPT


class _Alike:
    """An order's fills of one amount and price. There are as many as either origin has shown."""

    __slots__ = ("_ids", "_ids_by_origin")

    def __init__(self) -> None:
        self._ids: list[str] = []
        self._ids_by_origin: dict[Origin, dict[str, str]] = {}

    def id_for(self, trade_id: str, origin: Origin) -> str:
        seen = self._ids_by_origin.setdefault(origin, {})
        if trade_id not in seen:
            if len(seen) == len(self._ids):
                self._ids.append(next(i for i in (trade_id, *seen) if i not in self._ids))
            taken = set(seen.values())
            free = [each for each in self._ids if each not in taken]
            seen[trade_id] = trade_id if trade_id in free else free[0]
        return seen[trade_id]


class TradeIds:
    def __init__(self) -> None:
        self._orders: OrderedDict[str, dict[tuple[Decimal, Decimal], _Alike]] = OrderedDict()

    def unified(self, fill: Fill, origin: Origin) -> Fill:
        """The fill, under the id by which it was first heard of."""
        fills = self._orders.setdefault(fill.order_id, defaultdict(_Alike))
        self._orders.move_to_end(fill.order_id)
        if len(self._orders) > _ORDERS_KEPT:
            self._orders.popitem(last=False)
        return replace(fill, trade_id=fills[fill.amount, fill.price].id_for(fill.trade_id, origin))
