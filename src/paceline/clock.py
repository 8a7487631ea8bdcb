"""Time, in integer nanoseconds. Everything else takes a `Clock` as an argument."""

import time
from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

MILLISECOND: Final = 1_000_000
SECOND: Final = 1_000_000_000
MINUTE: Final = 60 * SECOND
DAY: Final = 86_400 * SECOND


class Clock(NamedTuple):
    #: Time since boot. Every process on the machine reads the same value, and nobody can set it.
    uptime_ns: Callable[[], int]
    #: Time since 1970, which may step in either direction.
    wall_ns: Callable[[], int]


# Linux's CLOCK_MONOTONIC stands still during suspend. That of macOS does not.
_UPTIME = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)

SYSTEM_CLOCK: Final = Clock(partial(time.clock_gettime_ns, _UPTIME), time.time_ns)
