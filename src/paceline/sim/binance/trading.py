"""The signed spot endpoints."""

import heapq

from paceline.sim import paging
from paceline.sim.account import FEE, Order, SpotAccount, Trade
from paceline.sim.binance import filters, orders
from paceline.sim.binance.host import Host
from paceline.sim.broker import Broker, OrderRules
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import padded
from paceline.sim.market import Level
from paceline.sim.units import MILLISECOND
from paceline.sim.venue import Handler
from paceline.sim.world import World

FILL_CREDIT_DELAY_NS = 250 * MILLISECOND

RULES = OrderRules(
    ("orderId", "origClientOrderId"), filters.MAX_OPEN_ORDERS, rejects_crossing_makers=True
)


class _Account(SpotAccount):
    """The limits count unfilled orders, so a first fill takes one off, a little later."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.credits_due_ns: list[int] = []

    def _trade(self, order: Order, level: Level, now_ns: int, *, maker: bool) -> Trade:
        if not order.filled:
            heapq.heappush(self.credits_due_ns, now_ns + FILL_CREDIT_DELAY_NS)
        return super()._trade(order, level, now_ns, maker=maker)


class Trading:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._listings = host.listings
        self._broker = Broker(host.world, host.tally, RULES, _Account)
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
            "GET /api/v3/rateLimit/order": host.order_counts,
            "GET /sapi/v1/capital/config/getall": self._coins,
        }

    def credit_fills(self, call: Call) -> None:
        credits_due_ns = self._broker.account(call).credits_due_ns
        while credits_due_ns and credits_due_ns[0] <= call.now_ns:
            due_ns = heapq.heappop(credits_due_ns)
            for counter in self._host.order_counters(call):
                counter.add(-1, due_ns)

    def _place(self, call: Call) -> object:
        order = self._read_order(call)
        detail = orders.reply_type(call.params)
        return orders.placed(order, self._broker.place(call, order), detail)

    def _test(self, call: Call) -> object:
        self._broker.check(call, self._read_order(call))
        return {}

    def _cancel(self, call: Call) -> object:
        cancel_id = call.params.optional("newClientOrderId", orders.CLIENT_ID)
        order = self._broker.cancel(call, self._listings.required(call.params), call.params)
        return orders.canceled(order, cancel_id)

    def _cancel_all(self, call: Call) -> object:
        canceled = self._broker.cancel_all(call, self._listings.required(call.params))
        if not canceled:
            raise Failure(Fault.NOT_OPEN)
        return [orders.canceled(order) for order in canceled]

    def _order(self, call: Call) -> object:
        market = self._listings.required(call.params)
        return orders.queried(self._broker.look_up(call, market, call.params))

    def _open_orders(self, call: Call) -> object:
        resting = self._broker.resting(call, self._listings.optional(call.params))
        return [orders.queried(order) for order in resting]

    def _all_orders(self, call: Call) -> object:
        known = self._broker.history(call, self._listings.required(call.params))
        return [orders.queried(o) for o in paging.oldest_first(known, call.params, "orderId")]

    def _trades(self, call: Call) -> object:
        params = call.params
        market = self._listings.required(params)
        trades = self._broker.trades(call, market, params.integer("orderId", 0))
        return [orders.traded(trade) for trade in paging.oldest_first(trades, params, "fromId")]

    def _balances(self, call: Call) -> object:
        return {
            "commissionRates": {"maker": padded(FEE), "taker": padded(FEE)},
            "canTrade": True,
            "updateTime": call.now_ms,
            "accountType": "SPOT",
            "balances": [{"asset": asset, **held} for asset, held in self._holdings(call).items()],
            "permissions": ["SPOT"],
        }

    def _coins(self, call: Call) -> object:
        return [
            {"coin": asset, "name": asset, "trading": True, "networkList": [], **held}
            for asset, held in self._holdings(call).items()
        ]

    def _holdings(self, call: Call) -> dict[str, dict[str, str]]:
        return {
            asset: {"free": padded(balance.free), "locked": padded(balance.locked)}
            for asset, balance in self._broker.account(call).balances.items()
        }

    def _read_order(self, call: Call) -> Order:
        return orders.read(call, self._listings.required(call.params), self._broker)
