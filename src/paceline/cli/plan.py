"""`paceline plan`: whether a workload fits, before it goes live."""

import json
from pathlib import Path
from typing import Annotated

import typer


def plan(
    file: Annotated[Path, typer.Argument(help="A plan, in TOML.", exists=True, dir_okay=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show whether a workload fits the limits. Exits with 1 if it does not."""
    from paceline.config import find_config, load_config, read_toml
    from paceline.plan import as_document, as_text, make_plan, read_workload
    from paceline.rules import Rulebook

    config_file = find_config()
    config = load_config(config_file)
    rules = Rulebook(config, str(config_file))
    result = make_plan(rules, read_workload(read_toml(file), str(file), rules, config))
    print(json.dumps(as_document(result)) if as_json else as_text(result))
    raise typer.Exit(0 if result.fits else 1)
