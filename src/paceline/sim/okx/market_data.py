"""OKX's public data."""

from functools import partial

from paceline.sim import books, paging
from paceline.sim.broker import MAX_NOTIONAL, MAX_QUANTITY
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import Document, Listings, plain
from paceline.sim.market import Market
from paceline.sim.okx import depth
from paceline.sim.params import Params
from paceline.sim.units import DAY, HOUR, MILLISECOND, MINUTE, SECOND
from paceline.sim.venue import Handler

_BARS = {
    "1s": SECOND,
    **{f"{count}m": count * MINUTE for count in (1, 3, 5, 15, 30)},
    **{f"{count}H": count * HOUR for count in (1, 2, 4)},
    **{f"{count}Hutc": count * HOUR for count in (6, 12)},
    "1Dutc": DAY,
}
_IS_SPOT = {"SPOT": True, **dict.fromkeys(("MARGIN", "SWAP", "FUTURES", "OPTION"), False)}


class MarketData:
    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self._codes = {market: code for code, market in enumerate(listings, start=1)}
        self.symbols_by_code = {str(code): listings.symbol(m) for m, code in self._codes.items()}
        self.handlers: dict[str, Handler] = {
            "GET /api/v5/public/time": lambda call: [{"ts": str(call.now_ms)}],
            "GET /api/v5/public/instruments": self.instruments,
            "GET /api/v5/market/ticker": self._one_ticker,
            "GET /api/v5/market/tickers": self._all_tickers,
            "GET /api/v5/market/books": partial(self._book, 400, depth.level),
            "GET /api/v5/market/books-full": partial(self._book, 5000, depth.full_book_level),
            "GET /api/v5/market/trades": self._trades,
            "GET /api/v5/market/candles": self._candles,
            "GET /api/v5/market/history-candles": self._candles,
        }

    def instruments(self, call: Call) -> object:
        markets = self._listings.one_or_all(call.params) if is_spot(call.params) else []
        return [self._listing(market) for market in markets]

    def ticker(self, market: Market, now_ns: int) -> Document:
        day, (bid, ask) = market.last_day(now_ns), market.top(now_ns)
        return {
            "instType": "SPOT",
            "instId": self._listings.symbol(market),
            "last": plain(day.close),
            "lastSz": plain(bid.size),
            "askPx": plain(ask.price),
            "askSz": plain(ask.size),
            "bidPx": plain(bid.price),
            "bidSz": plain(bid.size),
            "open24h": plain(day.open),
            "high24h": plain(day.high),
            "low24h": plain(day.low),
            "vol24h": plain(day.volume),
            "volCcy24h": plain(day.value),
            "ts": str(now_ns // MILLISECOND),
        }

    def _one_ticker(self, call: Call) -> object:
        return [self.ticker(self._listings.required(call.params), call.now_ns)]

    def _all_tickers(self, call: Call) -> object:
        return [self.ticker(m, call.now_ns) for m in self._listings] if is_spot(call.params) else []

    def _book(self, most: int, notation: books.Notation, call: Call) -> object:
        market, levels = self._listings.required(call.params), call.params.integer("sz", 1)
        if not 0 < levels <= most:
            raise Failure(Fault.INVALID, "sz")
        bids, asks = books.json_sides(market, notation, levels, call.now_ns)
        return [{"asks": asks, "bids": bids, "ts": str(call.now_ms)}]

    def _trades(self, call: Call) -> object:
        market, limit = (
            self._listings.required(call.params),
            call.params.limit(default=100, most=500),
        )
        return [
            {
                "instId": self._listings.symbol(market),
                "side": "buy" if trade.taker_buys else "sell",
                "sz": plain(trade.size),
                "px": plain(trade.price),
                "tradeId": str(trade.id),
                "ts": str(trade.time_ms),
            }
            for trade in reversed(market.recent_trades(limit, call.now_ns))
        ]

    def _candles(self, call: Call) -> object:
        """Newest first. `after` asks for older candles than its time, and `before` for newer."""
        params, now_ns = call.params, call.now_ns
        market, span_ns = self._listings.required(params), params.choice("bar", _BARS, "1m")
        starts = paging.candle_starts(
            span_ns,
            from_ms=params.integer("before", 0) + 1,
            to_ms=params.integer("after", call.now_ms + 1) - 1,
            now_ns=now_ns,
        )
        rows = []
        for start_ns in reversed(starts[-params.limit(default=100, most=300) :]):
            candle = market.candle(start_ns, min(start_ns + span_ns, now_ns))
            numbers = map(plain, (*candle, candle.value, candle.value))
            complete = "1" if start_ns + span_ns <= now_ns else "0"
            rows.append([str(start_ns // MILLISECOND), *numbers, complete])
        return rows

    def _listing(self, market: Market) -> Document:
        instrument = market.instrument
        return {
            "instType": "SPOT",
            "instId": self._listings.symbol(market),
            "instIdCode": self._codes[market],
            "baseCcy": instrument.base,
            "quoteCcy": instrument.quote,
            "tradeQuoteCcyList": [instrument.quote],
            "tickSz": plain(instrument.tick),
            "lotSz": plain(instrument.step),
            "minSz": plain(instrument.step),
            "maxLmtSz": str(MAX_QUANTITY),
            "maxMktSz": str(MAX_NOTIONAL),
            "maxLmtAmt": str(MAX_NOTIONAL),
            "maxMktAmt": str(MAX_NOTIONAL),
            "groupId": "1",
            "state": "live",
        }


def is_spot(params: Params, default: str | None = None) -> bool:
    return params.choice("instType", _IS_SPOT, default)
