"""A Solana chain that has nothing but a height, and how its 32-byte values are written."""

import hashlib
import re

from paceline.sim.units import MILLISECOND

SLOT_NS = 400 * MILLISECOND
BLOCKHASH_LIFE = 150
ADDRESS = re.compile(r"[1-9A-HJ-NP-Za-km-z]{32,44}")

_DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def slot_at(now_ns: int) -> int:
    return now_ns // SLOT_NS


def height_at(slot: int) -> int:
    """Some slots are skipped, so code that takes one number for the other goes wrong here too."""
    return slot - slot // 20


def blockhash(slot: int) -> bytes:
    return hashlib.sha256(b"block %d" % height_at(slot)).digest()


def base58(data: bytes) -> str:
    number, text = int.from_bytes(data), ""
    while number:
        number, digit = divmod(number, 58)
        text = _DIGITS[digit] + text
    return _DIGITS[0] * (len(data) - len(data.lstrip(b"\0"))) + text
