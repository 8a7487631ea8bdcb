"""Our own time from a confirmed swap to its hedge leaving, and a report on 100,000 trades."""

import contextlib
import logging
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from paceline.arb.tokens import BUILT_IN
from paceline.arb.trading.journal import Journal
from tests.trading.kills import command
from tests.trading.rig import Rig
from tests.virtual import World

HEDGES = 300
REPORTED = 100_000


def main():
    logging.getLogger("paceline").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        contents = hedge_latency()
        World.end_all()
        report_time(contents)


def hedge_latency():
    """From the node's reply with the amounts to the signed order, both at the transport."""
    rig = Rig("max_failures = 1000", BUILT_IN).start()
    confirmed_ns, spans_us = [], []

    def note(step):
        if step == "after getTransaction":
            for token in rig.tokens:  # The engine's books are live. The rig's load when asked for.
                rig.market.book(token)
            confirmed_ns[:] = [time.perf_counter_ns()]
        elif step.startswith("before") and step.endswith("/order/create") and confirmed_ns:
            spans_us.append((time.perf_counter_ns() - confirmed_ns.pop()) / 1000)

    rig.process.dies_at = note
    while len(spans_us) < HEDGES:
        rig.trade()
    cuts = statistics.quantiles(spans_us, n=100)
    print(f"Confirmed swap to hedge leaving: p50 {cuts[49]:.0f} µs, p95 {cuts[94]:.0f} µs")
    return rig.journal


def report_time(contents):
    def copy(number):
        trade, later_ms = contents.trades[number % len(contents.trades)], number * 4000
        times = {
            name: getattr(trade, name) + later_ms
            for name in ("opened_ms", "landed_ms", "closed_ms")
        }
        return replace(trade, id=f"arb{number:020x}", **times)

    with Journal(Path("large.sqlite"), contents.owner) as journal:
        journal.write(map(copy, range(REPORTED)))
    for flags in ([], ["--json"], ["--html", "report.html"], ["--csv", "report.csv"]):
        started = time.perf_counter()
        words = command("report", "--journal", journal.path, *flags)
        subprocess.run(words, check=True, capture_output=True)
        form = flags[0] if flags else "table"
        print(f"Report on {REPORTED:,} trades, {form}: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
