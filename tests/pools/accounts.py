"""Synthetic account bytes, laid out as on the chain."""

import struct
from pathlib import Path

import pytest

from paceline.pools import Whirlpool
from paceline.pools.ticks import sqrt_price_at

RECORDED = Path(__file__).parents[3] / "shared" / "data" / "solana"
needs_recordings = pytest.mark.skipif(
    not RECORDED.exists(), reason="the recorded Solana accounts are not here"
)

POOL, MINT_A, MINT_B, VAULT_A, VAULT_B = (bytes([number]) * 32 for number in range(1, 6))


def laid_out(size, fields):
    data = bytearray(size)
    for offset, value in fields.items():
        data[offset : offset + len(value)] = value
    return bytes(data)


def wide(number):
    return number.to_bytes(16, "little", signed=number < 0)


def whirlpool(tick, liquidity, spacing=8, fee_rate=500, price=None, tier=None, mints=None):
    mint_a, mint_b = mints or (MINT_A, MINT_B)
    fields = {
        0: bytes.fromhex("3f95d10ce1806309"),
        41: struct.pack("<HHH", spacing, spacing if tier is None else tier, fee_rate),
        49: wide(liquidity),
        65: wide(sqrt_price_at(tick) if price is None else price),
        81: struct.pack("<i", tick),
        101: mint_a,
        181: mint_b,
    }
    return laid_out(653, fields)


def tick_array(start, nets, spacing=8, pool=POOL, dynamic=False):
    found = [nets.get(start + place * spacing) for place in range(88)]
    ticks = [None if net is None else laid_out(113, {0: b"\1", 1: wide(net)}) for net in found]
    if dynamic:
        bitmap = sum(1 << place for place, tick in enumerate(ticks) if tick)
        head = bytes.fromhex("11d8f68ee1c7da38") + struct.pack("<i", start) + pool + wide(bitmap)
        return head + b"".join(tick or b"\0" for tick in ticks)
    head = bytes.fromhex("4561bdbe6e0742bb") + struct.pack("<i", start)
    return head + b"".join(tick or bytes(113) for tick in ticks) + pool


def nets_of(positions):
    nets = {}
    for lower, upper, liquidity in positions:
        nets[lower] = nets.get(lower, 0) + liquidity
        nets[upper] = nets.get(upper, 0) - liquidity
    return nets


def liquidity_at(tick, positions):
    return sum(liquidity for lower, upper, liquidity in positions if lower <= tick < upper)


def pool_of(tick, positions, arrays=range(-4, 5), spacing=8, dynamic=False, **fields):
    """*arrays* are counted from the one that starts at tick 0."""
    nets = nets_of(positions)
    return Whirlpool.from_accounts(
        whirlpool(tick, liquidity_at(tick, positions), spacing, **fields),
        [tick_array(number * 88 * spacing, nets, spacing, dynamic=dynamic) for number in arrays],
    )


def raydium(status=6, fee=(25, 10_000), owed=(0, 0), open_time=0, mints=(MINT_A, MINT_B)):
    fields = {
        0: struct.pack("<Q", status),
        176: struct.pack("<4Q", *fee, *owed),
        224: struct.pack("<Q", open_time),
        336: VAULT_A + VAULT_B + b"".join(mints),
    }
    return laid_out(752, fields)


def vault(mint, amount, state=1):
    return laid_out(165, {0: mint, 64: struct.pack("<Q", amount), 108: bytes([state])})


def mint(decimals, freezer=None, extensions=()):
    authority = b"\1\0\0\0" + freezer if freezer else b""
    plain = laid_out(82, {44: bytes([decimals, 1]), 46: authority})
    tail = b"".join(struct.pack("<HH", kind, len(value)) + value for kind, value in extensions)
    return plain.ljust(165, b"\0") + b"\1" + tail if extensions else plain
