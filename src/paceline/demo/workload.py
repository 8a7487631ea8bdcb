"""What the bots do: 24 pollers that offer three times Binance's weight, and 2 orders a second."""

from enum import StrEnum

import msgspec

ORDERS_PER_SECOND = 2
LIGHT_WEIGHT = 5

_QUARTERS = 4
_SYMBOLS = ("BTC", "ETH", "BNB", "SOL", "XRP", "DOGE", "ADA", "LTC")


class Limiter(StrEnum):
    NONE = "none"
    STOCK = "stock"
    ROLLING_WINDOW = "rolling-window"
    PACELINE = "paceline"


class Poller(msgspec.Struct, frozen=True):
    """Reads a book of `depth` levels, or the balances if there is no `symbol`."""

    weight: int
    every_s: float
    first_s: float
    symbol: str | None = None
    depth: int | None = None


class Assignment(msgspec.Struct, frozen=True):
    """One bot's share of the work. Its times count from `start_ns`, in true epoch nanoseconds."""

    name: str
    url: str
    limiter: Limiter
    start_ns: int
    end_ns: int
    pollers: list[Poller]
    order_every_s: float
    first_order_s: float


def _quarter(index: int) -> list[Poller]:
    """Six pollers that offer 4,500 weight a minute, out of step with the other quarters."""

    def poller(weight: int, every_s: float, base: str = "", depth: int | None = None) -> Poller:
        first_s = every_s * index / _QUARTERS
        return Poller(weight, every_s, first_s, f"{base}USDT" if base else None, depth)

    # Each light poller has a symbol to itself, which tells them apart in the simulator's log.
    first, second = _SYMBOLS[2 * index : 2 * index + 2]
    return [
        poller(LIGHT_WEIGHT, 0.5, first, 100),
        poller(LIGHT_WEIGHT, 0.5, second, 100),
        poller(20, 2),
        poller(25, 2, first, 500),
        poller(50, 4, second, 1000),
        poller(250, 12.5, first, 5000),
    ]


POLLERS = [poller for index in range(_QUARTERS) for poller in _quarter(index)]


def share(bot: int, bots: int) -> list[Poller]:
    """The pollers of one bot out of 1, 2 or 4."""
    size = len(POLLERS) // bots
    return POLLERS[bot * size : (bot + 1) * size]


def order_id(bot_name: str, called_ns: int) -> str:
    """A client order id that carries the time of the call to the simulator's log."""
    return f"{bot_name}-{called_ns}"


def called_ns(order_id: str) -> int:
    return int(order_id.rpartition("-")[2])
