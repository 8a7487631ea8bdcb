"""Binance: spot with its wallet API, and futures."""

from collections.abc import Sequence

from paceline.sim.binance.futures import Futures
from paceline.sim.binance.spot import Spot
from paceline.sim.market import Market
from paceline.sim.script import Scripts
from paceline.sim.settings import Settings
from paceline.sim.venue import Venue


def routes(settings: Settings, markets: Sequence[Market], scripts: Scripts) -> dict[str, Venue]:
    """Venues by the first one or two segments of a path."""
    spot, futures = Spot(settings, markets, scripts), Futures(settings, markets, scripts)
    return {
        "binance": spot,
        "binance-usdm": futures,
        # One ccxt object spans all of Binance's hosts, so one root must be able to serve them.
        "binance/fapi": futures,
        "binance/dapi": futures,
        "binance/futures": futures,
    }
