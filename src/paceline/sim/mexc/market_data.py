"""MEXC's public data. Its tickers are Binance's, but for the unit of the day's change."""

from collections.abc import Iterable
from decimal import Decimal

from paceline.sim import books, paging
from paceline.sim.account import FEE
from paceline.sim.binance import market_data as binance
from paceline.sim.broker import MAX_NOTIONAL
from paceline.sim.call import Call
from paceline.sim.listings import Document, Listings, plain
from paceline.sim.market import DEPTH, Market
from paceline.sim.units import DAY, HOUR, MILLISECOND, MINUTE
from paceline.sim.venue import Handler

_INTERVALS = {f"{n}m": n * MINUTE for n in (1, 5, 15, 30, 60)} | {"4h": 4 * HOUR, "1d": DAY}


class MarketData:
    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        alike = binance.MarketData(listings)
        self.handlers: dict[str, Handler] = {
            "GET /api/v3/ping": alike.ping,
            "GET /api/v3/time": alike.time,
            "GET /api/v3/exchangeInfo": self._instruments,
            "GET /api/v3/depth": self._depth,
            "GET /api/v3/trades": lambda call: _without(["id"], alike.trades(call)),
            "GET /api/v3/aggTrades": lambda call: _without("afl", alike.aggregate_trades(call)),
            "GET /api/v3/klines": self._klines,
            "GET /api/v3/ticker/24hr": lambda call: alike.tickers(_last_day, call),
            "GET /api/v3/ticker/price": alike.prices,
            "GET /api/v3/ticker/bookTicker": alike.book_tickers,
            # ccxt's load_markets asks for the futures contracts too.
            "GET /api/v1/contract/detail": lambda _: {"success": True, "code": 0, "data": []},
        }

    def _instruments(self, call: Call) -> object:
        return {
            "timezone": "CST",
            "serverTime": call.now_ms,
            "rateLimits": [],
            "exchangeFilters": [],
            "symbols": [self._listing(m) for m in self._listings.one_or_all(call.params)],
        }

    def _depth(self, call: Call) -> object:
        depth = call.params.limit(default=100, most=DEPTH)
        market = self._listings.required(call.params)
        bids, asks = books.json_sides(market, books.plain_pair, depth, call.now_ns)
        stamps = {"lastUpdateId": market.update_id(call.now_ns), "timestamp": call.now_ms}
        return {**stamps, "bids": bids, "asks": asks}

    def _klines(self, call: Call) -> object:
        params, now_ns = call.params, call.now_ns
        market, span_ns = self._listings.required(params), params.choice("interval", _INTERVALS)
        limit = params.limit(default=500, most=500)
        starts = paging.candle_starts(
            span_ns,
            from_ms=params.integer("startTime", 0),
            to_ms=params.integer("endTime", call.now_ms + 1) - 1,
            now_ns=now_ns,
        )
        rows = []
        for start_ns in starts[:limit] if "startTime" in params else starts[-limit:]:
            candle = market.candle(start_ns, min(start_ns + span_ns, now_ns))
            opens_ms, closes_ms = start_ns // MILLISECOND, (start_ns + span_ns) // MILLISECOND
            rows.append([opens_ms, *map(plain, candle), closes_ms, plain(candle.value)])
        return rows

    def _listing(self, market: Market) -> Document:
        instrument = market.instrument
        return {
            "symbol": self._listings.symbol(market),
            "status": "1",
            "baseAsset": instrument.base,
            "baseAssetPrecision": _places(instrument.step),
            "quoteAsset": instrument.quote,
            "quotePrecision": _places(instrument.tick),
            "quoteAssetPrecision": _places(instrument.tick),
            "orderTypes": ["LIMIT", "MARKET", "LIMIT_MAKER"],
            "isSpotTradingAllowed": True,
            "isMarginTradingAllowed": False,
            "tradeSideType": 1,
            "baseSizePrecision": plain(instrument.step),
            "quoteAmountPrecision": plain(instrument.min_notional),
            "quoteAmountPrecisionMarket": plain(instrument.min_notional),
            "maxQuoteAmount": str(MAX_NOTIONAL),
            "maxQuoteAmountMarket": str(MAX_NOTIONAL),
            "makerCommission": plain(FEE),
            "takerCommission": plain(FEE),
            "permissions": ["SPOT"],
            "filters": [],
        }


def _without(ids: Iterable[str], trades: list[Document]) -> object:
    """MEXC's public trades come newest first, and their ids are null."""
    return [trade | dict.fromkeys(ids) for trade in reversed(trades)]


def _last_day(market: Market, now_ns: int) -> Document:
    ratio = f"{market.last_day(now_ns).change:.4f}"
    return binance.last_day(market, now_ns) | {"priceChangePercent": ratio}


def _places(increment: Decimal) -> int:
    return -increment.adjusted()
