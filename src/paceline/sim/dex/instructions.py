"""The instructions that surround a swap."""

import struct
from typing import NamedTuple

from paceline.sim import chain
from paceline.sim.dex.pool import Meta

MAX_UNITS = 1_400_000
UNIT_LIMIT = struct.Struct("<BI")
UNIT_PRICE = struct.Struct("<BQ")
TRANSFER = struct.Struct("<IQ")
SET_UNIT_LIMIT, SET_UNIT_PRICE, TRANSFER_LAMPORTS = 2, 3, 2
CREATE_IF_ABSENT, SYNC_NATIVE, CLOSE_ACCOUNT = b"\x01", b"\x11", b"\x09"


class Instruction(NamedTuple):
    program: str
    accounts: list[Meta]
    data: bytes


def unit_limit(units: int) -> Instruction:
    return Instruction(chain.COMPUTE_BUDGET_PROGRAM, [], UNIT_LIMIT.pack(SET_UNIT_LIMIT, units))


def unit_price(micro_lamports: int) -> Instruction:
    data = UNIT_PRICE.pack(SET_UNIT_PRICE, micro_lamports)
    return Instruction(chain.COMPUTE_BUDGET_PROGRAM, [], data)


def transfer(payer: str, recipient: str, lamports: int) -> Instruction:
    accounts = [Meta(payer, writable=True, signs=True), Meta(recipient, writable=True)]
    return Instruction(chain.SYSTEM_PROGRAM, accounts, TRANSFER.pack(TRANSFER_LAMPORTS, lamports))


def create_token_account(payer: str, owner: str, mint: str) -> Instruction:
    accounts = [
        Meta(payer, writable=True, signs=True),
        Meta(chain.token_address(owner, mint), writable=True),
        *map(Meta, (owner, mint, chain.SYSTEM_PROGRAM, chain.TOKEN_PROGRAM)),
    ]
    return Instruction(chain.ASSOCIATED_TOKEN_PROGRAM, accounts, CREATE_IF_ABSENT)


def sync_native(address: str) -> Instruction:
    return Instruction(chain.TOKEN_PROGRAM, [Meta(address, writable=True)], SYNC_NATIVE)


def close_token_account(address: str, recipient: str, owner: str) -> Instruction:
    written = [Meta(address, writable=True), Meta(recipient, writable=True)]
    return Instruction(chain.TOKEN_PROGRAM, [*written, Meta(owner, signs=True)], CLOSE_ACCOUNT)
