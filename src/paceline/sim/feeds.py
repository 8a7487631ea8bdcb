"""What a public topic pushes, and when."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from paceline.sim.books import Notation, Sides, WrittenBook
from paceline.sim.market import IDS_IN_BEAT, Market
from paceline.sim.messages import Frame
from paceline.sim.units import MILLISECOND, SECOND

Feed = Callable[[int], list[Frame]]
"""The frames that a topic has for one subscriber by a given time, since it was last asked."""

_MAX_STEPS_REPLAYED = 50
_CROSSED_BY_RUNGS = 3


class EachSecond:
    def __init__(self, compose: Callable[[int], Frame]) -> None:
        self._compose = compose
        self._due_ns = 0

    def __call__(self, now_ns: int) -> list[Frame]:
        if now_ns < self._due_ns:
            return []
        self._due_ns = (now_ns // SECOND + 1) * SECOND
        return [self._compose(now_ns)]


@dataclass(frozen=True)
class DepthRules:
    notation: Notation
    depth: int | None = None
    """With one, the first frame is a snapshot. Without, there are only changes, at any depth."""
    step_beats: int = 1
    snapshots_only: bool = False
    merges_steps: bool = True
    """Whether one frame may span several steps. It may not where frames are numbered by step."""
    keep_alive_ns: int | None = None
    """After this long without a change, the last ids are sent again."""


class BookUpdate(NamedTuple):
    sides: Sides
    is_snapshot: bool
    since: int
    beat: int
    time_ms: int

    @property
    def previous_id(self) -> int:
        return self.since * IDS_IN_BEAT

    @property
    def last_id(self) -> int:
        return self.beat * IDS_IN_BEAT


class DepthFeed:
    """One subscriber's view of a book. While it is `crossed`, it shows a bid above the best ask."""

    def __init__(
        self, market: Market, rules: DepthRules, word: Callable[[BookUpdate], Frame], now_ns: int
    ) -> None:
        self.crossed = False
        self._market = market
        self._rules = rules
        self._word = word
        self._book = WrittenBook(market, rules.notation)
        self._beat = self._latest_step(now_ns)
        self._spoke_ns = now_ns
        self._last_snapshot: Sides | None = None
        self._false_bid_rung: int | None = None

    def __call__(self, now_ns: int) -> list[Frame]:
        updates = self._updates(now_ns)
        if updates:
            self._spoke_ns = now_ns
        return [self._word(update) for update in updates]

    def _latest_step(self, now_ns: int) -> int:
        beat = self._market.beat(now_ns)
        return beat - beat % self._rules.step_beats

    def _updates(self, now_ns: int) -> list[BookUpdate]:
        rules, beat, now_ms = self._rules, self._latest_step(now_ns), now_ns // MILLISECOND
        if rules.depth and self._last_snapshot is None:
            return self._snapshot(beat, now_ms)
        if beat <= self._beat:
            updates = []
        elif rules.snapshots_only:
            updates = self._snapshot(beat, now_ms)
        elif rules.merges_steps:
            updates = [self._delta(beat, now_ms)]
        else:
            steps = range(self._beat + rules.step_beats, beat + 1, rules.step_beats)
            if len(steps) > _MAX_STEPS_REPLAYED:
                return self._snapshot(beat, now_ms)
            updates = [self._delta(step, now_ms) for step in steps]
        if updates or not rules.keep_alive_ns or now_ns < self._spoke_ns + rules.keep_alive_ns:
            return updates
        repeated = self._last_snapshot if rules.snapshots_only else None
        sides = repeated or Sides([], [])
        return [BookUpdate(sides, rules.snapshots_only, self._beat, self._beat, now_ms)]

    def _snapshot(self, beat: int, now_ms: int) -> list[BookUpdate]:
        assert self._rules.depth
        sides = self._book.snapshot(beat, self._rules.depth)
        self._false_bid_rung = None
        self._cross(sides.bids, beat)
        del sides.bids[self._rules.depth + (not self._rules.snapshots_only) :]
        if self._rules.snapshots_only and sides == self._last_snapshot:
            return []
        self._last_snapshot, self._beat = sides, beat
        return [BookUpdate(sides, True, beat, beat, now_ms)]

    def _delta(self, beat: int, now_ms: int) -> BookUpdate:
        since, self._beat = self._beat, beat
        sides = self._book.changes(since, beat, self._rules.depth)
        self._cross(sides.bids, beat)
        return BookUpdate(sides, False, since, beat, now_ms)

    def _cross(self, bids: list[bytes], beat: int) -> None:
        """Add the false bid, or take back the one that the last frame had."""
        old = self._false_bid_rung
        new = self._market.shape(beat).bid_rung + _CROSSED_BY_RUNGS if self.crossed else None
        if old is not None and old != new:
            bids.insert(0, self._book.bid(old, beat))
        if new is not None:
            deleted = self._book.bid(new, beat)
            bids[:] = [self._book.usual(new), *(bid for bid in bids if bid != deleted)]
        self._false_bid_rung = new
