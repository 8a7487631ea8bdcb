"""A futures account: one-way positions on cross margin, without funding or liquidation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from paceline.sim.account import OPENING_VALUE, Account
from paceline.sim.errors import Failure, Fault
from paceline.sim.market import Level, Market
from paceline.sim.orders import Order, Trade
from paceline.sim.world import World

FEE = Decimal("0.0005")
_ZERO = Decimal(0)


@dataclass
class Position:
    """`size` is negative when short."""

    size: Decimal = _ZERO
    entry_price: Decimal = _ZERO
    leverage: int = 20

    def reducible_by(self, order: Order) -> Decimal:
        return max(_ZERO, -self.size if order.buying else self.size)

    def profit(self, price: Decimal) -> Decimal:
        return (price - self.entry_price) * self.size

    def margin(self, price: Decimal) -> Decimal:
        return abs(self.size) * price / self.leverage

    def trade(self, change: Decimal, price: Decimal) -> Decimal:
        """Buy *change*, or sell if it is negative, and return the profit that this realises."""
        old, self.size = self.size, self.size + change
        if old * change >= 0:
            self.entry_price = (self.entry_price * old + price * change) / self.size
            return _ZERO
        closed = min(abs(old), abs(change)).copy_sign(old)
        realised = (price - self.entry_price) * closed
        if old * self.size <= 0:
            self.entry_price = price if self.size else _ZERO
        return realised


class MarginAccount(Account):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.wallet = Decimal(OPENING_VALUE)
        self.positions: defaultdict[Market, Position] = defaultdict(Position)
        self._resting_value: defaultdict[Market, Decimal] = defaultdict(Decimal)

    def unrealised(self, now_ns: int) -> Decimal:
        return _total(p.profit(market.price(now_ns)) for market, p in self.positions.items())

    def margin(self, now_ns: int) -> Decimal:
        """What the positions and the resting orders tie up."""
        return _total(
            position.margin(market.price(now_ns)) + self._resting_value[market] / position.leverage
            for market, position in self.positions.items()
        )

    def available(self, now_ns: int) -> Decimal:
        return self.wallet + self.unrealised(now_ns) - self.margin(now_ns)

    def place(self, order: Order) -> list[Trade]:
        if order.reduce_only:
            order.quantity = self._fillable(order)
            if not order.quantity:
                raise Failure(Fault.NOT_REDUCING)
        return super().place(order)

    def _can_afford(self, order: Order, worst_case: list[Level]) -> bool:
        position = self.positions[order.market]
        if order.quantity <= position.reducible_by(order):
            return True
        value = _total(price * size for price, size in worst_case)
        return value / position.leverage <= self.available(order.placed_ns)

    def _fillable(self, order: Order) -> Decimal:
        if order.reduce_only:
            return min(order.remaining, self.positions[order.market].reducible_by(order))
        return order.remaining

    def _settle(self, order: Order, price: Decimal, size: Decimal) -> Decimal:
        fee = round(price * size * FEE, 8)
        realised = self.positions[order.market].trade(size if order.buying else -size, price)
        self.wallet += realised - fee
        return fee

    def _lock(self, order: Order, price: Decimal, size: Decimal) -> None:
        if not order.reduce_only:
            self._resting_value[order.market] += price * size


def _total(amounts: Iterable[Decimal]) -> Decimal:
    return sum(amounts, _ZERO)
