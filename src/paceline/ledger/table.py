"""Fixed-size rows with a free list."""

from array import array
from collections.abc import Sequence

from paceline.ledger.layout import NEXT_FREE, OWNER, SINCE, Damaged, Full


class Table:
    """The rows are the truth; the free list can be rebuilt from them after a crash."""

    def __init__(self, words: memoryview, *, span: range, free: int, end: int) -> None:
        self._words = words
        self._span = span
        self._width = span.step
        self._free = free
        self._end = end

    def body(self, values: Sequence[int]) -> memoryview:
        """A row's words from OWNER on, ready for `add`."""
        padding = [0] * (self._width - OWNER - len(values))
        return memoryview(array("q", [*values, *padding]))

    def add(self, body: memoryview, now: int) -> int:
        words = self._words
        row = words[self._free]
        if row:
            words[self._free] = words[row + NEXT_FREE]
        else:
            row = words[self._end]
            if row == self._span.stop:
                raise Full
            words[self._end] = row + self._width
        words[row + OWNER : row + self._width] = body
        words[row + SINCE] = now
        return row

    def remove(self, row: int) -> None:
        words = self._words
        words[row + SINCE] = 0
        words[row + NEXT_FREE] = words[self._free]
        words[self._free] = row

    def rows(self) -> list[int]:
        return [row for row, since in zip(self._made(), self.column(SINCE), strict=True) if since]

    def column(self, field: int) -> list[int]:
        """One word of every row, free rows included."""
        return self._words[self._span.start + field : self._words[self._end] : self._width].tolist()

    def rebuild(self) -> None:
        self._words[self._free] = 0
        for row in reversed(self._made()):
            if not self._words[row + SINCE]:
                self.remove(row)

    def verify(self) -> None:
        made = self._made()
        if (made.stop not in self._span and made.stop != self._span.stop) or not all(
            row in made for row in {self._words[self._free], *self.column(NEXT_FREE)} - {0}
        ):
            raise Damaged("a table points outside itself")

    def _made(self) -> range:
        return range(self._span.start, self._words[self._end], self._width)
