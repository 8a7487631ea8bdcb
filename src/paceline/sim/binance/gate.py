"""Who is let in: 429 for passing a limit, and 418 for carrying on."""

from collections.abc import Sequence
from dataclasses import dataclass

from paceline.sim.binance.formats import interval
from paceline.sim.binance.rejections import (
    STOCK_MESSAGES,
    TOO_MANY_ORDERS,
    TOO_MANY_REQUESTS,
    Rejection,
)
from paceline.sim.counters import Counter
from paceline.sim.units import DAY, MILLISECOND, MINUTE, SECOND
from paceline.sim.venue import Tally

# Binance publishes the shortest and the longest ban, but neither the trigger nor the steps.
GRACE_NS = SECOND
STRIKES_TO_BAN = 10
SHORTEST_BAN_NS = 2 * MINUTE
LONGEST_BAN_NS = 3 * DAY

Charges = Sequence[tuple[Counter, int]]


@dataclass
class _Notice:
    """A 429 whose Retry-After is still running, and how often it has been ignored."""

    since_ns: int
    until_ns: int
    strikes: int = 0


class Gate:
    """One IP's standing with one host. Its methods raise the rejection to answer with."""

    def __init__(self, tally: Tally) -> None:
        self.banned_until_ns = 0
        self._tally = tally
        self._next_ban_ns = SHORTEST_BAN_NS
        self._notices: dict[Counter, _Notice] = {}
        self._paused_until_ns: dict[Counter, int] = {}

    def admit_request(self, charges: Charges, now_ns: int) -> None:
        """Charge the IP's counters. A request that they refuse still counts."""
        if now_ns < self.banned_until_ns:
            self._tally.banned_requests += 1
            raise self.ban_rejection(now_ns)
        try:
            self._check(charges, TOO_MANY_REQUESTS, now_ns)
        finally:
            for counter, units in charges:
                counter.add(units, now_ns)

    def admit_order(self, charges: Charges, now_ns: int) -> None:
        """Charge an account's order counters. An order that they refuse does not count."""
        self._check(charges, TOO_MANY_ORDERS, now_ns)
        for counter, units in charges:
            counter.add(units, now_ns)

    def pause(self, counter: Counter, now_ns: int, until_ns: int) -> None:
        """Refuse whatever is charged to *counter*, however low its count."""
        self._paused_until_ns[counter] = until_ns
        self._notices[counter] = _Notice(now_ns, until_ns)

    def ban_rejection(self, now_ns: int) -> Rejection:
        message = (
            f"Way too much request weight used; IP banned until "
            f"{-(-self.banned_until_ns // MILLISECOND)}. "
            "Please use WebSocket Streams for live updates to avoid bans."
        )
        retry_after = _whole_seconds(self.banned_until_ns - now_ns)
        return Rejection(TOO_MANY_REQUESTS, message, 418, retry_after)

    def _check(self, charges: Charges, code: int, now_ns: int) -> None:
        closed = {
            counter: until_ns
            for counter, units in charges
            if (until_ns := self._closed_until_ns(counter, units, now_ns)) > now_ns
        }
        if not closed:
            return
        counter = max(closed, key=closed.__getitem__)
        if self._strike(counter, now_ns, closed[counter]) >= STRIKES_TO_BAN:
            self._ban(now_ns)
            raise self.ban_rejection(now_ns)
        self._tally.refusals += 1
        retry_after = _whole_seconds(closed[counter] - now_ns)
        raise Rejection(code, _refusal_message(code, counter), 429, retry_after)

    def _closed_until_ns(self, counter: Counter, units: int, now_ns: int) -> int:
        paused_until_ns = self._paused_until_ns.get(counter, 0)
        if counter.used(now_ns) + units > counter.limit.capacity:
            return max(paused_until_ns, counter.resets_at_ns(now_ns))
        return paused_until_ns

    def _strike(self, counter: Counter, now_ns: int, until_ns: int) -> int:
        notice = self._notices.get(counter)
        if notice is None or now_ns >= notice.until_ns:
            notice = self._notices[counter] = _Notice(now_ns, until_ns)
        elif now_ns >= notice.since_ns + GRACE_NS:
            notice.strikes += 1
        return notice.strikes

    def _ban(self, now_ns: int) -> None:
        self.banned_until_ns = now_ns + self._next_ban_ns
        self._next_ban_ns = min(2 * self._next_ban_ns, LONGEST_BAN_NS)
        self._notices.clear()
        self._tally.bans += 1
        self._tally.banned_requests += 1


def _whole_seconds(span_ns: int) -> int:
    return -(-span_ns // SECOND)


def _refusal_message(code: int, counter: Counter) -> str:
    limit = counter.limit
    count, unit = interval(limit.period_ns)
    if code == TOO_MANY_ORDERS:
        return f"Too many new orders; current limit is {limit.capacity} orders per {count} {unit}."
    if limit.name.endswith("weight"):
        return (
            f"Too much request weight used; current limit is {limit.capacity} request weight per "
            f"{count} {unit}. "
            "Please use WebSocket Streams for live updates to avoid polling the API."
        )
    return STOCK_MESSAGES[code]
