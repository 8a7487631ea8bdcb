"""Binance futures: USD-M is served, and COIN-M is counted on the same counters."""

from functools import partial

from paceline.sim import books
from paceline.sim.binance import filters, formats, futures_trading, futures_weights, rejections
from paceline.sim.binance.endpoints import Endpoint
from paceline.sim.binance.host import Host
from paceline.sim.call import Call
from paceline.sim.listings import Document, Listings, padded
from paceline.sim.market import Market
from paceline.sim.messages import Reply
from paceline.sim.units import HOUR, MILLISECOND
from paceline.sim.world import World

_DEPTHS = {str(depth): depth for depth in (5, 10, 20, 50, 100, 500, 1000)}
_MISREPORTING = ("/fapi/v1/ticker/bookTicker", "/fapi/v2/ticker/price")
_FUNDING_NS = 8 * HOUR


class Futures(Host):
    name = "binance-usdm"
    wording = rejections.FUTURES
    ip_limits = futures_weights.IP_LIMITS
    order_limits = futures_weights.ORDER_LIMITS
    socket_limits = futures_weights.SOCKET_LIMITS

    def __init__(self, world: World) -> None:
        super().__init__(world, Listings(m for m in world.markets if m.instrument.quote == "USDT"))
        data = self.data
        self.handlers = futures_trading.FuturesTrading(self).handlers | {
            "GET /fapi/v1/ping": data.ping,
            "GET /fapi/v1/time": data.time,
            "GET /fapi/v1/exchangeInfo": self._instruments,
            "GET /fapi/v1/depth": self._depth,
            "GET /fapi/v1/klines": partial(data.klines, most=1500),
            "GET /fapi/v1/premiumIndex": partial(data.tickers, _mark_price),
            "GET /fapi/v1/ticker/24hr": data.day_tickers,
            "GET /fapi/v1/ticker/price": data.prices,
            "GET /fapi/v2/ticker/price": data.prices,
            "GET /fapi/v1/ticker/bookTicker": data.book_tickers,
            "GET /dapi/v1/ping": data.ping,
            "GET /dapi/v1/time": data.time,
            "GET /dapi/v1/exchangeInfo": partial(self.exchange_info, []),
        }

    def endpoint(self, route: str) -> Endpoint:
        # COIN-M shares USD-M's counters, and is priced like its namesakes there.
        for version in ("/v1/", "/v2/"):
            namesake = route.replace(" /dapi/", " /fapi/").replace("/v1/", version)
            if endpoint := futures_weights.ENDPOINTS.get(namesake):
                return endpoint
        return futures_weights.UNLISTED

    def finish(self, call: Call, reply: Reply) -> None:
        super().finish(call, reply)
        if call.path in _MISREPORTING:
            # Binance warns that the header is inaccurate here. Too low is the dangerous way.
            reply.headers["X-MBX-USED-WEIGHT-1M"] = str(call.arrival.weight)

    def _instruments(self, call: Call) -> object:
        return self.exchange_info([_listing(market) for market in self.listings], call)

    def _depth(self, call: Call) -> object:
        depth = call.params.choice("limit", _DEPTHS, "500")
        market = self.listings.required(call.params)
        bids, asks = books.json_sides(market, books.padded_pair, depth, call.now_ns)
        stamps = {"lastUpdateId": market.update_id(call.now_ns), "E": call.now_ms, "T": call.now_ms}
        return {**stamps, "bids": bids, "asks": asks}


def _mark_price(market: Market, now_ns: int) -> Document:
    return {
        "markPrice": padded(market.price(now_ns)),
        "indexPrice": padded(market.price(now_ns)),
        "lastFundingRate": padded(0),
        "nextFundingTime": (now_ns // _FUNDING_NS + 1) * _FUNDING_NS // MILLISECOND,
        "time": now_ns // MILLISECOND,
    }


def _listing(market: Market) -> Document:
    instrument = market.instrument
    return {
        "symbol": formats.symbol(market),
        "pair": formats.symbol(market),
        "contractType": "PERPETUAL",
        "status": "TRADING",
        "baseAsset": instrument.base,
        "quoteAsset": instrument.quote,
        "marginAsset": instrument.quote,
        "orderTypes": futures_trading.TYPES,
        "timeInForce": list(futures_trading.EXECUTIONS),
        "filters": filters.futures(instrument),
    }
