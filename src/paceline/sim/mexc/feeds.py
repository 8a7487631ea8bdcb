"""MEXC's public channels, whose frames are protobuf."""

import re
from decimal import Decimal
from functools import partial

from paceline.sim.feeds import BookUpdate, DepthFeed, DepthRules, EachSecond, Feed
from paceline.sim.listings import plain
from paceline.sim.market import Market
from paceline.sim.messages import Frame
from paceline.sim.mexc import protobuf
from paceline.sim.units import MILLISECOND

_BOOK_TICKER = re.compile(r"spot@public\.aggre\.bookTicker\.v3\.api\.pb@100?ms@[^@]+")
_CHANGES = re.compile(r"spot@public\.aggre\.depth\.v3\.api\.pb@100?ms@[^@]+")
_BEST_LEVELS = re.compile(r"spot@public\.limit\.depth\.v3\.api\.pb@[^@]+@(5|10|20)")
_LIMIT_DEPTH_BODY, _AGGRE_DEPTH_BODY, _BOOK_TICKER_BODY = 303, 313, 315


def public(channel: str, symbol: str, market: Market, now_ns: int) -> Feed | None:
    if _BOOK_TICKER.fullmatch(channel):
        return EachSecond(partial(_top, channel, symbol, market))
    if _CHANGES.fullmatch(channel):
        rules = DepthRules(_level)
    elif best := _BEST_LEVELS.fullmatch(channel):
        rules = DepthRules(_level, int(best[1]), snapshots_only=True)
    else:
        return None
    return DepthFeed(market, rules, partial(_depth, channel, symbol), now_ns)


def push(channel: str, symbol: str, time_ms: int, body_number: int, body: protobuf.Fields) -> Frame:
    wrapper: protobuf.Fields = {1: channel, 3: symbol, 6: time_ms}
    return Frame("binary", protobuf.encoded({**wrapper, body_number: protobuf.encoded(body)}))


def _level(price: Decimal, size: Decimal) -> bytes:
    return protobuf.encoded({1: plain(price), 2: plain(size)})


def _depth(channel: str, symbol: str, update: BookUpdate) -> Frame:
    bids, asks = update.sides
    if update.is_snapshot:
        event = "spot@public.limit.depth.v3.api.pb"
        best: protobuf.Fields = {1: asks, 2: bids, 3: event, 4: str(update.last_id)}
        return push(channel, symbol, update.time_ms, _LIMIT_DEPTH_BODY, best)
    first, last = str(update.previous_id + 1), str(update.last_id)
    changes: protobuf.Fields = {1: asks, 2: bids, 3: channel.rpartition("@")[0], 4: first, 5: last}
    return push(channel, symbol, update.time_ms, _AGGRE_DEPTH_BODY, changes)


def _top(channel: str, symbol: str, market: Market, now_ns: int) -> Frame:
    bid, ask = market.top(now_ns)
    fields = (*map(plain, (*bid, *ask)), str(market.update_id(now_ns)))
    body = dict(enumerate(fields, start=1))
    return push(channel, symbol, now_ns // MILLISECOND, _BOOK_TICKER_BODY, body)
