"""How one bot divides its share of a paced counter among its own calls.

The head of each queue earns units side by side with the others, and goes when it has earned
its cost. So a heavy call saves up while light ones keep flowing, and neither starves the other.
"""

from collections import defaultdict
from typing import Final

from paceline.clock import SECOND
from paceline.governor.catalog import Call
from paceline.ledger import Charge, Lane, Wait, is_light

#: How often a bot may fetch one instrument list ahead of all pacing.
HEAD_STARTS: Final = 3
#: A process that was stopped earns nothing for the time it missed.
LONGEST_STEP: Final = SECOND // 2


class _Purse:
    """One bot's earnings from one counter."""

    def __init__(self) -> None:
        self.share = 0.0  # units a second
        self.weight = 0.0  # of all who are earning
        self.level = 0.0  # earned so far by each unit of weight
        self.debt = 0.0  # for calls that skipped the wait
        self.busy_ns = 0
        self.skip_at = 0
        self._at = 0

    def tick(self, now: int) -> None:
        elapsed, self._at = max(0, now - self._at), now
        if self.weight:
            elapsed = min(elapsed, LONGEST_STEP)
        earned = self.share * elapsed / SECOND
        repaid = min(self.debt, earned)
        self.debt -= repaid
        if self.weight:
            self.level += (earned - repaid) / self.weight
            self.busy_ns += elapsed
        elif repaid:
            self.busy_ns += int(repaid / self.share * SECOND)


class Pacer:
    def __init__(self) -> None:
        self._purses: defaultdict[str, _Purse] = defaultdict(_Purse)

    def report(self, call: Call, now: int) -> dict[int, int]:
        """How long this bot has been earning on each of the call's counters since it last said."""
        busy = {}
        for position in list(call.saved):
            purse = self._purses[call.bill.charges[position].key]
            purse.tick(now)
            busy[position], purse.busy_ns = purse.busy_ns, 0
        return busy

    def skip(self, call: Call, wait: Wait, now: int) -> bool:
        """Let an instrument list, or the first light call in a second, go without waiting."""
        charge = call.bill.charges[wait.position]
        purse = self._purse(call, wait, now)
        if call.endpoint.rule.first and call.head_starts < HEAD_STARTS:
            call.head_starts += 1
        elif now >= purse.skip_at and _may_skip(charge, is_quiet=not purse.weight):
            # An advance on the bot's share, of which it may take half: skips cannot overspend.
            purse.debt += wait.missing
            repaid_ns = int(purse.debt / wait.share * SECOND)
            purse.skip_at = now + max(SECOND, 2 * repaid_ns)
        else:
            return False
        call.saved[wait.position] = charge.units or 1
        return True

    def start_earning(self, call: Call, wait: Wait, now: int) -> tuple[float, int]:
        """Returns a mark for `stop_earning`, and how long to sleep."""
        purse = self._purse(call, wait, now)
        weight = _weight(call.bill.charges[wait.position], call.bill.lane)
        purse.weight += weight
        needs = purse.debt + wait.missing * purse.weight / weight
        return purse.level, min(int(needs / wait.share * SECOND), wait.recheck_ns)

    def stop_earning(self, call: Call, position: int, mark: float, now: int) -> None:
        charge = call.bill.charges[position]
        purse, weight = self._purses[charge.key], _weight(charge, call.bill.lane)
        purse.tick(now)
        purse.weight = max(0, purse.weight - weight)
        call.saved[position] += (purse.level - mark) * weight

    def spend(self, call: Call) -> None:
        # Savings outlast a call that timed out, so a heavy one gets through on a later try.
        for position, saved in list(call.saved.items()):
            call.saved[position] = max(0, saved - (call.bill.charges[position].units or 1))

    def _purse(self, call: Call, wait: Wait, now: int) -> _Purse:
        call.saved.setdefault(wait.position, 0)
        purse = self._purses[call.bill.charges[wait.position].key]
        purse.tick(now)
        purse.share = wait.share
        return purse


def _weight(charge: Charge, lane: Lane) -> int:
    """Tickers and balances go stale soonest, so they earn faster than deep books."""
    return 2 if lane == Lane.ACCOUNT or is_light(charge.units, charge.terms.capacity) else 1


def _may_skip(charge: Charge, *, is_quiet: bool) -> bool:
    """A bot with nothing else waiting may skip with twice as much, which covers a balance."""
    return is_light(charge.units, charge.terms.capacity * (2 if is_quiet else 1))
