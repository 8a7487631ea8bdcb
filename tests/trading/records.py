"""A trade with round numbers: 10 SOL for $1,500, which the CEX values at $1,510."""

from decimal import Decimal

from msgspec.structs import replace

from paceline.arb.tokens import SOL, Direction
from paceline.arb.trading.journal import Contents, Halt, Owner
from paceline.arb.trading.trade import Fate, Hedge, Mode, Plan, State, Swap, Trade
from paceline.market.instrument import Instrument

D = Decimal
OWNER = Owner(Mode.SIMULATED, "bybit", "wallet")
PAIR = Instrument(
    base="SOL",
    quote="USDT",
    venue_symbol="SOLUSDT",
    tick=D("0.01"),
    step=D("0.001"),
    min_notional=D(5),
)
PLAN = Plan(D(10), D(1500), D(151), D(100), D(1), D("0.001"), D("0.02"), D(4))
SENT = Swap("sig", 9 * 10**9, tip=10**6)
BOUGHT = replace(SENT, fate=Fate.FILLED, tokens=10**10, usdc=-1500 * 10**6, fee=10**5)
BOUGHT = replace(BOUGHT, lamports=BOUGHT.tokens - BOUGHT.fee - BOUGHT.tip)
SOLD = replace(BOUGHT, tokens=-BOUGHT.tokens, usdc=-BOUGHT.usdc)
FAILED = replace(SENT, fate=Fate.FAILED, fee=10**5, lamports=-(10**5))


def trade(swap=BOUGHT, *hedges, **fields):
    made = Trade("t", "SOL", SOL.mint, 9, Direction.BUY_DEX, PLAN, D(0), 1000, (swap,), hedges)
    return replace(made, **fields)


def sale(amount, price=151):
    value = D(amount) * D(price)
    return Hedge("th0", "sell", D(amount), value, {"USDT": value / 1000})


def hedged(price=151, **fields):
    ending = {"state": State.HEDGED, "landed_ms": 1500, "closed_ms": 1520}
    return trade(BOUGHT, sale(10, price), **ending | fields)


def failed(**fields):
    return trade(FAILED, **{"state": State.FAILED, "closed_ms": 1500} | fields)


def contents(*trades):
    return Contents(OWNER, list(trades), [], Halt())
