"""A transaction read from its bytes, with its lookup tables resolved."""

from dataclasses import dataclass
from typing import Self

from solders.message import MessageV0
from solders.transaction import SanitizeError, VersionedTransaction

from paceline.sim.dex.instructions import Instruction
from paceline.sim.dex.pool import Meta
from paceline.sim.dex.pools import Pools

MAX_BYTES = 1232


class Malformed(Exception):
    """The bytes are no transaction that a node would take."""


@dataclass(frozen=True, slots=True)
class Transaction:
    wire: VersionedTransaction
    accounts: list[Meta]
    """The message's own, then the writable ones from tables, then the other ones from tables."""

    @classmethod
    def read(cls, raw: bytes, pools: Pools) -> Self:
        if len(raw) > MAX_BYTES:
            raise Malformed(f"too large: {len(raw)} bytes (max: {MAX_BYTES})")
        try:
            wire = VersionedTransaction.from_bytes(raw)
            wire.sanitize()
        except (ValueError, SanitizeError):
            raise Malformed("failed to deserialize or sanitize") from None
        accounts = [*_own_accounts(wire), *_loaded_accounts(wire, pools)]
        if len({meta.address for meta in accounts}) < len(accounts):
            raise Malformed("Account loaded twice")
        return cls(wire, accounts)

    @property
    def signature(self) -> str:
        return str(self.wire.signatures[0])

    @property
    def payer(self) -> str:
        return self.accounts[0].address

    @property
    def blockhash(self) -> bytes:
        return bytes(self.wire.message.recent_blockhash)

    def is_signed(self) -> bool:
        return all(self.wire.verify_with_results())

    def instructions(self) -> list[Instruction]:
        return [
            Instruction(
                self.accounts[compiled.program_id_index].address,
                [self.accounts[index] for index in compiled.accounts],
                compiled.data,
            )
            for compiled in self.wire.message.instructions
        ]


def _own_accounts(wire: VersionedTransaction) -> list[Meta]:
    header, keys = wire.message.header, wire.message.account_keys
    signers = header.num_required_signatures
    read_only = {
        *range(signers - header.num_readonly_signed_accounts, signers),
        *range(len(keys) - header.num_readonly_unsigned_accounts, len(keys)),
    }
    return [Meta(str(key), n not in read_only, n < signers) for n, key in enumerate(keys)]


def _loaded_accounts(wire: VersionedTransaction, pools: Pools) -> list[Meta]:
    message = wire.message
    written: list[Meta] = []
    read: list[Meta] = []
    for lookup in message.address_table_lookups if isinstance(message, MessageV0) else ():
        try:
            table = pools.by_table[str(lookup.account_key)].table
            written += [Meta(table[index], writable=True) for index in lookup.writable_indexes]
            read += [Meta(table[index]) for index in lookup.readonly_indexes]
        except LookupError:
            raise Malformed("an address table, or an index into it, does not exist") from None
    return written + read
