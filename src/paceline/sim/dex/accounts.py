"""Accounts, and the bytes of those that belong to Solana's own programs."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from paceline.sim import chain
from paceline.sim.dex.tokens import SOL, Token

U64_MAX = 2**64 - 1

_TOKEN_ACCOUNT = struct.Struct("<32s32sQ36xBIQ44x")
_MINT = struct.Struct("<36xQBBI32s")
_TRANSFER_FEE = struct.Struct("<QQH")
_INITIALIZED = 1
_MINT_ACCOUNT_TYPE = 1
_TRANSFER_FEE_EXTENSION = 1
_LOOKUP_TABLE_TYPE = 1
_LAMPORTS_PER_BYTE = 6960
_OVERHEAD_BYTES = 128
_SUPPLY = 500_000_000


class Account(NamedTuple):
    lamports: int
    owner: str = chain.SYSTEM_PROGRAM
    data: bytes = b""


class Holding(NamedTuple):
    """What a token account says."""

    mint: str
    owner: str
    amount: int


def rent(size: int) -> int:
    """The lamports that an account with this much data must keep."""
    return (size + _OVERHEAD_BYTES) * _LAMPORTS_PER_BYTE


TOKEN_ACCOUNT_RENT = rent(_TOKEN_ACCOUNT.size)


def rent_exempt(owner: str, data: bytes) -> Account:
    return Account(rent(len(data)), owner, data)


def token_account(mint: str, owner: str, amount: int) -> Account:
    """Wrapped SOL is backed by the account's own lamports."""
    is_native = mint == SOL.mint
    reserve = TOKEN_ACCOUNT_RENT * is_native
    keys = chain.key(mint), chain.key(owner)
    data = _TOKEN_ACCOUNT.pack(*keys, amount, _INITIALIZED, is_native, reserve)
    return Account(TOKEN_ACCOUNT_RENT + amount * is_native, chain.TOKEN_PROGRAM, data)


def holding_of(account: Account | None) -> Holding | None:
    if not account or (account.owner, len(account.data)) != (
        chain.TOKEN_PROGRAM,
        _TOKEN_ACCOUNT.size,
    ):
        return None
    mint, owner, amount, *_ = _TOKEN_ACCOUNT.unpack(account.data)
    return Holding(chain.address_of(mint), chain.address_of(owner), amount)


def mint_account(token: Token, *, freezable: bool, transfer_fee_bp: int = 0) -> Account:
    supply = 0 if token == SOL else _SUPPLY * 10**token.decimals
    authority = chain.key(chain.invented("freeze authority")) if freezable else b""
    data = _MINT.pack(supply, token.decimals, _INITIALIZED, freezable, authority)
    if not transfer_fee_bp:
        return rent_exempt(chain.TOKEN_PROGRAM, data)
    # Two authorities, the amount withheld, and then an older and a newer fee.
    config = bytes(72) + _TRANSFER_FEE.pack(0, U64_MAX, transfer_fee_bp) * 2
    header = struct.pack("<BHH", _MINT_ACCOUNT_TYPE, _TRANSFER_FEE_EXTENSION, len(config))
    padded = data.ljust(_TOKEN_ACCOUNT.size, b"\0")
    return rent_exempt(chain.TOKEN_2022_PROGRAM, padded + header + config)


def lookup_table(addresses: Sequence[str]) -> Account:
    header = struct.pack("<IQ44x", _LOOKUP_TABLE_TYPE, U64_MAX)  # never deactivated
    return rent_exempt(chain.LOOKUP_TABLE_PROGRAM, header + b"".join(map(chain.key, addresses)))


def laid_out(size: int, fields: dict[int, bytes]) -> bytes:
    """*fields* at their offsets, and zeros elsewhere."""
    data = bytearray(size)
    for offset, value in fields.items():
        data[offset : offset + len(value)] = value
    return bytes(data)


def little(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little", signed=value < 0)
