"""Pointing a ccxt object at the simulator."""

from typing import TypeVar

from paceline.adapters.ccxt_urls import rewritten
from paceline.errors import ConfigError

Exchange = TypeVar("Exchange")

_VENUES = ("binance", "okx", "bybit", "mexc")


def point_at(exchange: Exchange, url: str) -> Exchange:
    """Rewrite every URL of a ccxt object to the simulator at *url*, and return the object.

    The testnet and stream URLs move too, so that no later setting can reach the real venue.
    """
    # Regional and futures classes, such as myokx and binanceusdm, derive from the main one.
    lineage = [kind.__name__ for kind in type(exchange).__mro__]
    venue = next((name for name in lineage if name in _VENUES), None)
    if venue is None:
        raise ConfigError(f"The simulator has no {lineage[0]}. It serves {', '.join(_VENUES)}.")
    settings = vars(exchange)
    settings["urls"] = rewritten(settings["urls"], venue, url)
    return exchange
