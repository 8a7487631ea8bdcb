"""Orca's Whirlpool: concentrated liquidity."""

from collections.abc import Iterable, Iterator
from struct import Struct
from typing import Final, NamedTuple, Self

from paceline.pools.curve import MILLION, Curve, Stretch
from paceline.pools.layout import BadAccount, check_layout
from paceline.pools.quote import CannotQuote, NoQuote, Quote, Rate, check_amount
from paceline.pools.tick_arrays import TickArray, TickMap
from paceline.pools.ticks import MAX_TICK, MIN_TICK, PRICE_BITS, sqrt_price_at

PROGRAM: Final = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"
#: The program shows one swap this many arrays, and fails it if it goes further.
ARRAYS_PER_SWAP: Final = 3

_DISCRIMINATOR: Final = bytes.fromhex("3f95d10ce1806309")
_BYTES: Final = 653
_FIELDS: Final = Struct("<41x HHH 2x 16s 16s i 16x 32s 48x 32s")


class WhirlpoolAccount(NamedTuple):
    tick_spacing: int
    fee_tier_index: int
    #: In millionths.
    fee_rate: int
    liquidity: int
    sqrt_price: int
    #: After a fall onto an initialized tick, this is one below the tick of the price.
    tick: int
    mint_a: bytes
    mint_b: bytes

    @classmethod
    def decode(cls, data: bytes) -> Self:
        check_layout(data, "Whirlpool", _BYTES, _DISCRIMINATOR)
        spacing, tier, fee_rate, liquidity, root, tick, mint_a, mint_b = _FIELDS.unpack_from(data)
        liquidity, root = int.from_bytes(liquidity, "little"), int.from_bytes(root, "little")
        if not spacing:
            raise BadAccount("The Whirlpool account is damaged: its tick spacing is 0.")
        is_in_range = MIN_TICK - 1 <= tick <= MAX_TICK
        if not (is_in_range and sqrt_price_at(tick) <= root <= sqrt_price_at(tick + 1)):
            raise BadAccount(f"The Whirlpool account is damaged: its price is not at tick {tick}.")
        return cls(spacing, tier, fee_rate, liquidity, root, tick, mint_a, mint_b)

    def static_fee_rate(self) -> int:
        if self.fee_tier_index != self.tick_spacing:
            raise CannotQuote(
                "This pool has an adaptive fee, which paceline cannot work out. Ask Jupiter.",
                NoQuote.ADAPTIVE_FEE,
            )
        return self.fee_rate


class Whirlpool:
    """One pool at one moment. A direction's ticks are walked only when a quote needs them."""

    __slots__ = ("_curves", "account", "ticks")

    def __init__(self, account: WhirlpoolAccount, ticks: TickMap) -> None:
        self.account = account
        self.ticks = ticks
        self._curves: dict[bool, Curve] = {}

    @classmethod
    def from_accounts(
        cls,
        pool: bytes,
        tick_arrays: Iterable[bytes],
        *,
        absent: Iterable[int] = (),
        address: bytes | None = None,
    ) -> Self:
        """From raw account data, with the arrays in any order. Raises `BadAccount`.

        *absent* has the start ticks of arrays known not to exist, which count as empty. The
        arrays must all name one pool, and if its 32-byte *address* is given, that one.
        """
        account = WhirlpoolAccount.decode(pool)
        arrays = [TickArray.decode(data) for data in tick_arrays]
        for array in arrays:
            if array.pool != (address or arrays[0].pool):
                raise BadAccount(f"The tick array at {array.start} belongs to another pool.")
        arrays += [TickArray(b"", start) for start in absent]
        return cls(account, TickMap(account.tick_spacing, arrays))

    def quote(self, amount: int, *, a_to_b: bool, exact_in: bool = True) -> Quote:
        """*amount* is the input if *exact_in*, else the output. Raises `CannotQuote`."""
        check_amount(amount)
        if not (curve := self._curves.get(a_to_b)):
            curve = self._curves[a_to_b] = self._curve(a_to_b)
        if quote := curve.quote(amount, exact_in=exact_in):
            return quote
        raise self._obstacle(a_to_b)

    def marginal_rate(self, *, a_to_b: bool) -> Rate:
        kept = MILLION - self.account.static_fee_rate()
        b, a = self.account.sqrt_price**2, 1 << 2 * PRICE_BITS
        return Rate(b * kept, a * MILLION) if a_to_b else Rate(a * kept, b * MILLION)

    def _reach(self, a_to_b: bool) -> tuple[int, int | None]:
        """The furthest tick that can be priced, and the missing array that limits it, if any."""
        ticks, tick = self.ticks, self.account.tick
        start = ticks.start_of(tick if a_to_b else tick + ticks.spacing)
        last = tick + 1 if a_to_b else tick
        for _ in range(ARRAYS_PER_SWAP):
            if not MIN_TICK - ticks.width < start <= MAX_TICK:
                break
            if start not in ticks.starts:
                return last, start
            last = start if a_to_b else start + ticks.width - 1
            start += -ticks.width if a_to_b else ticks.width
        return last, None

    def _curve(self, a_to_b: bool) -> Curve:
        last, missing = self._reach(a_to_b)
        stretches = _stretches(self.account, self.ticks, last, falling=a_to_b)
        return Curve(
            stretches,
            self.account.static_fee_rate(),
            a_to_b=a_to_b,
            is_cut_short=missing is not None,
        )

    def _obstacle(self, a_to_b: bool) -> CannotQuote:
        last, missing = self._reach(a_to_b)
        liquidity = self.account.liquidity
        for tick, gained in self.ticks.crossings(self.account.tick, last, falling=a_to_b):
            if (liquidity := liquidity + gained) < 0:
                return CannotQuote(
                    f"The pool and its tick arrays disagree: liquidity is negative past tick "
                    f"{tick}. Read them all in one call.",
                    NoQuote.OUT_OF_STEP,
                )
        if missing is None:
            return CannotQuote(
                f"The swap is too large: it runs past the {ARRAYS_PER_SWAP} tick arrays that one "
                "swap may use."
            )
        return CannotQuote(
            f"The swap reaches the tick array at {missing}, which is not loaded.",
            NoQuote.ARRAY_NOT_LOADED,
        )


def _stretches(
    account: WhirlpoolAccount, ticks: TickMap, last: int, *, falling: bool
) -> Iterator[Stretch]:
    liquidity, price = account.liquidity, account.sqrt_price
    for tick, gained in ticks.crossings(account.tick, last, falling=falling):
        yield liquidity, price, sqrt_price_at(tick)
        liquidity, price = liquidity + gained, sqrt_price_at(tick)
        if liquidity < 0:
            return
    end = sqrt_price_at(last)
    if (end < price) if falling else (end > price):
        yield liquidity, price, end
