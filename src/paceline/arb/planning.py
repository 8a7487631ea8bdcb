"""Fits the quoting to Jupiter's plan: which routine quotes to ask for, and what is left over."""

from collections.abc import Hashable, Mapping
from typing import Final, Generic, TypeVar

from paceline.clock import MINUTE, SECOND

K = TypeVar("K", bound=Hashable)

#: Spare calls that only a candidate may use.
KEPT_FOR_CANDIDATES: Final = 2
#: Spare quota may be saved up for this long, or until it buys one call beyond those.
_SAVING_NS: Final = 20 * SECOND


class Plan(Generic[K]):
    """Routine quotes get *routine_share* of the quota, by priority and one a cycle at most.

    Whatever they leave is spare, and goes on candidates and cross-checks.
    """

    def __init__(self, routine_share: float, cycle_s: float, now_ns: int) -> None:
        self._routine_share = routine_share
        self._cycle_s = cycle_s
        #: Calls a minute, and how near each key is to its next call.
        self._rates: dict[K, float] = {}
        self._progress: dict[K, float] = {}
        self._credit = 1.0
        self._spare, self._spare_at_ns = 2.0, now_ns
        self._spare_rate = 0.0

    def fit(self, calls_a_minute: float, priorities: Mapping[K, float]) -> None:
        left, weight = calls_a_minute * self._routine_share, sum(priorities.values())
        self._rates = {}
        # The most urgent go first, so that what they cannot use passes down.
        for key in sorted(priorities, key=priorities.__getitem__, reverse=True):
            self._rates[key] = min(60 / self._cycle_s, left * priorities[key] / weight)
            left, weight = left - self._rates[key], weight - priorities[key]
        self._progress = {key: self._progress.get(key, 0.0) for key in self._rates}
        self._spare_rate = calls_a_minute - sum(self._rates.values())

    def interval_s(self, key: K) -> float | None:
        """How often *key* is quoted, if at all."""
        return 60 / rate if (rate := self._rates.get(key)) else None

    def next_cycle(self) -> list[K]:
        """The keys to quote now: those that are the furthest behind."""
        progress, minutes = self._progress, self._cycle_s / 60
        for key, rate in self._rates.items():
            progress[key] += rate * minutes
            self._credit += rate * minutes
        count = min(len(progress), int(self._credit + 1e-9))
        self._credit = min(1.0, self._credit - count)
        due = sorted(progress, key=progress.__getitem__, reverse=True)[:count]
        for key in due:
            progress[key] -= 1
        return due

    def spend_spare(self, now_ns: int, keep: float = 0) -> bool:
        """Take one spare call, if that leaves *keep* of them."""
        earned = self._spare_rate * (now_ns - self._spare_at_ns) / MINUTE
        most = max(1 + KEPT_FOR_CANDIDATES, self._spare_rate * _SAVING_NS / MINUTE)
        self._spare, self._spare_at_ns = min(most, self._spare + earned), now_ns
        if self._spare < 1 + keep:
            return False
        self._spare -= 1
        return True
