"""What the simulator needs of a venue, and the tally that each one keeps."""

from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from paceline.sim.counters import Limit
from paceline.sim.messages import Arrival, Call, Reply
from paceline.sim.units import MILLISECOND, MINUTE

MINUTES_KEPT = 1440


@dataclass
class Tally:
    """Scripted replies count as `scripted` only: they are not the caller's fault."""

    requests: int = 0
    refusals: int = 0
    bans: int = 0
    banned_requests: int = 0
    orders: int = 0
    duplicate_orders: int = 0
    duplicates_rejected: int = 0
    bad_signatures: int = 0
    bad_timestamps: int = 0
    scripted: int = 0
    lost_replies: int = 0

    def counts(self) -> dict[str, int]:
        return {"violations": self.refusals + self.banned_requests, **asdict(self)}


@dataclass
class AcceptedWeight:
    """The weight of the requests that succeeded, for each recent minute of the venue's clock."""

    _by_minute: dict[int, int] = field(default_factory=dict)

    def add(self, weight: int, now_ns: int) -> None:
        minute = now_ns // MINUTE
        self._by_minute[minute] = self._by_minute.get(minute, 0) + weight
        if len(self._by_minute) > MINUTES_KEPT:
            del self._by_minute[next(iter(self._by_minute))]

    def windows(self) -> list[dict[str, int]]:
        return [
            {"start_ms": minute * MINUTE // MILLISECOND, "accepted_weight": weight}
            for minute, weight in self._by_minute.items()
        ]


class Venue(Protocol):
    name: str
    limits: dict[str, Limit]
    tally: Tally

    def handle(self, call: Call, arrival: Arrival) -> Reply:
        """Count and answer *call*, and note in *arrival* what it weighed and what it named."""

    def spend(self, weight: int, now_ns: int) -> None:
        """Count weight that another client on the IP has just used."""

    def state(self, now_ns: int) -> dict[str, Any]:
        """What the report shows beside the tally."""
