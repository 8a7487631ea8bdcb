"""One wallet's dealings with a node: its funds, dry runs, sending, and the fate of what it sent."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Final, NamedTuple, TypeVar

from msgspec import Struct
from solders.transaction import VersionedTransaction

from paceline.client.tasks import Tasks, all_of
from paceline.errors import PacelineError
from paceline.venues.solana.rpc import Account, AtSlot, BadReply, SolanaRpc
from paceline.venues.solana.transactions import Draft, Landed, Receipt, encoded
from paceline.venues.solana.wallet import token_accounts

log = logging.getLogger("paceline")
T = TypeVar("T")

#: The public node allows four calls of one method a second.
POLL_S: Final = 0.3
_POLLS_PER_EXPIRY_CHECK: Final = 10
#: For room. Anything that waited longer would be overtaken by the next attempt.
_WAIT_S: Final = POLL_S
_CONFIRMED: Final = {"commitment": "confirmed"}
_FINALIZED: Final = {"commitment": "finalized"}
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


class _Awaited(NamedTuple):
    blockhash: str
    last_valid_height: int
    verdict: asyncio.Future[Receipt | None]


_Statuses = AtSlot[list[_Status | None]]


class Chain:
    def __init__(self, rpc: SolanaRpc, owner: str, tasks: Tasks) -> None:
        self._rpc = rpc
        self._owner = owner
        self._tasks = tasks
        self._awaited: dict[str, _Awaited] = {}
        self._watcher: asyncio.Task[None] | None = None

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
        verdict = asyncio.get_running_loop().create_future()
        self._awaited[signature] = _Awaited(blockhash, last_valid_height, verdict)
        if self._watcher is None or self._watcher.done():
            self._watcher = self._tasks.spawn(self._watch())
        try:
            return await self._awaited[signature].verdict
        finally:
            del self._awaited[signature]

    async def _watch(self) -> None:
        """No look-up waits for an earlier one, so a lost reply holds up no hedge."""
        polls = 0
        while True:
            await asyncio.sleep(POLL_S)
            if not self._awaited:
                return
            self._look_up(self._poll, [*self._awaited])
            if (polls := polls + 1) % _POLLS_PER_EXPIRY_CHECK == 0:
                self._look_up(self._check_expiry, self._awaited.copy())

    def _look_up(self, work: Callable[[T], Awaitable[None]], about: T) -> None:
        async def quietly() -> None:
            try:
                await work(about)
            except PacelineError as error:
                log.info("A look-up of transactions failed: %s", error)

        self._tasks.spawn(quietly())

    async def _poll(self, signatures: list[str]) -> None:
        statuses = await self._ask("getSignatureStatuses", [signatures], _Statuses)
        for signature, status in zip(signatures, statuses.value, strict=False):
            if status and status.confirmation_status in ("confirmed", "finalized"):
                self._look_up(self._fetch_receipt, signature)

    async def _check_expiry(self, awaited: dict[str, _Awaited]) -> None:
        height = await self._ask("getBlockHeight", [_FINALIZED], int)
        for signature, (blockhash, last_valid_height, _) in awaited.items():
            if height > last_valid_height:
                await self._look_one_last_time(signature, blockhash)

    async def _look_one_last_time(self, signature: str, blockhash: str) -> None:
        # The last valid height came from whoever built the transaction, so the node has to agree.
        if (await self._ask("isBlockhashValid", [blockhash, _CONFIRMED], AtSlot[bool])).value:
            return
        finalized = await self._ask("getSlot", [_FINALIZED], int)
        params = [[signature], {"searchTransactionHistory": True}]
        statuses = await self._ask("getSignatureStatuses", params, _Statuses)
        if statuses.value != [None]:
            await self._fetch_receipt(signature)
        elif statuses.context.slot >= finalized:  # Or this node may yet find it.
            self._conclude(signature, None)

    async def _fetch_receipt(self, signature: str) -> None:
        options = {**_CONFIRMED, "encoding": "json", "maxSupportedTransactionVersion": 0}
        if signature in self._awaited and (
            landed := await self._ask("getTransaction", [signature, options], Landed | None)
        ):
            self._conclude(signature, landed.receipt(self._owner))

    def _conclude(self, signature: str, receipt: Receipt | None) -> None:
        if (awaited := self._awaited.get(signature)) and not awaited.verdict.done():
            awaited.verdict.set_result(receipt)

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
