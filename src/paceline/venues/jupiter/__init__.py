"""Jupiter's swap API: prices from `/swap/v1/quote` or `/swap/v2/build`, behind one interface."""

from paceline.venues.jupiter.client import UPSTREAM, Jupiter, Quota
from paceline.venues.jupiter.wire import Quote, Routing, Swap

__all__ = ["UPSTREAM", "Jupiter", "Quota", "Quote", "Routing", "Swap"]
