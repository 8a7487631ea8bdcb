"""What a plan says, once it has been read and checked."""

from dataclasses import dataclass, field
from typing import Final, NamedTuple

from paceline.ledger import Lane
from paceline.rules import Params, take_apart

#: Stands in a request for each of the bot's symbols in turn.
SYMBOL: Final = "{symbol}"
#: How many symbols a running bot has is not known, so they are counted in percent.
AS_MEASURED: Final = 100


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    body: str = ""

    @property
    def names_symbol(self) -> bool:
        return SYMBOL in self.target or SYMBOL in self.body

    def for_symbol(self, symbol: str) -> tuple[str, Params]:
        """The path and the parameters."""
        target, body = (text.replace(SYMBOL, symbol) for text in (self.target, self.body))
        path, params, _ = take_apart(target, body, None)
        return path, params

    def with_param(self, name: str, value: int) -> "Request":
        # Of two values for one name, the later is read.
        joint = "&" if "?" in self.target else "?"
        return Request(self.method, f"{self.target}{joint}{name}={value}", self.body)

    def sent_to(self, endpoint: str) -> "Request":
        method, path = endpoint.split()
        _, mark, query = self.target.partition("?")
        return Request(method, path + mark + query, self.body)


class Observed(NamedTuple):
    """What a running bot's call has cost, on average."""

    lane: Lane
    costs: dict[str, float]


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    request: Request
    #: Calls a second, or for a batch its orders a second.
    rate: float
    #: Whether that rate is for each symbol, or is the bot's, spread evenly over its symbols.
    per_symbol: bool
    batch: int = 1
    #: The plain word for it, if there is one.
    word: str = ""
    observed: Observed | None = None


@dataclass(frozen=True, eq=False)
class Bot:
    name: str
    venue: str
    market: str
    copies: int
    symbol_count: int
    #: As the venue spells them. If only their number is known, one stands for them all.
    symbols: tuple[str, ...]
    account: str
    egress: str
    calls: tuple[Call, ...] = ()

    @property
    def is_measured(self) -> bool:
        return any(call.observed for call in self.calls)


@dataclass(frozen=True)
class Surge:
    """How many times faster calls come, and for how long."""

    orders: float = 1
    polls: float = 1
    lasts_s: float = 3600

    @property
    def is_stated(self) -> bool:
        return max(self.orders, self.polls) > 1

    def factor(self, lane: Lane, period_s: float) -> float:
        """A surge raises a daily count only by the part of the day that it lasts."""
        factor = self.orders if is_trading(lane) else self.polls
        return 1 + (factor - 1) * min(1, self.lasts_s / period_s)


@dataclass(frozen=True)
class Workload:
    bots: tuple[Bot, ...] = ()
    surge: Surge = field(default_factory=Surge)
    round_trip_s: float = 0
    notes: tuple[str, ...] = ()


def is_trading(lane: Lane) -> bool:
    return lane <= Lane.ORDER
