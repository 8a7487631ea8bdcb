"""Plans from text, without a process."""

import tomllib
from pathlib import Path

from paceline.config import Config, convert, read_toml
from paceline.plan import as_document, make_plan, read_workload
from paceline.rules import Rulebook

RULES = Rulebook(Config())


def plan_of(text, config=""):
    settings = convert(tomllib.loads(config), Config, "paceline.toml")
    rules = Rulebook(settings) if config else RULES
    file = Path("plan.toml")
    file.write_text(text)
    return make_plan(rules, read_workload(read_toml(file), str(file), rules, settings))


def planned(text, config=""):
    return as_document(plan_of(text, config))


def bot(venue, calls, name="a", **keys):
    """A bot's tables. *calls* is TOML."""
    lines = "".join(f"{key} = {value!r}\n" for key, value in keys.items())
    return f"[bots.{name}]\nvenue = {venue!r}\n{lines}[bots.{name}.calls]\n{calls}\n"


def counter(document, limit, **fields):
    wanted = {"limit": limit, **fields}.items()
    (found,) = (each for each in document["counters"] if wanted <= each.items())
    return found
