"""What all of one governor's permits share."""

import os
import weakref

from paceline.clock import Clock
from paceline.governor.desk import Desk
from paceline.governor.line import Line
from paceline.governor.pacer import Pacer
from paceline.governor.stores import Store


class Parts:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.store = store
        self.now = clock.uptime_ns
        self._empty_queues()
        _all_parts.add(self)

    def forked(self) -> None:
        """A child is a new bot. The threads that were waiting did not come with it."""
        self.store.forked()
        self._empty_queues()

    def _empty_queues(self) -> None:
        self.line = Line()
        self.pacer = Pacer()
        self.desk = Desk()


_all_parts: weakref.WeakSet[Parts] = weakref.WeakSet()


def _after_fork() -> None:
    for parts in list(_all_parts):
        parts.forked()


os.register_at_fork(after_in_child=_after_fork)
