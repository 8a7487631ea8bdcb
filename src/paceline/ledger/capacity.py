"""A counter's real capacity: the rules' figure, corrected by what the venue says and does.

A capacity that the venue states replaces ours. A refusal that our count did not predict cuts
the *level*, the thousandths of that capacity which may be used, and clean windows restore it.
"""

from typing import Final

from paceline.clock import DAY, MINUTE, SECOND
from paceline.ledger.layout import (
    ADOPTED,
    ADOPTED_AT,
    CAPACITY,
    CEILING,
    CUT_AT,
    DUE,
    LEVEL,
    LID,
    MOST,
    PERIOD,
    RECOVERS_AT,
    RECOVERY_STEP,
    REFUSED_LEVEL,
    STAKED_CAPACITY,
    STAKED_CEILING,
    WINDOW,
)
from paceline.ledger.model import Lane, Window

WHOLE: Final = 1000
LOWEST: Final = 100
CUT_EVERY: Final = 5 * SECOND
#: How long after the latest cut its refusals are remembered.
MEMORY: Final = DAY
#: Halving a daily quota would stop orders for a day, on the evidence of one reply.
LONGEST_CUT: Final = 60 * MINUTE
#: Keys that count as one account may be told different capacities. The lowest holds this long.
LOWER_HOLDS: Final = 10 * MINUTE


class Capacity:
    def __init__(self, w: memoryview) -> None:
        self._w = w

    def stated(self) -> int:
        """The capacity before any cut."""
        w = self._w
        return min(w[ADOPTED], max(w[MOST], w[STAKED_CAPACITY])) or w[STAKED_CAPACITY]

    def apply(self) -> None:
        """Work out CAPACITY and CEILING, which are all that the rest of the ledger reads."""
        w = self._w
        capacity = w[CAPACITY] = max(1, self.stated() * (w[LEVEL] or WHOLE) // WHOLE)
        for lane in Lane:
            staked = w[STAKED_CEILING + lane]
            # Rounding down keeps a unit back wherever the staked ceiling did.
            w[CEILING + lane] = max(min(1, staked), staked * capacity // w[STAKED_CAPACITY])
        w[DUE] = 0

    def adopt(self, capacity: int, now: int) -> None:
        w = self._w
        if not w[ADOPTED] or capacity <= w[ADOPTED] or now >= w[ADOPTED_AT] + LOWER_HOLDS:
            w[ADOPTED], w[ADOPTED_AT] = capacity, now
            self.apply()

    def may_cut(self) -> bool:
        return self._w[WINDOW] != Window.CAP and self._w[PERIOD] <= LONGEST_CUT

    def cut(self, sent: int, resumes: int, penalty_ns: int, now: int) -> None:
        """Answer the refusal of a request *sent* then. Traffic *resumes* after its pause."""
        w = self._w
        if sent > w[CUT_AT] and now >= w[CUT_AT] + CUT_EVERY:
            level = w[LEVEL] or WHOLE
            if w[REFUSED_LEVEL]:
                w[LID] = max(LOWEST, min(level, w[REFUSED_LEVEL]) * 5 // 6)
            w[REFUSED_LEVEL], w[LEVEL], w[CUT_AT] = level, max(LOWEST, level // 2), now
            if w[LID]:
                w[LEVEL] = min(w[LEVEL], w[LID])
            self.apply()
        # The dearer a refusal is, the longer a window must be to count as clean.
        w[RECOVERY_STEP] = max(w[PERIOD], min(penalty_ns, MINUTE))
        w[RECOVERS_AT] = resumes + w[RECOVERY_STEP]

    def recover(self, now: int) -> None:
        w = self._w
        if w[RECOVERS_AT] > now or not w[LEVEL]:
            return
        forgotten_at = w[CUT_AT] + MEMORY
        if now >= forgotten_at:
            w[LID] = w[REFUSED_LEVEL] = 0
        top = w[LID] or WHOLE
        while w[RECOVERS_AT] <= now and w[LEVEL] < top:
            w[LEVEL] = min(top, w[LEVEL] * 6 // 5)
            w[RECOVERS_AT] += w[RECOVERY_STEP]
        if w[LEVEL] >= top:
            w[RECOVERS_AT] = forgotten_at
            if now >= forgotten_at:
                w[LEVEL] = 0
        self.apply()

    def forget(self) -> bool:
        """Go back to the rules' figure, and say whether that changed anything."""
        w = self._w
        before = w[CAPACITY]
        w[ADOPTED] = w[LEVEL] = w[LID] = w[REFUSED_LEVEL] = w[CUT_AT] = 0
        self.apply()
        return w[CAPACITY] != before
