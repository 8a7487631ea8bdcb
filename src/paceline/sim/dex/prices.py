"""The exchanges' books that the pools follow: ones that jump, and one that holds a peg."""

import hashlib
import struct
from functools import lru_cache
from random import Random
from typing import NamedTuple

from paceline.sim.chain import BPS, SLOT_NS
from paceline.sim.dex.spells import Spells
from paceline.sim.dex.tokens import PEG, Listing
from paceline.sim.market import BEAT_NS, Market
from paceline.sim.units import SECOND

TAKER_FEE_BP = 10

_EDGE_BP = range(20, 51)
_LAG_BEATS = 17  # with the wait for a slot, from 50 ms to 1,950 ms
_BEATS_BETWEEN_JUMPS = 25
# Waves and jumps together must stay on the rungs that a book can show.
_WAVE_SHARE = 0.75
_PEG_WAVE_SHARE = 0.012


class _Jump(NamedTuple):
    beat: int
    lag_beats: int
    level: float
    """Where it leaves the price, as a share above or below the waves."""


class Followed(Market):
    def mid(self, beat: int) -> float:
        return (self.shape(beat).bid_rung + 0.5) * float(self.instrument.spacing)

    def _damped_rung(self, beat: int, wave_share: float, level: float) -> int:
        middle = self.instrument.middle_rung
        return round(middle * (1 + level) + (super()._bid_rung(beat) - middle) * wave_share)


class PeggedMarket(Followed):
    """USDC/USDT, which stays within 3 bp of 1 until it is told otherwise."""

    def __init__(self, rng: Random) -> None:
        super().__init__(PEG, rng)
        self.depeg_bp = Spells()

    def _bid_rung(self, beat: int) -> int:
        depeg_bp = self.depeg_bp.at(beat)
        return self._damped_rung(beat, 0 if depeg_bp else _PEG_WAVE_SHARE, depeg_bp / BPS)


class JumpingMarket(Followed):
    """Once in each period the price jumps by more than a trade costs: up, then down."""

    def __init__(self, listing: Listing, period_s: float, rng: Random) -> None:
        super().__init__(listing.instrument, rng)
        self._seed = rng.randbytes(16)
        self._period_beats = round(period_s * SECOND / BEAT_NS)
        self._cost_bp = listing.fee_rate / 100 + TAKER_FEE_BP
        self._beats_per_trade = listing.slots_per_trade * SLOT_NS // BEAT_NS
        self._jump = lru_cache(maxsize=4)(self._draw_jump)

    def beat_seen_on_chain(self, beat: int) -> int:
        """The beat whose price the pool has when the book is at *beat*."""
        if not self._period_beats:
            return self._last_trade(beat)
        jump = self._last_jump(beat)
        if beat < jump.beat + jump.lag_beats:
            return self._last_trade(jump.beat - 1)
        return max(self._last_trade(beat), jump.beat)

    def _last_trade(self, beat: int) -> int:
        return beat - beat % self._beats_per_trade

    def _bid_rung(self, beat: int) -> int:
        level = self._last_jump(beat).level if self._period_beats else 0
        return self._damped_rung(beat, _WAVE_SHARE, level)

    def _last_jump(self, beat: int) -> _Jump:
        period = beat // self._period_beats
        jump = self._jump(period)
        return jump if jump.beat <= beat else self._jump(period - 1)

    def _draw_jump(self, period: int) -> _Jump:
        digest = hashlib.blake2b(b"%d" % period, key=self._seed, digest_size=12).digest()
        when, lag, size = struct.unpack("<3I", digest)
        beat = period * self._period_beats + when % (self._period_beats - _BEATS_BETWEEN_JUMPS)
        level = (self._cost_bp + _EDGE_BP[size % len(_EDGE_BP)]) / BPS / 2
        return _Jump(beat, lag % _LAG_BEATS, level if period % 2 else -level)
