"""`paceline plan`: whether a workload fits, before it goes live."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from paceline.errors import ConfigError


def plan(
    file: Annotated[Path | None, typer.Argument(help="A plan, in TOML.")] = None,
    measured: Annotated[
        bool, typer.Option("--measured", help="Add the running bots, as of the last minute.")
    ] = False,
    times_symbols: Annotated[
        float | None, typer.Option(help="Give the running bots this many times their symbols.")
    ] = None,
    surge: Annotated[
        float | None, typer.Option(help="All calls this many times faster, whatever FILE says.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show whether a workload fits the limits. Exits with 1 if it does not."""
    from paceline.config import find_config, load_config, read_toml
    from paceline.plan import as_document, as_text, make_plan, read_workload, with_measured
    from paceline.rules import Rulebook

    _check(file, measured, times_symbols, surge)
    config_file = find_config()
    config = load_config(config_file)
    rules = Rulebook(config, str(config_file))
    workload = read_workload(read_toml(file) if file else {}, str(file), rules, config)
    if measured:
        from paceline.governor import Governor

        telemetry = Governor().telemetry
        workload = with_measured(
            workload,
            telemetry.usage(),
            telemetry.gauges(),
            rules,
            egress=config.egress,
            times_symbols=times_symbols or 1,
        )
    if not workload.bots:
        raise ConfigError(f"{file}: bots: there is none. Add [bots.NAME], with a venue and calls.")
    if surge:
        workload = replace(workload, surge=replace(workload.surge, orders=surge, polls=surge))
    result = make_plan(rules, workload)
    print(json.dumps(as_document(result)) if as_json else as_text(result))
    raise typer.Exit(0 if result.fits else 1)


def _check(
    file: Path | None, measured: bool, times_symbols: float | None, surge: float | None
) -> None:
    if not (file or measured):
        raise ConfigError("Give a plan file, or --measured for the bots that are running.")
    if file and (os.path.isdir(file) or not os.access(file, os.R_OK)):
        raise ConfigError(f"Cannot read the plan {file}: it is no readable file.")
    if times_symbols is not None and not measured:
        raise ConfigError("--times-symbols is for running bots. Add --measured, or edit symbols.")
    for option, value, least in (("--times-symbols", times_symbols, 0.01), ("--surge", surge, 1)):
        if value is not None and not least <= value <= 1000:
            raise ConfigError(f"{option} must be from {least:g} to 1000, not {value:g}.")
