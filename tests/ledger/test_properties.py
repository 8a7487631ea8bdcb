"""Any mix of grants, replies, cancellations and crashes, checked against a brute-force count."""

import sys
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from paceline.clock import MILLISECOND, SECOND
from paceline.ledger import ABANDONED, UNSENT, Fate, Lane, Ledger, Outcome, Turn, Wait, Window
from tests.ledger.books import MIDNIGHT, bill, limit, new_ledger, new_redis_ledger, peer

LIMITS = [
    limit("minute", Window.FIXED, 12, 60, reported=True),
    limit("ten", Window.FIXED, 6, 10),
    limit("second", Window.FIXED, 4, 1),
    limit("rolling", Window.ROLLING, 5, 2, reported=True),
    limit("bucket", Window.BUCKET, 6, 20),
    limit("cap", Window.CAP, 4),
]
FLIGHT = 30 * SECOND

bills = st.builds(
    lambda costs, lane: bill(*(LIMITS[index](units) for index, units in costs.items()), lane=lane),
    st.dictionaries(st.integers(0, len(LIMITS) - 1), st.integers(1, 4), min_size=1, max_size=3),
    st.sampled_from([Lane.EXIT, Lane.EXIT, Lane.ORDER, Lane.MARKET]),
)
crashes = st.none() | st.none() | st.integers(1, 250)


class Killed(BaseException):
    pass


def killed_after(lines, action):
    """Run *action*, and stop it dead after that many lines. Returns None if it got so far."""

    def trace(frame, event, _):
        nonlocal lines
        if not frame.f_globals.get("__name__", "").startswith("paceline."):
            return None
        lines -= event == "line"
        if lines < 0:
            raise Killed
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        return [action()]
    except Killed:
        return None
    finally:
        sys.settrace(previous)


@dataclass(eq=False)
class Sent:
    bill: object
    ticket: tuple
    owner: int
    #: The latest moment at which it can land; None while its sender waits for the reply.
    lands_by: int | None = None

    def units(self, name):
        return sum(charge.units for charge in self.bill.charges if charge.limit == name)


