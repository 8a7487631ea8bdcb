"""A pool through time. Other traders hold it at a guide price; a swap moves it until they return.

Its state is worked out for the slot asked about, so a pool that nobody watches costs nothing.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import ClassVar, NamedTuple

from paceline.sim import chain
from paceline.sim.dex.accounts import Account, token_account
from paceline.sim.dex.spells import Spells
from paceline.sim.dex.tokens import USDC, Listing

MILLION = 10**6
SWAPS_KEPT = 10_000


class Mark(NamedTuple):
    """Where other traders last left the pool."""

    beat: int
    price: float
    """In USDC."""


class State(NamedTuple):
    base: int
    """In the vault, as is `quote`."""
    quote: int
    sqrt_price: int = 0
    tick: int = 0
    liquidity: int = 0
    surcharge: int = 0
    """An adaptive fee on top of the stated one, in millionths."""
    owed: int = 0
    """Of each vault, what is not the pool's to trade."""


class Swap(NamedTuple):
    amount_in: int
    amount_out: int
    fee: int
    after: State


class Meta(NamedTuple):
    """An account as an instruction names it."""

    address: str
    writable: bool = False
    signs: bool = False


class CannotFill(Exception):
    """The pool has too little within reach of one swap."""


class Pool(ABC):
    """One token, the base, against USDC."""

    program: ClassVar[str]
    label: ClassVar[str]

    def __init__(self, listing: Listing, address: str, guide: Callable[[int], Mark]) -> None:
        self.listing = listing
        self.token = listing.token
        self.address = address
        self.vaults = chain.invented(f"{address} base"), chain.invented(f"{address} quote")
        self.table_address = chain.invented(f"{address} table")
        self.surcharge = Spells()
        self._raw_per_price = 10.0 ** (USDC.decimals - self.token.decimals)
        self._mark = lru_cache(maxsize=8)(guide)
        self._at_rest = lru_cache(maxsize=8)(self._state_at)
        self.account = lru_cache(maxsize=4)(self._account)
        self._swaps: deque[tuple[int, Mark, State]] = deque(maxlen=SWAPS_KEPT)

    @property
    @abstractmethod
    def authority(self) -> str:
        """Who owns the vaults."""

    @abstractmethod
    def swap(self, state: State, amount: int, *, selling: bool, exact_in: bool = True) -> Swap:
        """*selling* pays the token for USDC. Raises `CannotFill`."""

    @abstractmethod
    def route_step(self, *, selling: bool) -> bytes:
        """How Jupiter's program names a swap here."""

    @abstractmethod
    def swap_accounts(self, state: State, owner: str, *, selling: bool) -> list[Meta]:
        """What Jupiter's program passes on for a swap here."""

    @abstractmethod
    def _state_at(self, mark: Mark) -> State: ...

    @abstractmethod
    def _raw_price(self, state: State) -> float: ...

    @abstractmethod
    def _account(self, state: State) -> Account: ...

    @cached_property
    def tick_arrays(self) -> dict[str, Account]:
        return {}

    def needs(self, state: State, *, selling: bool) -> list[str]:
        """The accounts that a swap from *state* must be able to write."""
        return [self.address, *self.vaults]

    @cached_property
    def table(self) -> list[str]:
        """The contents of its address lookup table."""
        programs = [chain.TOKEN_PROGRAM, self.program]
        return [
            *programs,
            self.token.mint,
            USDC.mint,
            self.address,
            *self.vaults,
            *self.tick_arrays,
        ]

    def price(self, state: State) -> float:
        return self._raw_price(state) / self._raw_per_price

    def fee_rate(self, state: State) -> int:
        return self.listing.fee_rate + state.surcharge

    def marginal_rate(self, state: State, *, selling: bool) -> float:
        """The raw units out for one in, after the fee, on a trade too small to move the price."""
        price = self._raw_price(state)
        return (price if selling else 1 / price) * (1 - self.fee_rate(state) / MILLION)

    def vault(self, address: str, state: State) -> Account:
        if address == self.vaults[0]:
            return token_account(self.token.mint, self.authority, state.base)
        return token_account(USDC.mint, self.authority, state.quote)

    def state(self, slot: int) -> State:
        """As *slot* leaves it."""
        return self._latest(slot, self._mark(slot))

    def state_met(self, slot: int) -> State:
        """As a swap that lands in *slot* finds it: ahead of that slot's other traders."""
        return self._latest(slot, self._mark(slot - 1))

    def move(self, slot: int, state: State) -> None:
        self._swaps.append((slot, self._mark(slot - 1), state))

    def _latest(self, slot: int, mark: Mark) -> State:
        so_far = bisect_right(self._swaps, slot, key=itemgetter(0))
        last = self._swaps[so_far - 1] if so_far else None
        state = last[2] if last and last[1] == mark else self._at_rest(mark)
        surcharge = round(self.surcharge.at(slot))
        return state if surcharge == state.surcharge else state._replace(surcharge=surcharge)


def divided_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def with_vaults_moved(state: State, amount_in: int, amount_out: int, *, selling: bool) -> State:
    base, quote = (amount_in, -amount_out) if selling else (-amount_out, amount_in)
    return state._replace(base=state.base + base, quote=state.quote + quote)
