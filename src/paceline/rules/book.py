"""All venues' rules: the built-in files with the user's config laid over them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from paceline.config import Config, convert, read_toml
from paceline.errors import ConfigError, choices
from paceline.ledger import MAX_CHARGES, Lane
from paceline.rules.schema import Name, VenueRules
from paceline.rules.venue import Endpoint, Venue

MAX_PATH: Final = 2048
_FOLDER: Final = Path(__file__).parent
BUILT_IN: Final = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def parse_lane(name: str) -> Lane:
    try:
        return Lane[name.upper()]
    except (KeyError, AttributeError):
        raise ConfigError(f"Unknown lane {name!r}. {choices(str(name), map(str, Lane))}") from None


class Rulebook:
    def __init__(self, config: Config, config_file: str = "paceline.toml") -> None:
        self._config = config
        self._file = config_file
        # What the user wrote is checked now, so that no mistake waits for its first request.
        self._venues = {name: self._load(name) for name in config.venues}

    def venue(self, name: str) -> Venue:
        name = name.strip().lower()
        if name not in self._venues:
            if name not in BUILT_IN:
                known = dict.fromkeys((*BUILT_IN, *self._venues))
                raise ConfigError(f"Unknown venue {name!r}. {choices(name, known)}")
            self._venues[name] = self._load(name)
        return self._venues[name]

    def endpoint(self, name: str, method: str, path: str, *, private: bool = False) -> Endpoint:
        """An endpoint of the venue *name*, or of the sibling that owns its path."""
        if not (method.isascii() and method.isalpha()):
            raise ConfigError("The method must be a word such as GET or POST.")
        if len(path) > MAX_PATH or not path.isprintable():
            raise ConfigError(f"A path must be printable, and at most {MAX_PATH} characters.")
        path = "/" + path.strip("/ ")
        venue = self.venue(name)
        if not venue.owns(path):
            venue = next((v for v in map(self.venue, venue.rules.siblings) if v.owns(path)), venue)
        return venue.endpoint(method.upper(), path, private=private)

    def _load(self, name: str) -> Venue:
        changes = self._config.venues.get(name, {})
        if name not in BUILT_IN and "areas" not in changes:
            raise ConfigError(f"{self._file}: unknown venue {name!r}. {choices(name, BUILT_IN)}")
        convert(name, Name, self._file, "venues", name)
        table = read_toml(_FOLDER / f"{name}.toml") if name in BUILT_IN else {}
        where = f"{self._file}: venues.{name}"
        for part, needs in (("limits", "period_s"), ("endpoints", "lane"), ("replies", "verdict")):
            # A change to something that does not exist is a misspelling, not a new entry.
            for key, entry in _subtables(changes.get(part)):
                if table and key not in table[part] and not entry.keys() & {needs, "window"}:
                    hint = choices(key, table[part])
                    raise ConfigError(f"{where}.{part} has no {key!r} to change. {hint}")
        rules = convert(_merge(table, changes), VenueRules, self._file, "venues", name)
        for problem in _problems(rules):
            raise ConfigError(f"{where}.{problem}")
        return Venue(name, rules, self._config.ceilings)


def _subtables(table: object) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(table, dict):
        yield from ((key, entry) for key, entry in table.items() if isinstance(entry, dict))


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}


def _problems(rules: VenueRules) -> Iterator[str]:
    """What the schema cannot see: names that point at nothing, and calls that would be free."""
    if not rules.areas:
        yield 'areas is empty. Add one, such as [areas."/"], with the cost of an unknown call.'
    mentions: dict[str, list[str]] = {}
    for path, area in rules.areas.items():
        mentions[f'areas."{path}"'] = [*area.every_call, *area.unknown, *area.unknown_order]
        if not any((area.every_call | area.unknown).values()):
            yield f'areas."{path}" must give a cost in `unknown` or `every_call`.'
    for name, endpoint in rules.endpoints.items():
        mentions[f'endpoints."{name}"'] = [*endpoint.costs, *endpoint.refunds]
        if not re.fullmatch(r"[A-Z]+ /\S*", name):
            yield f'endpoints."{name}" must be a method and a path, such as "GET /v1/time".'
    charged = {limit for limits in mentions.values() for limit in limits}
    for name, reply in rules.replies.items():
        mentions[f"replies.{name}"] = list({reply.stops, reply.until_end_of} - {"ip", ""})
    shared = max((len(area.every_call) for area in rules.areas.values()), default=0)
    for place, limits in mentions.items():
        if len(set(limits)) + shared > MAX_CHARGES:
            yield f"{place} charges more than {MAX_CHARGES} limits."
        for limit in limits:
            if limit not in rules.limits:
                yield f"{place} names no limit {limit!r}. {choices(limit, rules.limits)}"
    for limit in rules.limits.keys() - charged:
        yield f"limits.{limit} is charged by no endpoint. {choices(limit, sorted(charged))}"
