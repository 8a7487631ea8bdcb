"""Replies that cannot mislead when they are served again: instrument lists, closed candles."""

import re
from collections import OrderedDict
from collections.abc import Hashable
from email.utils import parsedate_to_datetime
from typing import Final, NamedTuple

from paceline.clock import DAY, MILLISECOND, MINUTE, SECOND
from paceline.net.http import Reply
from paceline.proxy.answers import Fields
from paceline.proxy.profiles import Candles

MAX_BYTES: Final = 64 << 20
#: What an entry costs besides its body.
ENTRY_BYTES: Final = 2048
#: A candle must have closed this long before the reply, which is longer than any flight.
SETTLED_NS: Final = MINUTE

_UNITS: Final = {"s": SECOND, "m": MINUTE, "": MINUTE, "M": 31 * DAY} | {
    letter: length
    for letters, length in (("hH", 60 * MINUTE), ("dD", DAY), ("wW", 7 * DAY))
    for letter in letters
}


class _Entry(NamedTuple):
    reply: Reply
    stored_ns: int
    expires_ns: int


class Cache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._free = max_bytes

    def get(self, key: Hashable, now_ns: int) -> Reply | None:
        if (entry := self._entries.get(key)) is None or now_ns >= entry.expires_ns:
            return None
        self._entries.move_to_end(key)
        status, headers, body = entry.reply
        return Reply(status, [*headers, ("age", str((now_ns - entry.stored_ns) // SECOND))], body)

    def put(self, key: Hashable, reply: Reply, now_ns: int, keep_s: float) -> None:
        self._drop(key)
        # Usage headers would be out of date, and cookies are one caller's.
        headers = [header for header in reply.headers if header[0] in ("content-type", "date")]
        expires_ns = now_ns + round(keep_s * SECOND)
        self._entries[key] = _Entry(reply._replace(headers=headers), now_ns, expires_ns)
        self._free -= ENTRY_BYTES + len(reply.body)
        while self._free < 0:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._free += ENTRY_BYTES + len(entry.reply.body)


def are_closed(candles: Candles, fields: Fields, reply: Reply) -> bool:
    """Whether every candle asked for had closed, by the venue's own clock."""
    end = re.fullmatch(r"[0-9]{13}", str(fields.get(candles.end)))
    span = re.fullmatch(r"([0-9]{0,4})([a-zA-Z]?)(?:utc)?", str(fields.get(candles.interval)))
    if not (end and span and span[0] and span[2] in _UNITS):
        return False
    try:
        venue_ns = parsedate_to_datetime(dict(reply.headers)["date"]).timestamp() * SECOND
    except (KeyError, ValueError):
        return False
    closes_ns = int(end[0]) * MILLISECOND + int(span[1] or 1) * _UNITS[span[2]]
    return closes_ns + SETTLED_NS < venue_ns
