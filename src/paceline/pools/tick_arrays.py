"""A Whirlpool's tick arrays, which say at which prices its liquidity changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from struct import Struct
from typing import Final, NamedTuple, Self

from paceline.pools.layout import BadAccount, check_layout

TICKS_PER_ARRAY: Final = 88

#: Whether it is initialized, and the two halves of its net liquidity.
_TICK: Final = Struct("<B Qq 96x")
_FIXED: Final = bytes.fromhex("4561bdbe6e0742bb")
_FIXED_BYTES: Final = 9988
_DYNAMIC: Final = bytes.fromhex("11d8f68ee1c7da38")
_EMPTY_DYNAMIC_BYTES: Final = 148


class TickArray(NamedTuple):
    pool: bytes
    start: int
    #: Each initialized tick's place in the array, and the liquidity gained by rising through it.
    nets: tuple[tuple[int, int], ...] = ()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """From an account of either layout, fixed or dynamic."""
        is_dynamic = isinstance(data, bytes | bytearray) and data.startswith(_DYNAMIC)
        pool, nets = _read_dynamic(data) if is_dynamic else _read_fixed(data)
        return cls(bytes(pool), int.from_bytes(data[8:12], "little", signed=True), tuple(nets))


def _read_fixed(data: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    check_layout(data, "tick array", _FIXED_BYTES, _FIXED)
    if data[12 : -32 : _TICK.size].strip(b"\0\1"):
        raise BadAccount("The tick array is damaged: a tick's flag is neither 0 nor 1.")
    ticks = enumerate(_TICK.iter_unpack(data[12:-32]))
    return data[-32:], [(place, high << 64 | low) for place, (flag, low, high) in ticks if flag]


def _read_dynamic(data: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    bitmap = int.from_bytes(data[44:60], "little")
    size = _EMPTY_DYNAMIC_BYTES + bitmap.bit_count() * (_TICK.size - 1)
    check_layout(data, "dynamic tick array", size, _DYNAMIC)
    at, nets = 60, []
    for place in range(TICKS_PER_ARRAY):
        if data[at] != bitmap >> place & 1:
            break
        if data[at]:
            _, low, high = _TICK.unpack_from(data, at)
            nets.append((place, high << 64 | low))
        at += _TICK.size if data[at] else 1
    if at != size:
        raise BadAccount("The dynamic tick array is damaged: its ticks and its bitmap disagree.")
    return data[12:44], nets


class TickMap:
    """The initialized ticks of the loaded arrays. It is built once, and outlives swaps."""

    def __init__(self, spacing: int, arrays: Iterable[TickArray]) -> None:
        self.spacing = spacing
        self.width = spacing * TICKS_PER_ARRAY
        self.starts: set[int] = set()
        self._ticks: list[int] = []
        self._nets: list[int] = []
        for _, start, nets in sorted(set(arrays), key=lambda array: array.start):
            if start % self.width:
                raise BadAccount(
                    f"The tick array at {start} is not this pool's, whose arrays start at "
                    f"multiples of {self.width}."
                )
            if start in self.starts:
                raise BadAccount(f"Two different tick arrays start at {start}.")
            self.starts.add(start)
            self._ticks += [start + place * spacing for place, _ in nets]
            self._nets += [net for _, net in nets]
        self._sums = [0, *accumulate(self._nets)]

    def start_of(self, tick: int) -> int:
        return tick - tick % self.width

    def crossings(self, tick: int, last: int, *, falling: bool) -> Iterator[tuple[int, int]]:
        """The ticks met on the way from *tick* to *last*, and the liquidity gained at each."""
        ticks, nets = self._ticks, self._nets
        above = bisect_right(ticks, tick)
        if falling:
            return ((ticks[i], -nets[i]) for i in reversed(range(bisect_left(ticks, last), above)))
        return ((ticks[i], nets[i]) for i in range(above, bisect_right(ticks, last)))

    def liquidity_at_ends(self, tick: int, liquidity: int) -> tuple[int, int]:
        """Below and above all loaded ticks, given the *liquidity* at *tick*."""
        below = liquidity - self._sums[bisect_right(self._ticks, tick)]
        return below, below + self._sums[-1]
