"""The methods that send a transaction, try one out, and say what became of one."""

import base64

from solders.message import MessageV0
from solders.signature import Signature

from paceline.sim import chain
from paceline.sim.dex.leader import Entry
from paceline.sim.dex.runtime import Balances, Outcome, TransactionError, described
from paceline.sim.dex.transaction import MAX_BYTES, Malformed, Transaction
from paceline.sim.errors import Failure, Fault
from paceline.sim.listings import Document
from paceline.sim.params import Params, decoded
from paceline.sim.solana import rpc
from paceline.sim.solana.reads import latest, token_amount, written
from paceline.sim.solana.rpc import INVALID_PARAMS, Method, Query, RpcError
from paceline.sim.tally import Tally
from paceline.sim.units import SECOND
from paceline.sim.world import World

_PREFLIGHT_FAILED = -32002
_BAD_SIGNATURE = -32003
_UNSUPPORTED_VERSION = -32015
_MOST_SIGNATURES = 256
_RECENT_SLOTS = 300


class Transactions:
    def __init__(self, world: World, tally: Tally) -> None:
        self._leader = world.network.leader
        self._pools = world.network.pools
        self._tally = tally
        self.methods: dict[str, Method] = {
            "sendTransaction": self._send,
            "simulateTransaction": self._simulate,
            "getSignatureStatuses": self._statuses,
            "getTransaction": self._look_up,
        }

    def _send(self, query: Query) -> object:
        """Without a preflight, even one that can never land is answered with its signature."""
        transaction, slot = self._read(query), query.slot("preflightCommitment")
        is_signed = transaction.is_signed()
        self._tally.bad_signatures += not is_signed
        if not query.flag("skipPreflight"):
            _require_signatures(is_signed)
            trial = self._trial(transaction, slot, [], any_blockhash=False)
            if trial["err"]:
                message = f"Transaction simulation failed: {described(trial['err'])}"
                raise RpcError(_PREFLIGHT_FAILED, message, trial)
        if is_signed:
            self._leader.send(transaction, query.now_ns)
        return transaction.signature

    def _simulate(self, query: Query) -> object:
        transaction, slot = self._read(query), query.slot()
        replaces = query.flag("replaceRecentBlockhash")
        if query.flag("sigVerify"):
            if replaces:
                raise RpcError(INVALID_PARAMS, "sigVerify excludes replaceRecentBlockhash")
            _require_signatures(transaction.is_signed())
        wanted = Params.from_json(decoded(query.config.get("accounts", "null")))
        rpc.require_base64(Params({"encoding": "base64"} | wanted))
        listed = rpc.items(decoded(wanted.get("addresses", "[]")), most=len(transaction.accounts))
        trial = self._trial(
            transaction, slot, list(map(rpc.address, listed)), any_blockhash=replaces
        )
        replacement = latest(slot) if replaces else None
        return rpc.in_context(slot, trial | {"replacementBlockhash": replacement})

    def _trial(
        self, transaction: Transaction, slot: int, addresses: list[str], *, any_blockhash: bool
    ) -> Document:
        """The accounts at *addresses* are shown as a success would leave them."""
        unknown = [None] * len(addresses) or None
        try:
            outcome, draft = self._leader.simulate(transaction, slot, any_blockhash=any_blockhash)
        except TransactionError as refusal:
            return {"err": refusal.error, "logs": [], "unitsConsumed": 0, "accounts": unknown}
        after = [written(draft.account(address)) for address in addresses] or None
        return {
            **self._effects(transaction, outcome),
            "logs": outcome.logs,
            "unitsConsumed": outcome.units,
            "accounts": unknown if outcome.error else after,
        }

    def _statuses(self, query: Query) -> object:
        signatures = map(_signature, rpc.items(query.first, most=_MOST_SIGNATURES))
        newest, searches = query.newest_slot, query.flag("searchTransactionHistory")
        found = (self._leader.landed(signature, newest) for signature in signatures)
        return rpc.in_context(newest, [_status(entry, newest, searches) for entry in found])

    def _look_up(self, query: Query) -> object:
        if not query.slots_behind():
            raise RpcError(INVALID_PARAMS, "Method does not support commitment below `confirmed`")
        if query.config.get("encoding", "json") != "json":
            raise Failure(Fault.NOT_SIMULATED, "a call whose encoding is not json")
        entry = self._leader.landed(_signature(query.first), query.slot())
        if not (entry and entry.outcome):
            return None
        transaction, outcome = entry.transaction, entry.outcome
        is_v0 = isinstance(transaction.wire.message, MessageV0)
        if is_v0 and "maxSupportedTransactionVersion" not in query.config:
            message = "Transaction version (0) is not supported by the requesting client."
            raise RpcError(_UNSUPPORTED_VERSION, message)
        return {
            "slot": entry.slot,
            "blockTime": chain.slot_start_ns(entry.slot) // SECOND,
            "version": 0 if is_v0 else "legacy",
            "transaction": _as_json(transaction),
            "meta": {
                **self._effects(transaction, outcome),
                "status": _result(outcome),
                "computeUnitsConsumed": outcome.units,
                "logMessages": outcome.logs,
                "innerInstructions": [],
                "rewards": [],
            },
        }

    def _read(self, query: Query) -> Transaction:
        text = query.first
        in_base64 = query.config.choice("encoding", {"base64": True, "base58": False}, "base58")
        try:
            if not isinstance(text, str) or len(text) > 2 * MAX_BYTES:
                raise Malformed(f"expected the text of at most {MAX_BYTES} bytes")
            raw = base64.b64decode(text, validate=True) if in_base64 else chain.from_base58(text)
            return Transaction.read(raw, self._pools)
        except Malformed as error:
            raise RpcError(INVALID_PARAMS, f"invalid transaction: {error}") from None
        except ValueError:
            raise RpcError(
                INVALID_PARAMS, f"invalid base{64 if in_base64 else 58} encoding"
            ) from None

    def _effects(self, transaction: Transaction, outcome: Outcome) -> Document:
        loaded = transaction.accounts[len(transaction.wire.message.account_keys) :]
        return {
            "err": outcome.error,
            "fee": outcome.fee,
            "preBalances": outcome.before.lamports,
            "postBalances": outcome.after.lamports,
            "preTokenBalances": self._token_balances(outcome.before),
            "postTokenBalances": self._token_balances(outcome.after),
            "loadedAddresses": {
                "writable": [meta.address for meta in loaded if meta.writable],
                "readonly": [meta.address for meta in loaded if not meta.writable],
            },
        }

    def _token_balances(self, balances: Balances) -> list[Document]:
        return [
            {
                "accountIndex": index,
                "mint": mint,
                "owner": owner,
                "programId": chain.TOKEN_PROGRAM,
                "uiTokenAmount": token_amount(self._pools.tokens[mint], amount),
            }
            for index, (mint, owner, amount) in balances.holdings.items()
        ]


