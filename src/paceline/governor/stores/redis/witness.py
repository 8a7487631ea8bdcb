"""A host's copy of its `Memory`, so that a bot which restarts along with Redis is not fooled.

It is kept if the user's state folder allows, and nothing fails without it.
"""

import contextlib
import hashlib
import os
from typing import Final

import msgspec
import platformdirs

from paceline.clock import SECOND, Clock
from paceline.governor.stores.redis.address import Address
from paceline.governor.stores.redis.memory import Ban, Memory
from paceline.ledger import Ledger

_REWRITE_EVERY: Final = 10 * SECOND


class _Record(msgspec.Struct):
    """Its times are by the wall clock, since uptime does not outlast a reboot."""

    ledger: str
    written_at: int
    bans: dict[str, Ban]


class Witness:
    def __init__(self, address: Address, clock: Clock) -> None:
        name = hashlib.sha256(str(address).encode()).hexdigest()[:16]
        self._path = platformdirs.user_state_path("paceline") / f"redis-{name}.json"
        self._clock = clock
        self._ledger = ""
        self._bans: dict[str, Ban] = {}
        self._rewrite_at = 0

    def memory(self) -> Memory:
        memory = Memory(self._clock)
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            record = msgspec.json.decode(self._path.read_bytes(), type=_Record)
            wall = self._clock.wall_ns()
            memory.listed = _shifted(record.bans, self._clock.uptime_ns() - wall)
            # What this host spent longer ago, the spent minute would not have made up for.
            if wall - record.written_at < Ledger.SPENT_NS + _REWRITE_EVERY:
                memory.ledger = record.ledger
        return memory

    def update(self, memory: Memory) -> None:
        now, wall, bans = self._clock.uptime_ns(), self._clock.wall_ns(), memory.bans()
        is_news = bans.keys() != self._bans.keys() or any(
            abs(ban.until - self._bans[key].until) > SECOND for key, ban in bans.items()
        )
        if is_news or memory.ledger != self._ledger or now >= self._rewrite_at:
            self._ledger, self._bans, self._rewrite_at = memory.ledger, bans, now + _REWRITE_EVERY
            if memory.ledger or bans:
                self._write(_Record(memory.ledger, wall, _shifted(bans, wall - now)))

    def _write(self, record: _Record) -> None:
        draft = self._path.with_suffix(f".{os.urandom(4).hex()}")
        with contextlib.suppress(OSError):
            try:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.write_bytes(msgspec.json.encode(record))
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)


def _shifted(bans: dict[str, Ban], by_ns: int) -> dict[str, Ban]:
    return {
        key: ban._replace(until=ban.until + by_ns, heard_at=ban.heard_at + by_ns)
        for key, ban in bans.items()
    }
