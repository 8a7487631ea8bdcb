"""What a trade moved, and what it earned. A dollar here is a USDC."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Final, Literal, NamedTuple

from paceline.arb.tokens import SOL, USDC, Direction
from paceline.arb.trading.trade import BP, Fate, Trade, whole
from paceline.market.instrument import ZERO

USDT: Final = "USDT"


class Pocket(NamedTuple):
    place: Literal["wallet", "cex"]
    asset: str


_WALLET_SOL: Final = Pocket("wallet", SOL.symbol)
_WALLET_USDC: Final = Pocket("wallet", USDC.symbol)
_CEX_USDT: Final = Pocket("cex", USDT)


class Costs(NamedTuple):
    #: The network's. A pool's fee is inside its price, and no reply states it.
    dex_fee: Decimal = ZERO
    cex_fee: Decimal = ZERO
    #: The quoted spread less the one that was got, over both legs.
    slip: Decimal = ZERO
    tip: Decimal = ZERO
    infra: Decimal = ZERO


class Result(NamedTuple):
    """In dollars. The quoted spread, less every cost, is the net."""

    size: Decimal
    #: Zero if the swap did not fill.
    quoted_spread: Decimal
    costs: Costs
    net: Decimal

    @property
    def executed_spread(self) -> Decimal:
        return self.quoted_spread - self.costs.slip

    def in_bp(self, dollars: Decimal) -> float:
        return float(dollars / self.size / BP)


def movements(trade: Trade) -> Iterator[tuple[Pocket, Decimal]]:
    """Each change that it made to a balance, exactly."""
    token = trade.token
    for swap in trade.swaps:
        yield _WALLET_SOL, whole(SOL, swap.lamports)
        yield _WALLET_USDC, whole(USDC, swap.usdc)
        if token.mint != SOL.mint:
            yield Pocket("wallet", token.symbol), whole(token, swap.tokens)
    for hedge in trade.hedges:
        sign = 1 if hedge.side == "buy" else -1
        yield Pocket("cex", token.symbol), sign * hedge.filled
        yield _CEX_USDT, -sign * hedge.value
        for asset, fee in hedge.fees.items():
            yield Pocket("cex", asset), -fee


def result_of(trade: Trade) -> Result:
    """Tokens that are left over count at the price that the hedge was to get."""
    plan, price = trade.plan, trade.plan.hedge_price
    usdc = tokens = fee = tip = 0
    for swap in trade.swaps:
        usdc, tokens, fee = usdc + swap.usdc, tokens + swap.tokens, fee + swap.fee
        tip += swap.tip if swap.fate is Fate.FILLED else 0

    usdt, cex_fee = whole(trade.token, tokens) * price, ZERO
    for hedge in trade.hedges:
        better_by = hedge.value - hedge.filled * price
        usdt += -better_by if hedge.side == "buy" else better_by
        for asset, paid in hedge.fees.items():
            if asset == trade.symbol:
                cex_fee += paid * price
            else:  # One taken in the venue's own coin counts at the full rate.
                cex_fee += paid if asset == USDT else hedge.value * plan.taker_fee

    executed, quoted = whole(USDC, usdc) + usdt / plan.fx, ZERO
    if trade.is_filled:
        quoted = plan.tokens * price / plan.fx - plan.usdc
        quoted = quoted if trade.direction is Direction.BUY_DEX else -quoted
    lamport = whole(SOL, 1) * plan.sol_price / plan.fx
    costs = Costs(
        fee * lamport, cex_fee / plan.fx, quoted - executed, tip * lamport, plan.infra_usd
    )
    return Result(plan.usdc, quoted, costs, quoted - sum(costs))
