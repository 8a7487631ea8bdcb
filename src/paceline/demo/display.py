"""The demo on a terminal: progress while it runs, and a table at the end."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from paceline.demo.comparison import BOTS, Reports
from paceline.demo.outcome import Outcome

_PLAIN_LINE_EVERY_S = 5

_ROWS: dict[str, Callable[[Outcome], object]] = {
    "Refusals (429)": lambda side: side.refusals,
    "Bans": lambda side: side.bans,
    "Requests sent into a ban (418)": lambda side: side.banned_requests,
    "Orders accepted": lambda side: f"{side.orders_accepted} of {side.orders_created}",
    "Order wait, p50": lambda side: duration(side.order_wait_p50_ms),
    "Order wait, p99": lambda side: duration(side.order_wait_p99_ms),
    "Longest gap in a price feed": lambda side: f"{side.longest_poll_gap_s:.1f} s",
    "Weight answered": lambda side: f"{side.accepted_weight:,}",
}


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "-"
    return f"{milliseconds:.1f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


@contextmanager
def progress(seconds: int) -> Iterator[Callable[[float, Reports], None]]:
    """Show progress on standard error: in place on a terminal, else a line now and then."""
    console = Console(stderr=True, highlight=False)
    console.print(
        f"{BOTS} ccxt bots offer 3 times Binance's weight limit and place 2 orders a second, "
        f"for {seconds} s.\nOne side adds paceline.govern(exchange). Each has its own simulator.\n"
    )
    if not console.is_terminal:
        yield _plain_lines(console)
        return
    with Live("Starting the bots...", console=console, transient=True) as live:
        yield lambda gone_s, reports: live.update(_dashboard(gone_s, seconds, reports))


def print_table(outcomes: Mapping[str, Outcome]) -> None:
    table = Table("", box=box.SIMPLE_HEAD, caption="As counted by the simulators")
    for side in outcomes:
        table.add_column(side, justify="right")
    for label, figure in _ROWS.items():
        table.add_row(label, *(str(figure(side)) for side in outcomes.values()))
    Console().print(table)


def _plain_lines(console: Console) -> Callable[[float, Reports], None]:
    next_line_s = 0.0

    def show(gone_s: float, reports: Reports) -> None:
        nonlocal next_line_s
        if gone_s >= next_line_s:
            next_line_s += _PLAIN_LINE_EVERY_S
            sides = " | ".join(f"{side}: {_standing(report)}" for side, report in reports.items())
            console.print(f"{gone_s:3.0f} s  {sides}", soft_wrap=True)

    return show


def _dashboard(gone_s: float, seconds: int, reports: Reports) -> Group:
    grid = Table.grid(padding=(0, 2))
    for side, report in reports.items():
        spot = report["venues"]["binance"]
        colour = "red" if report["violations"] else "green"
        limit, used = spot["limits"]["weight"], spot["used"]["weight"]
        bar = ProgressBar(limit, used, width=16, complete_style=colour, finished_style=colour)
        grid.add_row(side, bar, _standing(report))
    return Group(f"{gone_s:.0f} of {seconds} s", grid)


def _standing(report: Mapping[str, Any]) -> str:
    spot = report["venues"]["binance"]
    weight = f"weight {spot['used']['weight']}/{spot['limits']['weight']}"
    state = "[bold red]BANNED[/]" if spot["banned_until_ms"] else weight
    return f"{state}, {report['orders']} orders, {report['violations']} refused"
