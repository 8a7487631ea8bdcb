"""What a trade does next, from its record alone. No I/O, so a restart decides as the first run did.

swap pending ─► failed or expired
      └─► filled ─► hedge, a few times ─► unwind, a few times ─► stranded
                        └─► hedged            └─► unwound
"""

from decimal import Decimal
from typing import Final, NamedTuple

from paceline.arb.tokens import USDC, Direction
from paceline.arb.trading.settings import TradingSettings
from paceline.arb.trading.trade import BP, Fate, State, Trade, units
from paceline.market.instrument import Instrument
from paceline.orders.model import Side

HEDGES_PER_ROUND: Final = 6
UNWINDS_PER_ROUND: Final = 3


class AwaitSwap(NamedTuple):
    pass


class PlaceHedge(NamedTuple):
    client_id: str
    side: Side
    amount: Decimal


class Unwind(NamedTuple):
    direction: Direction
    amount_in: int
    #: A swap that guarantees less would break the loss cap.
    min_out: int


class Close(NamedTuple):
    state: State


Step = AwaitSwap | PlaceHedge | Unwind | Close


def next_step(trade: Trade, pair: Instrument, settings: TradingSettings, misses: int = 0) -> Step:
    """*misses* counts the unwinds that could not even be built."""
    entry, *unwinds = trade.swaps
    if trade.swaps[-1].fate is Fate.PENDING:
        return AwaitSwap()
    if entry.fate is not Fate.FILLED:
        return Close(State.FAILED if entry.fate is Fate.FAILED else State.EXPIRED)

    exposure, (low, high) = trade.exposure, price_bounds(trade, settings)
    side, amount = hedge_for(exposure, pair, trade.plan.taker_fee)
    if is_dust(amount, low, pair):
        is_unwound = any(swap.fate is Fate.FILLED for swap in unwinds)
        return Close(State.UNWOUND if is_unwound else State.HEDGED)
    if ids := unused_ids(trade):
        return PlaceHedge(ids[0], side, min(amount, pair.max_amount or amount))
    if len(unwinds) + misses >= UNWINDS_PER_ROUND * trade.rounds:
        return Close(State.STRANDED)

    token, fx = trade.token, trade.plan.fx
    if exposure > 0:
        return Unwind(Direction.SELL_DEX, units(token, exposure), units(USDC, exposure * low / fx))
    # A swap fixes its input, so this buys back about the shortfall. The next step sees the rest.
    usdc = -exposure * trade.swap_price / fx
    return Unwind(Direction.BUY_DEX, units(USDC, usdc), units(token, usdc * fx / high))


def unused_ids(trade: Trade) -> list[str]:
    """Every id under which an order could be at the venue without being in the record."""
    return [*map(trade.client_id, range(len(trade.hedges), HEDGES_PER_ROUND * trade.rounds))]


def hedge_for(exposure: Decimal, pair: Instrument, taker_fee: Decimal) -> tuple[Side, Decimal]:
    """A buy's fee comes out of what it buys."""
    if exposure > 0:
        return "sell", pair.round_amount(exposure)
    return "buy", exposure and pair.round_amount(-exposure / (1 - taker_fee))


def is_dust(amount: Decimal, price: Decimal, pair: Instrument) -> bool:
    """Whether the venue would take no order so small."""
    value = amount * pair.round_price(price, "buy")
    return not amount or amount < pair.min_amount or value < pair.min_notional


def price_bounds(trade: Trade, settings: TradingSettings) -> tuple[Decimal, Decimal]:
    price, cap = trade.swap_price, settings.max_loss_bp * BP
    return price * (1 - cap), price * (1 + cap)


def limit_price(
    trade: Trade, side: Side, market: Decimal | None, pair: Instrument, settings: TradingSettings
) -> Decimal:
    """A little beyond *market*, the deepest level needed. With no book to go by, the loss cap."""
    low, high = price_bounds(trade, settings)
    if market is None:
        return pair.round_price(high if side == "buy" else low, side)
    reach = settings.hedge_slippage_bp * BP * (len(trade.hedges) % HEDGES_PER_ROUND + 1)
    wanted = market * (1 + reach if side == "buy" else 1 - reach)
    return pair.round_price(min(max(wanted, low), high), side)
