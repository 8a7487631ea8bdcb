"""What is left of a spread once everything is paid. A dollar here is a USDC."""

from typing import Final, NamedTuple

from paceline.arb.settings import Costs
from paceline.arb.tokens import Direction
from paceline.market.fx import BP, Rate

LAMPORTS: Final = 1e9


class Profit(NamedTuple):
    """In dollars."""

    #: At the FX mid. The pool's fee, and the price impact on both sides, are already out of it.
    gross: float
    taker_fee: float
    #: Crossing the USDC/USDT spread.
    fx: float
    network_fee: float
    tip: float

    @property
    def net(self) -> float:
        return self.gross - self.taker_fee - self.fx - self.network_fee - self.tip


class Tariff:
    """The costs at one FX rate. The CEX takes its fee from the coin received."""

    __slots__ = ("_costs", "_kept", "per_usdt_bought", "per_usdt_sold", "rate")

    def __init__(self, costs: Costs, rate: Rate) -> None:
        self.rate = rate
        self._costs = costs
        self._kept = 1 - costs.taker_fee_bp * BP
        #: The dollars that a USDT's worth of tokens brings on the CEX, and what it costs there.
        self.per_usdt_sold = self._kept / rate.ask
        self.per_usdt_bought = 1 / (self._kept * rate.bid)

    def hedge(self, direction: Direction, tokens: float) -> float:
        """How many tokens to trade on the CEX, to end up holding as many as before the swap."""
        return tokens if direction is Direction.BUY_DEX else tokens / self._kept

    def profit(self, direction: Direction, usdc: float, usdt: float, sol_price: float) -> Profit:
        """*usdc* is the swap's side in dollars, and *usdt* the hedge's value before its fee."""
        rate, costs = self.rate, self._costs
        mid = rate.mid
        fee = usdt * (1 - self._kept) / mid
        if direction is Direction.BUY_DEX:
            gross, fx = usdt / mid - usdc, usdt * self._kept * (1 / mid - 1 / rate.ask)
        else:
            gross, fx = usdc - usdt * self._kept / mid, usdt * (1 / rate.bid - 1 / mid)
        lamport = sol_price / mid / LAMPORTS
        return Profit(
            gross, fee, fx, costs.network_fee_lamports * lamport, costs.tip_lamports * lamport
        )
