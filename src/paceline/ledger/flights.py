"""What is in flight or on hold, row by row, so that it outlives the process that owns it."""

from collections import Counter as Tally
from collections.abc import Callable, Iterable
from typing import Final

from paceline.clock import MINUTE
from paceline.ledger.counter import Counter
from paceline.ledger.layout import (
    ENTRIES,
    FLIGHT_WORDS,
    FLIGHTS,
    FLIGHTS_END,
    FLIGHTS_FREE,
    FLYING,
    IS_HOLD,
    LASTS,
    OWNER,
    SINCE,
    STAKES,
    UNIT_BITS,
    USED,
    WINDOW,
    Damaged,
)
from paceline.ledger.model import Ticket, Window
from paceline.ledger.table import Table

#: A live process can lose a permit too, to a KeyboardInterrupt at the wrong instant.
LONGEST_FLIGHT: Final = 10 * MINUTE
_UNITS: Final = (1 << UNIT_BITS) - 1


class Flights(Table):
    def __init__(self, words: memoryview) -> None:
        super().__init__(
            words, span=range(FLIGHTS, STAKES, FLIGHT_WORDS), free=FLIGHTS_FREE, end=FLIGHTS_END
        )

    def describe(
        self, owner: int, lasts: int, is_hold: bool, charges: Iterable[tuple[Counter, int]]
    ) -> memoryview:
        entries = [counter.at << UNIT_BITS | units for counter, units in charges]
        return self.body([owner, lasts, is_hold, *entries])

    def entries(self, row: int) -> dict[int, int]:
        """Units, by the place of their counter."""
        packed = self._words[row + ENTRIES : row + FLIGHT_WORDS].tolist()
        return {entry >> UNIT_BITS: entry & _UNITS for entry in packed if entry}

    def held(self, hold: Ticket | None, now: int) -> dict[int, int]:
        if hold is None:
            return {}
        words, (row, since) = self._words, hold
        is_live = row and words[row + SINCE] == since and words[row + IS_HOLD]
        return self.entries(row) if is_live and now < since + words[row + LASTS] else {}

    def draw(self, row: int, counter: Counter, units: int) -> None:
        """Take units off a hold, now that a flight stands for them."""
        for index in range(row + ENTRIES, row + FLIGHT_WORDS):
            if self._words[index] >> UNIT_BITS == counter.at:
                self._words[index] -= units
        counter.w[FLYING] -= units
        counter.w[USED] -= units

    def disown(self, row: int, not_before: int) -> None:
        """Nobody will hear the reply. The request stays in flight until it must have landed."""
        words = self._words
        words[row + LASTS] = max(words[row + LASTS], not_before - words[row + SINCE])
        words[row + OWNER] = 0

    def end(self, row: int, now: int, *, spent: bool) -> None:
        """Book a row as answered at *now*, or else give its units back."""
        for at, units in self.entries(row).items():
            counter = Counter(self._words, at)
            counter.advance(now)
            counter.w[FLYING] -= units
            if not spent:
                counter.w[USED] -= units
        self.remove(row)

    def sweep(self, is_alive: Callable[[int], bool], last_sweep: int, now: int) -> None:
        words = self._words
        over = []
        for row in self.rows():
            if owner := words[row + OWNER]:
                is_lost = now - words[row + SINCE] > LONGEST_FLIGHT and not self._holds_open(row)
                if is_alive(owner) and not is_lost:
                    continue
                self.disown(row, not_before=last_sweep)
            ends = words[row + SINCE] + words[row + LASTS]
            if ends <= now:
                over.append((ends, row))
        for ends, row in sorted(over):
            self.end(row, ends, spent=not words[row + IS_HOLD])

    def recount(self, counters: Iterable[Counter]) -> None:
        """Set every counter's FLYING from the rows. A half-made change errs on the spent side."""
        flying = self._totals()
        for counter in counters:
            if surplus := flying[counter.at] - counter.w[FLYING]:
                counter.begin()
                counter.w[FLYING] += surplus
                counter.w[USED] += surplus
                counter.commit()

    def verify_totals(self, counters: Iterable[Counter]) -> None:
        if self._totals() != Tally({counter.at: counter.w[FLYING] for counter in counters}):
            raise Damaged("the flights do not add up")

    def _totals(self) -> Tally[int]:
        totals = Tally[int]()
        for row in self.rows():
            totals.update(self.entries(row))
        return totals

    def _holds_open(self, row: int) -> bool:
        return any(self._words[at + WINDOW] == Window.CAP for at in self.entries(row))
