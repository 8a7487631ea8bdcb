"""A venue's markets by symbol, and how numbers are written on the wire."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from paceline.sim.errors import Failure, Fault
from paceline.sim.market import Market
from paceline.sim.params import Params

Document = dict[str, object]


class Listings:
    """*param* is the parameter that names a market, and *joint* stands between its assets."""

    def __init__(self, markets: Iterable[Market], param: str = "symbol", joint: str = "") -> None:
        self._param = param
        self._joint = joint
        self._markets = {self.symbol(market): market for market in markets}

    def __iter__(self) -> Iterator[Market]:
        return iter(self._markets.values())

    def symbol(self, market: Market) -> str:
        return f"{market.instrument.base}{self._joint}{market.instrument.quote}"

    def get(self, symbol: str) -> Market | None:
        return self._markets.get(symbol)

    def named(self, symbol: str) -> Market:
        if symbol not in self._markets:
            raise Failure(Fault.UNKNOWN_SYMBOL)
        return self._markets[symbol]

    def required(self, params: Params) -> Market:
        return self.named(params.text(self._param))

    def optional(self, params: Params) -> Market | None:
        return self.required(params) if self._param in params else None

    def one_or_all(self, params: Params) -> list[Market]:
        return [self.required(params)] if self._param in params else list(self)


def padded(value: Decimal | int) -> str:
    return f"{value:.8f}"


def plain(value: Decimal | int) -> str:
    return padded(value).rstrip("0").rstrip(".")
