"""Every account on the chain, as of any recent slot."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from paceline.sim import chain
from paceline.sim.dex.accounts import (
    Account,
    Holding,
    holding_of,
    lookup_table,
    mint_account,
    token_account,
)
from paceline.sim.dex.pool import Pool
from paceline.sim.dex.pools import Pools
from paceline.sim.dex.tokens import SOL, USDC, USDT

OPENING_LAMPORTS = 1000 * 10**9
OPENING_USD = 200_000
"""Of each other token."""

_GENESIS = -(2**63)
_VERSIONS_KEPT = 64  # one a slot at most, which reaches past the finalized slot


class Fixture(NamedTuple):
    """An account that is there from the start."""

    symbol: str
    role: str
    read: Callable[[int], Account]


class Bank:
    def __init__(self, pools: Pools) -> None:
        self.pools = pools
        self.wallets: list[str] = []
        self._versions: dict[str, list[tuple[int, Account | None]]] = {}
        self.write(_GENESIS, {chain.TIP_ACCOUNT: Account(OPENING_LAMPORTS)})

    @cached_property
    def fixtures(self) -> dict[str, Fixture]:
        fixtures = {}
        for mint, token in self.pools.tokens.items():
            account = mint_account(token, freezable=token in (USDC, USDT))
            fixtures[mint] = _unchanging(token.symbol, "mint", account)
        for pool in self.pools.by_mint.values():
            symbol = pool.token.symbol
            fixtures[pool.address] = Fixture(symbol, "pool", partial(_pool_account, pool))
            fixtures[pool.table_address] = _unchanging(symbol, "table", lookup_table(pool.table))
            for vault, role in zip(pool.vaults, ("vault/base", "vault/quote"), strict=True):
                fixtures[vault] = Fixture(symbol, role, partial(_vault_account, pool, vault))
            for address, array in pool.tick_arrays.items():
                fixtures[address] = _unchanging(symbol, "ticks", array)
        return fixtures

    def account(self, address: str, slot: int) -> Account | None:
        if fixture := self.fixtures.get(address):
            return fixture.read(slot)
        versions = reversed(self._versions.get(address, ()))
        return next((account for since, account in versions if since <= slot), None)

    def holdings(self, owner: str, slot: int) -> dict[str, Holding]:
        """By the address of the token account."""
        addresses = (chain.token_address(owner, mint) for mint in self.pools.tokens)
        found = ((address, holding_of(self.account(address, slot))) for address in addresses)
        return {address: holding for address, holding in found if holding}

    def meet(self, address: str) -> None:
        """Take an unknown address that could sign for a wallet, and give it funds it always had."""
        if address in self._versions or address in self.fixtures or not chain.can_sign(address):
            return
        self.wallets.append(address)
        opening = {address: Account(OPENING_LAMPORTS)}
        for mint, token in self.pools.tokens.items():
            if token != SOL:
                amount = int(OPENING_USD / token.typical_price) * 10**token.decimals
                opening[chain.token_address(address, mint)] = token_account(mint, address, amount)
        for funded, account in opening.items():
            self._versions.setdefault(funded, [(_GENESIS, account)])

    def write(self, slot: int, accounts: Mapping[str, Account | None]) -> None:
        for address, account in accounts.items():
            versions = self._versions.setdefault(address, [])
            if versions and versions[-1][0] == slot:
                versions.pop()
            versions.append((slot, account))
            del versions[:-_VERSIONS_KEPT]


def _unchanging(symbol: str, role: str, account: Account) -> Fixture:
    return Fixture(symbol, role, lambda slot: account)


def _pool_account(pool: Pool, slot: int) -> Account:
    return pool.account(pool.state(slot))


def _vault_account(pool: Pool, vault: str, slot: int) -> Account:
    return pool.vault(vault, pool.state(slot))
