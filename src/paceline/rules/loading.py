"""From a venue's file and the user's changes to checked rules."""

import re
from collections.abc import Iterator
from typing import Any

from paceline.config import Config, convert
from paceline.errors import ConfigError, choices
from paceline.ledger import MAX_CHARGES
from paceline.rules.schema import THIS_ENDPOINT, Group, Name, VenueRules
from paceline.rules.venue import Venue

Raw = dict[str, Any]


def load_venue(name: str, table: Raw, config: Config, file: str) -> Venue:
    where = f"{file}: venues.{name}"
    convert(name, Name, file, "venues", name)
    table = _expand(table, file, name)
    changes = _expand(config.venues.get(name, {}), file, name)
    for part, needs in (("limits", "period_s"), ("endpoints", "lane"), ("replies", "verdict")):
        # A change to something that does not exist is a misspelling, not a new entry.
        for key, entry in _subtables(changes.get(part)):
            if table and key not in table[part] and not entry.keys() & {needs, "window"}:
                hint = choices(key, table[part])
                raise ConfigError(f"{where}.{part} has no {key!r} to change. {hint}")
    rules = convert(_merge(table, changes), VenueRules, file, "venues", name)
    for problem in _problems(rules):
        raise ConfigError(f"{where}.{problem}")
    pinned = {
        key
        for key, entry in _subtables(changes.get("limits"))
        if key in table.get("limits", ()) and entry.keys() & {"capacity", "period_s"}
    }
    return Venue(name, rules.completed(pinned), config.ceilings, pinned)


def _expand(table: Raw, file: str, name: str) -> Raw:
    """Write out each of the `groups` as the endpoints and limits that it stands for."""
    groups = convert(table.get("groups", []), list[Group], file, "venues", name, "groups")
    limits: Raw = {}
    endpoints: Raw = {}
    for group in groups:
        for endpoint in group.endpoints:
            own = {endpoint: 1} if group.limit else {}
            limits |= dict.fromkeys(own, group.limit)
            endpoints[endpoint] = {"lane": group.lane, "costs": own | group.costs}
    rest = {key: value for key, value in table.items() if key != "groups"}
    return _merge({"limits": limits, "endpoints": endpoints, "replies": {}}, rest) if table else {}


def _subtables(table: object) -> Iterator[tuple[str, Raw]]:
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
    if rules.chosen_tier and rules.chosen_tier not in rules.tiers:
        hint = choices(rules.chosen_tier, rules.tiers) if rules.tiers else "This venue has none."
        yield f"tier: there is no tier {rules.chosen_tier!r}. {hint}"
    for path in (*rules.areas, *rules.streams):
        if not path.startswith("/"):
            yield f'"{path}" must be the start of a path, such as "/" or "/v1".'
    mentions: dict[str, list[str]] = {}
    for path, area in rules.areas.items():
        mentions[f'areas."{path}"'] = [*area.every_call, *area.unknown, *area.unknown_order]
        if not any((area.every_call | area.unknown).values()):
            yield f'areas."{path}" must give a cost in `unknown` or `every_call`.'
    for name, endpoint in rules.endpoints.items():
        mentions[f'endpoints."{name}"'] = [*endpoint.costs, *endpoint.refunds]
        if not re.fullmatch(r"[A-Z]+ /\S*", name):
            yield f'endpoints."{name}" must be a method and a path, such as "GET /v1/time".'
        twin = rules.endpoints.get(endpoint.single)
        if endpoint.single and (not twin or twin.single):
            yield f'endpoints."{name}".single must name an endpoint that is no batch.'
    for path, stream in rules.streams.items():
        mentions[f'streams."{path}".dial'] = list(stream.dial)
        mentions[f'streams."{path}".message'] = list(stream.message)
        for target in set(stream.ops.values()) - rules.endpoints.keys():
            yield f'streams."{path}".ops names no endpoint {target!r}.'
    charged = {limit for limits in mentions.values() for limit in limits}
    for name, reply in rules.replies.items():
        named = {reply.stops, reply.until_end_of}
        mentions[f"replies.{name}"] = list(named - {"ip", THIS_ENDPOINT, ""})
    shared = max((len(area.every_call) for area in rules.areas.values()), default=0)
    for place, limits in mentions.items():
        if len(set(limits)) + shared > MAX_CHARGES:
            yield f"{place} charges more than {MAX_CHARGES} limits."
        for limit in limits:
            if limit not in rules.limits:
                yield f"{place} names no limit {limit!r}. {choices(limit, rules.limits)}"
        scopes = {rules.limits[limit].scope for limit in limits}
        if "connection" in scopes and (len(scopes) > 1 or not place.endswith('".message')):
            yield f"{place}: a connection's limits are for a stream's message, and no others."
    for limit in rules.limits.keys() - charged:
        yield (
            f"limits.{limit} is charged by no endpoint. Name it in an endpoint's costs or an "
            f"area's every_call. {choices(limit, sorted(charged))}"
        )
