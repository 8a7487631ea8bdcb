"""The changes that a transaction has made so far, which stand only if all of it succeeds."""

from collections.abc import Callable
from typing import NamedTuple

from paceline.sim.dex.accounts import Account, Holding, holding_of, token_account
from paceline.sim.dex.bank import Bank
from paceline.sim.dex.pool import Meta, Pool, State
from paceline.sim.dex.tokens import SOL


class InstructionError(Exception):
    """*reason* is the runtime's name for it, or a program's own number."""

    def __init__(self, reason: str | int) -> None:
        self.reason = reason


class Fill(NamedTuple):
    mint_in: str
    mint_out: str
    amount_in: int
    amount_out: int


class Draft:
    def __init__(self, bank: Bank, slot: int, state_of: Callable[[Pool, int], State]) -> None:
        self.bank = bank
        self.slot = slot
        self.accounts: dict[str, Account | None] = {}
        self.pool_states: dict[Pool, State] = {}
        self.fills: list[Fill] = []
        self._state_of = state_of

    def state(self, pool: Pool) -> State:
        return self.pool_states.get(pool) or self._state_of(pool, self.slot)

    def account(self, address: str) -> Account | None:
        if address in self.accounts:
            return self.accounts[address]
        if pool := self.bank.pools.by_vault.get(address):
            return pool.vault(address, self.state(pool))
        if pool := self.bank.pools.by_address.get(address):
            return pool.account(self.state(pool))
        return self.bank.account(address, self.slot)

    def holding(self, meta: Meta) -> Holding | None:
        return holding_of(self.account(meta.address))

    def put(self, meta: Meta, account: Account | None) -> None:
        if not meta.writable:
            raise InstructionError("ReadonlyLamportChange")
        if meta.address in self.bank.fixtures:
            raise InstructionError("InvalidArgument")
        self.accounts[meta.address] = account if account and account.lamports else None

    def lamports(self, meta: Meta) -> int:
        account = self.account(meta.address)
        return account.lamports if account else 0

    def add_lamports(self, meta: Meta, lamports: int) -> None:
        account = self.account(meta.address) or Account(0)
        self.put(meta, account._replace(lamports=account.lamports + lamports))

    def add_tokens(self, meta: Meta, amount: int) -> None:
        holding = self.holding(meta)
        assert holding
        lamports = self.lamports(meta) + amount * (holding.mint == SOL.mint)
        account = token_account(holding.mint, holding.owner, holding.amount + amount)
        self.put(meta, account._replace(lamports=lamports))

    def commit(self) -> None:
        self.bank.write(self.slot, self.accounts)
        for pool, state in self.pool_states.items():
            pool.move(self.slot, state)
