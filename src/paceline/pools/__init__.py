"""Exact quotes from the raw accounts of Solana pools. Pure, and in integers only."""

from paceline.pools.layout import BadAccount
from paceline.pools.quote import CannotQuote, NoQuote, Pool, Quote, Rate
from paceline.pools.raydium import RaydiumAmm
from paceline.pools.whirlpool import Whirlpool

__all__ = [
    "BadAccount",
    "CannotQuote",
    "NoQuote",
    "Pool",
    "Quote",
    "Rate",
    "RaydiumAmm",
    "Whirlpool",
]
