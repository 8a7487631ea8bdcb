"""What the governor asks of a store. No method blocks for more than a moment."""

from typing import Protocol

from paceline.ledger import Bill, Outcome, Ticket, Turn, Wait


class Unreachable(Exception):
    """The store cannot be had just now."""

    def __init__(self, for_ns: int = 0, *, by_this_thread: bool = False) -> None:
        self.for_ns = for_ns
        #: A signal handler has interrupted the lock's holder, so waiting would not help.
        self.by_this_thread = by_this_thread


class Store(Protocol):
    def reserve(self, bill: Bill, turn: Turn | None) -> Ticket | Wait:
        """Charge all of *bill* or none of it. Raises `Unreachable`."""

    def borrow(self, bill: Bill) -> Ticket | Wait:
        """Grant *bill* from a small local allowance, to be charged when it is settled."""

    def settle(self, bill: Bill, ticket: Ticket, outcome: Outcome | None) -> None:
        """End a grant, now or as soon as the store can be had."""

    def release(self, hold: Ticket) -> None:
        """Give back what is left of a hold, now or as soon as the store can be had."""

    def pardon(self, venue: str) -> int:
        """Lift a venue's pauses, and return how many there were. Raises `Unreachable`."""

    def forked(self) -> None:
        """Let go of everything that belongs to the parent process."""
