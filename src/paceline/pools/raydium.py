"""Raydium's AMM v4: a constant product, with the reserves in two token accounts."""

from struct import Struct
from typing import Final, NamedTuple, Self

from paceline.pools.layout import BadAccount, check_layout
from paceline.pools.quote import CannotQuote, NoQuote, Quote, Rate, ceil_div, check_amount, payable

PROGRAM: Final = "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8"

_BYTES: Final = 752
_FIELDS: Final = Struct("<Q 168x QQ QQ 16x Q 104x 32s 32s 32s 32s")
_TRADING: Final = (1, 6)
_WAITING_TO_OPEN: Final = 7

_VAULT_BYTES: Final = 165
_VAULT_FIELDS: Final = Struct("<32s 32x Q 36x B")
_FROZEN: Final = 2


class RaydiumAccount(NamedTuple):
    """Token A is Raydium's "coin", and B its "pc"."""

    status: int
    fee_numerator: int
    fee_denominator: int
    #: The protocol's profit, which lies in the vaults but is no part of the reserves.
    owed_a: int
    owed_b: int
    open_time_s: int
    vault_a: bytes
    vault_b: bytes
    mint_a: bytes
    mint_b: bytes

    @classmethod
    def decode(cls, data: bytes) -> Self:
        check_layout(data, "Raydium AMM v4", _BYTES)
        account = cls(*_FIELDS.unpack_from(data))
        if account.fee_numerator >= account.fee_denominator:
            raise BadAccount(
                "The Raydium AMM v4 account is damaged: its fee is "
                f"{account.fee_numerator}/{account.fee_denominator}."
            )
        return account


class Vault(NamedTuple):
    mint: bytes
    amount: int
    is_frozen: bool

    @classmethod
    def decode(cls, data: bytes) -> Self:
        check_layout(data, "vault", _VAULT_BYTES)
        mint, amount, state = _VAULT_FIELDS.unpack_from(data)
        return cls(mint, amount, state == _FROZEN)


class RaydiumAmm:
    """One pool at one moment. *now_s*, the Unix time, matters only to a pool waiting to open."""

    __slots__ = ("_is_trading", "account", "reserve_a", "reserve_b", "vault_a", "vault_b")

    def __init__(
        self, account: RaydiumAccount, vault_a: Vault, vault_b: Vault, now_s: int = 0
    ) -> None:
        if (vault_a.mint, vault_b.mint) != (account.mint_a, account.mint_b):
            raise BadAccount("The vaults do not hold the pool's mints. Is the coin's vault first?")
        self.account, self.vault_a, self.vault_b = account, vault_a, vault_b
        self.reserve_a = vault_a.amount - account.owed_a
        self.reserve_b = vault_b.amount - account.owed_b
        has_opened = account.status == _WAITING_TO_OPEN and now_s > account.open_time_s
        is_frozen = vault_a.is_frozen or vault_b.is_frozen
        self._is_trading = (account.status in _TRADING or has_opened) and not is_frozen

    @classmethod
    def from_accounts(cls, pool: bytes, vault_a: bytes, vault_b: bytes, *, now_s: int = 0) -> Self:
        """From raw account data. Raises `BadAccount`."""
        return cls(RaydiumAccount.decode(pool), Vault.decode(vault_a), Vault.decode(vault_b), now_s)

    def quote(self, amount: int, *, a_to_b: bool, exact_in: bool = True) -> Quote:
        """*amount* is the input if *exact_in*, else the output. Raises `CannotQuote`."""
        check_amount(amount)
        reserve_in, reserve_out = self._reserves(a_to_b)
        taken, whole = self.account.fee_numerator, self.account.fee_denominator
        if exact_in:
            fee = ceil_div(amount * taken, whole)
            net = amount - fee
            return payable(amount, net * reserve_out // (reserve_in + net), fee)
        if amount >= reserve_out:
            raise CannotQuote(f"The swap is too large: the pool holds only {reserve_out} units.")
        net = ceil_div(reserve_in * amount, reserve_out - amount)
        gross = ceil_div(net * whole, whole - taken)
        return payable(gross, amount, gross - net)

    def marginal_rate(self, *, a_to_b: bool) -> Rate:
        reserve_in, reserve_out = self._reserves(a_to_b)
        taken, whole = self.account.fee_numerator, self.account.fee_denominator
        return Rate(reserve_out * (whole - taken), reserve_in * whole)

    def _reserves(self, a_to_b: bool) -> tuple[int, int]:
        if not self._is_trading:
            raise CannotQuote(
                f"The pool takes no swaps: its status is {self.account.status}, or a vault is "
                "frozen.",
                NoQuote.NOT_TRADING,
            )
        if self.reserve_a <= 0 or self.reserve_b <= 0:
            raise CannotQuote("The pool has no reserves.", NoQuote.NOT_TRADING)
        return (self.reserve_a, self.reserve_b) if a_to_b else (self.reserve_b, self.reserve_a)
