"""Order books on the wire. Each level is encoded once, so that a deep book costs one join."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple

import msgspec

from paceline.sim.listings import padded, plain
from paceline.sim.market import INSTRUMENTS, STIRRED_LEVELS, Instrument, Market

Notation = Callable[[Decimal, Decimal], bytes]
"""How a venue writes a level, from its price and its size."""

_GONE = -1
_MAX_BEATS_TRACED = 600


class Sides(NamedTuple):
    """Encoded levels, best first."""

    bids: list[bytes]
    asks: list[bytes]

    def as_json(self) -> tuple[msgspec.Raw, msgspec.Raw]:
        bids, asks = (msgspec.Raw(b"[%b]" % b",".join(side)) for side in self)
        return bids, asks


def padded_pair(price: Decimal, size: Decimal) -> bytes:
    return f'["{padded(price)}","{padded(size)}"]'.encode()


def plain_pair(price: Decimal, size: Decimal) -> bytes:
    return f'["{plain(price)}","{plain(size)}"]'.encode()


class _Texts(dict[int, bytes]):
    """Levels by rung, each written when it is first needed."""

    def __init__(self, ladder: Instrument, notation: Notation, extra_lots: int) -> None:
        self._ladder, self._notation, self._extra_lots = ladder, notation, extra_lots

    def __missing__(self, rung: int) -> bytes:
        is_gone = self._extra_lots == _GONE
        size = Decimal(0) if is_gone else self._ladder.size(rung, self._extra_lots)
        text = self[rung] = self._notation(self._ladder.price(rung), size)
        return text


@cache
def _texts_of(ladder: Instrument, notation: Notation) -> Callable[[int], _Texts]:
    return cache(partial(_Texts, ladder, notation))


class WrittenBook:
    """One market's book in one notation, at any beat."""

    def __init__(self, market: Market, notation: Notation) -> None:
        self._market = market
        self._texts = _texts_of(market.instrument.ladder, notation)

    def snapshot(self, beat: int, depth: int) -> Sides:
        best, extra_lots = self._market.shape(beat)
        usual = self._texts(0).__getitem__
        bids = list(map(usual, range(best, best - depth, -1)))
        asks = list(map(usual, range(best + 1, best + 1 + depth)))
        for rung, extra in extra_lots.items():
            side, place = (bids, best - rung) if rung <= best else (asks, rung - best - 1)
            if place < depth:
                side[place] = self._texts(extra)[rung]
        return Sides(bids, asks)

    def changes(self, since: int, beat: int, depth: int | None) -> Sides:
        """Every level touched after *since*, so that they fit a snapshot of any beat between.

        With a *depth*, levels also come and go at the far end of each side.
        """
        low, high, touched = self._trace(since, beat)
        best, extra_lots = self._market.shape(beat)
        bids = {rung for rung in touched if rung <= high}
        asks = {rung for rung in touched if rung > low}
        if depth is None:
            depth = len(self._market.instrument.rungs)
        else:
            bids.update(range(low + 1 - depth, high + 1 - depth))
            asks.update(range(low + 1 + depth, high + 1 + depth))

        def written(rungs: Iterable[int], shown: range) -> list[bytes]:
            return [self._texts(extra_lots.get(r, 0) if r in shown else _GONE)[r] for r in rungs]

        return Sides(
            written(sorted(bids, reverse=True), range(best + 1 - depth, best + 1)),
            written(sorted(asks), range(best + 1, best + 1 + depth)),
        )

    def bid(self, rung: int, beat: int) -> bytes:
        """The bid at *rung*, whose size is 0 if there is none."""
        best, extra_lots = self._market.shape(beat)
        return self._texts(extra_lots.get(rung, 0) if rung <= best else _GONE)[rung]

    def usual(self, rung: int) -> bytes:
        return self._texts(0)[rung]

    def _trace(self, since: int, beat: int) -> tuple[int, int, set[int]]:
        """The lowest and the highest rung of the best bid, and the rungs that changed."""
        if beat - since > _MAX_BEATS_TRACED:
            swing = self._market.instrument.best_bid_rungs
            touched = range(swing.start - STIRRED_LEVELS, swing.stop + STIRRED_LEVELS)
            return swing[0], swing[-1], set(touched)
        best_rungs, stirred = zip(*map(self._market.shape, range(since, beat + 1)), strict=True)
        low, high = min(best_rungs), max(best_rungs)
        return low, high, set(range(low + 1, high + 1)).union(*stirred)


def json_sides(
    market: Market, notation: Notation, depth: int, now_ns: int
) -> tuple[msgspec.Raw, msgspec.Raw]:
    """The bids and the asks, each as a JSON list."""
    return WrittenBook(market, notation).snapshot(market.beat(now_ns), depth).as_json()


def encode_ladders() -> None:
    """Do now the work that the first request for each deep Binance book would otherwise do."""
    for instrument in INSTRUMENTS:
        usual = _texts_of(instrument.ladder, padded_pair)(0)
        for rung in instrument.rungs:
            usual[rung]
