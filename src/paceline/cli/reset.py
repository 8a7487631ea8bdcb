"""`paceline reset`: lift a venue's pauses."""

import json
from typing import Annotated

import typer


def reset(
    venue: Annotated[str, typer.Argument(help="Such as binance or binance-usdm.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Lift a venue's pauses for every bot, as after moving to another IP. Usage stays counted."""
    from paceline.governor import Governor

    governor = Governor()
    name = governor.rulebook.venue(venue).name
    if not yes:
        question = f"If {name} still bans this IP, sending lengthens the ban. Lift its pauses?"
        typer.confirm(question, abort=True, err=True)
    lifted = governor.reset(name)
    if as_json:
        print(json.dumps({"venue": name, "pauses_lifted": lifted}))
    else:
        print(f"Pauses of {name} lifted: {lifted}." if lifted else f"{name} was not paused.")
