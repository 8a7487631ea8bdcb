"""The tokens to watch, and their amounts. Each mint's amounts go by its own decimals."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Final, NamedTuple

from paceline.arb.settings import TokenSettings
from paceline.errors import ConfigError, choices
from paceline.venues.jupiter import Swap
from paceline.venues.solana.mints import MINTS
from paceline.venues.solana.pool_specs import DEFAULT_POOLS, PoolSpec


class Direction(StrEnum):
    BUY_DEX = "buy_dex"  # and sell on the CEX
    SELL_DEX = "sell_dex"  # and buy on the CEX


class Token(NamedTuple):
    symbol: str
    mint: str
    decimals: int
    priority: float = 1
    pool: PoolSpec | None = None

    @property
    def pair(self) -> str:
        """Its market on the CEX."""
        return f"{self.symbol}/USDT"

    def units(self, amount: float) -> int:
        return round(amount * 10.0**self.decimals)

    def amount(self, units: int) -> float:
        return units / 10.0**self.decimals

    def swap(self, direction: Direction, amount_in: int) -> Swap:
        if direction is Direction.BUY_DEX:
            return Swap(USDC.mint, self.mint, amount_in)
        return Swap(self.mint, USDC.mint, amount_in)

    def input_worth(self, direction: Direction, usd: float, price: float) -> int:
        """The input of a swap of about *usd*, with the token at *price*."""
        return USDC.units(usd) if direction is Direction.BUY_DEX else self.units(usd / price)


USDC: Final = Token("USDC", MINTS["USDC"], 6)
BUILT_IN: Final = {
    symbol: Token(symbol, MINTS[symbol], decimals)
    for symbol, decimals in {"SOL": 9, "RAY": 6, "ORCA": 6, "JUP": 6}.items()
}
SOL: Final = BUILT_IN["SOL"]


def resolve(symbols: Iterable[str], configured: Mapping[str, TokenSettings]) -> list[Token]:
    settings = {symbol.upper(): each for symbol, each in configured.items()}
    by_mint: dict[str, Token] = {USDC.mint: USDC}
    for symbol in dict.fromkeys(symbol.strip().upper() for symbol in symbols):
        token = _token(symbol, settings.get(symbol, TokenSettings()))
        if (other := by_mint.setdefault(token.mint, token)) is not token:
            raise ConfigError(f"arb.tokens.{symbol} has the mint of {other.symbol}.")
    return [*by_mint.values()][1:]


def _token(symbol: str, settings: TokenSettings) -> Token:
    if not (symbol.isascii() and symbol.isalnum()):
        raise ConfigError(f"{symbol!r} is not a token's symbol. Write one like SOL.")
    mint, decimals = settings.mint, settings.decimals
    if known := BUILT_IN.get(symbol):
        mint, decimals = mint or known.mint, known.decimals if decimals is None else decimals
    if mint is None or decimals is None:
        raise ConfigError(
            f"{symbol} is not built in, so [arb.tokens.{symbol}] needs its mint and its decimals. "
            f"{choices(symbol, BUILT_IN)}"
        )
    return Token(symbol, mint, decimals, settings.priority, _pool(symbol, mint, settings))


def _pool(symbol: str, mint: str, settings: TokenSettings) -> PoolSpec | None:
    if not settings.stream:
        return None
    if settings.whirlpool:
        return PoolSpec("whirlpool", settings.whirlpool, mint)
    if settings.raydium:
        return PoolSpec("raydium", settings.raydium, mint)
    default = DEFAULT_POOLS.get(symbol)
    return default if default and default.mint == mint else None
