"""One process's seat in Redis: who may use the channel, and how it comes back after a break.

Callers never connect, and never wait longer than the patience for an answer. When one does not
come, the session is down and refuses them at once, until the courier's `tend` has joined again.
"""

import threading
from collections.abc import Callable
from itertools import count
from typing import Any, Final, TypeVar

from paceline.clock import MILLISECOND, SECOND, Clock
from paceline.governor.alarms import ThreadAlarm
from paceline.governor.stores.base import Unreachable
from paceline.governor.stores.redis import wire
from paceline.governor.stores.redis.address import Address
from paceline.governor.stores.redis.channel import (
    BATCH,
    FAILURES,
    Broken,
    Channel,
    Errand,
    OtherFormat,
)
from paceline.governor.stores.redis.memory import Memory
from paceline.governor.stores.redis.stakes import Stakes
from paceline.governor.stores.redis.troubles import Troubles
from paceline.governor.stores.redis.wire import Operation
from paceline.ledger import UNSENT, Bill, Ticket, Turn, Wait, Window
from paceline.ledger.flights import LONGEST_FLIGHT

T = TypeVar("T")

#: How long a caller waits for Redis. An exit's own patience is a little longer.
PATIENCE: Final = 40 * MILLISECOND
#: How long it waits for another thread's call. An exit asks twice, and then turns to the allowance.
_QUEUEING: Final = 25 * MILLISECOND
#: A process that is silent for this long is taken for dead.
LEASE: Final = 10 * SECOND
#: Beats also fetch the running pauses, and find a loss while the bot is idle.
BEAT_EVERY: Final = 250 * MILLISECOND
#: How long a settle waits for a call to ride on.
LINGER: Final = 3 * MILLISECOND
RETRY_EVERY: Final = 100 * MILLISECOND
#: The least that the courier waits for an answer while it holds up nobody.
_LEISURE: Final = SECOND


