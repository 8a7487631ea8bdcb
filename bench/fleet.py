"""Fleets of real ccxt bots against real 60 s windows, with paceline and with ccxt's own limiters.

    python -m bench.fleet [--minutes N] [--rows PATTERN ...] [--json]

Every row has its own simulator, and the rows of a wave run side by side.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from fnmatch import fnmatch

from paceline.demo.display import duration
from paceline.demo.fleet import Fleet
from paceline.demo.outcome import Outcome, accepted_weight
from paceline.demo.workload import ORDERS_PER_SECOND, Limiter

SECOND = 10**9
MINUTE = 60 * SECOND

# Balance polls use the account lane, whose ceiling is higher, so a row can pass 100% of this.
MARKET_LANE_SHARE = 0.9
JITTER_MS = "5-400"
# Long enough for ccxt's own limiter to load markets over a slow link.
WARM_UP_NS = 6 * SECOND
# The pollers run at least this long before the first minute that is measured.
LEAD_IN_NS = 10 * SECOND
LAST_REPLIES_NS = 2 * SECOND


@dataclass(frozen=True)
class Row:
    name: str
    limiter: Limiter
    bots: int = 1
    polling: bool = True
    restart: bool = False
    jitter: bool = False
    skew_s: int = 0

    def simulator_flags(self) -> list[str]:
        return [
            f"--skew-ms={self.skew_s * 1000}",
            f"--jitter-ms={JITTER_MS if self.jitter else '0-0'}",
        ]


@dataclass(frozen=True)
class Result:
    row: Row
    outcome: Outcome
    percent_of_limit: float
    percent_of_market_lane: float


def governed(link: str, **faults: int) -> list[Row]:
    return [
        Row(f"paceline-1-{link}", Limiter.PACELINE, **faults),
        Row(f"paceline-4-{link}", Limiter.PACELINE, bots=4, **faults),
        Row(f"paceline-restart-{link}", Limiter.PACELINE, restart=True, **faults),
    ]


# Rows whose waits are near a millisecond have the machine to themselves, with their baseline.
WAVES = [
    [Row("baseline-orders-only", Limiter.NONE, polling=False), *governed("clean")],
    [
        *governed("jitter+3s", jitter=True, skew_s=3),
        *governed("jitter-3s", jitter=True, skew_s=-3),
        Row("ccxt-stock-1", Limiter.STOCK),
        Row("ccxt-stock-4", Limiter.STOCK, bots=4),
        Row("ccxt-rolling-1", Limiter.ROLLING_WINDOW),
    ],
]


class Run:
    """One row under way. It measures whole minutes of its venue's clock."""

    def __init__(self, row: Row, fleet: Fleet, start_ns: int, minutes: int) -> None:
        self.row, self.fleet, self.minutes = row, fleet, minutes
        skew_ns = row.skew_s * SECOND
        first_minute = -(-(start_ns + skew_ns + LEAD_IN_NS) // MINUTE)
        self.measured_ms = range(first_minute * 60_000, (first_minute + minutes) * 60_000)
        mid_window_ns = (first_minute + minutes // 2) * MINUTE + MINUTE // 2 - skew_ns
        self.restart_ns = mid_window_ns if row.restart else None
        # Going on past the last boundary puts that boundary to the test as well.
        self.end_ns = (first_minute + minutes) * MINUTE + 2 * SECOND - skew_ns
        fleet.start(start_ns, self.end_ns)

    def tend(self, now_ns: int) -> None:
        self.fleet.check()
        if self.restart_ns is not None and now_ns >= self.restart_ns:
            self.restart_ns = None
            self.fleet.kill_and_replace()

    def result(self) -> Result:
        outcome, report = self.fleet.finish(), self.fleet.simulator.report()
        budget = report["venues"]["binance"]["limits"]["weight"] * self.minutes
        percent = 100 * accepted_weight(report, self.measured_ms) / budget
        return Result(self.row, outcome, round(percent, 2), round(percent / MARKET_LANE_SHARE, 2))


def run_wave(rows: Sequence[Row], minutes: int) -> list[Result]:
    with ExitStack() as cleanup:
        fleets = [Fleet(row.name, row.limiter, cleanup, polling=row.polling) for row in rows]
        for row, fleet in zip(rows, fleets, strict=True):
            fleet.open_venue(row.simulator_flags())
            fleet.spawn(row.bots, spares=int(row.restart))
        start_ns = time.time_ns() + WARM_UP_NS
        # Rows take turns, so that their orders do not compete for a core.
        turn_ns = SECOND // ORDERS_PER_SECOND // len(rows)
        runs = [
            Run(row, fleet, start_ns + turn * turn_ns, minutes)
            for turn, (row, fleet) in enumerate(zip(rows, fleets, strict=True))
        ]
        end_ns = max(run.end_ns for run in runs) + LAST_REPLIES_NS
        names = ", ".join(row.name for row in rows)
        print(f"Running for {(end_ns - time.time_ns()) // SECOND} s: {names}", file=sys.stderr)
        while (now_ns := time.time_ns()) < end_ns:
            for run in runs:
                run.tend(now_ns)
            time.sleep(0.25)
        return [run.result() for run in runs]


def cells(result: Result) -> dict[str, str]:
    outcome, gap_s = result.outcome, result.outcome.longest_poll_gap_s
    p50_ms = outcome.order_wait_p50_ms
    return {
        "Row": result.row.name,
        "429": str(outcome.refusals),
        "418": str(outcome.banned_requests),
        "Of limit": f"{result.percent_of_limit:.1f}%",
        "Of market lane": f"{result.percent_of_market_lane:.1f}%",
        "Wait p50": f"{p50_ms:.2f} ms" if p50_ms and p50_ms < 10 else duration(p50_ms),
        "Wait p99": duration(outcome.order_wait_p99_ms),
        "Orders accepted/created": f"{outcome.orders_accepted}/{outcome.orders_created}",
        "Longest light gap": "-" if gap_s is None else f"{gap_s:.1f} s",
    }


def markdown(results: Sequence[Result]) -> str:
    rows = [cells(result) for result in results]
    widths = {title: max(len(title), *(len(row[title]) for row in rows)) for title in rows[0]}
    header = {title: title for title in widths}
    rule = {title: "-" * width for title, width in widths.items()}
    return "\n".join(
        "| " + " | ".join(row[title].ljust(width) for title, width in widths.items()) + " |"
        for row in (header, rule, *rows)
    )


def main(argv: Sequence[str] = ()) -> list[Result]:
    names = ", ".join(row.name for wave in WAVES for row in wave)
    parser = argparse.ArgumentParser("python -m bench.fleet", epilog=f"Rows: {names}")
    parser.add_argument(
        "--minutes", type=int, default=3, choices=range(1, 11), help="full minutes for each row"
    )
    parser.add_argument("--rows", nargs="+", default=["*"], help="names, or patterns like '*clean'")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args(argv)

    def is_chosen(row: Row) -> bool:
        return any(fnmatch(row.name, pattern) for pattern in options.rows)

    waves = [rows for wave in WAVES if (rows := list(filter(is_chosen, wave)))]
    if not waves:
        parser.error(f"no row matches. The rows are {names}")
    results = [result for rows in waves for result in run_wave(rows, options.minutes)]
    print(json.dumps(list(map(asdict, results)), indent=2) if options.json else markdown(results))
    return results


if __name__ == "__main__":
    main(sys.argv[1:])
