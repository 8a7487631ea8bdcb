"""`paceline arb report`, `halt` and `resume`: the commands that work on a journal."""

import gc
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from paceline.cli.extras import require
from paceline.clock import MILLISECOND
from paceline.config import state_location
from paceline.errors import ConfigError

if TYPE_CHECKING:
    from paceline.arb.report.summary import Summary

JournalFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The journal. By default, it is in the state folder."),
]
_NEEDS = ("pyreqwest", "solders")
_LATEST = 10


def report(
    journal: JournalFile = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page too.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each trade too.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Trades, costs and profit. With no --journal, from the one that was last written."""
    require("arb report", *_NEEDS)
    from paceline.arb.report.page import page
    from paceline.arb.report.spreadsheet import write_csv
    from paceline.arb.report.summary import Summary
    from paceline.arb.trading.journal import read_journal

    with _uncollected():
        summary = Summary(read_journal(journal or max(_usual_journals(), key=_written_at)))
        if html:
            with _written(html) as file:
                file.write(page(summary))
        if csv:
            with _written(csv) as file:
                write_csv(summary, file)
        if as_json:
            print(json.dumps(summary.document()))
        else:
            _show(summary)


def halt(journal: JournalFile = None) -> None:
    """The kill switch: begin no new trade, now or after a restart. Open ones are still hedged."""
    require("arb halt", *_NEEDS)
    from paceline.arb.trading.journal import kill_switch

    # In a hurry, nobody should have to work out which of them is running.
    for path in [journal] if journal else _usual_journals():
        if not path.is_file():
            raise ConfigError(f"There is no journal at {path}, so nothing was halted.")
        with _written(kill_switch(path)):
            print(f"No new trade begins in {path} until `paceline arb resume`.")


def resume(
    journal: JournalFile = None,
    hedged_by_hand: Annotated[
        bool, typer.Option("--hedged-by-hand", help="You have closed a trade's exposure.")
    ] = False,
    ids: Annotated[
        list[str] | None,
        typer.Option("--trade", metavar="ID", help="Which, if there are several. Repeatable."),
    ] = None,
) -> None:
    """Lift the kill switch, and any halt. Stranded trades are tried again at the next start."""
    require("arb resume", *_NEEDS)
    from paceline.arb.trading import controls

    if ids and not hedged_by_hand:
        raise ConfigError("--trade goes with --hedged-by-hand.")
    path, *others = [journal] if journal else _usual_journals()
    if others:
        raise ConfigError(f"Give --journal, as one of: {', '.join(map(str, (path, *others)))}.")
    now_ms = time.time_ns() // MILLISECOND
    for trade in controls.resume(path, now_ms, hedged_by_hand=hedged_by_hand, ids=ids or ()):
        print(f"Trade {trade.id} is now {trade.state}.")
    print(f"Trading may resume in {path}.")


def state_folder() -> Path:
    import platformdirs

    state = state_location()
    return (
        platformdirs.user_state_path("paceline") if "://" in state else Path(state)
    ).expanduser()


def usual_journal(name: str) -> Path:
    return state_folder() / f"arb-{name}.sqlite"


def _usual_journals() -> list[Path]:
    if found := sorted(state_folder().glob(usual_journal("*").name)):
        return found
    raise ConfigError(f"There is no journal in {state_folder()}. Give one with --journal.")


def _written_at(journal: Path) -> float:
    log = Path(f"{journal}-wal")  # A reader leaves an empty one behind.
    return (log if log.exists() and log.stat().st_size else journal).stat().st_mtime


@contextmanager
def _written(path: Path) -> Iterator[TextIO]:
    try:
        if path.is_file():
            with path.open("rb") as old:
                if old.read(16) == b"SQLite format 3\0":
                    raise ConfigError(f"{path} is a database, perhaps a journal. It is left as is.")
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _uncollected() -> Iterator[None]:
    """A report makes millions of objects and no cycles, so searching for them is time lost."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _show(summary: "Summary") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from paceline.arb.report import wording

    console = Console(highlight=False, markup=False, emoji=False)
    console.print(wording.headline(summary), style="bold", soft_wrap=True)
    for warning in wording.warnings(summary):
        console.print(warning, style="red", soft_wrap=True)
    for sheet in wording.sheets(summary, _LATEST) if summary.rows else ():
        table = Table(box=box.SIMPLE_HEAD, show_header=any(sheet.heads), show_edge=False)
        for number, head in enumerate(sheet.heads):
            table.add_column(head, justify="left" if number < sheet.words else "right")
        for row in sheet.rows:
            table.add_row(*row)
        console.print(f"\n{sheet.title}", style="bold")
        console.print(table)
