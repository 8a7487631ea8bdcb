"""A DEX price, its comparison with the CEX, and what is known of each token."""

from dataclasses import dataclass, field
from typing import Final, NamedTuple

from paceline.arb.costs import Profit
from paceline.arb.gate import Reason
from paceline.arb.tokens import USDC, Direction, Token
from paceline.clock import SECOND
from paceline.market.book import Book
from paceline.market.fx import Rate
from paceline.market.ladder import Vwap

_LONGEST_PAUSE_NS: Final = 32 * SECOND


class DexPrice(NamedTuple):
    """What every quote source gives: an exact-in swap, in the smallest units of its two mints."""

    token: Token
    direction: Direction
    amount_in: int
    #: After the pool's fee.
    amount_out: int
    #: "jupiter" or "pool".
    source: str
    #: By uptime: when its request left or, for a live stream, now less the stream's lag.
    fetched_ns: int

    @property
    def usdc(self) -> float:
        is_buy = self.direction is Direction.BUY_DEX
        return USDC.amount(self.amount_in if is_buy else self.amount_out)

    @property
    def tokens(self) -> float:
        is_buy = self.direction is Direction.BUY_DEX
        return self.token.amount(self.amount_out if is_buy else self.amount_in)


class Comparison(NamedTuple):
    """Two prices that passed the gate, with all that their profit was worked out from."""

    dex: DexPrice
    #: The order on the CEX that undoes the swap, before its fee.
    hedge: Vwap
    fx: Rate
    #: In USDT.
    sol_price: float
    profit: Profit
    #: By uptime.
    at_ns: int
    cex_age_ms: float
    dex_age_ms: float

    @property
    def net_bp(self) -> float:
        return self.profit.net / self.dex.usdc * 10_000

    @property
    def edge(self) -> float:
        """As a ratio, before the costs that do not grow with size."""
        profit = self.profit
        return (profit.gross - profit.taker_fee - profit.fx) / self.dex.usdc


@dataclass(slots=True)
class Episode:
    """One opportunity, for as long as it lasts."""

    latest: Comparison
    due_ns: int = 0
    pause_ns: int = 2 * SECOND

    def take_turn(self, now_ns: int) -> bool:
        """Whether to confirm it now: at once, and then ever less often, as that costs quota."""
        if now_ns < self.due_ns:
            return False
        self.due_ns = now_ns + self.pause_ns
        self.pause_ns = min(2 * self.pause_ns, _LONGEST_PAUSE_NS)
        return True


@dataclass(slots=True, eq=False)
class Watch:
    """One token."""

    token: Token
    book: Book
    #: Whether it has a usable pool just now. If not, it is polled at Jupiter.
    is_streamed: bool = False
    open: dict[Direction, Episode] = field(default_factory=dict)
    #: For people: the latest `Comparison.edge` at the smallest size, or why there was none.
    edges: dict[Direction, float] = field(default_factory=dict)
    trouble: Reason | None = None
