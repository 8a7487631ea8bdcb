"""The demo: the same bots with and without paceline, at the same time."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from paceline.demo.fleet import Fleet
from paceline.demo.outcome import Outcome
from paceline.demo.workload import Limiter

BOTS = 4
SIDES = {"ungoverned": Limiter.STOCK, "governed": Limiter.PACELINE}

Reports = Mapping[str, Mapping[str, Any]]

_SECOND = 10**9
_WARM_UP_NS = 4 * _SECOND
_LAST_REPLIES_NS = _SECOND
_FIRST_SECOND_OF_MINUTE = 5
_PROGRESS_EVERY_S = 0.5


def compare(seconds: int, on_progress: Callable[[float, Reports], None]) -> dict[str, Outcome]:
    """Run both sides. *on_progress* is given the seconds gone and each simulator's report."""
    with ExitStack() as cleanup:
        fleets = [Fleet(side, limiter, cleanup) for side, limiter in SIDES.items()]
        for fleet in fleets:
            fleet.spawn(BOTS)
        start_ns = time.time_ns() + _WARM_UP_NS
        end_ns = start_ns + seconds * _SECOND
        for fleet in fleets:
            fleet.open_venue([f"--skew-ms={skew_ms_for(start_ns)}"])
        for fleet in fleets:
            fleet.start(start_ns, end_ns)
        while (now_ns := time.time_ns()) < end_ns + _LAST_REPLIES_NS:
            for fleet in fleets:
                fleet.check()
            if now_ns >= start_ns:
                reports = {fleet.name: fleet.simulator.report() for fleet in fleets}
                on_progress(min((now_ns - start_ns) / _SECOND, seconds), reports)
            time.sleep(_PROGRESS_EVERY_S)
        return {fleet.name: fleet.finish() for fleet in fleets}


def skew_ms_for(start_ns: int) -> int:
    """The least skew that puts the start early in the venue's minute, so that runs are alike."""
    ahead_ms = (_FIRST_SECOND_OF_MINUTE * 1000 - start_ns // 10**6) % 60_000
    return ahead_ms - 60_000 if ahead_ms > 30_000 else ahead_ms
