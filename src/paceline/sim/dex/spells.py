"""Faults that stay on record, so that the past reads the same after they end."""


class Spells:
    """A value that is 0 except in given spans of beats or slots."""

    def __init__(self) -> None:
        self._spells: list[tuple[range, float]] = []

    def begin(self, start: int, stop: int, value: float) -> None:
        """This ends any earlier spell."""
        self.end(start)
        self._spells.append((range(start, stop), value))

    def end(self, at: int) -> None:
        cut = ((range(span.start, min(span.stop, at)), value) for span, value in self._spells)
        self._spells = [(span, value) for span, value in cut if span]

    def at(self, moment: int) -> float:
        for span, value in self._spells:
            if moment in span:
                return value
        return 0
