"""A Whirlpool whose positions nest around the token's usual price, and its accounts."""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property

from paceline.sim import chain
from paceline.sim.dex.accounts import Account, laid_out, little, rent_exempt
from paceline.sim.dex.pool import Mark, Meta, Pool, State, Swap, divided_up
from paceline.sim.dex.ticks import ONE, TICKS_IN_ARRAY, Curve, sqrt_price_of, tick_of
from paceline.sim.dex.tokens import USDC, Design, Listing

_CONFIG = "2LecshUwdy9xi7meFgHtFJQNSKk4KdTrcpvaB56dP2NQ"
_SIZE = 653
_TICK_BYTES = 113
_ROUTE_VARIANT = 17
_ADAPTIVE_TIERS_FROM = 1024
_POSITIONS = 20
_TICKS_BETWEEN_POSITIONS = 24  # close enough that a trade of ordinary size may cross one


def _discriminator(name: str) -> bytes:
    return hashlib.sha256(f"account:{name}".encode()).digest()[:8]


class Whirlpool(Pool):
    program = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"
    label = "Whirlpool"

    def __init__(self, listing: Listing, guide: Callable[[int], Mark]) -> None:
        spacing = listing.tick_spacing
        keys = map(chain.key, (_CONFIG, listing.token.mint, USDC.mint))
        address = chain.derived(self.program, b"whirlpool", *keys, little(spacing, 2))
        super().__init__(listing, address, guide)
        root = math.sqrt(float(self.token.typical_price) * self._raw_per_price)
        centre = tick_of(round(root * ONE)) // spacing * spacing
        stride = spacing * divided_up(_TICKS_BETWEEN_POSITIONS, spacing)
        self._share = round(listing.depth_usd * 10**USDC.decimals / root / _POSITIONS)
        self._positions = [
            (centre - n * stride, centre + n * stride) for n in range(1, _POSITIONS + 1)
        ]
        net = {lower: self._share for lower, _ in self._positions}
        self.curve = Curve(spacing, net | {upper: -self._share for _, upper in self._positions})

    @property
    def authority(self) -> str:
        return self.address

    def swap(self, state: State, amount: int, *, selling: bool, exact_in: bool = True) -> Swap:
        rate = self.fee_rate(state)
        return self.curve.swap(state, amount, rate, falling=selling, exact_in=exact_in)

    def route_step(self, *, selling: bool) -> bytes:
        return bytes([_ROUTE_VARIANT, selling])

    def swap_accounts(self, state: State, owner: str, *, selling: bool) -> list[Meta]:
        written = [
            self.address,
            chain.token_address(owner, self.token.mint),
            self.vaults[0],
            chain.token_address(owner, USDC.mint),
            self.vaults[1],
            *self._arrays_seen(state, selling=selling),
            chain.derived(self.program, b"oracle", chain.key(self.address)),
        ]
        read = map(Meta, (self.program, chain.TOKEN_PROGRAM, owner))
        return [*read, *(Meta(address, writable=True) for address in written)]

    def needs(self, state: State, *, selling: bool) -> list[str]:
        first_array = self._arrays_seen(state, selling=selling)[0]
        return [*super().needs(state, selling=selling), first_array]

    @cached_property
    def tick_arrays(self) -> dict[str, Account]:
        """Only an array with an initialized tick exists."""
        width = self.curve.array_width
        starts = sorted({tick // width * width for tick in self.curve.net})
        return {self._array_address(start): self._tick_array(start) for start in starts}

    def _arrays_seen(self, state: State, *, selling: bool) -> list[str]:
        return list(map(self._array_address, self.curve.array_starts(state.tick, falling=selling)))

    def _array_address(self, start: int) -> str:
        return chain.derived(self.program, b"tick_array", chain.key(self.address), b"%d" % start)

    def _tick_array(self, start: int) -> Account:
        curve, pool = self.curve, chain.key(self.address)
        nets = [curve.net.get(start + n * curve.spacing, 0) for n in range(TICKS_IN_ARRAY)]
        ticks = [b"\1" + little(net, 16) + little(abs(net), 16) if net else b"" for net in nets]
        if self.listing.design is Design.FIXED_WHIRLPOOL:
            name, body = "TickArray", [*(tick.ljust(_TICK_BYTES, b"\0") for tick in ticks), pool]
        else:
            bitmap = sum(1 << n for n, net in enumerate(nets) if net)
            packed = (tick.ljust(_TICK_BYTES if tick else 1, b"\0") for tick in ticks)
            name, body = "DynamicTickArray", [pool, little(bitmap, 16), *packed]
        return rent_exempt(self.program, b"".join([_discriminator(name), little(start, 4), *body]))

    @cached_property
    def _position_roots(self) -> list[tuple[float, float]]:
        return [(sqrt_price_of(a) / ONE, sqrt_price_of(b) / ONE) for a, b in self._positions]

    def _state_at(self, mark: Mark) -> State:
        root = math.sqrt(mark.price * self._raw_per_price)
        base = quote = 0.0
        for lower, upper in self._position_roots:
            within = min(max(root, lower), upper)
            base, quote = base + 1 / within - 1 / upper, quote + within - lower
        sqrt_price = round(root * ONE)
        tick = tick_of(sqrt_price)
        active = sum(lower <= tick < upper for lower, upper in self._positions)
        vaults = math.ceil(base * self._share), math.ceil(quote * self._share)
        return State(*vaults, sqrt_price, tick, active * self._share)

    def _raw_price(self, state: State) -> float:
        return (state.sqrt_price / ONE) ** 2

    def _account(self, state: State) -> Account:
        spacing = self.listing.tick_spacing
        fields = {
            0: _discriminator("Whirlpool"),
            8: chain.key(_CONFIG),
            41: little(spacing, 2),
            43: little(spacing + _ADAPTIVE_TIERS_FROM * bool(state.surcharge), 2),
            45: little(self.listing.fee_rate, 2),
            49: little(state.liquidity, 16),
            65: little(state.sqrt_price, 16),
            81: little(state.tick, 4),
            101: chain.key(self.token.mint),
            133: chain.key(self.vaults[0]),
            181: chain.key(USDC.mint),
            213: chain.key(self.vaults[1]),
        }
        return rent_exempt(self.program, laid_out(_SIZE, fields))
