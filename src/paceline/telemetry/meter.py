"""One bot's counts. Requests write them without a lock; only the reporting thread reads them."""

import os
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Sequence
from typing import Final

from paceline.clock import MINUTE, SECOND, Clock
from paceline.ledger import Charge
from paceline.telemetry.names import OTHER, printable
from paceline.telemetry.reports import (
    HEARTBEAT,
    PREFIX,
    WAIT_BOUNDS,
    Counts,
    Flag,
    Report,
    Topic,
    growth,
    summed,
)

#: Past this many topics, a bot's further endpoints are counted as one.
MAX_TOPICS: Final = 100
MAX_FLAGS: Final = 20
_MARK_EVERY: Final = 5 * SECOND

#: The units of one call by limit: in full, and after the venue's refund for a success.
Price = tuple[tuple[str, int, int], ...]


class Tally:
    """The calls of one topic at one price."""

    __slots__ = (
        *("charged", "gave_up", "limited", "queued_ns", "refused", "replies", "reply_ns"),
        *("succeeded", "topic", "waits"),
    )

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        #: A call is one or the other, so that no count ever has to go down for a refund.
        self.charged = self.succeeded = 0
        self.refused = self.limited = self.gave_up = 0
        self.queued_ns = self.replies = self.reply_ns = 0
        self.waits = [0] * (len(WAIT_BOUNDS) + 1)

    def note_wait(self, queued_ns: int) -> None:
        self.queued_ns += queued_ns
        self.waits[bisect_left(WAIT_BOUNDS, queued_ns)] += 1

    def counts(self, price: Price) -> Counts:
        charged, succeeded = self.charged, self.succeeded
        return Counts(
            charged + succeeded,
            self.refused,
            self.limited,
            self.gave_up,
            self.queued_ns,
            self.replies,
            self.reply_ns,
            {limit: charged * full + succeeded * net for limit, full, net in price},
            {bucket: count for bucket, count in enumerate(self.waits) if count},
        )


class Meter:
    def __init__(self, bot: str, clock: Clock) -> None:
        self.bot = bot
        self.note_name = PREFIX + os.urandom(8).hex()
        self.waiting = 0
        self.has_ended = False
        self._clock = clock
        self._started_ns = clock.wall_ns()
        self._topics: set[Topic] = set()
        self._tallies: dict[tuple[Topic, Price], Tally] = {}
        self._flags: deque[Flag] = deque(maxlen=MAX_FLAGS)
        #: Earlier totals by uptime, from which the recent part is found.
        self._marks: deque[tuple[int, dict[Topic, Counts]]] = deque([(clock.uptime_ns(), {})])
        self._last_news: object = None
        self._heartbeat_at = 0

    def tally(self, topic: Topic, charges: Sequence[Charge]) -> Tally:
        if topic not in self._topics and len(self._topics) >= MAX_TOPICS:
            topic = topic._replace(endpoint=OTHER)
        self._topics.add(topic)
        full, net = Counter[str](), Counter[str]()
        for charge in charges:
            full[charge.limit] += charge.units
            net[charge.limit] += 0 if charge.refundable else charge.units
        price = tuple((limit, units, net[limit]) for limit, units in full.items() if units)
        return self._tallies.setdefault((topic, price), Tally(topic))

    def flag(self, venue: str, symbol: str, for_ns: int) -> None:
        self._flags.append(Flag(venue, printable(symbol[:40]), self._clock.wall_ns() + for_ns))

    def end(self) -> None:
        self.has_ended = True

    def news(self) -> Report | None:
        """A report, unless the last one is fresh and says the same."""
        now, wall, has_ended = self._clock.uptime_ns(), self._clock.wall_ns(), self.has_ended
        tallies = self._tallies.copy().items()
        totals = summed((topic, tally.counts(price)) for (topic, price), tally in tallies)
        flags = [flag for flag in self._flags.copy() if flag.until_ns > wall]
        news = totals, flags, self.waiting
        if news == self._last_news and now < self._heartbeat_at and not has_ended:
            return None
        self._last_news, self._heartbeat_at = news, now + HEARTBEAT
        since, earlier = self._mark(now, totals)
        return Report(
            self.bot,
            printable(os.uname().nodename),
            os.getpid(),
            self._started_ns,
            wall,
            has_ended,
            self.waiting,
            flags,
            list(totals.items()),
            list(growth(earlier, totals).items()),
            max(SECOND, now - since),
        )

    def _mark(self, now: int, totals: dict[Topic, Counts]) -> tuple[int, dict[Topic, Counts]]:
        """Remember *totals*, and return those of about a minute ago."""
        marks = self._marks
        if now - marks[-1][0] >= _MARK_EVERY:
            marks.append((now, totals))
        while len(marks) > 1 and now - marks[1][0] >= MINUTE:
            marks.popleft()
        return marks[0]
