"""Binance spot: `/api/v3`, and as much of `/sapi` as ccxt needs to load its markets."""

from paceline.sim import books
from paceline.sim.binance import filters, formats, orders, rejections, spot_weights
from paceline.sim.binance.endpoints import Endpoint
from paceline.sim.binance.host import Host
from paceline.sim.binance.trading import Trading
from paceline.sim.call import Call
from paceline.sim.counters import AlignedCounter
from paceline.sim.listings import Document, Listings
from paceline.sim.market import DEPTH, Market
from paceline.sim.world import World


class Spot(Host):
    name = "binance"
    wording = rejections.SPOT
    ip_limits = spot_weights.IP_LIMITS
    order_limits = spot_weights.ORDER_LIMITS
    socket_limits = spot_weights.SOCKET_LIMITS

    def __init__(self, world: World) -> None:
        super().__init__(world, Listings(world.markets))
        weight = self.meters.counter("weight")
        assert isinstance(weight, AlignedCounter)
        weight.foreign_per_window = world.settings.foreign_weight
        self._trading, data = Trading(self), self.data
        self.handlers = self._trading.handlers | {
            "GET /api/v3/ping": data.ping,
            "GET /api/v3/time": data.time,
            "GET /api/v3/exchangeInfo": self._instruments,
            "GET /api/v3/depth": self._depth,
            "GET /api/v3/trades": data.trades,
            "GET /api/v3/aggTrades": data.aggregate_trades,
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
        listed = spot_weights.SESSION_METHODS if route.startswith("WS ") else spot_weights.ENDPOINTS
        return listed.get(route, unlisted)

    def catch_up(self, call: Call) -> None:
        self._trading.credit_fills(call)

    def _instruments(self, call: Call) -> object:
        return self.exchange_info([_listing(m) for m in self.data.chosen(call.params)], call)

    def _depth(self, call: Call) -> object:
        depth = call.params.limit(default=100, most=DEPTH)
        market = self.listings.required(call.params)
        bids, asks = books.json_sides(market, books.padded_pair, depth, call.now_ns)
        return {"lastUpdateId": market.update_id(call.now_ns), "bids": bids, "asks": asks}


def _no_margin(call: Call) -> object:
    return []


def _listing(market: Market) -> Document:
    instrument = market.instrument
    return {
        "symbol": formats.symbol(market),
        "status": "TRADING",
        "baseAsset": instrument.base,
        "baseAssetPrecision": 8,
        "quoteAsset": instrument.quote,
        "quotePrecision": 8,
        "quoteAssetPrecision": 8,
        "orderTypes": orders.TYPES,
        "quoteOrderQtyMarketAllowed": True,
        "cancelReplaceAllowed": True,
        "amendAllowed": True,
        "isSpotTradingAllowed": True,
        "isMarginTradingAllowed": False,
        "filters": filters.spot(instrument),
        "permissions": ["SPOT"],
    }
