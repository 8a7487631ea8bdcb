"""Orders, matching and balances for one account, in no venue's wire format."""

from abc import ABC, abstractmethod
from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from paceline.sim.errors import Failure, Fault
from paceline.sim.market import BEAT_NS, Level, Market
from paceline.sim.world import World

FEE = Decimal("0.001")
ORDERS_KEPT = 20_000
OPENING_VALUE = 1_000_000

_ZERO = Decimal(0)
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


@dataclass
class Balance:
    free: Decimal
    locked: Decimal = _ZERO

    @property
    def total(self) -> Decimal:
        return self.free + self.locked


@dataclass(eq=False)
class Order:
    """An order without a `price` is a market order."""

    id: int
    client_id: str
    named: bool
    """Whether the client chose `client_id`."""
    market: Market
    buying: bool
    quantity: Decimal
    price: Decimal | None
    execution: Execution
    placed_ns: int
    updated_ns: int
    value_asked: Decimal | None = None
    """The size of a market order that gave it in the quote asset."""
    reduce_only: bool = False
    state: State = State.OPEN
    filled: Decimal = _ZERO
    filled_value: Decimal = _ZERO
    fee: Decimal = _ZERO

    @property
    def time_ns(self) -> int:
        return self.placed_ns

    @property
    def given_id(self) -> str:
        return self.client_id if self.named else ""

    @property
    def average_price(self) -> Decimal:
        return self.filled_value / self.filled if self.filled else _ZERO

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

    def is_crossing_maker(self) -> bool:
        return self.execution is Execution.MAKER_ONLY and bool(_matches(self))


@dataclass(frozen=True)
class Trade:
    id: int
    order: Order
    price: Decimal
    size: Decimal
    fee: Decimal
    maker: bool
    time_ns: int


class Account(ABC):
    """Call `catch_up` before anything else, so that resting orders have met the moving price."""

    def __init__(self, world: World) -> None:
        self.open: dict[str, Order] = {}
        self.open_counts: Counter[Market] = Counter()
        self.closed: OrderedDict[int, Order] = OrderedDict()
        self.trades: deque[Trade] = deque(maxlen=ORDERS_KEPT)
        self._ids = world.ids
        self._open_by_id: dict[int, Order] = {}
        self._latest_by_client_id: OrderedDict[str, Order] = OrderedDict()
        self._beat = 0

    @abstractmethod
    def _can_afford(self, order: Order, worst_case: list[Level]) -> bool: ...

    @abstractmethod
    def _settle(self, order: Order, price: Decimal, size: Decimal) -> Decimal:
        """Move the funds for one fill, and return its fee."""

    @abstractmethod
    def _lock(self, order: Order, price: Decimal, size: Decimal) -> None:
        """Set funds aside for *size* of a resting order, or release them if it is negative."""

    def _fillable(self, order: Order) -> Decimal:
        return order.remaining

    def by_id(self, order_id: int) -> Order | None:
        return self._open_by_id.get(order_id) or self.closed.get(order_id)

    def by_client_id(self, client_id: str) -> Order | None:
        return self.open.get(client_id) or self._latest_by_client_id.get(client_id)

    def place(self, order: Order) -> list[Trade]:
        matches = _matches(order)
        worst_case = matches if order.price is None else [Level(order.price, order.quantity)]
        if not self._can_afford(order, worst_case):
            raise Failure(Fault.NO_FUNDS)

        maker_only = order.execution is Execution.MAKER_ONLY
        complete = sum(size for _, size in matches) == order.quantity and not maker_only
        rests = not matches if maker_only else order.execution is Execution.REST and not complete
        if maker_only or (order.execution is Execution.ALL_OR_NOTHING and not complete):
            matches = []
        trades = [self._trade(order, level, order.placed_ns, maker=False) for level in matches]
        if rests:
            self._put_on_book(order)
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
        now_ns = beat * BEAT_NS
        prices = {market: market.best_prices(now_ns) for market in +self.open_counts}
        for order in [o for o in self.open.values() if o.accepts(prices[o.market][o.buying])]:
            assert order.price is not None
            self._take_off_book(order)
            if size := self._fillable(order):
                self._trade(order, Level(order.price, size), now_ns, maker=True)
            self._close(order, State.EXPIRED if order.remaining else State.FILLED, now_ns)

    def _trade(self, order: Order, level: Level, now_ns: int, *, maker: bool) -> Trade:
        price, size = level
        fee = self._settle(order, price, size)
        order.filled += size
        order.filled_value += price * size
        order.fee += fee
        self.trades.append(Trade(next(self._ids), order, price, size, fee, maker, now_ns))
        return self.trades[-1]

    def _put_on_book(self, order: Order) -> None:
        assert order.price is not None
        self.open[order.client_id] = self._open_by_id[order.id] = order
        self.open_counts[order.market] += 1
        self._lock(order, order.price, order.remaining)

    def _take_off_book(self, order: Order) -> None:
        assert order.price is not None
        del self.open[order.client_id], self._open_by_id[order.id]
        self.open_counts[order.market] -= 1
        self._lock(order, order.price, -order.remaining)

    def _close(self, order: Order, state: State, now_ns: int) -> None:
        order.state, order.updated_ns = state, now_ns
        self.closed[order.id] = order
        self._latest_by_client_id[order.client_id] = order
        self._latest_by_client_id.move_to_end(order.client_id)
        for history in (self.closed, self._latest_by_client_id):
            if len(history) > ORDERS_KEPT:
                history.popitem(last=False)


class SpotAccount(Account):
    """Opens with about the same value of every asset. Fees come out of what a trade brings in."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        pairs = [market.instrument for market in world.markets]
        prices = {"USDT": Decimal(1), "USDC": Decimal(1)}
        prices |= {pair.base: pair.typical_price for pair in pairs if pair.quote == "USDT"}
        self.balances = {asset: Balance(OPENING_VALUE // price) for asset, price in prices.items()}

    def _can_afford(self, order: Order, worst_case: list[Level]) -> bool:
        return sum(order.cost(*level) for level in worst_case) <= self.balances[order.pays].free

    def _settle(self, order: Order, price: Decimal, size: Decimal) -> Decimal:
        proceeds = size if order.buying else price * size
        fee = round(proceeds * FEE, 8)
        self.balances[order.pays].free -= order.cost(price, size)
        self.balances[order.receives].free += proceeds - fee
        return fee

    def _lock(self, order: Order, price: Decimal, size: Decimal) -> None:
        self.balances[order.pays].free -= order.cost(price, size)
        self.balances[order.pays].locked += order.cost(price, size)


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
