"""The `route` instruction of Jupiter's program, for one pool or for two in a row."""

import hashlib
import struct
from typing import NamedTuple

from paceline.sim import chain
from paceline.sim.dex.pool import Meta, Pool
from paceline.sim.dex.tokens import USDC

DISCRIMINATOR = hashlib.sha256(b"global:route").digest()[:8]
AMOUNTS = struct.Struct("<QQHB")
"""How the data ends: the input, the quoted output, the slippage and a platform fee."""

_WHOLE = 100


class Hop(NamedTuple):
    pool: Pool
    selling: bool

    @property
    def mint_in(self) -> str:
        return self.pool.token.mint if self.selling else USDC.mint

    @property
    def mint_out(self) -> str:
        return USDC.mint if self.selling else self.pool.token.mint


class Route(NamedTuple):
    hops: list[Hop]
    amount_in: int
    quoted_out: int
    slippage_bps: int

    @property
    def minimum_out(self) -> int:
        return self.quoted_out - self.quoted_out * self.slippage_bps // chain.BPS

    def data(self) -> bytes:
        steps = (
            hop.pool.route_step(selling=hop.selling) + bytes([_WHOLE, index, index + 1])
            for index, hop in enumerate(self.hops)
        )
        amounts = AMOUNTS.pack(self.amount_in, self.quoted_out, self.slippage_bps, 0)
        return b"".join([DISCRIMINATOR, struct.pack("<I", len(self.hops)), *steps, amounts])

    def accounts(self, owner: str, slot: int, destination: str | None = None) -> list[Meta]:
        """The program's own address stands for an optional account that is left out."""
        absent, mint_out = Meta(chain.JUPITER_PROGRAM), self.hops[-1].mint_out
        accounts = [
            Meta(chain.TOKEN_PROGRAM),
            Meta(owner, signs=True),
            Meta(chain.token_address(owner, self.hops[0].mint_in), writable=True),
            Meta(chain.token_address(owner, mint_out), writable=True),
            Meta(destination, writable=True) if destination else absent,
            Meta(mint_out),
            absent,
            Meta(chain.derived(chain.JUPITER_PROGRAM, b"__event_authority")),
            Meta(chain.JUPITER_PROGRAM),
        ]
        for pool, selling in self.hops:
            accounts += pool.swap_accounts(pool.state(slot), owner, selling=selling)
        return accounts
