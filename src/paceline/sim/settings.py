"""Everything that can be chosen about a simulator."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

VENUES = ("binance", "binance-usdm", "okx", "bybit", "mexc", "jupiter", "solana", "defillama")

_DAY_MS = 86_400_000
_MAX_PAIRS = 5000
_MAX_TOKENS = 999


class BadSetting(ValueError):
    """A setting or a script makes no sense."""


@dataclass(frozen=True)
class Settings:
    """The defaults are the venues' published limits, on a perfect link."""

    secret: str = field(default="testsecret", repr=False)
    accounts: Mapping[str, str] = field(default_factory=dict, repr=False)
    """API key to account name. All other keys share one account."""
    limits: Mapping[str, int] = field(default_factory=dict)
    """Capacities by `venue.limit`. A bare name is one of Binance spot's."""
    hidden_caps: Mapping[str, int] = field(default_factory=dict)
    """By venue, a cap on requests in any second that no header or listing shows."""
    jupiter_plan: str = "developer"
    jupiter_latency_ms: float = 0
    tokens: int = 4
    """How many tokens have both a book and a pool."""
    jump_every_s: float = 16
    """How often each token's book jumps ahead of its pool. With 0, never."""
    pairs: int = 0
    """How many pairs to quote in USDT, if more than the usual ones."""
    unfunded: Collection[str] = field(default=(), repr=False)
    """API keys, or `X-Sim-Client` names, all of whose orders are rejected for balance."""
    delay_ms: float = 0
    jitter_ms: tuple[float, float] = (0, 0)
    skew_ms: float = 0
    """How far the venue's clock is ahead of true time."""
    lost_replies: float = 0
    foreign_weight: int = 0
    """Spot weight that another client on the IP spends in each minute."""

    def __post_init__(self) -> None:
        require_within("the delay in ms", self.delay_ms, 0, _DAY_MS)
        require_within("the lowest jitter in ms", self.jitter_ms[0], 0, _DAY_MS)
        require_within("the highest jitter in ms", self.jitter_ms[1], self.jitter_ms[0], _DAY_MS)
        require_within("the skew in ms", self.skew_ms, -_DAY_MS, _DAY_MS)
        require_within("the share of lost replies", self.lost_replies, 0, 1)
        require_within("the foreign weight", self.foreign_weight, 0, math.inf)
        for name, capacity in self.limits.items():
            require_within(f"the capacity of {name}", capacity, 1, math.inf)
        require_within("Jupiter's latency in ms", self.jupiter_latency_ms, 0, _DAY_MS)
        require_within("the number of tokens", self.tokens, 4, _MAX_TOKENS)
        if self.jump_every_s:
            require_within("the seconds between jumps", self.jump_every_s, 3, _DAY_MS // 1000)
        require_within("the number of pairs", self.pairs, 0, _MAX_PAIRS)
        for venue, capacity in self.hidden_caps.items():
            require_venue(venue)
            require_within(f"the hidden cap on {venue}", capacity, 1, math.inf)

    def capacities(self, venue: str) -> dict[str, int]:
        """The `limits` of one venue."""
        named = ((split_limit_name(name), capacity) for name, capacity in self.limits.items())
        return {limit: capacity for (owner, limit), capacity in named if owner == venue}


def split_limit_name(name: str) -> tuple[str, str]:
    venue, dot, limit = name.partition(".")
    return (venue, limit) if dot else ("binance", name)


def require_venue(name: str) -> None:
    if name not in VENUES:
        raise BadSetting(f"the venues are {', '.join(VENUES)}.")


def require_within(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise BadSetting(f"{what} must be {bounds}, not {value}.")
