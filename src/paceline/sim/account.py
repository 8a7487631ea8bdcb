"""Balances, orders and matching for one spot account, in no venue's wire format."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from paceline.sim.market import BEAT_NS, INSTRUMENTS, Level, Market

FEE = Decimal("0.001")
ORDERS_KEPT = 20_000

_ZERO = Decimal(0)
_OPENING_VALUE = 1_000_000
_MAX_BEATS_SEARCHED = 240


class Execution(Enum):
    """What becomes of the part of an order that cannot trade at once."""

    REST = auto()
    EXPIRE = auto()
    ALL_OR_NOTHING = auto()
    MAKER_ONLY = auto()


class State(Enum):
    OPEN = auto()
    FILLED = auto()
    CANCELED = auto()
    EXPIRED = auto()


class Declined(Exception):
    """The order was not accepted, and nothing changed."""


class DuplicateId(Declined): ...


class InsufficientFunds(Declined): ...


class WouldTake(Declined): ...


@dataclass
class Balance:
    free: Decimal
    locked: Decimal = _ZERO


@dataclass(eq=False)
class Order:
    """An order without a `price` is a market order."""

    id: int
    client_id: str
    market: Market
    buying: bool
    quantity: Decimal
    price: Decimal | None
    execution: Execution
    placed_ns: int
    updated_ns: int
    state: State = State.OPEN
    filled: Decimal = _ZERO
    filled_value: Decimal = _ZERO

    @property
    def remaining(self) -> Decimal:
        return self.quantity - self.filled

    @property
    def pays(self) -> str:
        return self.market.instrument.quote if self.buying else self.market.instrument.base

    @property
    def receives(self) -> str:
        return self.market.instrument.base if self.buying else self.market.instrument.quote

    def cost(self, price: Decimal, size: Decimal) -> Decimal:
        return price * size if self.buying else size

    def accepts(self, price: Decimal) -> bool:
        return self.price is None or (price <= self.price if self.buying else price >= self.price)


@dataclass(frozen=True)
class Trade:
    id: int
    order: Order
    price: Decimal
    size: Decimal
    fee: Decimal
    maker: bool
    time_ns: int


def _opening_balances() -> dict[str, Balance]:
    """About the same value of every asset."""
    prices = {"USDT": Decimal(1), "USDC": Decimal(1)}
    prices |= {pair.base: pair.typical_price for pair in INSTRUMENTS if pair.quote == "USDT"}
    return {asset: Balance(_OPENING_VALUE // price) for asset, price in prices.items()}


@dataclass
class Account:
    """Call `catch_up` before anything else, so that resting orders have met the moving price."""

    ids: Iterator[int]
    on_first_fill: Callable[[int], None]
    balances: dict[str, Balance] = field(default_factory=_opening_balances)
    open: dict[str, Order] = field(default_factory=dict)
    closed: OrderedDict[int, Order] = field(default_factory=OrderedDict)
    trades: deque[Trade] = field(default_factory=lambda: deque(maxlen=ORDERS_KEPT))
    _latest_by_client_id: OrderedDict[str, Order] = field(default_factory=OrderedDict)
    _beat: int = 0

    def by_id(self, order_id: int) -> Order | None:
        still_open = (order for order in self.open.values() if order.id == order_id)
        return self.closed.get(order_id) or next(still_open, None)

    def by_client_id(self, client_id: str) -> Order | None:
        return self.open.get(client_id) or self._latest_by_client_id.get(client_id)

    def place(self, order: Order) -> list[Trade]:
        if order.client_id in self.open:
            raise DuplicateId
        matches = _matches(order)
        if matches and order.execution is Execution.MAKER_ONLY:
            raise WouldTake
        worst_case = matches if order.price is None else [Level(order.price, order.quantity)]
        if sum(order.cost(*level) for level in worst_case) > self.balances[order.pays].free:
            raise InsufficientFunds

        complete = sum(size for _, size in matches) == order.quantity
        if order.execution is Execution.ALL_OR_NOTHING and not complete:
            matches = []
        trades = [self._trade(order, level, order.placed_ns, maker=False) for level in matches]
        if not complete and order.execution in (Execution.REST, Execution.MAKER_ONLY):
            self.open[order.client_id] = order
            self._lock(order, +1)
        else:
            self._close(order, State.FILLED if complete else State.EXPIRED, order.placed_ns)
        return trades

    def cancel(self, order: Order, now_ns: int) -> None:
        self._take_off_book(order)
        self._close(order, State.CANCELED, now_ns)

    def catch_up(self, now_ns: int) -> None:
        """Fill the resting orders that the price has reached since the last call."""
        since, self._beat = self._beat, max(self._beat, now_ns // BEAT_NS)
        if not self.open or since == self._beat:
            return
        stride = -(-(self._beat - since) // _MAX_BEATS_SEARCHED)
        for beat in reversed(range(self._beat, since, -stride)):
            self._fill_crossed(beat)

    def _fill_crossed(self, beat: int) -> None:
        for order in list(self.open.values()):
            opposite_rung = order.market.bid_rung(beat) + (1 if order.buying else 0)
            if order.accepts(order.market.instrument.price(opposite_rung)):
                assert order.price is not None
                self._take_off_book(order)
                self._trade(order, Level(order.price, order.remaining), beat * BEAT_NS, maker=True)
                self._close(order, State.FILLED, beat * BEAT_NS)

    def _trade(self, order: Order, level: Level, now_ns: int, *, maker: bool) -> Trade:
        if not order.filled:
            self.on_first_fill(now_ns)
        price, size = level
        proceeds = size if order.buying else price * size
        fee = round(proceeds * FEE, 8)
        self.balances[order.pays].free -= order.cost(price, size)
        self.balances[order.receives].free += proceeds - fee
        order.filled += size
        order.filled_value += price * size
        self.trades.append(Trade(next(self.ids), order, price, size, fee, maker, now_ns))
        return self.trades[-1]

    def _take_off_book(self, order: Order) -> None:
        del self.open[order.client_id]
        self._lock(order, -1)

    def _lock(self, order: Order, sign: int) -> None:
        assert order.price is not None
        amount = sign * order.cost(order.price, order.remaining)
        self.balances[order.pays].free -= amount
        self.balances[order.pays].locked += amount

    def _close(self, order: Order, state: State, now_ns: int) -> None:
        order.state, order.updated_ns = state, now_ns
        self.closed[order.id] = order
        self._latest_by_client_id[order.client_id] = order
        self._latest_by_client_id.move_to_end(order.client_id)
        for history in (self.closed, self._latest_by_client_id):
            if len(history) > ORDERS_KEPT:
                history.popitem(last=False)


def _matches(order: Order) -> list[Level]:
    """The levels that *order* would take right now, and how much of each."""
    book = order.market.asks if order.buying else order.market.bids
    wanted, matches = order.quantity, []
    for price, size in book(order.placed_ns):
        if not wanted or not order.accepts(price):
            break
        matches.append(Level(price, min(size, wanted)))
        wanted -= matches[-1].size
    return matches
