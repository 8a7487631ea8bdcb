"""A symbol's trading rules: as `exchangeInfo` lists them, and as orders are held to them."""

from decimal import Decimal

from paceline.sim.account import Order
from paceline.sim.binance.formats import Document, number
from paceline.sim.binance.rejections import filter_failure
from paceline.sim.market import Instrument

MAX_OPEN_ORDERS = 200
_MAX_PRICE = 1_000_000
_MAX_QUANTITY = 9_000_000
_MAX_NOTIONAL = 9_000_000
_PRICE_BAND = Decimal(5)


def price_and_lot(instrument: Instrument) -> list[Document]:
    tick, step = number(instrument.tick), number(instrument.step)
    return [
        {
            "filterType": "PRICE_FILTER",
            "minPrice": tick,
            "maxPrice": number(_MAX_PRICE),
            "tickSize": tick,
        },
        {
            "filterType": "LOT_SIZE",
            "minQty": step,
            "maxQty": number(_MAX_QUANTITY),
            "stepSize": step,
        },
    ]


def spot(instrument: Instrument) -> list[Document]:
    return [
        *price_and_lot(instrument),
        {
            "filterType": "PERCENT_PRICE",
            "multiplierUp": number(_PRICE_BAND),
            "multiplierDown": number(1 / _PRICE_BAND),
            "avgPriceMins": 0,
        },
        {
            "filterType": "NOTIONAL",
            "minNotional": number(instrument.min_notional),
            "applyMinToMarket": True,
            "maxNotional": number(_MAX_NOTIONAL),
            "applyMaxToMarket": True,
            "avgPriceMins": 0,
        },
        {"filterType": "MAX_NUM_ORDERS", "maxNumOrders": MAX_OPEN_ORDERS},
    ]


def check(order: Order, *, already_open: int) -> None:
    instrument, last_price = order.market.instrument, order.market.price(order.placed_ns)
    price = last_price if order.price is None else order.price
    if not 0 < price <= _MAX_PRICE or price % instrument.tick:
        raise filter_failure("PRICE_FILTER")
    if not last_price / _PRICE_BAND <= price <= last_price * _PRICE_BAND:
        raise filter_failure("PERCENT_PRICE")
    if not 0 < order.quantity <= _MAX_QUANTITY or order.quantity % instrument.step:
        raise filter_failure("LOT_SIZE")
    if not instrument.min_notional <= price * order.quantity <= _MAX_NOTIONAL:
        raise filter_failure("NOTIONAL")
    if already_open >= MAX_OPEN_ORDERS:
        raise filter_failure("MAX_NUM_ORDERS")
