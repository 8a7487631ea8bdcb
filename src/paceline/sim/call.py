"""A request on its way through a venue."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from paceline.sim.counters import Counter
from paceline.sim.errors import Declined
from paceline.sim.messages import Arrival
from paceline.sim.params import Params
from paceline.sim.units import MILLISECOND

_LOGGABLE = re.compile(r"[\w.:/-]{1,48}")


@dataclass(slots=True)
class Call:
    """Header names are in lower case, and time is by the venue's clock.

    The venue fills in the fields that have defaults as it learns them.
    """

    method: str
    path: str
    query: str
    headers: Mapping[str, str]
    body: bytes
    now_ns: int
    arrival: Arrival
    api_key: str = field(default="", repr=False)
    params: Params = field(default_factory=Params)
    items: list[Params] = field(default_factory=list)
    """The parts of a batch."""
    refused_items: dict[int, Declined] = field(default_factory=dict)
    """By their place in `items`."""
    counters: list[Counter] = field(default_factory=list)
    """What it has been charged to, the narrowest last."""

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def now_ms(self) -> int:
        return self.now_ns // MILLISECOND

    @property
    def over_socket(self) -> bool:
        return self.arrival.socket is not None

    def concerns(self, symbol: str | None, client_order_id: str | None = None) -> None:
        self.arrival.symbol = loggable(symbol)
        self.arrival.client_order_id = loggable(client_order_id)


def loggable(name: object) -> str | None:
    """*name*, if it is short and plain enough for the log and the report."""
    return name if isinstance(name, str) and _LOGGABLE.fullmatch(name) else None
