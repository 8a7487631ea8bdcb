"""A symbol's trading rules, as `exchangeInfo` lists them."""

from paceline.sim.broker import MAX_NOTIONAL, MAX_PRICE, MAX_QUANTITY, PRICE_BAND
from paceline.sim.listings import Document, padded, plain
from paceline.sim.market import Instrument

MAX_OPEN_ORDERS = 200


def spot(instrument: Instrument) -> list[Document]:
    return [
        *_common(instrument),
        {
            "filterType": "NOTIONAL",
            "minNotional": padded(instrument.min_notional),
            "applyMinToMarket": True,
            "maxNotional": padded(MAX_NOTIONAL),
            "applyMaxToMarket": True,
            "avgPriceMins": 0,
        },
        {"filterType": "MAX_NUM_ORDERS", "maxNumOrders": MAX_OPEN_ORDERS},
    ]


def futures(instrument: Instrument) -> list[Document]:
    return [
        *_common(instrument),
        {"filterType": "MIN_NOTIONAL", "notional": plain(instrument.min_notional)},
        {"filterType": "MAX_NUM_ORDERS", "limit": MAX_OPEN_ORDERS},
    ]


def _common(instrument: Instrument) -> list[Document]:
    tick, step = padded(instrument.tick), padded(instrument.step)
    return [
        {
            "filterType": "PRICE_FILTER",
            "minPrice": tick,
            "maxPrice": padded(MAX_PRICE),
            "tickSize": tick,
        },
        {
            "filterType": "LOT_SIZE",
            "minQty": step,
            "maxQty": padded(MAX_QUANTITY),
            "stepSize": step,
        },
        {
            "filterType": "PERCENT_PRICE",
            "multiplierUp": padded(PRICE_BAND),
            "multiplierDown": padded(1 / PRICE_BAND),
            "avgPriceMins": 0,
        },
    ]
