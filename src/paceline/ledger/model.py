"""What goes into the ledger, and what comes out."""

from collections.abc import Mapping
from enum import Enum, IntEnum
from types import MappingProxyType
from typing import Final, NamedTuple


class Lane(IntEnum):
    """A request's priority. Lower goes first."""

    EXIT = 0
    ORDER = 1
    STATUS = 2
    ACCOUNT = 3
    MARKET = 4

    def __str__(self) -> str:
        return self.name.lower()


class Window(IntEnum):
    """When an answered charge stops counting."""

    FIXED = 1  # when the venue's clock reaches the next multiple of the period
    ROLLING = 2  # one period later
    BUCKET = 3  # gradually, at one capacity per period
    CAP = 4  # at once: only what is open counts


class Terms(NamedTuple):
    """A counter's rules, as one process understands them."""

    window: Window
    period_ns: int
    capacity: int
    #: The most usage at which each lane may still be charged.
    ceilings: tuple[int, ...]
    #: Whether replies state this counter's usage.
    reported: bool = False
    #: How far the venue's own word may raise the capacity. It may always lower it.
    most: int = 0

    def strictest(self, other: "Terms") -> "Terms":
        """Terms that break neither these nor the *other*."""
        misaligned = self.window == Window.FIXED and self.period_ns != other.period_ns
        window = Window.ROLLING if misaligned or self.window != other.window else self.window
        return Terms(
            window,
            max(self.period_ns, other.period_ns),
            min(self.capacity, other.capacity),
            tuple(map(min, self.ceilings, other.ceilings)),
            self.reported or other.reported,
            min(max(self.most, self.capacity), max(other.most, other.capacity)),
        )


class Charge(NamedTuple):
    #: Names the counter in every process. It starts with the venue and a slash.
    key: str
    #: The limit's name, for people.
    limit: str
    terms: Terms
    units: int
    #: Whether the venue gives the units back when the call succeeds.
    refundable: bool = False


class Bill:
    """Everything one request charges. Bills are made once and compared by identity.

    The first charge is for no units. Its counter is the venue's gate, which every request
    passes: it carries pauses of the whole IP, and what is known of the venue's clock.
    """

    __slots__ = ("charges", "flight_ns", "lane")

    def __init__(self, lane: Lane, charges: tuple[Charge, ...], flight_ns: int) -> None:
        self.lane = lane
        self.charges = charges
        #: How long after it was sent a request may still land, if nobody waits for its reply.
        self.flight_ns = flight_ns


#: A grant: its row in the table of flights, and the time it was made.
Ticket = tuple[int, int]

_NOTHING: Final[Mapping[int, int]] = MappingProxyType({})


class Turn(NamedTuple):
    """How a request stands, beyond its bill. Mappings are keyed by position in the bill."""

    #: How long it has been at the head of its queue, or None if it is not queued.
    waited_ns: int | None = None
    #: Requests like it that must go first. If there are any, it asks only for a forecast.
    ahead: int = 0
    #: Paced units that it has earned by waiting.
    saved: Mapping[int, float] = _NOTHING
    #: How long its bot has been earning since it last said so.
    busy_ns: Mapping[int, int] = _NOTHING
    #: A hold to draw on.
    hold: Ticket | None = None
    #: If not zero, this is no request but a new hold of that length.
    lease_ns: int = 0
    #: It goes whatever stands in its way, and is only counted.
    force: bool = False


class Cause(IntEnum):
    """Why a request must wait. From FULL on, the wait is certain."""

    PACED = 1
    YIELDING = 2  # to a higher lane, or to a request that has starved
    PROBING = 3  # for a first reply
    RAMPING = 4  # after a pause
    UNREACHABLE = 5
    FULL = 6
    DAMAGED = 7
    PAUSED = 8


class Wait(NamedTuple):
    """Nothing was charged."""

    cause: Cause
    #: The request cannot go sooner than this from now.
    delay_ns: int
    #: When to ask again: another process may free units, or lift a pause.
    recheck_ns: int
    #: The position in the bill of the charge that blocks.
    position: int = 0
    #: Pacing only: the units still to earn, and the units a second that each busy bot earns.
    missing: float = 0.0
    share: float = 0.0


class Pause(NamedTuple):
    """A refusal by the venue, which stops one counter until the latest time given here."""

    position: int
    duration_ns: int = 0
    until_venue_ns: int = 0
    #: The position of a counter whose window must end first.
    window_of: int | None = None
    #: The duration instead, if the refusal comes hard on the end of another pause.
    repeat_ns: int = 0
    #: Its cause, for people: the HTTP status and the venue's code.
    status: int = 0
    code: int = 0


class Fate(Enum):
    ANSWERED = "answered"
    SUCCEEDED = "succeeded"  # answered, and refundable charges come back
    ABANDONED = "abandoned"  # no reply came, so it may still land
    UNSENT = "unsent"


class Outcome(NamedTuple):
    """How a granted request ended, and what its reply said."""

    fate: Fate
    #: The venue's own count, by position in the bill.
    usage: Mapping[int, int] = _NOTHING
    #: A span in which the venue's clock stood at some moment between send and reply.
    venue_time_ns: tuple[int, int] | None = None
    pause: Pause | None = None
    #: The capacities that the venue states, by position in the bill.
    capacities: Mapping[int, int] = _NOTHING


class Gauge(NamedTuple):
    """A counter as it stands, for people and metrics."""

    key: str
    window: Window
    period_ns: int
    #: The capacity that the rules or the venue state, and what a cut has left of it.
    stated: int
    capacity: int
    ceilings: tuple[int, ...]
    used: int
    #: Parts of *used*: in flight or on hold, and counted by the venue but not by us.
    flying: int
    foreign: int
    #: The venue's own figure for this window, if a reply gave one.
    reported: int | None
    #: The highest usage in the last five to ten minutes.
    peak: int
    #: What is left of a pause, and its cause. No status means that the budget was lost.
    paused_ns: int
    pause_status: int
    pause_code: int


ABANDONED: Final = Outcome(Fate.ABANDONED)
UNSENT: Final = Outcome(Fate.UNSENT)
