"""The real script in a real Redis, on virtual time and with no thread."""

import contextlib
import itertools
from typing import ClassVar
from unittest import mock

from paceline.clock import SECOND, Clock
from paceline.governor.stores import Unreachable
from paceline.governor.stores.redis import RedisStore
from paceline.governor.stores.redis.script import SOURCE
from paceline.governor.stores.redis.session import LINGER
from tests.redis_server import shared_server
from tests.virtual import World

TEST_OPERATIONS = """
  sweep = seats.sweep,
  end_lease = function(_, now, seat)
    seats.renew(seat, now, 0)
  end,
  used = function(_, now, key)
    local c = registry.find(key)
    return c and counter.gauge(c, now)[7]
  end,
"""


def _swap(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


VIRTUAL = _swap(SOURCE, 'redis.call("TIME")', '{ 0, redis.call("GET", "now") }')
VIRTUAL = _swap(VIRTUAL, "local OPERATIONS = {", "local OPERATIONS = {" + TEST_OPERATIONS)
# For tests that say who is alive, and let days pass between calls.
ENDLESS_LEASES = _swap(VIRTUAL, "now + lease or 0", "now + 1000 * DAY or 0")


class VirtualRedis:
    """An emptied server whose clock is *wall_ns*. A first use's grace is over when it starts."""

    stores: ClassVar = []

    def __init__(self, wall_ns, source=VIRTUAL):
        while self.stores:  # Those of the test before, or their sockets would pile up.
            self.stores.pop().cut_off()
        self.source = source
        self.server = shared_server()
        self._wall_ns = wall_ns
        self._told = None
        self.server.client.flushall()
        self.server.client.client_kill_filter(_type="normal")
        past = wall_ns() - 10 * SECOND
        self.server.client.set("now", past // 1000)
        VirtualStore(self, Clock(lambda: 1, lambda: past)).leave()

    def store(self, clock, loop=None):
        def uptime_ns():  # Every call reads this first.
            if (now := self._wall_ns()) != self._told:
                self._told = now
                self.server.client.set("now", now // 1000)
            return clock.uptime_ns()

        return VirtualStore(self, Clock(uptime_ns, clock.wall_ns), loop)


class VirtualStore(RedisStore):
    """With a *loop*, timers do the courier's work. Without, the test calls `flush` and `tend`."""

    def __init__(self, redis, clock, loop=None):
        self._loop = loop
        redis.stores.append(self)
        #: While set, it cannot connect, as in an outage.
        self.is_cut_off = False
        super().__init__(redis.server.url, clock, source=redis.source, patience_ns=30 * SECOND)

    def _hire_courier(self):
        return _Timers(self, self._loop)

    def _greet(self):
        self._courier.beat()
        assert self._session.is_up

    def ask(self, *operation):
        return self._ask(operation)

    def flush(self):
        session = self._session
        with contextlib.suppress(Unreachable):
            while session.channel.backlog:
                session.run(session.ask)

    def tend(self):
        """Beat, and join again if that finds a break."""
        if self.is_cut_off:
            return
        self._session.beat_at = 0
        self._session.tend()
        if not self._session.is_up:
            self._session.tend()

    def leave(self):
        self._session.run(self._session.leave)
        self.cut_off()

    def cut_off(self):
        self.is_cut_off = True
        self._session.close()


class _Timers:
    is_dozing = True

    def __init__(self, store, loop):
        self._store, self._loop = store, loop

    def start(self):
        """The store calls this whenever it is down."""
        if self._loop:
            self._loop.call_soon(self._store.tend)

    def wake(self):
        if self._loop:
            self._loop.call_later(LINGER / SECOND, self._store.flush)

    def beat(self):
        self._store.tend()
        if self._loop:
            self._loop.call_later(1, self.beat)

    def dismiss(self):
        """Timers end with their loop."""


class RedisWorld(World):
    """A `World` whose bots share a Redis."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.redis_error_ns = 0
        self.redis = VirtualRedis(lambda: self.true_ns() + self.redis_error_ns)
        self.client = self.redis.server.client

    def store(self):
        return self.redis.store(self.clock, self.loop)

    def bot(self, *arguments, **options):
        with mock.patch("paceline.governor.governor.open_store", return_value=self.store()):
            return super().bot(*arguments, **options)


class RedisLedger:
    """The script behind the interface of `Ledger`, so that the same tests run on both."""

    def __init__(self, start, owner=1, first=None):
        self._first = first or self
        if not first:
            self._now, self._swept_at, self._last, self._owners = start, 0, self, {}
            self._redis = VirtualRedis(lambda: self._now, ENDLESS_LEASES)
        first = self._first
        first._last._flush_for(self)
        self._store = first._redis.store(Clock(lambda: first._now, lambda: first._now))
        self._seat = self._store._session.channel.seat
        first._owners[owner] = self

    def peer(self, owner):
        return RedisLedger(None, owner, self._first)

    def reserve(self, now, bill, turn=None):
        return self._at(now).reserve(bill, turn)

    def settle(self, now, bill, ticket, outcome=None):
        self._at(now).settle(bill, ticket, outcome)

    def release(self, now, hold):
        self._at(now).release(hold)

    def pardon(self, now, venue):
        return self._at(now).pardon(venue)

    def survey(self, now):
        return self._at(now).survey()

    def used(self, now, key):
        return self._at(now).ask("used", key) or 0

    def tend(self, now, wall, is_alive, *, sweep):
        first, store = self._first, self._at(now)
        if sweep or now - first._swept_at >= SECOND:
            first._swept_at = now
            for owner in list(itertools.filterfalse(is_alive, first._owners)):
                store.ask("end_lease", first._owners.pop(owner)._seat)
            store.ask("sweep")

    def repair(self):
        """A script runs whole or not at all."""

    def _at(self, now):
        """A settle may ride on its sender's next call, but only if nothing comes between."""
        first = self._first
        first._last._flush_for(self if now == first._now else None)
        first._now, first._last = now, self
        return self._store

    def _flush_for(self, caller):
        if caller is not self:
            self._store.flush()
