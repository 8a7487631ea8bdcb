"""ccxt 4.6.0's costs for endpoints that the venues' tables leave out, such as Binance's /sapi.

Where a cost depends on parameters, this is the highest. The files are read only when needed.
"""

from functools import cache
from pathlib import Path

from paceline.config import read_toml


@cache
def ccxt_costs(venue: str) -> dict[str, float]:
    file = Path(__file__).with_name(f"{venue}.toml")
    by_cost = read_toml(file) if file.exists() else {}
    return {endpoint: float(cost) for cost, endpoints in by_cost.items() for endpoint in endpoints}
