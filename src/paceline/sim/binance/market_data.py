"""The public data that spot and futures serve alike."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import msgspec

from paceline.sim.binance import rejections
from paceline.sim.binance.formats import Document, number, symbol
from paceline.sim.binance.params import Params
from paceline.sim.market import Market
from paceline.sim.units import DAY, HOUR, MILLISECOND, MINUTE, SECOND

_INTERVALS = {
    "1s": SECOND,
    **{f"{count}m": count * MINUTE for count in (1, 3, 5, 15, 30)},
    **{f"{count}h": count * HOUR for count in (1, 2, 4, 6, 8, 12)},
    **{f"{count}d": count * DAY for count in (1, 3)},
}
_CALENDAR_INTERVALS = ("1w", "1M")


class MarketData:
    def __init__(self, markets: Iterable[Market]) -> None:
        self.markets = {symbol(market.instrument): market for market in markets}
        self._closed_kline = lru_cache(maxsize=32_768)(_kline)

    def market(self, params: Params) -> Market:
        return self._named(params.text("symbol"))

    def chosen(self, params: Params) -> list[Market]:
        """The markets that `symbol` or `symbols` names, or else all of them."""
        if "symbol" in params:
            return [self.market(params)]
        names = params.names("symbols") if "symbols" in params else self.markets
        return [self._named(name) for name in names]

    def ping(self, params: Params, now_ns: int) -> object:
        return {}

    def time(self, params: Params, now_ns: int) -> object:
        return {"serverTime": now_ns // MILLISECOND}

    def prices(self, params: Params, now_ns: int) -> object:
        return self._tickers(_last_price, params, now_ns)

    def book_tickers(self, params: Params, now_ns: int) -> object:
        return self._tickers(_top_of_book, params, now_ns)

    def day_tickers(self, params: Params, now_ns: int) -> object:
        return self._tickers(_last_day, params, now_ns)

    def klines(self, params: Params, now_ns: int) -> object:
        market, name = self.market(params), params.text("interval")
        if name in _CALENDAR_INTERVALS:
            raise rejections.not_simulated("a request for weekly or monthly candles")
        if name not in _INTERVALS:
            raise rejections.stock(-1120)
        span_ns, limit = _INTERVALS[name], params.limit(default=500, most=1000)
        first = -(-params.integer("startTime", 0) * MILLISECOND // span_ns)
        last_ns = min(now_ns, params.integer("endTime", now_ns // MILLISECOND) * MILLISECOND)
        starts = range(first * span_ns, last_ns + 1, span_ns)
        return [
            self._closed_kline(market, start_ns, span_ns, start_ns + span_ns)
            if start_ns + span_ns <= now_ns
            else _kline(market, start_ns, span_ns, now_ns)
            for start_ns in (starts[:limit] if "startTime" in params else starts[-limit:])
        ]

    def _tickers(
        self, describe: Callable[[Market, int], Document], params: Params, now_ns: int
    ) -> object:
        tickers = [
            {"symbol": symbol(market.instrument), **describe(market, now_ns)}
            for market in self.chosen(params)
        ]
        return tickers[0] if "symbol" in params else tickers

    def _named(self, name: str) -> Market:
        if name not in self.markets:
            raise rejections.stock(-1121)
        return self.markets[name]


def _last_price(market: Market, now_ns: int) -> Document:
    return {"price": number(market.price(now_ns))}


def _top_of_book(market: Market, now_ns: int) -> Document:
    bid, ask = next(market.bids(now_ns)), next(market.asks(now_ns))
    return {
        "bidPrice": number(bid.price),
        "bidQty": number(bid.size),
        "askPrice": number(ask.price),
        "askQty": number(ask.size),
    }


def _last_day(market: Market, now_ns: int) -> Document:
    day = market.candle(now_ns - DAY, now_ns)
    average = (day.high + day.low) / 2
    return {
        "priceChange": number(day.close - day.open),
        "priceChangePercent": f"{100 * (day.close - day.open) / day.open:.3f}",
        "weightedAvgPrice": number(average),
        "prevClosePrice": number(day.open),
        "lastPrice": number(day.close),
        **_top_of_book(market, now_ns),
        "openPrice": number(day.open),
        "highPrice": number(day.high),
        "lowPrice": number(day.low),
        "volume": number(day.volume),
        "quoteVolume": number(day.volume * average),
        "openTime": (now_ns - DAY) // MILLISECOND,
        "closeTime": now_ns // MILLISECOND,
    }


def _kline(market: Market, start_ns: int, span_ns: int, until_ns: int) -> msgspec.Raw:
    candle = market.candle(start_ns, until_ns)
    value = candle.volume * candle.close
    close_ms = (start_ns + span_ns) // MILLISECOND - 1
    trades = 1 + (until_ns - start_ns) // SECOND
    bought = number(candle.volume / 2), number(value / 2)
    row = (
        start_ns // MILLISECOND,
        *map(number, candle),
        close_ms,
        number(value),
        trades,
        *bought,
        "0",
    )
    return msgspec.Raw(msgspec.json.encode(row))
