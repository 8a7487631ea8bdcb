"""What all the venues share: the clock, the markets, the injected faults and the log."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Mapping
from random import Random
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from paceline.sim.call import Call
from paceline.sim.dex.network import Network
from paceline.sim.faults import Chaos, Disturbances, Kind
from paceline.sim.keys import PublicKey
from paceline.sim.market import Market, instruments
from paceline.sim.messages import Arrival
from paceline.sim.script import Scripts
from paceline.sim.settings import Settings
from paceline.sim.units import MILLISECOND

if TYPE_CHECKING:
    from paceline.sim.sockets import Socket

ARRIVALS_KEPT = 100_000

# A client that forgets the "?" puts its signature in the path, which must stay out of the log.
_PAST_THE_PATH = re.compile(r"[^\w/.-].*", re.DOTALL)
_LOGGED_CHARS = 80


class World:
    def __init__(self, settings: Settings, clock: Callable[[], int], rng: Random) -> None:
        self.settings = settings
        self.rng = rng
        markets = [Market(instrument, rng) for instrument in instruments(settings.pairs)]
        self.scripts = Scripts()
        self.faults = Disturbances(self.happens)
        self.network = Network(settings, self.faults, self.now_ns, rng)
        self.markets = self.network.pools.listed_with(markets)
        self.sockets: WeakValueDictionary[int, Socket] = WeakValueDictionary()
        self.chaos = Chaos()
        self.public_keys: dict[str, PublicKey] = {}
        self.unfunded = set(settings.unfunded)
        self.ids = itertools.count(1)
        self.arrivals: deque[Arrival] = deque(maxlen=ARRIVALS_KEPT)
        self._clock = clock
        self._skew_ns = round(settings.skew_ms * MILLISECOND)

    def now_ns(self) -> int:
        """The time by the venues' clock."""
        return self._clock() + self._skew_ns

    def call(
        self,
        venue: str,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes = b"",
    ) -> Call:
        """A request that arrives now. *target* has no venue prefix."""
        now_ns = self.now_ns()
        path, _, query = target.partition("?")
        arrival = Arrival(
            number=0,
            time_ns=now_ns - self._skew_ns,
            venue=venue,
            method=method,
            path=_PAST_THE_PATH.sub("", path[:_LOGGED_CHARS]),
            client=headers.get("x-sim-client", "")[:_LOGGED_CHARS] or None,
        )
        return Call(method, path, query, headers, body, now_ns, arrival)

    def log(self, arrival: Arrival) -> None:
        arrival.number = self.arrivals[-1].number + 1 if self.arrivals else 1
        self.arrivals.append(arrival)

    def latency_ns(self, venue: str, route: str) -> int:
        """How long a venue takes over a request, on top of the link's delay."""
        usual_ms = self.settings.jupiter_latency_ms if venue == "jupiter" else 0
        slow = self.faults and self.faults.take(Kind.SLOW, venue, route, self.now_ns())
        return round(usual_ms * MILLISECOND) + (slow.delay_ns if slow else 0)

    def happens(self, share: float) -> bool:
        return bool(share) and self.rng.random() < share

    def account_of(self, call: Call) -> str:
        return self.settings.accounts.get(call.api_key, "main")

    def is_unfunded(self, call: Call) -> bool:
        return call.arrival.client in self.unfunded or call.api_key in self.unfunded