class Session:
    def __init__(
        self, address: Address, memory: Memory, clock: Clock, source: str, patience_ns: int
    ) -> None:
        self.channel = Channel(address, clock, source)
        self.memory = memory
        #: Wakes the courier.
        self.alarm = ThreadAlarm()
        self.is_up = False
        self.troubles = Troubles(address)
        #: Requests in flight by their numbers, each with the uptime of its grant.
        self.flights: dict[int, tuple[Bill, int]] = {}
        self.next_number = count(int(self.channel.seat, 16) << 40).__next__
        self.beat_at = 0
        self._uptime_ns = clock.uptime_ns
        self._patience_ns = patience_ns
        self._queueing_s = patience_ns / PATIENCE * _QUEUEING / SECOND
        self._stakes = Stakes()
        self._lock = threading.RLock()
        self._is_busy = False
        self._down_since: int | None = None
        # Whether the last join got as far as giving Redis all that we know.
        self._is_whole = False
        self._tidy_at = 0

    def run(self, action: Callable[..., T], *arguments: Any) -> T:
        """Do *action*, one of the methods below, with the channel to itself."""
        if not self.is_up:
            raise self._outage()
        lock, is_ours = self._lock, False
        try:
            if not (lock.acquire(False) or lock.acquire(timeout=self._queueing_s)):
                raise Unreachable(2 * _QUEUEING)
            if self._is_busy:
                raise Unreachable(by_this_thread=True)
            if self.is_up:
                self._is_busy = is_ours = True
                return action(*arguments)
        except BaseException as error:
            if not is_ours:
                raise
            self._go_down(error)  # Even for a KeyboardInterrupt: an answer may be half read.
            if not isinstance(error, FAILURES):
                raise
        finally:
            if is_ours:
                self._is_busy = False
            try:  # noqa: SIM105  An interrupt leaves no other way to know whether we hold it.
                lock.release()
            except RuntimeError:
                pass
        raise self._outage()

    def ask(self, *operations: Operation) -> Any:
        call = self.channel.send(*operations)
        self.channel.receive(self._patience_ns)
        return call.answer

    def reserve(self, bill: Bill, turn: Turn | None) -> Ticket | Wait:
        channel, number = self.channel, self.next_number()
        is_staked = bill in self._stakes.bills
        try:
            if is_staked and turn is None:
                call = channel.send_plain(bill, number)
            else:
                if not is_staked:
                    self._stakes.note(bill)
                call = channel.send(wire.reserve(bill, number, turn))
            channel.receive(self._patience_ns)
        except BaseException:  # It may have been granted all the same.
            channel.backlog.append(Errand(bill, (number, 0), UNSENT, 0))
            raise
        if call.answer:
            return wire.wait(call.answer)
        if turn is None or not turn.lease_ns:
            self.flights[number] = bill, call.sent_at
        return number, call.now

    def beat(self, lease_ns: int = LEASE, patience_ns: int = 0) -> None:
        channel, long = self.channel, self._stakes.long()
        told = self.memory.unlisted.copy()
        if len(channel.backlog) > BATCH:
            told = {}
        call = channel.send(("beat", wire.micros(lease_ns), [b.charges[1].key for b in long]))
        channel.receive(patience_ns or self._patience_ns)
        self.memory.hear_beat(call.answer, call.sent_at, long, told)
        self.beat_at = call.sent_at + BEAT_EVERY

    def tend(self) -> int:
        """One round of the courier's work. Returns how long the next may wait."""
        if not self.is_up:
            self._rejoin()
            return 0 if self.is_up else SECOND if self.troubles.mistake else RETRY_EVERY
        channel = self.channel
        try:
            if self._uptime_ns() >= self.beat_at:
                self.run(self.beat)
                self._tidy()
            elif self.is_pending:
                self.run(self._flush)
        except Unreachable:
            return 0
        if self.is_pending:
            return 0 if len(channel.backlog) > BATCH else LINGER
        return self.beat_at - self._uptime_ns()

    @property
    def is_pending(self) -> bool:
        """Whether Redis has yet to confirm something."""
        return bool(self.channel.backlog or self.channel.unread)

    def leave(self) -> None:
        """Deliver the backlog and give up the seat, so that this process's terms lapse now."""
        while len(self.channel.backlog) > BATCH:
            self.ask()
        self.beat(lease_ns=0)

    def close(self) -> None:
        self.is_up = False
        self.channel.close()

    def _flush(self) -> None:
        # Without waiting, or the next admission would wait for two round trips.
        channel = self.channel
        channel.receive(self._patience_ns, wait=False)
        if channel.backlog and not channel.unread:
            channel.send()

    def _tidy(self) -> None:
        now = self._uptime_ns()
        if now < self._tidy_at:
            return
        self._tidy_at = now + SECOND
        for number, (bill, granted) in self.flights.copy().items():
            # Its permit was lost, and Redis too has stopped waiting for it.
            if now - granted > LONGEST_FLIGHT and not _holds_open(bill):
                self.flights.pop(number, None)
        self.run(self._let_go)

    def _let_go(self) -> None:
        if surplus := self._stakes.surplus():
            self._stakes.let_go(surplus, self.ask(("let_go", [key for key, _ in surplus])))

    def _outage(self) -> Unreachable:
        now = self._uptime_ns()
        since = self._down_since = self._down_since or now
        return Unreachable(now - since)

    def _go_down(self, error: BaseException) -> None:
        self.troubles.began(error)
        unread = self.channel.unread
        self._down_since = unread[0].sent_at if unread else self._uptime_ns()
        self.close()
        self.alarm.ring()

    def _rejoin(self) -> None:
        # Nobody else touches the channel while the session is down, once they have left it.
        with self._lock:
            pass
        channel, leisure_ns = self.channel, max(_LEISURE, self._patience_ns)
        try:
            if not channel.is_open:
                self._join(leisure_ns)
            while len(channel.backlog) > BATCH:
                channel.send()
                channel.receive(leisure_ns)
            self.beat(patience_ns=leisure_ns)
        except (OtherFormat, *FAILURES) as error:
            channel.close()
            self.troubles.failed(error)
            return
        if channel.round_trip_ns > self._patience_ns:
            patience_ms = self._patience_ns // MILLISECOND
            self.troubles.failed(Broken(f"it takes over {patience_ms} ms to answer"))
        else:
            self.troubles.ended()
            self._down_since, self.is_up = None, True

    def _join(self, leisure_ns: int) -> None:
        channel, memory = self.channel, self.memory
        was_whole, self._is_whole = self._is_whole, False
        ledger, is_kept = channel.join(memory.ledger, LEASE, memory.restore(memory.listed))
        is_lost = memory.ledger not in ("", ledger)
        work = [*memory.recall(), memory.restore(memory.bans())] if is_lost else []
        self._stakes.bills.clear()  # The call that staked one may never have run.
        if not (is_kept and was_whole):
            work += [("stake", wire.bill(bill)) for bill in self._stakes.all()]
        work += [
            ("reclaim", wire.bill(bill), wire.flight_field(number))
            for number, (bill, _) in self.flights.copy().items()
        ]
        for first in range(0, len(work), BATCH):
            # No errands yet: a flight must be reclaimed before its settle, not after.
            channel.send(*work[first : first + BATCH], errands=0)
            channel.receive(leisure_ns)
        memory.ledger, self._is_whole = ledger, True
        self.troubles.joined(is_lost=is_lost)


def _holds_open(bill: Bill) -> bool:
    return any(charge.terms.window == Window.CAP for charge in bill.charges)
