"""What the governor asks of a store. No method blocks for more than a moment."""

from typing import Protocol

from paceline.errors import Unreachable
from paceline.ledger import Bill, Gauge, Outcome, Ticket, Turn, Wait

__all__ = ["Store", "Unreachable"]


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
        """Forget a venue's pauses and learned rates, and count them. Raises `Unreachable`."""

    def survey(self) -> list[Gauge]:
        """Every counter as it stands. Raises `Unreachable`."""

    def publish(self, name: str, note: bytes, lifetime_ns: int) -> None:
        """Leave a note for other processes, in place of any of that name. Raises `Unreachable`."""

    def collect(self) -> dict[str, bytes]:
        """The published notes that have not expired, by name. Raises `Unreachable`."""

    def claim(self, name: str, lifetime_ns: int) -> bool:
        """True for one caller, and then for none until *lifetime_ns* is up. Raises `Unreachable`.

        Claims and notes have separate names.
        """

    def forked(self) -> None:
        """Let go of everything that belongs to the parent process."""
