"""What a venue lists about itself: its limits, and other names for its instruments."""

import re
from collections.abc import Iterator
from typing import Any, Final

from paceline.rules.costs import from_json
from paceline.rules.schema import MAX_UNITS, Limit
from paceline.rules.venue import Venue

_SECONDS: Final = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86_400}
_RATE_LIMITS: Final = re.compile(r'"rateLimits"\s*:\s*(\[[^\]]*\])')


def listed_capacities(venue: Venue, text: str) -> dict[str, int]:
    """Capacities by limit, from a `rateLimits` list or from fields of their own."""
    found = {name: entry.get("limit") for name, _, entry in rate_limits(venue, text)}
    for name, limit in venue.rules.limits.items():
        pattern = rf'"{re.escape(limit.listed)}"\s*:\s*"?(\d{{1,9}})\b'
        if limit.listed and (match := re.search(pattern, text)):
            found[name] = int(match[1])
    return {name: n for name, n in found.items() if type(n) is int and 0 < n <= MAX_UNITS}


def rate_limits(venue: Venue, text: str) -> Iterator[tuple[str, Limit, dict[str, Any]]]:
    """The entries of a `rateLimits` list, each after the limit that it speaks of."""
    match = _RATE_LIMITS.search(text)
    for entry in (match and from_json(match[1])) or ():
        if isinstance(entry, dict) and type(count := entry.get("intervalNum")) is int:
            kind = entry.get("rateLimitType"), count * _SECONDS.get(str(entry.get("interval")), 0)
            for name, limit in venue.rules.limits.items():
                if limit.listed and (limit.listed, limit.period_s) == kind:
                    yield name, limit, entry


def learn_aliases(venue: Venue, body: bytes | str) -> None:
    fields, listing = venue.rules.orders, from_json(body)
    instruments = listing.get("data") if isinstance(listing, dict) else None
    for entry in instruments if isinstance(instruments, list) else ():
        if isinstance(entry, dict) and entry.get(fields.symbol_alias) and entry.get(fields.symbol):
            venue.aliases[str(entry[fields.symbol_alias])] = str(entry[fields.symbol])
