"""Order books on the wire. Each level is encoded once, so that a deep book costs one join."""

from functools import cache, lru_cache

from paceline.sim.binance.formats import number
from paceline.sim.market import BEAT_NS, INSTRUMENTS, Instrument, Market


def encoded_sides(market: Market, depth: int, now_ns: int) -> bytes:
    """The `bids` and `asks` members of a JSON object."""
    return _sides(market.instrument, market.bid_rung(now_ns // BEAT_NS), depth)


@lru_cache(maxsize=64)
def _sides(instrument: Instrument, bid_rung: int, depth: int) -> bytes:
    ladder, best_bid = _ladder(instrument), bid_rung - instrument.rungs.start
    bids = b",".join(ladder[best_bid : best_bid - depth : -1])
    asks = b",".join(ladder[best_bid + 1 : best_bid + 1 + depth])
    return b'"bids":[%b],"asks":[%b]' % (bids, asks)


def encode_ladders() -> None:
    """Do now the work that the first request for each book would otherwise do."""
    for instrument in INSTRUMENTS:
        _ladder(instrument)


@cache
def _ladder(instrument: Instrument) -> list[bytes]:
    return [
        f'["{number(instrument.price(rung))}","{number(instrument.size(rung))}"]'.encode()
        for rung in instrument.rungs
    ]
