"""The ledger's gauges, as people think of them."""

from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple

from paceline.ledger import Gauge

#: The counters that every request passes. They carry pauses, and count nothing.
_GATES: Final = ("ip", "streams")
#: With these a venue or its firewall shuts the IP out. A 429 only warns.
BAN_STATUSES: Final = (403, 418)


class Limit(NamedTuple):
    """One limit of one IP or account. It has a counter for each instrument or the like, or one."""

    venue: str
    environment: str
    owner: str
    limit: str

    @property
    def is_gate(self) -> bool:
        return self.limit in _GATES


def locate(key: str, owners: Mapping[str, str]) -> tuple[Limit, str]:
    """A counter's limit, and its name within that. *owners* has the config's names by digest."""
    venue, environment, owner, rest = (*key.split("/", 3), "", "", "")[:4]
    limit, _, counter = rest.partition("#")
    # A key that was too long ends in a digest.
    return Limit(venue, environment, owners.get(owner, owner), limit.partition("~")[0]), counter


def by_limit(gauges: Iterable[Gauge], owners: Mapping[str, str]) -> dict[Limit, list[Gauge]]:
    groups: dict[Limit, list[Gauge]] = {}
    for gauge in gauges:
        groups.setdefault(locate(gauge.key, owners)[0], []).append(gauge)
    return groups


def fullness(gauge: Gauge) -> tuple[float, float]:
    return gauge.used / gauge.capacity, gauge.peak / gauge.capacity


def is_banned(gauge: Gauge) -> bool:
    return gauge.paused_ns > 0 and gauge.pause_status in BAN_STATUSES


def place(venue: str, environment: str) -> str:
    return venue if environment == "production" else f"{venue} ({environment})"


def cause(status: int, code: int) -> str:
    if not status:
        return "the shared budget was lost"
    return f"HTTP {status}, code {code}" if code else f"HTTP {status}"


def duration(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