def _require_signatures(are_sound: bool) -> None:
    if not are_sound:
        raise RpcError(_BAD_SIGNATURE, "Transaction signature verification failure")


def _signature(value: object) -> str:
    try:
        return str(Signature.from_string(str(value)))
    except ValueError:
        raise Failure(Fault.INVALID, "signature") from None


def _result(outcome: Outcome) -> Document:
    return {"Err": outcome.error} if outcome.error else {"Ok": None}


def _status(entry: Entry | None, newest_slot: int, searches_history: bool) -> Document | None:
    if not (entry and entry.outcome):
        return None
    age = newest_slot - entry.slot
    if age > _RECENT_SLOTS and not searches_history:
        return None
    *_, commitment = (name for name, behind in chain.SLOTS_BEHIND.items() if age >= behind)
    return {
        "slot": entry.slot,
        "confirmations": None if commitment == "finalized" else age,
        "err": entry.outcome.error,
        "status": _result(entry.outcome),
        "confirmationStatus": commitment,
    }


def _as_json(transaction: Transaction) -> Document:
    message, header = transaction.wire.message, transaction.wire.message.header
    document: Document = {
        "accountKeys": list(map(str, message.account_keys)),
        "header": {
            "numRequiredSignatures": header.num_required_signatures,
            "numReadonlySignedAccounts": header.num_readonly_signed_accounts,
            "numReadonlyUnsignedAccounts": header.num_readonly_unsigned_accounts,
        },
        "recentBlockhash": str(message.recent_blockhash),
        "instructions": [
            {
                "programIdIndex": compiled.program_id_index,
                "accounts": list(compiled.accounts),
                "data": chain.base58(compiled.data),
                "stackHeight": None,
            }
            for compiled in message.instructions
        ],
    }
    if isinstance(message, MessageV0):
        document["addressTableLookups"] = [
            {
                "accountKey": str(lookup.account_key),
                "writableIndexes": list(lookup.writable_indexes),
                "readonlyIndexes": list(lookup.readonly_indexes),
            }
            for lookup in message.address_table_lookups
        ]
    return {"signatures": list(map(str, transaction.wire.signatures)), "message": document}
