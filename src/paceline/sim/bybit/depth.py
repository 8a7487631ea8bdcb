"""Bybit's order books."""

from paceline.sim.books import plain_pair
from paceline.sim.feeds import BookUpdate, DepthRules
from paceline.sim.messages import Frame
from paceline.sim.units import SECOND

TOPICS = {
    "orderbook.1": DepthRules(plain_pair, 1, snapshots_only=True, keep_alive_ns=3 * SECOND),
    "orderbook.50": DepthRules(plain_pair, 50, merges_steps=False),
    "orderbook.200": DepthRules(plain_pair, 200, merges_steps=False),
    "orderbook.1000": DepthRules(plain_pair, 1000, step_beats=2, merges_steps=False),
}
REST_STEP_BEATS = TOPICS["orderbook.1000"].step_beats
"""REST shares its `u` with the deepest stream."""


def frame(topic: str, update: BookUpdate) -> Frame:
    name, _, symbol = topic.rpartition(".")
    bids, asks = update.sides.as_json()
    ids = {"u": update.beat // TOPICS[name].step_beats, "seq": update.last_id}
    return Frame.of(
        {
            "topic": topic,
            "ts": update.time_ms,
            "type": "snapshot" if update.is_snapshot else "delta",
            "data": {"s": symbol, "b": bids, "a": asks, **ids},
            "cts": update.time_ms,
        }
    )
