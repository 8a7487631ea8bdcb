"""The engine at one moment. It never changes, so any thread may read it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from paceline.arb.context import Context
from paceline.arb.gate import Reason
from paceline.arb.stats import Health
from paceline.arb.tokens import Direction
from paceline.market.fx import Fx
from paceline.venues.jupiter import Quota


class TokenStatus(NamedTuple):
    symbol: str
    may_trade: bool = False
    watch_left_s: float = 0
    is_streamed: bool = False
    #: Why it is not streamed, and how often it is then quoted each way.
    obstacle: str = ""
    refresh_s: float | None = None
    edges: Mapping[Direction, float] = {}
    trouble: Reason | None = None
    seen: int = 0
    confirmed: int = 0


class Status(NamedTuple):
    tokens: Sequence[TokenStatus]
    parallel: int
    is_active: bool = False
    is_circuit_open: bool = False
    is_tightened: bool = False
    cache_size: int = 0
    health: Health = Health()
    fx: Fx = Fx()
    fx_ages_ms: Mapping[str, float] = {}
    quota: Quota | None = None
    context: Context | None = None
