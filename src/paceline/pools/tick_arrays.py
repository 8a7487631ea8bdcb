"""A Whirlpool's tick arrays, which say at which prices its liquidity changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Final, NamedTuple, Self

from paceline.pools.layout import BadAccount, check_layout

TICKS_PER_ARRAY: Final = 88

_TICK_BYTES: Final = 113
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
        pool, offsets = _locate_dynamic(data) if is_dynamic else _locate_fixed(data)
        nets = [(place, _signed(data[at + 1 : at + 17])) for place, at in offsets]
        return cls(bytes(pool), _signed(data[8:12]), tuple(nets))


def _locate_fixed(data: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    check_layout(data, "tick array", _FIXED_BYTES, _FIXED)
    flags = data[12:-32:_TICK_BYTES]
    if flags.strip(b"\0\1"):
        raise BadAccount("The tick array is damaged: a tick's flag is neither 0 nor 1.")
    return data[-32:], [(i, 12 + i * _TICK_BYTES) for i, flag in enumerate(flags) if flag]


def _locate_dynamic(data: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    bitmap = int.from_bytes(data[44:60], "little")
    size = _EMPTY_DYNAMIC_BYTES + bitmap.bit_count() * (_TICK_BYTES - 1)
    check_layout(data, "dynamic tick array", size, _DYNAMIC)
    at, offsets = 60, []
    for place in range(TICKS_PER_ARRAY):
        if data[at] != bitmap >> place & 1:
            break
        if data[at]:
            offsets.append((place, at))
        at += _TICK_BYTES if data[at] else 1
    if at != size:
        raise BadAccount("The dynamic tick array is damaged: its ticks and its bitmap disagree.")
    return data[12:44], offsets


def _signed(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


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
