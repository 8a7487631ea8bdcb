"""The public data that spot and futures serve alike."""

from collections.abc import Callable
from functools import lru_cache

import msgspec

from paceline.sim import paging
from paceline.sim.binance import rejections
from paceline.sim.binance.formats import symbol
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import Document, Listings, padded
from paceline.sim.market import Market, PublicTrade
from paceline.sim.params import Params
from paceline.sim.units import DAY, HOUR, MILLISECOND, MINUTE, SECOND

INTERVALS = {
    "1s": SECOND,
    **{f"{count}m": count * MINUTE for count in (1, 3, 5, 15, 30)},
    **{f"{count}h": count * HOUR for count in (1, 2, 4, 6, 8, 12)},
    **{f"{count}d": count * DAY for count in (1, 3)},
}
_CALENDAR_INTERVALS = ("1w", "1M")
_MOST_SYMBOLS = 10_000


class MarketData:
    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self._closed_kline = lru_cache(maxsize=65_536)(_kline)

    def chosen(self, params: Params) -> list[Market]:
        """The markets that `symbol` or `symbols` names, or else all of them."""
        if "symbol" in params or "symbols" not in params:
            return self._listings.one_or_all(params)
        names = params.array("symbols", most=_MOST_SYMBOLS)
        return [self._listings.named(str(name)) for name in names]

    def ping(self, call: Call) -> object:
        return {}

    def time(self, call: Call) -> object:
        return {"serverTime": call.now_ms}

    def prices(self, call: Call) -> object:
        return self.tickers(_last_price, call)

    def book_tickers(self, call: Call) -> object:
        return self.tickers(_top_of_book, call)

    def day_tickers(self, call: Call) -> object:
        return self.tickers(last_day, call)

    def klines(self, call: Call, most: int = 1000) -> object:
        params, now_ns = call.params, call.now_ns
        market, name = self._listings.required(params), params.text("interval")
        if name in _CALENDAR_INTERVALS:
            raise Failure(Fault.NOT_SIMULATED, "a request for weekly or monthly candles")
        if name not in INTERVALS:
            raise rejections.stock(-1120)
        span_ns, limit = INTERVALS[name], params.limit(default=500, most=most)
        starts = paging.candle_starts(
            span_ns,
            from_ms=params.integer("startTime", 0),
            to_ms=params.integer("endTime", call.now_ms),
            now_ns=now_ns,
        )
        return [
            self._closed_kline(market, start_ns, span_ns, start_ns + span_ns)
            if start_ns + span_ns <= now_ns
            else _kline(market, start_ns, span_ns, now_ns)
            for start_ns in (starts[:limit] if "startTime" in params else starts[-limit:])
        ]

    def trades(self, call: Call) -> list[Document]:
        return [
            {
                "id": trade.id,
                "price": padded(trade.price),
                "qty": padded(trade.size),
                "quoteQty": padded(trade.price * trade.size),
                "time": trade.time_ms,
                "isBuyerMaker": not trade.taker_buys,
                "isBestMatch": True,
            }
            for trade in self._recent_trades(call)
        ]

    def aggregate_trades(self, call: Call) -> list[Document]:
        if call.params.keys() & {"fromId", "startTime", "endTime"}:
            raise Failure(Fault.NOT_SIMULATED, "a request for older trades")
        return [
            {
                **dict.fromkeys("afl", trade.id),
                "p": padded(trade.price),
                "q": padded(trade.size),
                "T": trade.time_ms,
                "m": not trade.taker_buys,
                "M": True,
            }
            for trade in self._recent_trades(call)
        ]

    def _recent_trades(self, call: Call) -> list[PublicTrade]:
        market = self._listings.required(call.params)
        return market.recent_trades(call.params.limit(default=500, most=1000), call.now_ns)

    def tickers(self, describe: Callable[[Market, int], Document], call: Call) -> object:
        tickers = [
            {"symbol": symbol(market), **describe(market, call.now_ns)}
            for market in self.chosen(call.params)
        ]
        return tickers[0] if "symbol" in call.params else tickers


def _last_price(market: Market, now_ns: int) -> Document:
    return {"price": padded(market.price(now_ns))}


def _top_of_book(market: Market, now_ns: int) -> Document:
    bid, ask = market.top(now_ns)
    return {
        "bidPrice": padded(bid.price),
        "bidQty": padded(bid.size),
        "askPrice": padded(ask.price),
        "askQty": padded(ask.size),
    }


def last_day(market: Market, now_ns: int) -> Document:
    day = market.last_day(now_ns)
    return {
        "priceChange": padded(day.close - day.open),
        "priceChangePercent": f"{100 * day.change:.3f}",
        "weightedAvgPrice": padded(day.value / day.volume),
        "prevClosePrice": padded(day.open),
        "lastPrice": padded(day.close),
        **_top_of_book(market, now_ns),
        "openPrice": padded(day.open),
        "highPrice": padded(day.high),
        "lowPrice": padded(day.low),
        "volume": padded(day.volume),
        "quoteVolume": padded(day.value),
        "openTime": (now_ns - DAY) // MILLISECOND,
        "closeTime": now_ns // MILLISECOND,
    }


def _kline(market: Market, start_ns: int, span_ns: int, until_ns: int) -> msgspec.Raw:
    candle = market.candle(start_ns, until_ns)
    row = (
        start_ns // MILLISECOND,
        *map(padded, candle),
        (start_ns + span_ns) // MILLISECOND - 1,
        padded(candle.value),
        1 + (until_ns - start_ns) // SECOND,  # trades
        padded(candle.volume / 2),  # bought by takers
        padded(candle.value / 2),
        "0",
    )
    return msgspec.Raw(msgspec.json.encode(row))
