"""Units kept for the later legs of a trade."""

from contextvars import Token
from typing import Self

from paceline.governor.catalog import Call
from paceline.governor.context import Surroundings, surroundings
from paceline.governor.parts import Parts
from paceline.governor.waiting import Claim
from paceline.ledger import Bill


class Hold(Claim):
    """Inside its block, permits of its lane and higher ones draw on it, through ccxt too.

    What is left comes back when the block ends, or the lease does.
    """

    _token: Token[Surroundings]

    def __init__(self, parts: Parts, call: Call, bill: Bill, lease_ns: int) -> None:
        self.parts = parts
        self.call = call
        self.bill = bill
        self.lease_ns = lease_ns

    def __enter__(self) -> Self:
        self.wait()
        return self._surround()

    async def __aenter__(self) -> Self:
        await self.wait_async()
        return self._surround()

    def __exit__(self, *_: object) -> None:
        self.release()
        surroundings.reset(self._token)

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def release(self) -> None:
        """Give back what is left, before the block ends."""
        ticket, self.ticket = self.ticket, None
        if ticket:
            self.parts.store.release(ticket)

    def _surround(self) -> Self:
        self._token = surroundings.set(surroundings.get()._replace(hold=self))
        return self
