"""`paceline reset`: lift a venue's pauses."""

import json
from typing import Annotated

import typer


def reset(
    venue: Annotated[str, typer.Argument(help="Such as binance or binance-usdm.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Clear a venue's pauses and learned rates, as after moving to another IP. Usage stays."""
    from paceline.governor import Governor

    governor = Governor()
    name = governor.rulebook.budget_name(venue)
    if not yes:
        question = f"If {name} still bans this IP, sending lengthens the ban. Reset it?"
        typer.confirm(question, abort=True, err=True)
    lifted = governor.reset(name)
    if as_json:
        print(json.dumps({"venue": name, "pauses_lifted": lifted}))
    elif lifted:
        print(f"Pauses and learned rates of {name} cleared: {lifted}.")
    else:
        print(f"{name} was not paused or slowed.")
