"""The `paceline` command. Each module here is one subcommand."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Final

import typer

from paceline.errors import PacelineError

#: Each command, with the module that defines it under the same name.
COMMANDS: Final = {
    "demo": "demo",
    "sim": "sim",
    "proxy": "proxy",
    "connect": "connect",
    "status": "status",
    "top": "status",
    "exporter": "exporter",
    "cost": "cost",
    "plan": "plan",
    "reset": "reset",
    "book": "book",
    "arb": "arb",
}


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def _root() -> None:
    """One rate-limit governor for every trading bot on an IP or account."""


def main() -> None:
    # Loading every command would take longer than most of them run.
    asked_for = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build_app(asked_for or COMMANDS)(prog_name="paceline")
    except PacelineError as error:
        print(f"paceline: {error}", file=sys.stderr)
        sys.exit(2)
