"""Gets a new order out in time or not at all: alone if there is room, and else in a batch."""

import asyncio
from collections import defaultdict
from itertools import count
from random import Random

from paceline.client.batching import BatchQueue
from paceline.client.courier import Courier, Parcel, Trip
from paceline.client.session import Session
from paceline.client.tasks import Tasks, closed_error
from paceline.clock import SECOND
from paceline.errors import Refused, Withdrawn
from paceline.governor.context import surroundings
from paceline.governor.retry import MAX_ATTEMPTS, backoff_ns
from paceline.orders.errors import Throttled
from paceline.orders.states import State
from paceline.orders.tracker import Record


class Dispatcher:
    def __init__(self, session: Session, courier: Courier, tasks: Tasks, random: Random) -> None:
        self._now = session.now
        self._has_batches = session.dialect.max_batch > 1
        self._courier = courier
        self._random = random
        self._queues: dict[str, BatchQueue] = defaultdict(
            lambda: BatchQueue(courier, tasks, session.dialect.linger_s)
        )
        self.parcels: dict[Record, Parcel] = {}

    async def submit(self, parcel: Parcel) -> None:
        """On return the order is pending no longer. Only a venue's refusal is sent again."""
        record = parcel.record
        self.parcels[record] = parcel
        try:
            for failures in count(1):
                await self._deliver(parcel)
                if not isinstance(parcel.error, Throttled) or failures == MAX_ATTEMPTS:
                    break
                delay_ns = backoff_ns(failures, 0, self._random)
                if parcel.stopped or self._now() + delay_ns > parcel.deadline_ns:
                    break
                await asyncio.sleep(delay_ns / SECOND)
                if record.order.state is not State.PENDING:
                    break
        finally:
            del self.parcels[record]
            if record.order.state is State.PENDING:
                self._stop(parcel, Refused(f"The {record.order} was not sent."))

    def withdraw(self, record: Record) -> None:
        if parcel := self.parcels.get(record):
            message = f"The {record.order} was not sent: it was cancelled while it waited."
            self._stop(parcel, Withdrawn(message))

    def close(self) -> None:
        for parcel in self.parcels.values():
            self._stop(parcel, closed_error())

    async def _deliver(self, parcel: Parcel) -> None:
        # A hold keeps room for single orders.
        if not self._has_batches or surroundings.get().hold:
            await self._courier.carry(Trip([parcel], may_wait=True))
            return
        queue = self._queues[parcel.record.order.symbol]
        if not queue.is_ahead_of(parcel) and await self._courier.carry(Trip([parcel], False)):
            return
        if parcel.stopped:
            return
        left_s = (parcel.deadline_ns - self._now()) / SECOND
        timer = asyncio.get_running_loop().call_later(left_s, self._expire, parcel)
        try:
            await queue.ride(parcel)
        finally:
            timer.cancel()

    def _expire(self, parcel: Parcel) -> None:
        message = f"The {parcel.record.order} was not sent: its timeout passed with no room for it."
        self._stop(parcel, Refused(message, 1.0))

    def _stop(self, parcel: Parcel, reason: Refused) -> None:
        if self._courier.stop(parcel, reason):
            self._queues[parcel.record.order.symbol].release(parcel)
