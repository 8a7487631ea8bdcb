"""Raydium's AMM v4: a constant product of two vaults, less what they owe."""

import math
from collections.abc import Callable

from paceline.sim import chain
from paceline.sim.dex.accounts import Account, laid_out, little, rent_exempt
from paceline.sim.dex.pool import (
    MILLION,
    CannotFill,
    Mark,
    Meta,
    Pool,
    State,
    Swap,
    divided_up,
    with_vaults_moved,
)
from paceline.sim.dex.tokens import USDC, Listing

_SIZE = 752
_SWAP_ONLY = 6
_ROUTE_VARIANT = 7
_ORDER_BOOK_ACCOUNTS = 8
_BEATS_PER_DEBT = 600


class RaydiumPool(Pool):
    program = "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8"
    label = "Raydium"

    def __init__(self, listing: Listing, guide: Callable[[int], Mark]) -> None:
        address = listing.address or chain.invented(f"{listing.token.symbol} pool")
        super().__init__(listing, address, guide)

    @property
    def authority(self) -> str:
        return chain.derived(self.program, b"amm authority")

    def swap(self, state: State, amount: int, *, selling: bool, exact_in: bool = True) -> Swap:
        base, quote = state.base - state.owed, state.quote - state.owed
        held_in, held_out = (base, quote) if selling else (quote, base)
        rate = self.listing.fee_rate
        if exact_in:
            paid, net = amount, amount - divided_up(amount * rate, MILLION)
            got = net * held_out // (held_in + net)
        elif amount < held_out:
            got, net = amount, divided_up(held_in * amount, held_out - amount)
            paid = divided_up(net * MILLION, MILLION - rate)
        else:
            raise CannotFill
        return Swap(paid, got, paid - net, with_vaults_moved(state, paid, got, selling=selling))

    def route_step(self, *, selling: bool) -> bytes:
        return bytes([_ROUTE_VARIANT])

    def swap_accounts(self, state: State, owner: str, *, selling: bool) -> list[Meta]:
        mints = (self.token.mint, USDC.mint) if selling else (USDC.mint, self.token.mint)
        pool = Meta(self.address, writable=True)  # also stands in for the unused order book
        return [
            Meta(self.program),
            Meta(chain.TOKEN_PROGRAM),
            pool,
            Meta(self.authority),
            pool,
            *(Meta(vault, writable=True) for vault in self.vaults),
            *[pool] * _ORDER_BOOK_ACCOUNTS,
            *(Meta(chain.token_address(owner, mint), writable=True) for mint in mints),
            Meta(owner),
        ]

    def _state_at(self, mark: Mark) -> State:
        growth = math.sqrt(mark.price / float(self.token.typical_price))
        quote = self.listing.depth_usd * 10**USDC.decimals * growth
        base = quote / (mark.price * self._raw_per_price)
        # The debt changes now and then, so a reader must follow the pool as well as its vaults.
        owed = (1 + mark.beat // _BEATS_PER_DEBT % 5) * 10**9
        return State(round(base) + owed, round(quote) + owed, owed=owed)

    def _raw_price(self, state: State) -> float:
        return (state.quote - state.owed) / (state.base - state.owed)

    def _account(self, state: State) -> Account:
        numbers = {
            0: _SWAP_ONLY,
            32: self.token.decimals,
            40: USDC.decimals,
            176: self.listing.fee_rate * chain.BPS // MILLION,
            184: chain.BPS,
            192: state.owed,
            200: state.owed,
        }
        keys = {336: self.vaults[0], 368: self.vaults[1], 400: self.token.mint, 432: USDC.mint}
        fields = {offset: little(number, 8) for offset, number in numbers.items()}
        fields |= {offset: chain.key(address) for offset, address in keys.items()}
        return rent_exempt(self.program, laid_out(_SIZE, fields))
