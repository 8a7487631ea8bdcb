"""Every token's pool, each tied to the book that it follows."""

from collections.abc import Callable
from functools import partial
from random import Random

from paceline.sim import chain
from paceline.sim.dex.pool import MILLION, Mark, Pool
from paceline.sim.dex.prices import JumpingMarket, PeggedMarket
from paceline.sim.dex.raydium import RaydiumPool
from paceline.sim.dex.tokens import USDC, USDT_LISTING, Design, Listing, listings
from paceline.sim.dex.whirlpool import Whirlpool
from paceline.sim.faults import Disturbance
from paceline.sim.market import Market
from paceline.sim.settings import Settings


class Pools:
    def __init__(self, settings: Settings, rng: Random) -> None:
        self.peg = PeggedMarket(rng)
        self.books: dict[str, JumpingMarket] = {}
        self.by_mint: dict[str, Pool] = {}
        for listing in listings(settings.tokens):
            book = JumpingMarket(listing, settings.jump_every_s, rng)
            self.books[listing.token.symbol] = book
            self._open(listing, partial(self._following, book))
        self._open(USDT_LISTING, self._at_par)
        pools = self.by_mint.values()
        self.by_symbol = {pool.token.symbol: pool for pool in pools}
        self.by_address = {pool.address: pool for pool in pools}
        self.by_vault = {vault: pool for pool in pools for vault in pool.vaults}
        self.by_table = {pool.table_address: pool for pool in pools}
        self.tokens = {USDC.mint: USDC} | {pool.token.mint: pool.token for pool in pools}

    def listed_with(self, markets: list[Market]) -> list[Market]:
        """The exchanges' *markets* and these books, which take the place of any namesake."""
        every = (*markets, *self.books.values(), self.peg)
        return list({(m.instrument.base, m.instrument.quote): m for m in every}.values())

    def depeg(self, fault: Disturbance, now_ns: int) -> None:
        start, stop = (self.peg.beat(at_ns) + 1 for at_ns in (now_ns, now_ns + fault.span_ns))
        self.peg.depeg_bp.begin(start, stop, fault.bp)

    def adapt_fees(self, fault: Disturbance, now_ns: int) -> None:
        start, stop = (chain.slot_at(at_ns) + 1 for at_ns in (now_ns, now_ns + fault.span_ns))
        for symbol, pool in self.by_symbol.items():
            if isinstance(pool, Whirlpool) and fault.names(symbol):
                pool.surcharge.begin(start, stop, fault.bp * MILLION / chain.BPS)

    def calm(self, now_ns: int) -> None:
        self.peg.depeg_bp.end(self.peg.beat(now_ns) + 1)
        for pool in self.by_mint.values():
            pool.surcharge.end(chain.slot_at(now_ns) + 1)

    def _open(self, listing: Listing, guide: Callable[[int], Mark]) -> None:
        kind = RaydiumPool if listing.design is Design.RAYDIUM_V4 else Whirlpool
        self.by_mint[listing.token.mint] = kind(listing, guide)

    def _following(self, book: JumpingMarket, slot: int) -> Mark:
        beat = book.beat_seen_on_chain(book.beat(chain.slot_start_ns(slot)))
        return Mark(beat, book.mid(beat) * self._at_par(slot).price)

    def _at_par(self, slot: int) -> Mark:
        """The worth of one USDT."""
        beat = self.peg.beat(chain.slot_start_ns(slot))
        return Mark(beat, 1 / self.peg.mid(beat))
