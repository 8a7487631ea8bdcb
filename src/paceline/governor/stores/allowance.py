"""The little that a process may spend on its own while the store is out of reach."""

from collections import defaultdict, deque

from paceline.clock import MILLISECOND
from paceline.ledger import Bill, Cause, Lane, Terms, Wait, exit_allowance


class Allowance:
    def __init__(self) -> None:
        self._spent: defaultdict[str, deque[tuple[int, int]]] = defaultdict(deque)

    def take(self, bill: Bill, now: int) -> Wait | None:
        charges = [(position, c) for position, c in enumerate(bill.charges) if c.units]
        for position, charge in charges:
            spent = self._spent[charge.key]
            while spent and spent[0][0] + charge.terms.period_ns <= now:
                spent.popleft()
            total = sum(units for _, units in list(spent))
            if total and total + charge.units > _share(charge.terms):
                return Wait(Cause.UNREACHABLE, 0, 25 * MILLISECOND, position)
        for _, charge in charges:
            self._spent[charge.key].append((now, charge.units))
        return None


def _share(terms: Terms) -> int:
    """Other processes may still be spending, so it must fit in the room that data leaves."""
    room = terms.capacity - terms.ceilings[Lane.MARKET]
    return min(exit_allowance(terms.capacity), max(1, room // 2))
