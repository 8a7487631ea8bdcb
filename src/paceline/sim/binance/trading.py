"""The signed spot endpoints of one account."""

import heapq
from collections.abc import Iterator, Mapping
from typing import TypeVar

from paceline.sim.account import (
    FEE,
    Account,
    DuplicateId,
    InsufficientFunds,
    Order,
    State,
    WouldTake,
)
from paceline.sim.binance import filters, formats, orders, rejections
from paceline.sim.binance.host import Handler
from paceline.sim.binance.market_data import MarketData
from paceline.sim.binance.params import Params
from paceline.sim.binance.rejections import Rejection
from paceline.sim.counters import Counter
from paceline.sim.units import MILLISECOND
from paceline.sim.venue import Tally

FILL_CREDIT_DELAY_NS = 250 * MILLISECOND

_T = TypeVar("_T")


class Trading:
    def __init__(
        self, data: MarketData, counters: Mapping[str, Counter], ids: Iterator[int], tally: Tally
    ) -> None:
        self._data = data
        self._counters = counters
        self._ids = ids
        self._tally = tally
        self._credits_due_ns: list[int] = []
        self._account = Account(ids, self._credit_first_fill)
        self.handlers: dict[str, Handler] = {
            "POST /api/v3/order": self._place,
            "POST /api/v3/order/test": self._test,
            "DELETE /api/v3/order": self._cancel,
            "DELETE /api/v3/openOrders": self._cancel_all,
            "GET /api/v3/order": self._order,
            "GET /api/v3/openOrders": self._open_orders,
            "GET /api/v3/allOrders": self._all_orders,
            "GET /api/v3/myTrades": self._trades,
            "GET /api/v3/account": self._balances,
            "GET /api/v3/rateLimit/order": self._order_counts,
            "GET /sapi/v1/capital/config/getall": self._coins,
        }

    def catch_up(self, now_ns: int) -> None:
        self._account.catch_up(now_ns)
        while self._credits_due_ns and self._credits_due_ns[0] <= now_ns:
            due_ns = heapq.heappop(self._credits_due_ns)
            for counter in self._counters.values():
                counter.add(-1, due_ns)

    def _credit_first_fill(self, filled_ns: int) -> None:
        """The limits count unfilled orders, so a first fill takes one off, a little later."""
        heapq.heappush(self._credits_due_ns, filled_ns + FILL_CREDIT_DELAY_NS)

    def _place(self, params: Params, now_ns: int) -> object:
        order = self._read_order(params, now_ns)
        detail = orders.reply_type(params)
        seen_before = self._account.by_client_id(order.client_id) is not None
        try:
            trades = self._account.place(order)
        except DuplicateId:
            self._tally.duplicates_rejected += 1
            raise Rejection(-2010, "Duplicate order sent.") from None
        except InsufficientFunds:
            message = "Account has insufficient balance for requested action."
            raise Rejection(-2010, message) from None
        except WouldTake:
            raise Rejection(-2010, "Order would immediately match and take.") from None
        self._tally.orders += 1
        self._tally.duplicate_orders += seen_before
        return orders.placed(order, trades, detail)

    def _test(self, params: Params, now_ns: int) -> object:
        self._read_order(params, now_ns)
        return {}

    def _cancel(self, params: Params, now_ns: int) -> object:
        order = self._find(params)
        if order is None or order.state is not State.OPEN:
            raise rejections.stock(-2011)
        cancel_id = orders.new_client_id(params, f"sim-cancel-{order.id}")
        self._account.cancel(order, now_ns)
        return orders.canceled(order, cancel_id)

    def _cancel_all(self, params: Params, now_ns: int) -> object:
        resting = self._resting(params)
        if not resting:
            raise rejections.stock(-2011)
        for order in resting:
            self._account.cancel(order, now_ns)
        return [orders.canceled(order, f"sim-cancel-{order.id}") for order in resting]

    def _order(self, params: Params, now_ns: int) -> object:
        order = self._find(params)
        if order is None:
            raise rejections.stock(-2013)
        return orders.queried(order)

    def _open_orders(self, params: Params, now_ns: int) -> object:
        resting = self._resting(params) if "symbol" in params else self._account.open.values()
        return [orders.queried(order) for order in resting]

    def _all_orders(self, params: Params, now_ns: int) -> object:
        market = self._data.market(params)
        known = (*self._account.closed.values(), *self._account.open.values())
        rows = [(order.id, order.placed_ns, order) for order in known if order.market is market]
        return [orders.queried(order) for order in _page(sorted(rows), params, "orderId")]

    def _trades(self, params: Params, now_ns: int) -> object:
        market, order_id = self._data.market(params), params.integer("orderId", 0)
        rows = [
            (trade.id, trade.time_ns, trade)
            for trade in self._account.trades
            if trade.order.market is market and order_id in (0, trade.order.id)
        ]
        return [orders.traded(trade) for trade in _page(rows, params, "fromId")]

    def _balances(self, params: Params, now_ns: int) -> object:
        return {
            "commissionRates": {"maker": formats.number(FEE), "taker": formats.number(FEE)},
            "canTrade": True,
            "updateTime": now_ns // MILLISECOND,
            "accountType": "SPOT",
            "balances": [{"asset": asset, **held} for asset, held in self._holdings().items()],
            "permissions": ["SPOT"],
        }

    def _coins(self, params: Params, now_ns: int) -> object:
        return [
            {"coin": asset, "name": asset, "trading": True, "networkList": [], **held}
            for asset, held in self._holdings().items()
        ]

    def _order_counts(self, params: Params, now_ns: int) -> object:
        return [
            formats.rate_limit(counter.limit) | {"count": counter.used(now_ns)}
            for counter in self._counters.values()
        ]

    def _holdings(self) -> dict[str, dict[str, str]]:
        return {
            asset: {"free": formats.number(balance.free), "locked": formats.number(balance.locked)}
            for asset, balance in self._account.balances.items()
        }

    def _read_order(self, params: Params, now_ns: int) -> Order:
        order = orders.read(params, self._data.market(params), next(self._ids), now_ns)
        filters.check(order, already_open=len(self._resting(params)))
        return order

    def _resting(self, params: Params) -> list[Order]:
        market = self._data.market(params)
        return [order for order in self._account.open.values() if order.market is market]

    def _find(self, params: Params) -> Order | None:
        market = self._data.market(params)
        if "orderId" in params:
            order = self._account.by_id(params.integer("orderId"))
        elif "origClientOrderId" in params:
            order = self._account.by_client_id(params["origClientOrderId"])
        else:
            raise rejections.missing_both("origClientOrderId", "orderId")
        return order if order and order.market is market else None


def _page(rows: list[tuple[int, int, _T]], params: Params, first_id_param: str) -> list[_T]:
    """Of rows of id, time and record: the oldest from a given start, or else the newest."""
    first_id, limit = params.integer(first_id_param, 0), params.limit(default=500, most=1000)
    span_ms = range(params.integer("startTime", 0), params.integer("endTime", 2**63) + 1)
    records = [
        record
        for record_id, time_ns, record in rows
        if record_id >= first_id and time_ns // MILLISECOND in span_ms
    ]
    return records[:limit] if first_id or "startTime" in params else records[-limit:]
