"""Order books on the wire. Each level is encoded once, so that a deep book costs one join."""

from functools import cache, lru_cache

from paceline.sim.listings import padded
from paceline.sim.market import BEAT_NS, INSTRUMENTS, Instrument, Market


def encoded_sides(market: Market, depth: int, now_ns: int) -> tuple[bytes, bytes]:
    """The bids and the asks, each as a JSON list of `["price","size"]`."""
    return _sides(market.instrument.ladder, market.bid_rung(now_ns // BEAT_NS), depth)


@lru_cache(maxsize=64)
def _sides(ladder: Instrument, bid_rung: int, depth: int) -> tuple[bytes, bytes]:
    levels, best_bid = _levels(ladder), bid_rung - ladder.rungs.start
    bids = b",".join(levels[best_bid : best_bid - depth : -1])
    asks = b",".join(levels[best_bid + 1 : best_bid + 1 + depth])
    return b"[%b]" % bids, b"[%b]" % asks


def encode_ladders() -> None:
    """Do now the work that the first request for each book would otherwise do."""
    for instrument in INSTRUMENTS:
        _levels(instrument.ladder)


@cache
def _levels(ladder: Instrument) -> list[bytes]:
    return [
        f'["{padded(ladder.price(rung))}","{padded(ladder.size(rung))}"]'.encode()
        for rung in ladder.rungs
    ]
