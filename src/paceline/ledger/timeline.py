"""Ledger time: one line of time through restarts, reboots and steps of the wall clock."""

from typing import Final

from paceline.clock import MILLISECOND
from paceline.ledger.layout import SEEN_AT, STEPPED_AT, UPTIME_OFFSET, WALL_OFFSET

#: Less than this between two looks is the clock being trimmed, not set.
STEP: Final = 500 * MILLISECOND


def start(words: memoryview, uptime: int, wall: int) -> None:
    words[SEEN_AT] = wall
    words[UPTIME_OFFSET] = uptime - wall


def resume(words: memoryview, uptime: int, wall: int, *, alone: bool) -> int:
    """Pick up the line where it was left, and return ledger time's lead over uptime.

    While another process is attached, there has been no reboot and uptime is right. Otherwise
    either clock may have jumped, so believe the one that says less time has passed.
    """
    seen = words[SEEN_AT]
    by_uptime = uptime - words[UPTIME_OFFSET] - seen
    by_wall = max(0, wall - words[WALL_OFFSET] - seen)
    if by_uptime < 0 or (alone and by_wall < by_uptime - STEP):
        words[STEPPED_AT] = seen + by_wall
        words[UPTIME_OFFSET] = uptime - seen - by_wall
    return -words[UPTIME_OFFSET]


def mark(words: memoryview, now: int, wall: int) -> None:
    """Note where the wall clock stands, for the next reboot and for guessing venues' clocks."""
    if abs(wall - now - words[WALL_OFFSET]) > STEP:
        words[STEPPED_AT] = now
    words[WALL_OFFSET] = wall - now
    words[SEEN_AT] = now
