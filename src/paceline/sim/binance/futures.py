"""Binance futures: every call is counted, and simple USD-M market data is served."""

from collections.abc import Sequence

from paceline.sim.binance import books, filters, formats, futures_weights, rejections
from paceline.sim.binance.endpoints import Endpoint
from paceline.sim.binance.host import Handler, Host
from paceline.sim.binance.market_data import MarketData
from paceline.sim.binance.params import Params
from paceline.sim.market import BEAT_NS, Instrument, Market
from paceline.sim.messages import Arrival, Call, Reply
from paceline.sim.script import Scripts
from paceline.sim.settings import Settings
from paceline.sim.units import MILLISECOND

_DEPTHS = (5, 10, 20, 50, 100, 500, 1000)
_MISREPORTING = ("/fapi/v1/ticker/bookTicker", "/fapi/v2/ticker/price")


class Futures(Host):
    def __init__(self, settings: Settings, markets: Sequence[Market], scripts: Scripts) -> None:
        super().__init__(
            "binance-usdm",
            settings,
            scripts,
            ip_limits=futures_weights.IP_LIMITS,
            order_limits=futures_weights.ORDER_LIMITS,
        )
        self._data = data = MarketData(
            market for market in markets if market.instrument.quote == "USDT"
        )
        self._handlers: dict[str, Handler] = {
            "GET /fapi/v1/ping": data.ping,
            "GET /fapi/v1/time": data.time,
            "GET /fapi/v1/exchangeInfo": self._instruments,
            "GET /fapi/v1/depth": self._depth,
            "GET /fapi/v1/klines": data.klines,
            "GET /fapi/v1/ticker/24hr": data.day_tickers,
            "GET /fapi/v1/ticker/price": data.prices,
            "GET /fapi/v2/ticker/price": data.prices,
            "GET /fapi/v1/ticker/bookTicker": data.book_tickers,
            "GET /dapi/v1/ping": data.ping,
            "GET /dapi/v1/time": data.time,
            "GET /dapi/v1/exchangeInfo": lambda _, now_ns: self.exchange_info([], now_ns),
        }

    def endpoint(self, route: str) -> Endpoint:
        # COIN-M shares USD-M's counters, and is priced like its namesakes there.
        for version in ("/v1/", "/v2/"):
            namesake = route.replace(" /dapi/", " /fapi/").replace("/v1/", version)
            if endpoint := futures_weights.ENDPOINTS.get(namesake):
                return endpoint
        return futures_weights.UNLISTED

    def handler(self, route: str, account: str) -> Handler | None:
        return self._handlers.get(route)

    def catch_up(self, account: str, now_ns: int) -> None:
        """Nothing trades here, so nothing happens between requests."""

    def handle(self, call: Call, arrival: Arrival) -> Reply:
        reply = super().handle(call, arrival)
        if call.path in _MISREPORTING:
            # Binance warns that the header is inaccurate here. Too low is the dangerous way.
            reply.headers["X-MBX-USED-WEIGHT-1M"] = str(arrival.weight)
        return reply

    def _instruments(self, params: Params, now_ns: int) -> object:
        listings = [_listing(market.instrument) for market in self._data.markets.values()]
        return self.exchange_info(listings, now_ns)

    def _depth(self, params: Params, now_ns: int) -> object:
        depth, now_ms = params.integer("limit", 500), now_ns // MILLISECOND
        if depth not in _DEPTHS:
            raise rejections.invalid("limit")
        sides = books.encoded_sides(self._data.market(params), depth, now_ns)
        return b'{"lastUpdateId":%d,"E":%d,"T":%d,%b}' % (now_ns // BEAT_NS, now_ms, now_ms, sides)


def _listing(instrument: Instrument) -> formats.Document:
    min_notional = {"filterType": "MIN_NOTIONAL", "notional": str(instrument.min_notional)}
    return {
        "symbol": formats.symbol(instrument),
        "pair": formats.symbol(instrument),
        "contractType": "PERPETUAL",
        "status": "TRADING",
        "baseAsset": instrument.base,
        "quoteAsset": instrument.quote,
        "marginAsset": instrument.quote,
        "filters": [*filters.price_and_lot(instrument), min_notional],
    }
