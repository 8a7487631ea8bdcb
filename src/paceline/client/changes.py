"""Cancels and amendments. Each returns only when the venue shows its result."""

from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Final

from paceline.client.blotter import Blotter
from paceline.client.dialect import Acks, Call, Failure
from paceline.client.dispatch import Dispatcher
from paceline.client.inquiries import Inquiries, is_known
from paceline.client.session import Session
from paceline.client.tasks import Tasks, all_of
from paceline.clock import SECOND
from paceline.market.instrument import Instrument, InvalidOrder
from paceline.net.http import NoAnswer
from paceline.orders.errors import OutcomeUnknown, Rejected, Throttled
from paceline.orders.model import Order
from paceline.orders.tracker import Record

#: A cancel does no harm twice, so it is sent again if it has shown no effect by then.
CANCEL_AGAIN_S: Final = 2.0


class Changes:
    def __init__(
        self,
        session: Session,
        blotter: Blotter,
        inquiries: Inquiries,
        dispatcher: Dispatcher,
        tasks: Tasks,
        patience_s: float,
    ) -> None:
        self._session = session
        self._dialect = session.dialect
        self._blotter = blotter
        self._inquiries = inquiries
        self._dispatcher = dispatcher
        self._tasks = tasks
        self._patience_s = patience_s

    async def cancel(self, pair: Instrument, record: Record, *, is_sent: bool = False) -> Order:
        self._dispatcher.withdraw(record)
        # A cancel that overtook its order would find nothing, and leave the order behind.
        await self.wait_until_known(record)
        give_up_ns = self._session.now() + self._patience_s * SECOND
        while not record.order.is_final:
            if self._session.now() > give_up_ns or self._tasks.is_closed:
                raise self._unknown(record, "has not confirmed the cancel of", "Cancel it again")
            if not is_sent:
                await self._send_cancel(self._dialect.cancel(pair, record.order.order_id))
            is_sent = False
            await self._inquiries.wait(record, _is_final, CANCEL_AGAIN_S, "exit")
        return record.order

    async def cancel_all(self, pair: Instrument) -> list[Order]:
        covered = dict.fromkeys(r for r in self._blotter.tracker.unsettled if self._rests(r, pair))
        for record in covered:
            self._dispatcher.withdraw(record)
        swept, is_answered = await self._sweep(pair, covered)
        if not (is_answered and self._dialect.has_cancel_all):
            listed = await self._inquiries.open_orders(pair, "exit")
            if missed := [record for record in listed if not (is_answered and record in swept)]:
                swept |= (await self._sweep(pair, missed))[0]
        return await all_of(self.cancel(pair, r, is_sent=r in swept) for r in covered | swept)

    async def amend(
        self, pair: Instrument, record: Record, amount: Decimal | None, price: Decimal | None
    ) -> Order:
        await self.wait_until_known(record)
        order = record.order
        if order.is_final or not (order.side and order.amount and order.price):
            raise InvalidOrder(f"The {order} is {order.state}, and no resting limit order.")
        wanted = amount or order.amount, price or order.price
        pair.check(order.side, *wanted)
        if wanted == (order.amount, order.price):
            return order
        with suppress(NoAnswer):
            await self._send(self._dialect.amend(pair, order, amount, price), order)

        def is_done(order: Order) -> bool:
            has_amount = amount in (None, order.amount)
            return order.is_final or (has_amount and price in (None, order.price))

        if not await self._inquiries.wait(record, is_done, self._patience_s, None):
            raise self._unknown(record, "does not show the amendment of", "Query it")
        return record.order

    async def wait_until_known(self, record: Record) -> None:
        if not await self._blotter.until(record, is_known, self._patience_s):
            ids = f"{record.order.symbol!r}, {record.order.client_id!r}"
            raise self._unknown(record, "has not answered for", f"Call resolve({ids}) to find out")

    def _rests(self, record: Record, pair: Instrument) -> bool:
        """A cancel-all leaves a queued hedge alone."""
        parcel, order = self._dispatcher.parcels.get(record), record.order
        is_live = order.symbol == pair.symbol and not order.is_final
        return is_live and (parcel is None or parcel.may_rest)

    async def _sweep(
        self, pair: Instrument, records: Iterable[Record]
    ) -> tuple[dict[Record, None], bool]:
        """One cancel-all: the orders that it should have reached, and whether it was answered."""
        live = [r for r in records if r.order.order_id and not r.order.is_final]
        calls = self._dialect.cancel_all(pair, [record.order.order_id for record in live])
        replies = await all_of(map(self._send_cancel, calls))
        named = [record for reply in replies for record in reply or ()]
        return dict.fromkeys(live + named), None not in replies

    async def _send(self, call: Call[Acks], what: object) -> list[Record]:
        acks = await self._session.ask(call)
        records = [self._blotter.hear(ack) for ack in acks if not isinstance(ack, Failure)]
        if failures := [ack for ack in acks if isinstance(ack, Failure)]:
            raise self._session.error(what, failures[0])
        return records

    async def _send_cancel(self, call: Call[Acks]) -> list[Record] | None:
        """The orders that it reached, or None if that has to be found out."""
        try:
            return await self._send(call, "a cancel")
        except Rejected as rejection:
            if rejection.code not in self._dialect.gone_codes | self._dialect.clock_codes:
                raise
        except (NoAnswer, Throttled):
            pass
        return None

    def _unknown(self, record: Record, what: str, remedy: str) -> OutcomeUnknown:
        message = f"{self._dialect.name} {what} {record.order}, which may be live. {remedy}."
        return OutcomeUnknown(message, record.order)


def _is_final(order: Order) -> bool:
    return order.is_final
