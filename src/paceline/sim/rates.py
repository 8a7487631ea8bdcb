"""Tables that give each endpoint a limit of its own, as OKX and Bybit do."""

from collections.abc import Mapping

from paceline.sim.counters import Limit
from paceline.sim.units import SECOND

Rates = Mapping[tuple[int, int], str]
"""For a capacity and a period in seconds, the names of the limits that have them."""


def limits_of(rates: Rates) -> dict[str, Limit]:
    return {
        name: Limit(name, capacity, period_s * SECOND)
        for (capacity, period_s), names in rates.items()
        for name in names.split()
    }


def limit_name(method: str, path: str, root: str) -> str:
    """Such as `GET:market/candles`: no spaces, so that it is one word on a command line."""
    return f"{method}:{path.removeprefix(root)}"
