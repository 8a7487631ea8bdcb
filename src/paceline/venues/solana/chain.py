"""One wallet's dealings with a node: its funds, dry runs, sending, and the fate of what it sent."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, Final, NamedTuple

from msgspec import Struct
from solders.transaction import VersionedTransaction

from paceline.client.tasks import Tasks, all_of
from paceline.errors import PacelineError
from paceline.venues.solana.rpc import Account, AtSlot, BadReply, SolanaRpc
from paceline.venues.solana.transactions import Draft, Landed, Receipt, encoded
from paceline.venues.solana.wallet import token_accounts

log = logging.getLogger("paceline")

#: The public node allows four calls of one method a second.
POLL_S: Final = 0.3
_POLLS_PER_EXPIRY_CHECK: Final = 10
_WAIT_S: Final = 2
_AMOUNT: Final = slice(64, 72)


class Funds(NamedTuple):
    """In the smallest units."""

    slot: int
    lamports: int
    #: The lamports of its token accounts: rent, and wrapped SOL.
    deposited: int
    tokens: Counter[str]


class DryRun(NamedTuple):
    units: int
    before: Funds
    after: Funds


class _Simulation(Struct, rename="camel"):
    err: Any
    units_consumed: int = 0
    accounts: list[Account | None] | None = None


class _Status(Struct, rename="camel"):
    confirmation_status: str | None = None


_Statuses = AtSlot[list[_Status | None]]


class Chain:
    def __init__(self, rpc: SolanaRpc, owner: str, tasks: Tasks) -> None:
        self._rpc = rpc
        self._owner = owner
        self._tasks = tasks
        self._awaited: list[str] = []
        self._next_poll: asyncio.Task[set[str]] | None = None

    async def funds(self, mints: Sequence[str]) -> Funds:
        slot, accounts = await self._rpc.accounts(self._addresses(mints))
        return _funds(slot, mints, accounts.values())

    async def dry_run(self, draft: Draft, mints: Sequence[str], lane: str) -> DryRun | None:
        """None if the transaction would fail."""
        addresses = self._addresses(mints)
        now = {"encoding": "base64", "commitment": "processed"}
        watched = {"encoding": "base64", "addresses": addresses}
        options = {**now, "replaceRecentBlockhash": True, "accounts": watched}
        unsigned = encoded(draft.unsigned())
        before, run = await all_of(
            [
                self._ask(
                    "getMultipleAccounts", [addresses, now], AtSlot[list[Account | None]], lane
                ),
                self._ask("simulateTransaction", [unsigned, options], AtSlot[_Simulation], lane),
            ]
        )
        if run.value.err is not None:
            return None
        if not len(before.value) == len(run.value.accounts or ()) == len(addresses):
            raise BadReply("Solana's simulation left out accounts that were asked for.")
        return DryRun(
            run.value.units_consumed,
            _funds(before.context.slot, mints, before.value),
            _funds(run.context.slot, mints, run.value.accounts),
        )

    async def send(self, transaction: VersionedTransaction, lane: str) -> None:
        """Once. Neither a reply nor an error says whether it will land: only `fate` does."""
        # The node must not repeat it by itself, when it may no longer be wanted.
        options = {"encoding": "base64", "skipPreflight": True, "maxRetries": 0}
        try:
            await self._ask("sendTransaction", [encoded(transaction), options], str, lane)
        except PacelineError as error:
            log.info("A transaction may not have reached the node: %s", error)

    async def fate(self, signature: str, blockhash: str, last_valid_height: int) -> Receipt | None:
        """Its receipt once confirmed, or None once it can never land. It waits until it knows."""
        for polls in count(1):
            try:
                if signature not in await self._confirmed_at_next_poll(signature):
                    if polls % _POLLS_PER_EXPIRY_CHECK:
                        continue
                    if not await self._is_past(blockhash, last_valid_height):
                        continue
                    if await self._never_landed(signature):
                        return None
                if receipt := await self._receipt(signature):
                    return receipt
            except PacelineError as error:
                log.info("A look-up of transaction %s failed: %s", signature, error)
        raise AssertionError

    async def _confirmed_at_next_poll(self, signature: str) -> set[str]:
        """All that are awaited share one call."""
        self._awaited.append(signature)
        self._next_poll = self._next_poll or self._tasks.spawn(self._poll())
        return await asyncio.shield(self._next_poll)

    async def _poll(self) -> set[str]:
        await asyncio.sleep(POLL_S)
        signatures, self._awaited, self._next_poll = self._awaited, [], None
        try:
            statuses = await self._ask("getSignatureStatuses", [signatures], _Statuses)
        except PacelineError as error:
            log.info("A poll of transactions failed: %s", error)
            return set()
        return {
            signature
            for signature, status in zip(signatures, statuses.value, strict=False)
            if status and status.confirmation_status in ("confirmed", "finalized")
        }

    async def _is_past(self, blockhash: str, last_valid_height: int) -> bool:
        if await self._ask("getBlockHeight", [{"commitment": "finalized"}], int) <= (
            last_valid_height
        ):
            return False
        # The height came from whoever built the transaction, so the node has to agree.
        params = [blockhash, {"commitment": "confirmed"}]
        return not (await self._ask("isBlockhashValid", params, AtSlot[bool])).value

    async def _never_landed(self, signature: str) -> bool:
        """Silence counts only from a node that has seen every block in which it could be."""
        finalized = await self._ask("getSlot", [{"commitment": "finalized"}], int)
        params = [[signature], {"searchTransactionHistory": True}]
        statuses = await self._ask("getSignatureStatuses", params, _Statuses)
        return bool(statuses.value == [None] and statuses.context.slot >= finalized)

    async def _receipt(self, signature: str) -> Receipt | None:
        options = {"commitment": "confirmed", "maxSupportedTransactionVersion": 0}
        params = [signature, {**options, "encoding": "json"}]
        landed: Landed | None = await self._ask("getTransaction", params, Landed | None)
        return landed.receipt(self._owner) if landed else None

    async def _ask(self, method: str, params: list[Any], result: Any, lane: str = "exit") -> Any:
        return await self._rpc.call(method, params, result, lane=lane, timeout=_WAIT_S, retry=False)

    def _addresses(self, mints: Sequence[str]) -> list[str]:
        held = (address for mint in mints for address in token_accounts(self._owner, mint))
        return [self._owner, *held]


def _funds(slot: int, mints: Sequence[str], accounts: Iterable[Account | None]) -> Funds:
    wallet, *held = accounts
    tokens, deposited = Counter[str](), 0
    for index, account in enumerate(held):
        if account:
            mint = mints[index * len(mints) // len(held)]
            tokens[mint] += int.from_bytes(account.encoded[0][_AMOUNT], "little")
            deposited += account.lamports
    return Funds(slot, wallet.lamports if wallet else 0, deposited, tokens)
