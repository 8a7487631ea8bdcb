"""Faults ordered for streams, markets and the link."""

from enum import StrEnum, auto

import msgspec

from paceline.sim.settings import BadSetting, require_venue, require_within
from paceline.sim.units import DAY, MILLISECOND, SECOND

MAX_WAITING = 1000
_MAX_FRAME_BYTES = 7 << 20


class Kind(StrEnum):
    # For the next `count` frames, subscriptions or requests
    SKIP = auto()
    DUPLICATE = auto()
    MALFORMED = auto()
    OVERSIZED = auto()
    REFUSE_SUBSCRIPTION = auto()
    STALL = auto()
    # For `seconds`
    FREEZE = auto()
    DELAY = auto()
    CROSS = auto()
    QUIET = auto()
    REFUSE_DIALS = auto()
    # For the connections that are open, after `seconds`
    DROP = auto()
    RESTART = auto()


_LASTING = (Kind.FREEZE, Kind.DELAY, Kind.CROSS, Kind.QUIET, Kind.REFUSE_DIALS)


class Disturbance(msgspec.Struct, forbid_unknown_fields=True):
    """One fault. `match` is part of a topic, path or symbol. Case, `-` and `/` are ignored."""

    kind: str
    venue: str | None = None
    match: str = ""
    count: int = 1
    seconds: float = 0
    delay_ms: float = 0
    size: int = 5 << 20
    """Of an oversized frame, in bytes."""

    def __post_init__(self) -> None:
        if self.kind not in list(Kind):
            raise BadSetting(f"a fault's kind is one of {', '.join(Kind)}.")
        if self.venue is not None:
            require_venue(self.venue)
        require_within("a fault's count", self.count, 1, 1_000_000)
        require_within("a fault's seconds", self.seconds, 0, 30 * DAY // SECOND)
        require_within("a fault's delay_ms", self.delay_ms, 0, DAY // MILLISECOND)
        require_within("a fault's size", self.size, 64, _MAX_FRAME_BYTES)
        if self.kind in _LASTING and not self.seconds:
            raise BadSetting(f"{self.kind} needs seconds.")
        if self.kind in (Kind.DELAY, Kind.STALL) and not self.delay_ms:
            raise BadSetting(f"{self.kind} needs delay_ms.")

    @property
    def delay_ns(self) -> int:
        return round(self.delay_ms * MILLISECOND)

    @property
    def span_ns(self) -> int:
        return round(self.seconds * SECOND)

    def concerns(self, venue: str, name: str) -> bool:
        return self.venue in (None, venue) and self.names(name)

    def names(self, name: str) -> bool:
        return _bare(self.match) in _bare(name)


def _bare(name: str) -> str:
    return name.lower().replace("-", "").replace("/", "")


class Disturbances:
    """The faults that are neither used up nor over, oldest first."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Disturbance, int]] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, fault: Disturbance, now_ns: int) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise BadSetting(f"{MAX_WAITING} faults are waiting already.")
        self._waiting.append((msgspec.structs.replace(fault), now_ns + fault.span_ns))

    def clear(self) -> None:
        self._waiting.clear()

    def take(self, kind: Kind, venue: str, name: str, now_ns: int) -> Disturbance | None:
        """The fault of this kind that applies now. A counted one is used once."""
        for entry in self._waiting[:]:
            fault, until_ns = entry
            if fault.kind != kind:
                continue
            if kind in _LASTING and now_ns >= until_ns:
                self._waiting.remove(entry)
            elif fault.concerns(venue, name):
                fault.count -= kind not in _LASTING
                if not fault.count:
                    self._waiting.remove(entry)
                return fault
        return None


class Chaos(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Mishaps of trading, drawn from the seed. All but the times are shares, from 0 to 1."""

    dropped_events: float = 0
    duplicate_events: float = 0
    late_events: float = 0
    late_ms: float = 2000
    """The most that a late event is held. Later ones overtake it."""
    unclear_replies: float = 0
    """Order writes answered with a timeout or a server error. Half of them take effect."""
    partial_fills: float = 0
    """Fills of resting orders that are cut by half."""
    lookup_lag_ms: float = 0
    """How long queries miss a new order."""

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            require_within(name, value, 0, DAY // MILLISECOND if name.endswith("_ms") else 1)
