"""`paceline status` and `paceline top`: budgets, pauses, and who spends what."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from paceline.errors import ConfigError, StateError

if TYPE_CHECKING:
    from paceline.telemetry import Telemetry
    from paceline.telemetry.status import Status

STATUS_LINES = 45


def status(
    everything: Annotated[
        bool, typer.Option("--all", help="Show every row, and not only the busiest.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show the shared budget once: usage, pauses, and who spends it."""
    import msgspec

    from paceline.governor import Governor

    found = _read(Governor().telemetry)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(found) + b"\n")
        return
    from paceline.cli.status_view import open_console, render

    open_console().print(render(found, None if everything else STATUS_LINES))


def top(
    interval: Annotated[float, typer.Option(help="Seconds between updates.")] = 1,
) -> None:
    """Show the shared budget live, until Ctrl-C."""
    from rich.live import Live
    from rich.text import Text

    from paceline.cli.status_view import open_console, render
    from paceline.governor import Governor

    if not 0.1 <= interval <= 3600:
        raise ConfigError(f"--interval must be from 0.1 to 3600 seconds, not {interval:g}.")
    console = open_console()
    if not console.is_interactive:
        raise ConfigError("`paceline top` needs a terminal. Use `paceline status` in a script.")
    telemetry = Governor().telemetry
    with (
        suppress(KeyboardInterrupt),
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        while True:
            try:
                live.update(render(_read(telemetry), console.height), refresh=True)
            except StateError as error:
                live.update(Text(str(error), "bold red"), refresh=True)
            time.sleep(interval)


def _read(telemetry: "Telemetry") -> "Status":
    from paceline.telemetry.status import status_of

    gauges, reports = telemetry.gauges(), telemetry.reports().values()
    return status_of(gauges, reports, telemetry.owners, telemetry.clock.wall_ns())
