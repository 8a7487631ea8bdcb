"""The `[arb]` table of `paceline.toml`."""

from pathlib import Path
from typing import Annotated, Final, Literal

from msgspec import Meta

from paceline.arb.trading.settings import TradingSettings
from paceline.config import Table, convert, load_config
from paceline.market.fx import FxLimits
from paceline.net.concurrency import ConcurrencyLimits
from paceline.venues.jupiter import Routing

JUPITER_KEY_VARIABLE: Final = "PACELINE_JUPITER_KEY"
SOLANA_URL_VARIABLE: Final = "PACELINE_SOLANA_URL"

Address = Annotated[str, Meta(pattern=r"^[1-9A-HJ-NP-Za-km-z]{32,44}\Z")]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Lamports = Annotated[int, Meta(ge=0, le=10**9)]
Millis = Annotated[float, Meta(ge=1, le=60_000)]
Seconds = Annotated[float, Meta(ge=1, le=86_400)]
Share = Annotated[float, Meta(gt=0, le=1)]
Bp = Annotated[float, Meta(gt=0, le=10_000)]


class TokenSettings(Table, frozen=True):
    """SOL, RAY, ORCA and JUP need none of this. Any other token needs its mint and decimals."""

    mint: Address | None = None
    decimals: Annotated[int, Meta(ge=0, le=18)] | None = None
    #: Its share of Jupiter's quota, against the other tokens'.
    priority: Annotated[float, Meta(ge=0.01, le=100)] = 1
    #: Its pool against USDC, by one of these two.
    whirlpool: Address | None = None
    raydium: Address | None = None
    #: Off, it is polled at Jupiter even if it has a pool.
    stream: bool = True

    def __post_init__(self) -> None:
        if self.whirlpool and self.raydium:
            raise ValueError("a token has one pool: give whirlpool or raydium, not both")


class Gate(Table, frozen=True):
    max_age_diff_ms: Millis = 250
    max_age_ms: Millis = 250
    #: A wider spread in our favour is taken for a wrong price.
    max_spread_bp: Bp = 500
    #: A book that neither its stream nor a REST check has vouched for this long gives no price.
    book_timeout_ms: Annotated[float, Meta(ge=500, le=60_000)] = 2000


class Costs(Table, frozen=True):
    taker_fee_bp: Annotated[float, Meta(ge=0, le=1000)] = 10
    #: For the signature and for priority.
    network_fee_lamports: Lamports = 25_000
    tip_lamports: Lamports = 0

    def __post_init__(self) -> None:
        if 0 < (fee := self.taker_fee_bp) < 0.5:
            raise ValueError(f"taker_fee_bp = {fee:g} is ambiguous: write 10 for 0.1%")


class JupiterSettings(Routing, frozen=True):
    api: Literal["quote", "build"] = "quote"
    #: The wallet's address, which `api = "build"` needs.
    taker: Address | None = None
    timeout_ms: Millis = 500
    #: The part of the quota that goes on routine quotes. The rest is for candidates.
    routine_share: Annotated[float, Meta(ge=0.05, le=0.95)] = 0.75

    def __post_init__(self) -> None:
        if self.api == "build" and not self.taker:
            raise ValueError('api = "build" needs taker, the address of a wallet')


class Cache(Table, frozen=True):
    ttl_ms: Millis = 300
    size: Count = 512


class Slo(Table, frozen=True):
    quote_to_submit_ms: Millis = 250
    compare_age_diff_ms: Millis = 250
    uncomparable_rate: Share = 0.20
    #: The span over which those three are measured.
    window_s: Annotated[float, Meta(ge=1, le=3600)] = 60
    demote_after_s: Seconds = 180
    restore_after_s: Seconds = 120


class StaleControl(Table, frozen=True):
    share: Share = 0.25
    after_s: Seconds = 300
    recover_after_s: Seconds = 300
    #: While it is on: the part of the TTL that is left, and the cap on parallel quotes.
    ttl_share: Share = 0.5
    parallel: Count = 4


class Pools(Table, frozen=True):
    #: Off, every token is polled at Jupiter.
    stream: bool = True
    #: A confirmed pool is a slot or more old, and shows spreads that are gone.
    commitment: Literal["processed", "confirmed"] = "processed"
    cross_check_s: Seconds = 30
    max_disagreement_bp: Bp = 20
    bench_after: Count = 3
    bench_s: Seconds = 600


class Settings(Table, frozen=True):
    cex: Literal["bybit", "binance", "okx", "mexc"] = "bybit"
    tokens: dict[str, TokenSettings] = {}  # noqa: RUF012 - msgspec copies it
    #: Symbols and mints.
    deny: tuple[str, ...] = ()
    watch_new_tokens_s: Annotated[float, Meta(ge=0, le=30 * 86_400)] = 7200
    #: Jupiter is asked for these. A pool is searched from the first to the last.
    sizes_usd: Annotated[
        tuple[Annotated[float, Meta(ge=1, le=1e8)], ...], Meta(min_length=1, max_length=8)
    ] = (100, 500, 2000)
    min_profit_usd: Annotated[float, Meta(ge=0, le=1e8)] = 0.05
    cycle_s: Annotated[float, Meta(ge=0.05, le=60)] = 0.5
    #: How often DefiLlama is asked. Zero is never.
    context_s: Annotated[float, Meta(ge=0, le=86_400)] = 3600
    gate: Gate = Gate()
    costs: Costs = Costs()
    fx: FxLimits = FxLimits()
    jupiter: JupiterSettings = JupiterSettings()
    cache: Cache = Cache()
    parallel: ConcurrencyLimits = ConcurrencyLimits()
    slo: Slo = Slo()
    stale: StaleControl = StaleControl()
    pools: Pools = Pools()
    trading: TradingSettings = TradingSettings()

    def __post_init__(self) -> None:
        if list(self.sizes_usd) != sorted(set(self.sizes_usd)):
            raise ValueError("sizes_usd must rise from the smallest size to the largest")
        if 0 < self.context_s < 60:
            raise ValueError("context_s must be 60 or more, or 0 for never")


def load_settings(path: Path | None) -> Settings:
    return convert(load_config(path).arb, Settings, str(path), "arb")
