"""Bybit's public data. Only the spot category has instruments."""

from paceline.sim import books, paging
from paceline.sim.broker import MAX_QUANTITY
from paceline.sim.bybit.depth import REST_STEP_BEATS
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import Document, Listings, plain
from paceline.sim.market import Market
from paceline.sim.params import Params
from paceline.sim.units import DAY, MILLISECOND, MINUTE, SECOND
from paceline.sim.venue import Handler

CATEGORIES = ("spot", "linear", "inverse", "option")

_INTERVALS = {str(n): n * MINUTE for n in (1, 3, 5, 15, 30, 60, 120, 240, 360, 720)} | {"D": DAY}


def category(params: Params) -> str:
    return params.choice("category", {name: name for name in CATEGORIES})


def require_spot(params: Params) -> None:
    if category(params) != "spot":
        raise Failure(Fault.UNKNOWN_SYMBOL)


def listed(params: Params, rows: list[Document], cursor: str = "") -> Document:
    """A result that lists spot *rows*, or nothing for another category."""
    kind = category(params)
    shown, cursor = (rows, cursor) if kind == "spot" else ([], "")
    return {"category": kind, "list": shown, "nextPageCursor": cursor}


class MarketData:
    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self.handlers: dict[str, Handler] = {
            "GET /v5/market/time": _time,
            "GET /v5/market/instruments-info": self._instruments,
            "GET /v5/market/tickers": self._tickers,
            "GET /v5/market/orderbook": self._book,
            "GET /v5/market/recent-trade": self._trades,
            "GET /v5/market/kline": self._candles,
        }

    def last_day(self, market: Market, now_ns: int) -> Document:
        day = market.last_day(now_ns)
        return {
            "symbol": self._listings.symbol(market),
            "lastPrice": plain(day.close),
            "prevPrice24h": plain(day.open),
            "price24hPcnt": f"{day.change:.4f}",
            "highPrice24h": plain(day.high),
            "lowPrice24h": plain(day.low),
            "volume24h": plain(day.volume),
            "turnover24h": plain(day.value),
            "usdIndexPrice": plain(day.close),
        }

    def _chosen(self, params: Params) -> list[Market]:
        return self._listings.one_or_all(params) if category(params) == "spot" else []

    def _instruments(self, call: Call) -> object:
        return listed(call.params, [self._listing(market) for market in self._chosen(call.params)])

    def _tickers(self, call: Call) -> object:
        tickers = [
            self.last_day(market, call.now_ns) | _top_of_book(market, call.now_ns)
            for market in self._chosen(call.params)
        ]
        return listed(call.params, tickers)

    def _book(self, call: Call) -> object:
        require_spot(call.params)
        market, depth = (
            self._listings.required(call.params),
            call.params.limit(default=1, most=1000),
        )
        bids, asks = books.json_sides(market, books.plain_pair, depth, call.now_ns)
        return {
            "s": self._listings.symbol(market),
            "b": bids,
            "a": asks,
            "ts": call.now_ms,
            "u": market.beat(call.now_ns) // REST_STEP_BEATS,
            "seq": market.update_id(call.now_ns),
            "cts": call.now_ms,
        }

    def _trades(self, call: Call) -> object:
        require_spot(call.params)
        market, limit = self._listings.required(call.params), call.params.limit(default=60, most=60)
        trades = [
            {
                "execId": str(trade.id),
                "symbol": self._listings.symbol(market),
                "price": plain(trade.price),
                "size": plain(trade.size),
                "side": "Buy" if trade.taker_buys else "Sell",
                "time": str(trade.time_ms),
                "isBlockTrade": False,
            }
            for trade in reversed(market.recent_trades(limit, call.now_ns))
        ]
        return {"category": "spot", "list": trades}

    def _candles(self, call: Call) -> object:
        """Newest first."""
        params, now_ns = call.params, call.now_ns
        require_spot(params)
        market, span_ns = self._listings.required(params), params.choice("interval", _INTERVALS)
        limit = params.limit(default=200, most=1000)
        starts = paging.candle_starts(
            span_ns,
            from_ms=params.integer("start", 0),
            to_ms=params.integer("end", call.now_ms),
            now_ns=now_ns,
        )
        open_ended = "start" in params and "end" not in params
        rows = []
        for start_ns in reversed(starts[:limit] if open_ended else starts[-limit:]):
            candle = market.candle(start_ns, min(start_ns + span_ns, now_ns))
            rows.append([plain(n) for n in (start_ns // MILLISECOND, *candle, candle.value)])
        return {"category": "spot", "symbol": params["symbol"], "list": rows}

    def _listing(self, market: Market) -> Document:
        instrument = market.instrument
        return {
            "symbol": self._listings.symbol(market),
            "baseCoin": instrument.base,
            "quoteCoin": instrument.quote,
            "status": "Trading",
            "marginTrading": "none",
            "priceFilter": {"tickSize": plain(instrument.tick)},
            "lotSizeFilter": {
                "basePrecision": plain(instrument.step),
                "quotePrecision": "0.00000001",
                "minOrderQty": plain(instrument.step),
                "minOrderAmt": plain(instrument.min_notional),
                "maxLimitOrderQty": str(MAX_QUANTITY),
                "maxMarketOrderQty": str(MAX_QUANTITY),
            },
        }


def _time(call: Call) -> object:
    return {"timeSecond": str(call.now_ns // SECOND), "timeNano": str(call.now_ns)}


def _top_of_book(market: Market, now_ns: int) -> Document:
    bid, ask = market.top(now_ns)
    return {
        "bid1Price": plain(bid.price),
        "bid1Size": plain(bid.size),
        "ask1Price": plain(ask.price),
        "ask1Size": plain(ask.size),
    }
