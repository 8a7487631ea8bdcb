"""Benches a pool whose quotes keep disagreeing with Jupiter's. Time is an argument."""

from collections.abc import Iterable
from typing import Final

from paceline.arb.settings import Pools
from paceline.clock import SECOND
from paceline.market.fx import in_bp

#: How soon a check is repeated if it was not answered, or did not agree.
_RETRY_NS: Final = 5 * SECOND


class Referee:
    """Of one pool."""

    def __init__(self, settings: Pools, now_ns: int) -> None:
        self.check_at_ns = now_ns
        self.benched_until_ns = now_ns
        self._settings = settings
        self._disagreements = 0

    def is_benched(self, now_ns: int) -> bool:
        return now_ns < self.benched_until_ns

    def note_asked(self, now_ns: int) -> None:
        self.check_at_ns = now_ns + _RETRY_NS

    def note(self, theirs: int, ours: Iterable[int], now_ns: int) -> bool:
        """Whether this benches it. *ours* are the outputs from before and after Jupiter's call."""
        settings = self._settings
        if any(abs(in_bp(each / theirs - 1)) <= settings.max_disagreement_bp for each in ours):
            self._disagreements = 0
            self.check_at_ns = now_ns + round(settings.cross_check_s * SECOND)
            return False
        self._disagreements += 1
        if self._disagreements < settings.bench_after:
            return False
        self._disagreements = 0
        self.benched_until_ns = self.check_at_ns = now_ns + round(settings.bench_s * SECOND)
        return True
