"""What a private topic pushes: an account's order events, with their seeded mishaps."""

from collections.abc import Callable

from paceline.sim.account import Account, Inbox
from paceline.sim.messages import Frame
from paceline.sim.orders import OrderEvent
from paceline.sim.units import MILLISECOND
from paceline.sim.world import World

Wording = Callable[[OrderEvent], Frame | None]
"""An event in a topic's format, or None if the topic does not carry it."""


class OrderFeed:
    """Nothing from before the subscription is replayed."""

    def __init__(self, world: World, account: Account, word: Wording) -> None:
        self._world = world
        self._account = account
        self._word = word
        self._inbox = Inbox()
        self._held: list[tuple[int, Frame]] = []
        account.inboxes.add(self._inbox)

    def __call__(self, now_ns: int) -> list[Frame]:
        self._account.catch_up(now_ns)
        events, self._inbox.events = self._inbox.events, []
        for frame in filter(None, map(self._word, events)):
            self._held += [(now_ns + self._lateness_ns(), frame) for _ in range(self._copies())]
        due = [frame for due_ns, frame in self._held if due_ns <= now_ns]
        if due:
            self._held = [entry for entry in self._held if entry[0] > now_ns]
        return due

    def _copies(self) -> int:
        world = self._world
        if world.happens(world.chaos.dropped_events):
            return 0
        return 2 if world.happens(world.chaos.duplicate_events) else 1

    def _lateness_ns(self) -> int:
        world = self._world
        if not world.happens(world.chaos.late_events):
            return 0
        return round(world.rng.uniform(0, world.chaos.late_ms) * MILLISECOND)
