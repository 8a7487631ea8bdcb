"""Binance's market streams."""

from collections.abc import Callable
from functools import partial

from paceline.sim.binance.formats import symbol
from paceline.sim.binance.market_data import INTERVALS, last_day
from paceline.sim.books import padded_pair
from paceline.sim.feeds import BookUpdate, DepthRules
from paceline.sim.listings import Document, padded
from paceline.sim.market import Market
from paceline.sim.units import MILLISECOND

Event = Callable[[Market, int], Document]

_MINI = {
    "c": "lastPrice",
    "o": "openPrice",
    "h": "highPrice",
    "l": "lowPrice",
    "v": "volume",
    "q": "quoteVolume",
}
_TOP = {"b": "bidPrice", "B": "bidQty", "a": "askPrice", "A": "askQty"}
_FULL = _MINI | {
    "p": "priceChange",
    "P": "priceChangePercent",
    "w": "weightedAvgPrice",
    "O": "openTime",
    "C": "closeTime",
}


def _header(event: str, market: Market, now_ns: int) -> Document:
    return {"e": event, "E": now_ns // MILLISECOND, "s": symbol(market)}


def _abridged(fields: dict[str, str], market: Market, now_ns: int) -> Document:
    ticker = last_day(market, now_ns)
    return {letter: ticker[name] for letter, name in fields.items()}


def _ticker(event: str, fields: dict[str, str], market: Market, now_ns: int) -> Document:
    return _header(event, market, now_ns) | _abridged(fields, market, now_ns)


def _spot_top(market: Market, now_ns: int) -> Document:
    return {"u": market.update_id(now_ns), "s": symbol(market)} | _abridged(_TOP, market, now_ns)


def _futures_top(market: Market, now_ns: int) -> Document:
    header = _header("bookTicker", market, now_ns)
    return header | {"T": header["E"]} | _spot_top(market, now_ns)


def _kline(interval: str, market: Market, now_ns: int) -> Document:
    span_ns = INTERVALS[interval]
    start_ns = now_ns // span_ns * span_ns
    candle = market.candle(start_ns, now_ns)
    kline = {
        "t": start_ns // MILLISECOND,
        "T": (start_ns + span_ns) // MILLISECOND - 1,
        "s": symbol(market),
        "i": interval,
        **dict(zip("ohlcv", map(padded, candle), strict=True)),
        "q": padded(candle.value),
        "x": False,
    }
    return _header("kline", market, now_ns) | {"k": kline}


_COMMON: dict[str, Event] = {
    "miniTicker": partial(_ticker, "24hrMiniTicker", _MINI),
    **{f"kline_{interval}": partial(_kline, interval) for interval in INTERVALS},
}
SPOT: dict[str, Event] = _COMMON | {
    "ticker": partial(_ticker, "24hrTicker", _FULL | _TOP),
    "bookTicker": _spot_top,
}
FUTURES_MARKET: dict[str, Event] = _COMMON | {"ticker": partial(_ticker, "24hrTicker", _FULL)}
FUTURES_PUBLIC: dict[str, Event] = {"bookTicker": _futures_top}

_PACES = {"": 10, "@1000ms": 10, "@100ms": 1}
SPOT_DEPTH = {
    f"depth{depth or ''}{pace}": DepthRules(padded_pair, depth, beats, snapshots_only=bool(depth))
    for depth in (None, 5, 10, 20)
    for pace, beats in _PACES.items()
}


def depth_event(market: Market, update: BookUpdate) -> Document:
    bids, asks = update.sides.as_json()
    if update.is_snapshot:
        return {"lastUpdateId": update.last_id, "bids": bids, "asks": asks}
    return {
        "e": "depthUpdate",
        "E": update.time_ms,
        "s": symbol(market),
        "U": update.previous_id + 1,
        "u": update.last_id,
        "b": bids,
        "a": asks,
    }
