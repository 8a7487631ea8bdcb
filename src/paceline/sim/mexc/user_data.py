"""MEXC's listen keys, and the private channels that they open."""

from dataclasses import dataclass

from paceline.sim.binance.formats import symbol
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import plain
from paceline.sim.messages import Frame
from paceline.sim.mexc.feeds import push
from paceline.sim.orders import Execution, Order, OrderEvent, State
from paceline.sim.units import HOUR, MILLISECOND
from paceline.sim.venue import Handler, Venue

_ORDERS = "spot@private.orders.v3.api.pb"
_DEALS = "spot@private.deals.v3.api.pb"
BALANCES = "spot@private.account.v3.api.pb"
_ORDERS_BODY, _DEALS_BODY = 304, 306
_LIMIT_TYPES = {
    Execution.REST: 1,
    Execution.MAKER_ONLY: 2,
    Execution.EXPIRE: 3,
    Execution.ALL_OR_NOTHING: 4,
}
_MARKET_TYPE = 5


@dataclass
class ListenKey:
    api_key: str
    account: str
    expires_ns: int


class ListenKeys:
    def __init__(self, venue: Venue) -> None:
        self._venue = venue
        self._keys: dict[str, ListenKey] = {}
        self.handlers: dict[str, Handler] = {
            "POST /api/v3/userDataStream": self._create,
            "GET /api/v3/userDataStream": lambda call: {"listenKey": self._owned(call)},
            "PUT /api/v3/userDataStream": lambda call: self._expire_in(HOUR, call),
            "DELETE /api/v3/userDataStream": lambda call: self._expire_in(0, call),
        }

    def get(self, name: str, now_ns: int) -> ListenKey | None:
        key = self._keys.get(name)
        return key if key and now_ns < key.expires_ns else None

    def _owned(self, call: Call) -> list[str]:
        self._keys = {name: key for name, key in self._keys.items() if call.now_ns < key.expires_ns}
        account = self._venue.world.account_of(call)
        return [name for name, key in self._keys.items() if key.account == account]

    def _create(self, call: Call) -> object:
        world = self._venue.world
        if len(self._owned(call)) >= self._venue.meters.limit("listen_keys").capacity:
            call.arrival.refused_by = "listen_keys"
            raise Failure(Fault.RATE_LIMIT)
        name = world.rng.randbytes(32).hex()
        self._keys[name] = ListenKey(call.api_key, world.account_of(call), call.now_ns + HOUR)
        return {"listenKey": name}

    def _expire_in(self, span_ns: int, call: Call) -> object:
        name = call.params.text("listenKey")
        if name not in self._owned(call):
            raise Failure(Fault.INVALID, "listenKey")
        self._keys[name].expires_ns = call.now_ns + span_ns
        return {"listenKey": name}


def _order_frame(event: OrderEvent) -> Frame:
    order = event.order
    value = order.value_asked or (order.price or 0) * order.quantity
    fields: dict[int, int | str] = {
        1: str(order.id),
        2: order.given_id,
        3: plain(order.price or 0),
        4: plain(order.quantity),
        5: plain(value),
        6: plain(order.average_price),
        7: _MARKET_TYPE if order.price is None else _LIMIT_TYPES[order.execution],
        8: _trade_type(order),
        11: plain(order.remaining),
        13: plain(order.filled),
        14: plain(order.filled_value),
        15: _status(order),
        16: order.placed_ns // MILLISECOND,
    }
    return push(
        _ORDERS, symbol(order.market), order.updated_ns // MILLISECOND, _ORDERS_BODY, fields
    )


def _deal_frame(event: OrderEvent) -> Frame | None:
    order, trade = event.order, event.trade
    if trade is None:
        return None
    time_ms = trade.time_ns // MILLISECOND
    fields: dict[int, int | str] = {
        1: plain(trade.price),
        2: plain(trade.size),
        3: plain(trade.price * trade.size),
        4: _trade_type(order),
        5: trade.maker,
        7: f"{trade.id}X1",  # In MEXC's samples, REST's ids have no such ending.
        8: order.given_id,
        9: str(order.id),
        10: plain(trade.fee),
        11: order.receives,
        12: time_ms,
    }
    return push(_DEALS, symbol(order.market), time_ms, _DEALS_BODY, fields)


CHANNELS = {_ORDERS: _order_frame, _DEALS: _deal_frame}


def _trade_type(order: Order) -> int:
    return 1 if order.buying else 2


def _status(order: Order) -> int:
    if order.state is State.OPEN:
        return 3 if order.filled else 1
    if order.state is State.FILLED:
        return 2
    return 5 if order.filled else 4
