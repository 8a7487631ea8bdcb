"""Binance spot: `/api/v3`, and as much of `/sapi` as ccxt needs to load its markets."""

import itertools
from collections.abc import Sequence

from paceline.sim.binance import books, filters, formats, orders, spot_weights
from paceline.sim.binance.endpoints import Endpoint
from paceline.sim.binance.host import Handler, Host
from paceline.sim.binance.market_data import MarketData
from paceline.sim.binance.params import Params
from paceline.sim.binance.trading import Trading
from paceline.sim.market import BEAT_NS, DEPTH, Instrument, Market
from paceline.sim.script import Scripts
from paceline.sim.settings import Settings


class Spot(Host):
    def __init__(self, settings: Settings, markets: Sequence[Market], scripts: Scripts) -> None:
        super().__init__(
            "binance",
            settings,
            scripts,
            ip_limits=spot_weights.IP_LIMITS,
            order_limits=spot_weights.ORDER_LIMITS,
            foreign_weight=settings.foreign_weight,
        )
        self._data = data = MarketData(markets)
        ids = itertools.count(1)
        self._accounts = {
            account: Trading(data, counters, ids, self.tally)
            for account, counters in self.order_counters.items()
        }
        self._handlers: dict[str, Handler] = {
            "GET /api/v3/ping": data.ping,
            "GET /api/v3/time": data.time,
            "GET /api/v3/exchangeInfo": self._instruments,
            "GET /api/v3/depth": self._depth,
            "GET /api/v3/klines": data.klines,
            "GET /api/v3/uiKlines": data.klines,
            "GET /api/v3/ticker/24hr": data.day_tickers,
            "GET /api/v3/ticker/price": data.prices,
            "GET /api/v3/ticker/bookTicker": data.book_tickers,
            "GET /sapi/v1/margin/allPairs": _no_margin,
            "GET /sapi/v1/margin/allAssets": _no_margin,
            "GET /sapi/v1/margin/isolated/allPairs": _no_margin,
        }

    def endpoint(self, route: str) -> Endpoint:
        unlisted = spot_weights.UNLISTED_WALLET if " /sapi/" in route else spot_weights.UNLISTED
        return spot_weights.ENDPOINTS.get(route, unlisted)

    def handler(self, route: str, account: str) -> Handler | None:
        return self._handlers.get(route) or self._accounts[account].handlers.get(route)

    def catch_up(self, account: str, now_ns: int) -> None:
        self._accounts[account].catch_up(now_ns)

    def _instruments(self, params: Params, now_ns: int) -> object:
        listings = [_listing(market.instrument) for market in self._data.chosen(params)]
        return self.exchange_info(listings, now_ns)

    def _depth(self, params: Params, now_ns: int) -> object:
        depth = params.limit(default=100, most=DEPTH)
        sides = books.encoded_sides(self._data.market(params), depth, now_ns)
        return b'{"lastUpdateId":%d,%b}' % (now_ns // BEAT_NS, sides)


def _no_margin(params: Params, now_ns: int) -> object:
    return []


def _listing(instrument: Instrument) -> formats.Document:
    return {
        "symbol": formats.symbol(instrument),
        "status": "TRADING",
        "baseAsset": instrument.base,
        "baseAssetPrecision": 8,
        "quoteAsset": instrument.quote,
        "quotePrecision": 8,
        "quoteAssetPrecision": 8,
        "orderTypes": orders.TYPES,
        "quoteOrderQtyMarketAllowed": True,
        "isSpotTradingAllowed": True,
        "isMarginTradingAllowed": False,
        "filters": filters.spot(instrument),
        "permissions": ["SPOT"],
    }
