"""How many orders go in one request. Trouble shrinks it fast, and success restores it slowly."""

from typing import Final

LARGEST: Final = 10
AFTER_REFUSAL: Final = 3
SUCCESSES_TO_GROW: Final = 10
ERRORS_TO_SHRINK: Final = 3


class BatchSize:
    def __init__(self, venue_maximum: int) -> None:
        self._largest = min(venue_maximum, LARGEST)
        self._become(self._largest)

    def succeeded(self) -> None:
        self._successes += 1
        if self._successes == SUCCESSES_TO_GROW:
            self._become(self.value + 1)

    def failed(self) -> None:
        self._errors += 1
        if self._errors == ERRORS_TO_SHRINK:
            self._become(self.value - 2)

    def refused(self) -> None:
        self._become(min(self.value, AFTER_REFUSAL))

    def _become(self, size: int) -> None:
        self.value: int = max(1, min(size, self._largest))
        self._successes: int = 0
        self._errors: int = 0
