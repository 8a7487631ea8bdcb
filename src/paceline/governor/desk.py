"""Keeps priority from leaving an orphan order.

A cancel has the highest lane, so it could overtake the very order that it cancels. If that
order is still queued, the cancel withdraws it. If it has left, the cancel waits for its reply.
"""

from collections import deque
from typing import TYPE_CHECKING, Final

from paceline.clock import MINUTE
from paceline.governor.catalog import Call
from paceline.rules import Params

if TYPE_CHECKING:
    from paceline.governor.permit import Permit

#: After a write with no clear answer, this many look-ups of its symbol take the exit lane.
LOOK_UPS: Final = 5
MAX_REMEMBERED: Final = 1000


class Desk:
    def __init__(self) -> None:
        #: Permits that place orders, from the moment they are asked for until they are settled.
        #: Each with the thread that asked.
        self.open: dict[Permit, int] = {}
        self.sent: deque[tuple[Call, Params]] = deque(maxlen=MAX_REMEMBERED)
        self.unknown: dict[tuple[object, ...], tuple[int, int]] = {}

    def clear(self) -> None:
        for record in (self.open, self.sent, self.unknown):
            record.clear()

    def covered_by(self, cancel: Call, params: Params) -> list[tuple["Permit", bool]]:
        """The open creates that a cancel reaches, each with whether it reaches all of it."""
        targets = cancel.endpoint.venue.orders.named(params)
        covered, is_all = [], cancel.action == "cancel_all"
        for create in list(self.open):
            call = create.call
            if call.sender == cancel.sender and call.endpoint.book == cancel.endpoint.book:
                hits = [
                    any(order.is_reached_by(target, is_cancel_all=is_all) for target in targets)
                    for order in create.orders
                ]
                if any(hits):
                    covered.append((create, all(hits)))
        return covered

    def may_be_live(self, cancel: Call, client_ids: set[str]) -> bool:
        """Whether an order that has left bore one of these ids, as when a bot reuses them."""
        return any(
            client_ids & order.client_ids
            for call, params in list(self.sent)
            if call.sender == cancel.sender
            for order in call.endpoint.venue.orders.placed(params)
        )

    def note_unknown(self, call: Call, params: Params, now: int) -> None:
        if len(self.unknown) >= MAX_REMEMBERED:
            self.unknown.clear()
        for order in call.endpoint.venue.orders.placed(params):
            self.unknown[call.endpoint.venue, call.sender, order.symbol] = LOOK_UPS, now + MINUTE

    def is_look_up(self, call: Call, params: Params, now: int) -> bool:
        """Whether this read may be asking what became of a write."""
        venue = call.endpoint.venue
        key = venue, call.sender, venue.orders.named(params)[0].symbol
        left, until = self.unknown.pop(key, (0, 0))
        if left > 1 and now < until:
            self.unknown[key] = left - 1, until
        return now < until
