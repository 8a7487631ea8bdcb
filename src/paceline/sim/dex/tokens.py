"""The tokens that trade both on the exchanges and on the chain."""

import itertools
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum, auto

from paceline.sim import chain
from paceline.sim.market import Instrument


class Design(StrEnum):
    FIXED_WHIRLPOOL = auto()
    DYNAMIC_WHIRLPOOL = auto()
    RAYDIUM_V4 = auto()


@dataclass(frozen=True)
class Token:
    symbol: str
    mint: str
    decimals: int
    typical_price: Decimal


@dataclass(frozen=True)
class Listing:
    """A token, its pool against USDC, and its pair against USDT."""

    token: Token
    design: Design
    fee_rate: int
    """In millionths."""
    tick: str = "0.0001"
    step: str = "0.01"
    tick_spacing: int = 64
    depth_usd: int = 5_000_000
    """The USDC in a constant-product pool that is as deep near the price."""
    slots_per_trade: int = 3
    """How often other people trade in the pool."""
    address: str | None = None
    """Needed only where it cannot be derived."""

    @property
    def instrument(self) -> Instrument:
        tick, step, price = Decimal(self.tick), Decimal(self.step), self.token.typical_price
        return Instrument(self.token.symbol, "USDT", price, tick, step, Decimal(5))


SOL = Token("SOL", "So11111111111111111111111111111111111111112", 9, Decimal(150))
USDC = Token("USDC", "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v", 6, Decimal(1))
USDT = Token("USDT", "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB", 6, Decimal(1))

PEG = Instrument("USDC", "USDT", Decimal(1), Decimal("0.0001"), Decimal("0.01"), Decimal(5))
USDT_LISTING = Listing(USDT, Design.RAYDIUM_V4, 100, depth_usd=500_000_000)

_REAL = (
    Listing(SOL, Design.FIXED_WHIRLPOOL, 400, "0.01", "0.001", 4, 20_000_000, slots_per_trade=1),
    Listing(
        Token("RAY", "4k3Dyjzvzp8eMZWUXbBCjEvwSkkk59S5iCNLY3QrkX6R", 6, Decimal(3)),
        Design.RAYDIUM_V4,
        2500,
        address="6UmmUiYoBjSrhakAobJw8BvkmJtDVxaeBtbt7rxWo1mg",
    ),
    Listing(
        Token("ORCA", "orcaEKTdK7LKz57vaAYr9QeNsVEPfiu6QeMU1kektZE", 6, Decimal("2.25")),
        Design.FIXED_WHIRLPOOL,
        2000,
    ),
    Listing(
        Token("JUP", "JUPyiwrYJFskUPiHa7hkeR8VUtAeFoSYbKedZNsDvCN", 6, Decimal("0.6")),
        Design.DYNAMIC_WHIRLPOOL,
        2000,
        "0.00001",
        "0.1",
    ),
)
_INVENTED_DECIMALS = (5, 6, 9)


def listings(count: int) -> list[Listing]:
    """The real tokens, and renamed copies of them until there are *count*."""
    return [*_REAL, *map(_invented, range(len(_REAL), count))]


def _invented(index: int) -> Listing:
    model, symbol = _REAL[index % len(_REAL)], f"TOK{index + 1:03}"
    # A Whirlpool's token A is the one with the lower key.
    candidates = (chain.invented(f"{symbol} mint {attempt}") for attempt in itertools.count())
    mint = next(mint for mint in candidates if chain.key(mint) < chain.key(USDC.mint))
    decimals = _INVENTED_DECIMALS[index % len(_INVENTED_DECIMALS)]
    token = Token(symbol, mint, decimals, model.token.typical_price)
    return replace(model, token=token, address=None)
