"""Who is let in: a refusal for passing a limit, and on some venues a ban for carrying on."""

from collections.abc import Sequence
from dataclasses import dataclass

from paceline.sim.call import Call
from paceline.sim.counters import Counter
from paceline.sim.errors import Declined
from paceline.sim.tally import BAN, Tally
from paceline.sim.units import DAY, MINUTE, SECOND

# Binance and MEXC publish the shortest and the longest ban, but neither trigger nor steps.
GRACE_NS = SECOND
STRIKES_TO_BAN = 10
SHORTEST_BAN_NS = 2 * MINUTE
LONGEST_BAN_NS = 3 * DAY

Charges = Sequence[tuple[Counter, int]]


class Refusal(Declined):
    """Turned away by `counter`, or by a ban if there is none, for `seconds` more."""

    def __init__(self, counter: Counter | None, now_ns: int, until_ns: int) -> None:
        self.counter = counter
        self.until_ns = until_ns
        self.seconds = -(-(until_ns - now_ns) // SECOND)


@dataclass
class _Notice:
    """A refusal whose wait is still running, and how often it has been ignored."""

    since_ns: int
    until_ns: int
    strikes: int = 0


class Gate:
    """One IP's standing with one venue."""

    def __init__(self, tally: Tally, *, bans_repeaters: bool) -> None:
        self.banned_until_ns = 0
        self._tally = tally
        self._bans_repeaters = bans_repeaters
        self._next_ban_ns = SHORTEST_BAN_NS
        self._notices: dict[Counter, _Notice] = {}

    def charge(self, call: Call, charges: Charges, *, even_if_refused: bool = True) -> None:
        """Count *charges*, and raise a `Refusal` unless every counter had room."""
        now_ns = call.now_ns
        if now_ns < self.banned_until_ns:
            raise self._banned(call)
        full = [charge for charge in charges if not charge[0].has_room(charge[1], now_ns)]
        closed = {c: c.paused_until_ns for c, _ in charges if c.paused_until_ns > now_ns}
        admitted = not (full or closed)
        for counter, units in charges:
            call.counters.append(counter)
            if admitted or even_if_refused:
                counter.add(units, now_ns)
            if admitted:
                note_accepted(call, counter, units)
        if admitted:
            return
        if ban_ns := max((counter.limit.ban_ns for counter, _ in full), default=0):
            raise self._ban(call, ban_ns)
        for counter, units in full:
            closed[counter] = max(counter.paused_until_ns, counter.frees_at_ns(units, now_ns))
        counter = max(closed, key=closed.__getitem__)
        raise self._refuse(call, counter, closed[counter])

    def pause(self, counter: Counter, now_ns: int, until_ns: int) -> None:
        """Refuse whatever is charged to *counter*, however low its count."""
        counter.paused_until_ns = until_ns
        self._notices[counter] = _Notice(now_ns, until_ns)

    def _refuse(self, call: Call, counter: Counter, until_ns: int) -> Refusal:
        if self._bans_repeaters and self._strike(counter, call.now_ns, until_ns) >= STRIKES_TO_BAN:
            ban_ns = self._next_ban_ns
            self._next_ban_ns = min(2 * ban_ns, LONGEST_BAN_NS)
            return self._ban(call, ban_ns)
        counter.refusals += 1
        call.arrival.refused_by = counter.label
        return Refusal(counter, call.now_ns, until_ns)

    def _strike(self, counter: Counter, now_ns: int, until_ns: int) -> int:
        notice = self._notices.get(counter)
        if notice is None or now_ns >= notice.until_ns:
            notice = self._notices[counter] = _Notice(now_ns, until_ns)
        elif now_ns >= notice.since_ns + GRACE_NS:
            notice.strikes += 1
        notice.until_ns = max(notice.until_ns, until_ns)
        return notice.strikes

    def _ban(self, call: Call, ban_ns: int) -> Refusal:
        self.banned_until_ns = call.now_ns + ban_ns
        self._notices.clear()
        self._tally.bans += 1
        return self._banned(call)

    def _banned(self, call: Call) -> Refusal:
        call.arrival.refused_by = BAN
        return Refusal(None, call.now_ns, self.banned_until_ns)


def note_accepted(call: Call, counter: Counter, units: int) -> None:
    """Record for the report and the log that *counter* let *units* in, or gave them back."""
    counter.accepted += units
    counter.peak = max(counter.peak, counter.used(call.now_ns))
    charges = call.arrival.charges
    charges[counter.label] = charges.get(counter.label, 0) + units
