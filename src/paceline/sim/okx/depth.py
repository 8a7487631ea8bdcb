"""OKX's order books."""

from decimal import Decimal

from paceline.sim.feeds import BookUpdate, DepthRules
from paceline.sim.listings import plain
from paceline.sim.messages import Frame
from paceline.sim.params import Params
from paceline.sim.units import MINUTE


def level(price: Decimal, size: Decimal) -> bytes:
    """The last two fields are a retired one and the number of orders."""
    return f'["{plain(price)}","{plain(size)}","0","{int(size > 0)}"]'.encode()


def full_book_level(price: Decimal, size: Decimal) -> bytes:
    return f'["{plain(price)}","{plain(size)}","1"]'.encode()


CHANNELS = {
    "books": DepthRules(level, 400, keep_alive_ns=MINUTE),
    "books5": DepthRules(level, 5, snapshots_only=True),
    "bbo-tbt": DepthRules(level, 1, snapshots_only=True),
}
VIP_CHANNELS = ("books50-l2-tbt", "books-l2-tbt")


def frame(arg: Params, update: BookUpdate) -> Frame:
    bids, asks = update.sides.as_json()
    book = {"asks": asks, "bids": bids, "ts": str(update.time_ms)}
    if CHANNELS[arg["channel"]].snapshots_only:
        return Frame.of({"arg": arg, "data": [{**book, "seqId": update.last_id}]})
    action, previous_id = ("snapshot", -1) if update.is_snapshot else ("update", update.previous_id)
    chain = {"checksum": 0, "prevSeqId": previous_id, "seqId": update.last_id}
    return Frame.of({"arg": arg, "action": action, "data": [{**book, **chain}]})
