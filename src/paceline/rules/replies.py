"""What a reply means for the request, and for the budget. Whatever is garbled is ignored."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, Final, NamedTuple

from paceline.clock import DAY, MILLISECOND, SECOND
from paceline.ledger import Fate, Outcome, Pause
from paceline.rules.schema import ReplyRule
from paceline.rules.venue import Endpoint

Headers = Mapping[str, Any] | Mapping[bytes, Any] | Iterable[tuple[Any, Any]]

#: Error bodies are short, and so are the replies to writes. No more than this is read.
BODY_LIMIT: Final = 16_384
#: A usage figure this many times its limit, or more, is not believed.
ABSURD: Final = 100
_PLAIN_HTTP: Final = (
    ReplyRule("limited", status=(418, 429)),
    ReplyRule("unknown", status=(408, *range(500, 600))),
)


class Verdict(Enum):
    OK = "ok"
    REJECTED = "rejected"  # final, in whole or in part
    LIMITED = "limited"  # refused for our rate; nothing was done
    OVERLOADED = "overloaded"  # refused for the venue's own load; nothing was done
    UNKNOWN = "unknown"  # it may have been done


class Reading(NamedTuple):
    verdict: Verdict
    outcome: Outcome
    retry_after_ns: int


class ReplyReader:
    """Reads the replies to one bill, whose charges are for *limits* in that order."""

    def __init__(self, endpoint: Endpoint, limits: Sequence[str]) -> None:
        rules = endpoint.venue.rules
        self._positions = {limit: position for position, limit in enumerate(limits)}
        self._usage_headers = [
            (limit.header.lower(), position, max(ABSURD * limit.capacity, 1_000_000))
            for name, position in self._positions.items()
            if (limit := rules.limits.get(name)) and limit.header and endpoint.rule.trust_headers
        ]
        self._rules = [
            rule for rule in (*rules.replies.values(), *_PLAIN_HTTP) if rule.stops in limits
        ]
        self._is_write = endpoint.is_write
        self._codes = _field(rules.code_field, r'"?(-?\d{1,12})')
        self._clock = endpoint.rule.clock_field and _field(endpoint.rule.clock_field, r"(\d{13})\b")
        self._ban_end = rules.ban_ends_after and re.compile(
            re.escape(rules.ban_ends_after) + r"\s*(\d{13})\b"
        )

    def read(self, status: int, headers: Headers | None, body: bytes | str | None) -> Reading:
        found = _lower_case(headers)
        usage = {
            position: figure
            for header, position, absurd in self._usage_headers
            if header in found and 0 <= (figure := _number(found[header])) < absurd
        }
        is_2xx = 200 <= status < 300
        text = ""
        if body and (len(body) <= 512 or self._is_write or not is_2xx):
            start = body[:BODY_LIMIT]
            text = start if isinstance(start, str) else str(start, errors="replace")
        venue_time = self._venue_time(found, text)
        codes = set(self._codes.findall(text)) - {"0", "200"}
        if is_2xx and not codes:
            return Reading(Verdict.OK, Outcome(Fate.SUCCEEDED, usage, venue_time), 0)

        retry_after = _retry_after(found.get("retry-after"), venue_time)
        rule = next((rule for rule in self._rules if _matches(rule, status, codes, text)), None)
        verdict = Verdict(rule.verdict) if rule else Verdict.REJECTED
        pause = self._pause(rule, retry_after, text) if rule and rule.verdict == "limited" else None
        if is_2xx and verdict is not Verdict.UNKNOWN and text.lstrip().startswith("["):
            verdict = Verdict.REJECTED  # Other items of the batch may have gone through.
        return Reading(verdict, Outcome(Fate.ANSWERED, usage, venue_time, pause), retry_after)

    def _venue_time(self, headers: dict[str, Any], text: str) -> tuple[int, int] | None:
        if "age" in headers:  # It came from a cache.
            return None
        if self._clock and (match := self._clock.search(text)):
            time = int(match[1]) * MILLISECOND
            return (time, time + MILLISECOND) if _is_plausible(time) else None
        time = _http_date(_text(headers.get("date", "")))
        return (time, time + SECOND) if time else None

    def _pause(self, rule: ReplyRule, retry_after: int, text: str) -> Pause:
        position = self._positions[rule.stops]
        match = self._ban_end and self._ban_end.search(text)
        ban_end = int(match[1]) * MILLISECOND if match else 0
        ban_end = ban_end if _is_plausible(ban_end) else 0
        if retry_after:
            return Pause(position, retry_after, ban_end)
        if rule.until_end_of in self._positions:
            return Pause(position, SECOND, ban_end, self._positions[rule.until_end_of])
        return Pause(position, round(rule.pause_s * SECOND), ban_end)


def _field(name: str, value: str) -> re.Pattern[str]:
    # A search, not a parse: the body may be cut short, or be a firewall's HTML.
    return re.compile(rf'"{re.escape(name)}"\s*:\s*{value}')


def _matches(rule: ReplyRule, status: int, codes: set[str], text: str) -> bool:
    return (
        (not rule.status or status in rule.status)
        and (not rule.code or any(str(code) in codes for code in rule.code))
        and (not rule.body_has or any(words in text for words in rule.body_has))
        and not any(words in text for words in rule.body_lacks)
    )


def _lower_case(headers: Any) -> dict[str, Any]:
    pairs = headers.items() if hasattr(headers, "items") else headers or ()
    return {(name if type(name) is str else _text(name)).lower(): value for name, value in pairs}


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _number(value: Any) -> int:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return -1


def _retry_after(value: object, venue_time: tuple[int, int] | None) -> int:
    """Nanoseconds, from either of HTTP's two forms; zero if the header is missing or garbled."""
    text = _text(value).strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text):
        delay = round(float(text) * SECOND)
    elif venue_time and (until := _http_date(text)):
        delay = until - venue_time[0]
    else:
        return 0
    return max(delay, SECOND) if delay <= 4 * DAY else 0


@lru_cache(maxsize=8)
def _http_date(text: str) -> int:
    if not 0 < len(text) < 64:
        return 0
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(text)
        time = mktime_tz(parts) * SECOND if parts else 0
    except (ValueError, OverflowError):
        return 0
    return time if _is_plausible(time) else 0


def _is_plausible(epoch_ns: int) -> bool:
    return 1_000_000_000 * SECOND < epoch_ns < 4_000_000_000 * SECOND
