"""What a client remembers, for while Redis is out of reach and for when it returns without it."""

from collections.abc import Iterable, Mapping
from typing import Any, Final, NamedTuple

from paceline.clock import SECOND, Clock
from paceline.governor.stores.redis import wire
from paceline.governor.stores.redis.wire import MICROSECOND, Operation
from paceline.ledger import Bill, Cause, Lane, Pause, Wait, Window
from paceline.ledger.counter import LONGEST_PAUSE, SOON
from paceline.ledger.venue_clock import PRIOR_DOUBT

_NO_END: Final = (0,)
#: With fewer units than this above the data's ceiling, a few bots' allowances can overrun a limit.
_SLACK: Final = 10
_SHORT: Final = 2 * SECOND


class Ban(NamedTuple):
    """A pause of one counter, in this machine's uptime."""

    until: int
    status: int
    code: int
    heard_at: int


class Memory:
    """Any thread may use it: every change is one step, or replaces a whole table."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        #: The identity of the ledger that this host last used.
        self.ledger = ""
        self.spent_until = 0
        #: Pauses as Redis last listed them, and our estimates of those it has yet to list.
        self.listed: dict[str, Ban] = {}
        self.unlisted: dict[str, Ban] = {}
        self._usage: list[tuple[Bill, int]] = []
        self._usage_at = 0
        self._full_until: dict[str, int] = {}

    def bans(self) -> dict[str, Ban]:
        both = [*self.listed.items(), *self.unlisted.copy().items()]
        return dict(sorted(both, key=lambda entry: entry[1].until))

    def hear_pause(self, bill: Bill, pause: Pause) -> None:
        now, key = self._clock.uptime_ns(), bill.charges[pause.position].key
        since_last = now - self.bans().get(key, _NO_END)[0]
        lasts = _length(bill, pause, self._clock.wall_ns(), 0 <= since_last < pause.duration_ns)
        ban = Ban(now + lasts, pause.status, pause.code, now)
        self.unlisted[key] = max(ban, self.unlisted.get(key, ban))

    def hear_full(self, bill: Bill, wait: Wait) -> None:
        """Where an exit found no room, the allowance must not find any either.

        Nor where data has filled a short, small limit: a moment's wait is better than a refusal.
        """
        key, _, terms, _, _ = bill.charges[wait.position]
        lasts = wait.delay_ns
        if bill.lane != Lane.EXIT:
            is_tight = terms.capacity - terms.ceilings[Lane.MARKET] < _SLACK
            if not (is_tight and terms.period_ns <= _SHORT):
                return
            lasts = terms.period_ns
        now = self._clock.uptime_ns()
        running = {key: until for key, until in self._full_until.items() if until > now}
        self._full_until = running | {key: max(now + lasts, running.get(key, 0))}

    def hear_beat(
        self, answer: Mapping[str, Any], asked_at: int, long: Iterable[Bill], told: dict[str, Ban]
    ) -> None:
        """Take Redis's word. It has been *told* of these estimates, which it now replaces."""
        now = self._clock.uptime_ns()
        self.spent_until = now + answer["spent"] * MICROSECOND
        self.listed = {
            key: Ban(now + left * MICROSECOND, status, code, asked_at)
            for key, left, status, code in answer["pauses"]
        }
        for key, ban in told.items():
            if self.unlisted.get(key) is ban:
                del self.unlisted[key]
        self._usage, self._usage_at = list(zip(long, answer["usage"], strict=True)), now

    def obstacle(self, bill: Bill) -> Wait | None:
        """What is known to stand in the way of *bill*."""
        now, bans = self._clock.uptime_ns(), self.bans()
        for position, charge in enumerate(bill.charges):
            if (left := bans.get(charge.key, _NO_END)[0] - now) > 0:
                return Wait(Cause.PAUSED, left, SECOND, position)
            if (left := self._full_until.get(charge.key, 0) - now) > 0:
                return Wait(Cause.FULL, left, SOON, position)
        if bill.lane != Lane.EXIT and now < self.spent_until:
            return Wait(Cause.DAMAGED, self.spent_until - now, SECOND)
        return None

    def restore(self, bans: Mapping[str, Ban]) -> Operation:
        now = self._clock.uptime_ns()
        return "restore", [
            (key, wire.micros(left), status, code, (now - heard_at) // MICROSECOND)
            for key, (until, status, code, heard_at) in bans.items()
            if (left := min(until - now, LONGEST_PAUSE)) > 0
        ]

    def recall(self) -> list[Operation]:
        age = (self._clock.uptime_ns() - self._usage_at) // MICROSECOND
        return [("recall", wire.bill(bill), used, age) for bill, used in self._usage if used]


def _length(bill: Bill, pause: Pause, wall: int, is_repeat: bool) -> int:
    """How long a pause lasts at most, with only our own wall clock to go by."""
    lengths = [pause.duration_ns, pause.repeat_ns] if is_repeat else [pause.duration_ns]
    if pause.until_venue_ns:
        lengths.append(pause.until_venue_ns - wall + PRIOR_DOUBT)
    if pause.window_of is not None:
        window, period = bill.charges[pause.window_of].terms[:2]
        to_boundary = period - (wall + PRIOR_DOUBT) % period + 2 * PRIOR_DOUBT
        lengths.append(min(period, to_boundary) if window == Window.FIXED else period)
    return max((length for length in lengths if length <= LONGEST_PAUSE), default=LONGEST_PAUSE)