class Fleet(RuleBasedStateMachine):
    new_ledger = staticmethod(new_ledger)

    @initialize(skew_ms=st.sampled_from([-3000, -700, 0, 1200, 3000]), start=st.integers(0, 59))
    def start(self, skew_ms, start):
        self.skew = skew_ms * MILLISECOND
        self.now = MIDNIGHT + start * SECOND
        self.first = self.new_ledger()
        self.processes = {1: self.first, 2: peer(self.first, 2)}
        self.sent = []
        self.holds = []

    def run(self, owner, crash, action):
        ledger = self.processes[owner]
        ledger.tend(self.now, self.now, self.processes.__contains__, sweep=False)
        if crash is None:
            return action(ledger)
        if result := killed_after(crash, lambda: action(ledger)):
            return result[0]
        self.bury(owner)
        survivor = next(iter(self.processes.values()))
        killed_after(crash // 2, survivor.repair)
        survivor.repair()
        return None

    def bury(self, owner):
        successor = max(self.processes) + 1
        del self.processes[owner]
        self.processes[successor] = peer(self.first, successor)
        for sent in self.open():
            if sent.owner == owner:
                sent.lands_by = sent.ticket[1] + FLIGHT

    def open(self):
        return [sent for sent in self.sent if sent.lands_by is None]

    def pick(self, second):
        return sorted(self.processes)[second]

    @rule(ms=st.sampled_from([1, 40, 400, 950, 2000, 4500, 9000, 28_000]))
    def time_passes(self, ms):
        self.now += ms * MILLISECOND

    @rule(who=st.booleans(), what=bills, times=st.integers(1, 4), draw=st.booleans(), crash=crashes)
    def ask(self, who, what, times, draw, crash):
        for _ in range(times):
            owner = self.pick(who)
            turn = Turn(hold=self.holds[-1]) if draw and self.holds else None
            ticket = self.run(owner, crash, lambda it, turn=turn: it.reserve(self.now, what, turn))
            if ticket and not isinstance(ticket, Wait):
                self.sent.append(Sent(what, ticket, owner))
                for charge in what.charges[1:]:
                    assert self.worst_case(charge) <= charge.terms.capacity, charge.limit

    @rule(who=st.booleans(), what=bills, lease_s=st.integers(1, 90), crash=crashes)
    def hold(self, who, what, lease_s, crash):
        turn = Turn(lease_ns=lease_s * SECOND)
        ticket = self.run(self.pick(who), crash, lambda it: it.reserve(self.now, what, turn))
        if ticket and not isinstance(ticket, Wait):
            self.holds.append(ticket)

    @precondition(lambda self: self.holds)
    @rule(who=st.booleans(), crash=crashes)
    def release(self, who, crash):
        hold = self.holds.pop(0)
        self.run(self.pick(who), crash, lambda it: it.release(self.now, hold))

    @precondition(lambda self: self.open())
    @rule(
        data=st.data(),
        how=st.sampled_from(["blind", "blind", "read", "read", "abandoned", "unsent"]),
        header=st.integers(0, 12),
        crash=crashes,
    )
    def end(self, data, how, header, crash):
        for sent in data.draw(st.lists(st.sampled_from(self.open()), min_size=1, unique=True)):
            if sent.owner not in self.processes:
                continue
            stamp = (self.now + self.skew) // SECOND * SECOND
            usage = {n: header for n, c in enumerate(sent.bill.charges) if c.terms.reported}
            outcome = {
                "blind": None,
                "read": Outcome(Fate.ANSWERED, usage, (stamp, stamp + SECOND)),
                "abandoned": ABANDONED,
                "unsent": UNSENT,
            }[how]
            sent.lands_by = sent.ticket[1] + FLIGHT if how == "abandoned" else self.now
            if how == "unsent":
                self.sent.remove(sent)
            arguments = self.now, sent.bill, sent.ticket, outcome
            self.run(sent.owner, crash, lambda it, arguments=arguments: it.settle(*arguments))

    @rule(who=st.booleans())
    def kill(self, who):
        self.bury(self.pick(who))

    def worst_case(self, charge):
        """The venue's count if the newest request lands now, and all others as late as they can."""
        window, period, capacity = charge.terms[:3]
        landings = [
            (min(sent.lands_by or self.now, self.now), sent.units(charge.limit), sent)
            for sent in self.sent
        ]
        if window == Window.CAP:
            return sum(units for _, units, sent in landings if (sent.lands_by or 2**63) > self.now)
        if window == Window.BUCKET:
            return max(
                sum(units for time, units, _ in landings if time >= start)
                - (self.now - start) * capacity / period
                for start, _, _ in landings
            )
        start = self.now - period + 1
        if window == Window.FIXED:
            start = self.now - (self.now + self.skew) % period
        return sum(units for time, units, _ in landings if time >= start)

    def teardown(self):
        """Nothing leaks: once all is over, the words are sound and every counter is whole."""
        if not hasattr(self, "first"):
            return
        heir = peer(self.first, owner=10**6)
        if isinstance(heir, Ledger):
            heir.open(self.now - MIDNIGHT, self.now, alone=False)
        self.now += 200 * SECOND
        heir.tend(self.now, self.now, lambda owner: owner == 10**6, sweep=True)
        for make in LIMITS:
            everything = bill(make(make().terms.capacity), lane=Lane.EXIT)
            assert not isinstance(heir.reserve(self.now, everything), Wait), make().limit


class RedisFleet(Fleet):
    new_ledger = staticmethod(new_redis_ledger)


TestFleet = Fleet.TestCase
TestFleet.settings = settings(max_examples=250, stateful_step_count=50)
TestRedisFleet = RedisFleet.TestCase
TestRedisFleet.settings = settings(max_examples=100, stateful_step_count=50)
