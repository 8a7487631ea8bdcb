"""The `[arb.trading]` table of `paceline.toml`."""

from decimal import Decimal
from typing import Annotated, Final, NamedTuple

from msgspec import Meta

from paceline.config import Table
from paceline.errors import ConfigError
from paceline.market.instrument import exactly

Dollars = Annotated[float, Meta(gt=0, le=1e8)]


class Caps(NamedTuple):
    max_trade_usd: Decimal
    max_exposure_usd: Decimal
    max_daily_loss_usd: Decimal


_PRACTICE_CAPS: Final = Caps(Decimal(2000), Decimal(8000), Decimal(500))


class TradingSettings(Table, frozen=True):
    #: Live trading needs all three.
    max_trade_usd: Dollars | None = None
    max_exposure_usd: Dollars | None = None
    max_daily_loss_usd: Dollars | None = None
    #: No hedge or unwind is priced further than this from the swap's price.
    max_loss_bp: Annotated[int, Meta(ge=1, le=1000)] = 100
    #: How far beyond the book a first hedge may fill. Each further one adds as much.
    hedge_slippage_bp: Annotated[int, Meta(ge=0, le=1000)] = 10
    max_failures: Annotated[int, Meta(ge=1, le=1_000_000)] = 3
    #: Never traded, so that fees and rent can always be paid.
    sol_reserve: Annotated[float, Meta(ge=0.005, le=1000)] = 0.05
    #: Alert when either venue has less than this share of a token, or of the dollars.
    rebalance_share: Annotated[float, Meta(ge=0, lt=0.5)] = 0.1
    #: Servers and subscriptions, as charged to each trade.
    infra_usd_per_trade: Annotated[float, Meta(ge=0, le=1000)] = 0
    paper_swap_ms: Annotated[float, Meta(ge=0, le=60_000)] = 1200
    paper_order_ms: Annotated[float, Meta(ge=0, le=60_000)] = 100

    def caps(self, *, is_live: bool) -> Caps:
        given = {name: exactly(value) for name in Caps._fields if (value := getattr(self, name))}
        if is_live and (missing := [name for name in Caps._fields if name not in given]):
            raise ConfigError(f"--live needs {', '.join(missing)} under [arb.trading].")
        return _PRACTICE_CAPS._replace(**given)
