"""Solana's time and addresses: slots, heights, blockhashes, and the programs that are simulated."""

import hashlib
import re
from functools import lru_cache

from solders.pubkey import Pubkey

from paceline.sim.units import MILLISECOND

SLOT_NS = 400 * MILLISECOND
SLOTS_BEHIND = {"processed": 0, "confirmed": 1, "finalized": 32}
BLOCKHASH_LIFE = 150
ADDRESS = re.compile(r"[1-9A-HJ-NP-Za-km-z]{32,44}")
BPS = 10_000

SYSTEM_PROGRAM = "11111111111111111111111111111111"
TOKEN_PROGRAM = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA"
TOKEN_2022_PROGRAM = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"
ASSOCIATED_TOKEN_PROGRAM = "ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL"
LOOKUP_TABLE_PROGRAM = "AddressLookupTab1e1111111111111111111111111"
COMPUTE_BUDGET_PROGRAM = "ComputeBudget111111111111111111111111111111"
JUPITER_PROGRAM = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4"
TIP_ACCOUNT = "3AVi9Tg9Uo68tJfuvoKvqKNWKkC5wPdSSdeBnizKZ6jT"

# Slots start between the books' beats, so that a pool can be as little as 50 ms behind a book.
_SLOT_PHASE_NS = 50 * MILLISECOND
_SLOTS_PER_SKIP = 20
_DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def slot_at(now_ns: int) -> int:
    return (now_ns - _SLOT_PHASE_NS) // SLOT_NS


def slot_start_ns(slot: int) -> int:
    return slot * SLOT_NS + _SLOT_PHASE_NS


def height_at(slot: int) -> int:
    """Some slots are skipped, so code that takes one number for the other goes wrong here too."""
    return slot - slot // _SLOTS_PER_SKIP


def slot_of(height: int) -> int:
    """The slot in which the chain reaches *height*."""
    return height + (height - 1) // (_SLOTS_PER_SKIP - 1)


def blockhash(height: int) -> bytes:
    """It ends with its height, so that the node need keep no list of them."""
    return hashlib.sha256(b"block %d" % height).digest()[:24] + height.to_bytes(8, signed=True)


def height_of(hash_: bytes) -> int | None:
    height = int.from_bytes(hash_[24:], signed=True)
    return height if hash_ == blockhash(height) else None


def is_recent(hash_: bytes, slot: int) -> bool:
    """Whether a transaction that names this blockhash may go into *slot*."""
    height = height_of(hash_)
    return height is not None and 0 <= height_at(slot) - height <= BLOCKHASH_LIFE


def base58(data: bytes) -> str:
    number, text = int.from_bytes(data), ""
    while number:
        number, digit = divmod(number, 58)
        text = _DIGITS[digit] + text
    return _DIGITS[0] * (len(data) - len(data.lstrip(b"\0"))) + text


def from_base58(text: str) -> bytes:
    """Raises `ValueError` for a character that is no digit."""
    number = 0
    for digit in text:
        number = number * 58 + _DIGITS.index(digit)
    zeros = len(text) - len(text.lstrip(_DIGITS[0]))
    return bytes(zeros) + number.to_bytes((number.bit_length() + 7) // 8)


@lru_cache(maxsize=4096)
def key(address: str) -> bytes:
    """Raises `ValueError` unless *address* stands for 32 bytes."""
    return bytes(Pubkey.from_string(address))


def address_of(key_: bytes) -> str:
    return str(Pubkey(key_))


def is_address(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(ADDRESS.fullmatch(text) and key(text))
    except ValueError:
        return False


def can_sign(address: str) -> bool:
    return Pubkey(key(address)).is_on_curve()


@lru_cache(maxsize=4096)
def derived(program: str, *seeds: bytes) -> str:
    return str(Pubkey.find_program_address(seeds, Pubkey(key(program)))[0])


def invented(name: str) -> str:
    """An address for something whose real one is unknown, or that exists only here."""
    return derived(SYSTEM_PROGRAM, hashlib.sha256(name.encode()).digest())


FOREIGN_PROGRAM = invented("foreign program")
"""One that no client has reason to trust."""


def token_address(owner: str, mint: str) -> str:
    """The associated token account."""
    return derived(ASSOCIATED_TOKEN_PROGRAM, key(owner), key(TOKEN_PROGRAM), key(mint))
