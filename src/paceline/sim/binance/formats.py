"""How Binance writes symbols, errors and limits."""

from paceline.sim.counters import Counter, Limit
from paceline.sim.errors import Rejection
from paceline.sim.listings import Document
from paceline.sim.market import Market
from paceline.sim.units import DAY, HOUR, MINUTE, SECOND

_UNITS = {"DAY": DAY, "HOUR": HOUR, "MINUTE": MINUTE, "SECOND": SECOND}
_PUBLISHED_KINDS = {
    "weight": "REQUEST_WEIGHT",
    "raw_requests": "RAW_REQUESTS",
    "orders_10s": "ORDERS",
    "orders_1m": "ORDERS",
    "orders_1d": "ORDERS",
}


def symbol(market: Market) -> str:
    return market.instrument.base + market.instrument.quote


def error(rejection: Rejection) -> Document:
    details = {"data": rejection.details} if rejection.details else {}
    return {"code": rejection.code, "msg": str(rejection), **details}


def interval(period_ns: int) -> tuple[int, str]:
    """A period as a count and a unit, such as 10 and SECOND."""
    return next((period_ns // ns, unit) for unit, ns in _UNITS.items() if period_ns % ns == 0)


def header_suffix(limit: Limit) -> str:
    count, unit = interval(limit.period_ns)
    return f"{count}{unit[0]}"


def is_published(limit: Limit) -> bool:
    """Whether `exchangeInfo` lists *limit*."""
    return limit.name in _PUBLISHED_KINDS


def rate_limit(limit: Limit) -> Document:
    kind, (count, unit) = _PUBLISHED_KINDS[limit.name], interval(limit.period_ns)
    return {"rateLimitType": kind, "interval": unit, "intervalNum": count, "limit": limit.capacity}


def usage(counter: Counter, now_ns: int) -> Document:
    return rate_limit(counter.limit) | {"count": counter.used(now_ns)}
