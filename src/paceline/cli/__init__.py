"""The `paceline` command. Each module here is one subcommand."""

import sys

import typer

from paceline.cli.arb import arb
from paceline.cli.book import book
from paceline.cli.connect import connect
from paceline.cli.cost import cost
from paceline.cli.demo import demo
from paceline.cli.exporter import exporter
from paceline.cli.plan import plan
from paceline.cli.proxy import proxy
from paceline.cli.reset import reset
from paceline.cli.sim import sim
from paceline.cli.status import status, top
from paceline.errors import PacelineError

app = typer.Typer(
    help="One rate-limit governor for every trading bot on an IP or account.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


for command in (demo, sim, proxy, connect, status, top, exporter, cost, plan, reset):
    app.command()(command)
app.add_typer(book, name="book")
app.add_typer(arb, name="arb")


def main() -> None:
    try:
        app(prog_name="paceline")
    except PacelineError as error:
        print(f"paceline: {error}", file=sys.stderr)
        sys.exit(2)
