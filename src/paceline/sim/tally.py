"""The counts that the report shows for each venue."""

from dataclasses import asdict, dataclass

from paceline.sim.messages import Arrival

BAN = "ban"
"""Stands in the log where a counter's name would, when it was a ban that refused."""


@dataclass
class Tally:
    """Scripted replies count as `scripted` only: they are not the caller's fault."""

    requests: int = 0
    refusals: int = 0
    bans: int = 0
    banned_requests: int = 0
    socket_violations: int = 0
    dials: int = 0
    orders: int = 0
    duplicate_orders: int = 0
    duplicates_rejected: int = 0
    bad_signatures: int = 0
    bad_timestamps: int = 0
    scripted: int = 0
    lost_replies: int = 0

    def add(self, arrival: Arrival) -> None:
        self.requests += 1
        self.lost_replies += arrival.lost
        if arrival.refused_by:
            self.banned_requests += arrival.refused_by == BAN
            self.refusals += arrival.refused_by != BAN
            self.socket_violations += arrival.socket is not None

    def counts(self) -> dict[str, int]:
        return {"violations": self.refusals + self.banned_requests, **asdict(self)}
