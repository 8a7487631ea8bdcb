"""The pure core: routes a request to its venue, injects the faults and keeps the log."""

import re
from collections import Counter, deque
from collections.abc import Callable
from email.utils import formatdate
from functools import lru_cache
from random import Random
from typing import Any

from paceline.sim import binance
from paceline.sim.market import INSTRUMENTS, Market
from paceline.sim.messages import Arrival, Call, Reply, Request
from paceline.sim.script import Script, Scripts
from paceline.sim.settings import BadSetting, Settings
from paceline.sim.units import MILLISECOND, SECOND
from paceline.sim.venue import Venue

ARRIVALS_KEPT = 100_000
MAX_TARGET_CHARS = 16_384
MAX_BODY_BYTES = 65_536

# A client that forgets the "?" puts its signature in the path, which must stay out of the log.
_PAST_THE_PATH = re.compile(r"[^\w/.-].*", re.DOTALL)
_LOGGED_CHARS = 64


class Simulator:
    """Every simulated venue, as seen from one IP."""

    def __init__(
        self, settings: Settings | None = None, *, clock: Callable[[], int], rng: Random
    ) -> None:
        self._settings = settings = settings or Settings()
        self._clock = clock
        self._rng = rng
        self._skew_ns = round(settings.skew_ms * MILLISECOND)
        self._scripts = Scripts()
        self._arrivals: deque[Arrival] = deque(maxlen=ARRIVALS_KEPT)
        markets = [Market(instrument, rng) for instrument in INSTRUMENTS]
        self._routes = binance.routes(settings, markets, self._scripts)
        self._venues = {venue.name: venue for venue in self._routes.values()}
        self._check_limit_names()

    def handle(self, request: Request) -> Reply:
        """Count and answer a request that arrives now."""
        true_ns = self._clock()
        reply = self._dispatch(request, true_ns)
        reply.headers["Date"] = _http_date((true_ns + self._skew_ns) // SECOND)
        return reply

    def transit_ns(self) -> int:
        """Draw the time that one message spends on the link, one way."""
        jitter_ms = self._rng.uniform(*self._settings.jitter_ms)
        return round((self._settings.delay_ms + jitter_ms) * MILLISECOND)

    def script(self, script: Script) -> None:
        self._scripts.add(script)

    def spend(self, weight: int, venue: str = "binance") -> None:
        """Use *weight* at once, as another client on the IP would."""
        if venue not in self._venues:
            raise BadSetting(f"the venues are {', '.join(self._venues)}.")
        self._venues[venue].spend(weight, self._clock() + self._skew_ns)

    def arrivals(self, after: int = 0) -> list[Arrival]:
        """The logged arrivals whose number is above *after*, oldest first."""
        return [arrival for arrival in self._arrivals if arrival.number > after]

    def report(self) -> dict[str, Any]:
        """The counts over all venues, and under `venues` each one's counts and windows."""
        now_ns = self._clock() + self._skew_ns
        totals: Counter[str] = Counter()
        venues = {}
        for name, venue in self._venues.items():
            totals.update(venue.tally.counts())
            venues[name] = venue.tally.counts() | venue.state(now_ns)
        return {**totals, "venue_time_ms": now_ns // MILLISECOND, "venues": venues}

    def _dispatch(self, request: Request, true_ns: int) -> Reply:
        if len(request.target) > MAX_TARGET_CHARS:
            return Reply.problem(414, f"A URL may have {MAX_TARGET_CHARS} characters.")
        if len(request.body) > MAX_BODY_BYTES:
            return Reply.problem(413, f"A body may have {MAX_BODY_BYTES} bytes.")
        full_path, _, query = request.target.partition("?")
        prefix, _, rest = full_path.removeprefix("/").partition("/")
        venue = self._routes.get(f"{prefix}/{rest.partition('/')[0]}") or self._routes.get(prefix)
        if venue is None:
            roots = ", ".join(f"/{name}/" for name in self._venues)
            return Reply.problem(404, f"No such venue. The simulator serves {roots}.")
        headers = {name.lower(): value for name, value in request.headers.items()}
        now_ns = true_ns + self._skew_ns
        call = Call(request.method, f"/{rest}", query, headers, request.body, now_ns)
        return self._deliver(venue, call, true_ns)

    def _deliver(self, venue: Venue, call: Call, true_ns: int) -> Reply:
        arrival = Arrival(
            number=self._arrivals[-1].number + 1 if self._arrivals else 1,
            time_ns=true_ns,
            venue=venue.name,
            method=call.method,
            path=_PAST_THE_PATH.sub("", call.path[:_LOGGED_CHARS]),
            client=call.headers.get("x-sim-client", "")[:_LOGGED_CHARS] or None,
        )
        reply = venue.handle(call, arrival)
        if self._settings.lost_replies and self._rng.random() < self._settings.lost_replies:
            reply.lost = True
        venue.tally.requests += 1
        venue.tally.lost_replies += reply.lost
        arrival.status, arrival.lost = reply.status, reply.lost
        self._arrivals.append(arrival)
        return reply

    def _check_limit_names(self) -> None:
        known = [
            f"{name}.{limit}" for name, venue in self._venues.items() for limit in venue.limits
        ]
        for name in self._settings.capacities():
            if name not in known:
                raise BadSetting(f"there is no limit {name!r}. Valid: {', '.join(known)}.")


@lru_cache(maxsize=1)
def _http_date(epoch_s: int) -> str:
    return formatdate(epoch_s, usegmt=True)
