"""What all of one bot's permits share."""

import copy
import os
import weakref
from typing import cast

from paceline.clock import Clock
from paceline.governor.adopter import Adopter
from paceline.governor.brake import Brake
from paceline.governor.desk import Desk
from paceline.governor.line import Line
from paceline.governor.pacer import Pacer
from paceline.governor.stores import Store
from paceline.governor.stores.private import PrivateStore
from paceline.governor.tallies import Tallies
from paceline.telemetry import Telemetry


class Parts:
    def __init__(
        self,
        name: str,
        store: Store,
        adopter: Adopter,
        desk: Desk,
        telemetry: Telemetry,
        clock: Clock,
    ) -> None:
        self.name = name
        self.telemetry = telemetry
        self.store = store
        self.adopter = adopter
        #: Shared with the governor's other bots: a cancel reaches all the orders of its key.
        self.desk = desk
        self.now = clock.uptime_ns
        self._clock = clock
        self.start_afresh()
        _all_parts.add(self)

    def private_copy(self) -> "Parts":
        """The same bot, with counters and queues that nothing else shares."""
        other = copy.copy(self)
        # Plain frames only ever reserve and settle.
        other.store = cast(Store, PrivateStore(self._clock))
        other.line, other.pacer = Line(), Pacer()
        return other

    def start_afresh(self) -> None:
        self.line = Line()
        self.pacer = Pacer()
        self.brake = Brake()
        self.tallies = Tallies(self.name, self.telemetry)


_all_parts: weakref.WeakSet[Parts] = weakref.WeakSet()


def _after_fork() -> None:
    """A child is a new bot. The threads that were waiting did not come with it."""
    for store in {parts.store for parts in _all_parts}:
        store.forked()
    for parts in list(_all_parts):
        parts.telemetry.forked()
        parts.desk.clear()
        parts.start_afresh()


os.register_at_fork(after_in_child=_after_fork)
