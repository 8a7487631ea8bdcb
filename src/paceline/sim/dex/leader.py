"""What becomes of a transaction once it is sent: it lands at most once, or never."""

import heapq
import itertools
from collections import Counter, OrderedDict
from dataclasses import dataclass
from functools import partial

from paceline.sim import chain
from paceline.sim.dex.bank import Bank
from paceline.sim.dex.draft import Draft
from paceline.sim.dex.pool import Pool
from paceline.sim.dex.runtime import Outcome, TransactionError, execute
from paceline.sim.dex.transaction import Transaction
from paceline.sim.faults import Disturbance, Disturbances, Kind

TRANSACTIONS_KEPT = 30_000


@dataclass(slots=True)
class Entry:
    transaction: Transaction
    sent_ns: int
    sends: int = 0
    is_taken: bool = False
    """Whether its fate is decided, so that sending it again changes nothing."""
    doomed: bool = False
    slot: int = 0
    outcome: Outcome | None = None

    def state(self, slot: int) -> str:
        if self.outcome:
            return "failed" if self.outcome.error else "landed"
        return "pending" if chain.is_recent(self.transaction.blockhash, slot) else "expired"


class Leader:
    def __init__(self, bank: Bank, faults: Disturbances) -> None:
        self.entries: OrderedDict[str, Entry] = OrderedDict()
        self.counts = Counter(transactions_sent=0, transactions_failed=0, swaps_landed=0)
        self._bank = bank
        self._faults = faults
        self._queue: list[tuple[int, int, Entry]] = []
        self._order = itertools.count()

    def landed(self, signature: str, by_slot: int) -> Entry | None:
        entry = self.entries.get(signature)
        return entry if entry and entry.outcome and entry.slot <= by_slot else None

    def simulate(
        self, transaction: Transaction, slot: int, *, any_blockhash: bool = False
    ) -> tuple[Outcome, Draft]:
        """Run it on the state that *slot* left, and keep nothing. Raises `TransactionError`."""
        if not any_blockhash:
            if not chain.is_recent(transaction.blockhash, slot):
                raise TransactionError("BlockhashNotFound")
            if self.landed(transaction.signature, slot):
                raise TransactionError("AlreadyProcessed")
        self._bank.meet(transaction.payer)
        return execute(transaction, partial(Draft, self._bank, slot, Pool.state))

    def send(self, transaction: Transaction, now_ns: int) -> None:
        """Take one whose signatures are sound."""
        self._bank.meet(transaction.payer)
        entry = self._entry_of(transaction, now_ns)
        entry.sends += 1

        def fault(kind: Kind) -> Disturbance | None:
            return self._faults.take(kind, "solana", transaction.payer, now_ns)

        if entry.is_taken or fault(Kind.DROP_TRANSACTION):
            return
        entry.is_taken = True
        if fault(Kind.EXPIRE_TRANSACTION):
            return
        entry.doomed = bool(fault(Kind.FAIL_TRANSACTION))
        delay = fault(Kind.DELAY_TRANSACTION)
        slot = chain.slot_at(now_ns + (delay.delay_ns if delay else 0)) + 1
        height = chain.height_of(transaction.blockhash)
        if height is not None and fault(Kind.LAND_LAST):
            slot = max(slot, chain.slot_of(height + chain.BLOCKHASH_LIFE))
        heapq.heappush(self._queue, (slot, next(self._order), entry))

    def settle(self, slot: int) -> None:
        """Carry out whatever is due by *slot*. Anything that reads the chain does this first."""
        while self._queue and self._queue[0][0] <= slot:
            due, _, entry = heapq.heappop(self._queue)
            if chain.is_recent(entry.transaction.blockhash, due):
                self._land(entry, due)

    def _entry_of(self, transaction: Transaction, now_ns: int) -> Entry:
        signature = transaction.signature
        if signature not in self.entries:
            self.entries[signature] = Entry(transaction, now_ns)
            self.counts["transactions_sent"] += 1
            if len(self.entries) > TRANSACTIONS_KEPT:
                self.entries.popitem(last=False)
        return self.entries[signature]

    def _land(self, entry: Entry, slot: int) -> None:
        new_draft = partial(Draft, self._bank, slot, Pool.state_met)
        try:
            outcome, draft = execute(entry.transaction, new_draft, doomed=entry.doomed)
        except TransactionError:
            entry.is_taken = False
            return
        draft.commit()
        entry.slot, entry.outcome = slot, outcome
        self.counts["transactions_failed"] += bool(outcome.error)
        self.counts["swaps_landed"] += len(outcome.fills)
