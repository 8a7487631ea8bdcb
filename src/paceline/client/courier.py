"""Takes new orders to the venue, once, and puts down what became of each."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from paceline.client.blotter import Blotter
from paceline.client.dialect import Acks, Failure, Fields
from paceline.client.inquiries import Inquiries
from paceline.client.session import Session
from paceline.clock import SECOND
from paceline.errors import PacelineError, Refused, Withdrawn
from paceline.governor import Permit
from paceline.net.http import NoAnswer
from paceline.orders.batch_size import BatchSize
from paceline.orders.errors import Rejected, Throttled
from paceline.orders.model import Order
from paceline.orders.states import State
from paceline.orders.tracker import Record

#: The wait limit of a trip that is recalled as soon as it has to wait. With a limit of zero, the
#: governor would report a refused order, though the order is about to go in a batch.
_NO_LIMIT_S: Final = 86_400


@dataclass(slots=True, eq=False)
class Parcel:
    """A new order on its way."""

    record: Record
    fields: Fields
    may_rest: bool
    lane: str | None
    window_ms: int
    #: It may not leave after this uptime.
    deadline_ns: int
    trip: "Trip | None" = None
    #: Why its last trip did not place it.
    error: Exception | None = None
    #: Why it may take no further trip.
    stopped: Refused | None = None


@dataclass(slots=True, eq=False)
class Trip:
    """One request. Its parcels share a lane and a window."""

    parcels: list[Parcel]
    may_wait: bool
    is_batch: bool = False
    on_leaving: Callable[[], None] | None = None
    permit: Permit | None = None
    sent_ns: int | None = None
    is_recalled: bool = False

    def recall(self) -> None:
        """Stop the request, unless it has left."""
        if self.sent_ns is None:
            self.is_recalled = True
            if self.permit and self.permit.waiter:
                self.permit.waiter.withdraw()

    def check_wanted(self) -> None:
        if self.is_recalled or any(parcel.stopped for parcel in self.parcels):
            self.is_recalled = True
            raise Withdrawn("The request was recalled.")


class Courier:
    def __init__(self, session: Session, blotter: Blotter, inquiries: Inquiries) -> None:
        self._session = session
        self._blotter = blotter
        self._inquiries = inquiries
        self.batch_size = BatchSize(session.dialect.max_batch)

    async def carry(self, trip: Trip) -> bool:
        """Set each parcel's `error` and its order's state. False if the trip was recalled."""
        for parcel in trip.parcels:
            parcel.trip, parcel.error = trip, None
        try:
            outcomes = self._match(trip, await self._send(trip))
        except PacelineError as error:
            if trip.is_recalled and isinstance(error, Withdrawn):
                return False
            outcomes = [error] * len(trip.parcels)
        except BaseException:
            if trip.sent_ns is not None:
                for parcel in trip.parcels:
                    self._put_down(parcel, trip, NoAnswer("The request was interrupted."))
            raise
        finally:
            for parcel in trip.parcels:
                parcel.trip = None
        for parcel, outcome in zip(trip.parcels, outcomes, strict=True):
            self._put_down(parcel, trip, outcome)
        self._resize(trip)
        return True

    def stop(self, parcel: Parcel, reason: Refused) -> bool:
        """Send the order no more. False if it is in flight, so that its reply decides."""
        parcel.stopped = parcel.stopped or reason
        if trip := parcel.trip:
            if trip.sent_ns is not None:
                return False
            trip.recall()
        self._blotter.mark(parcel.record, State.UNSENT)
        return True

    async def _send(self, trip: Trip) -> Acks:
        trip.check_wanted()
        session, parcels, first = self._session, trip.parcels, trip.parcels[0]
        if trip.is_batch:
            call = session.dialect.place_batch([parcel.fields for parcel in parcels])
        else:
            call = session.dialect.place(first.fields)
        if trip.may_wait:
            timeout = max(0, max(p.deadline_ns for p in parcels) - session.now()) / SECOND
        else:
            timeout = _NO_LIMIT_S
            asyncio.get_running_loop().call_soon(trip.recall)

        def leave() -> None:
            trip.check_wanted()
            trip.sent_ns = session.now()
            if trip.on_leaving:
                trip.on_leaving()

        permit = trip.permit = session.permit(call, first.lane, timeout)
        return await session.send_once(call, permit, first.window_ms, leave)

    def _match(self, trip: Trip, acks: Acks) -> list[Order | PacelineError]:
        orders = [parcel.record.order for parcel in trip.parcels]
        if len(acks) != len(orders):
            raise NoAnswer(f"The reply has {len(acks)} results for {len(orders)} orders.")
        outcomes: list[Order | PacelineError] = []
        for order, ack in zip(orders, acks, strict=True):
            if ack.client_id not in ("", order.client_id):
                raise NoAnswer("The reply names other orders than were sent.")
            outcomes.append(self._session.error(order, ack) if isinstance(ack, Failure) else ack)
        return outcomes

    def _put_down(self, parcel: Parcel, trip: Trip, outcome: Order | PacelineError) -> None:
        record = parcel.record
        if isinstance(outcome, Order):
            self._blotter.apply(record, outcome)
            return
        parcel.error = outcome
        if isinstance(outcome, Rejected):
            self._blotter.mark(record, State.REJECTED)
        elif trip.sent_ns is not None and not isinstance(outcome, Throttled):
            self._inquiries.doubt(record, trip.sent_ns, parcel.window_ms)
        elif parcel.stopped:
            self._blotter.mark(record, State.UNSENT)

    def _resize(self, trip: Trip) -> None:
        kinds = {type(parcel.error) for parcel in trip.parcels}
        if Throttled in kinds:
            self.batch_size.refused()
        elif NoAnswer in kinds:
            self.batch_size.failed()
        elif trip.sent_ns is not None:
            self.batch_size.succeeded()
