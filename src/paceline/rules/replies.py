"""What a reply means for the request, and for the budget. Whatever is garbled is ignored."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, Final, NamedTuple

from paceline.clock import DAY, MILLISECOND, SECOND
from paceline.ledger import Fate, Outcome, Pause
from paceline.rules.endpoint import Endpoint
from paceline.rules.listings import learn_aliases, listed_capacities
from paceline.rules.schema import THIS_ENDPOINT, Limit, ReplyRule
from paceline.rules.venue import Venue

Headers = Mapping[str, Any] | Mapping[bytes, Any] | Iterable[tuple[Any, Any]]

#: Error bodies are short, and so are the replies to writes. No more than this is read.
BODY_LIMIT: Final = 16_384
#: A usage figure this many times its limit, or more, is not believed.
ABSURD: Final = 100
_SUCCESS_CODES: Final = {"0", "200"}
#: Venues give a failed item of a batch an empty order id, or none.
_ACCEPTED_ORDER: Final = re.compile(r'"ord(er)?Id"\s*:\s*"?\w')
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
    retry_after_ns: int = 0
    #: Whether it was rejected for a cause that resending will not cure.
    is_futile: bool = False
    #: The capacities that it lists, by limit.
    listed: Mapping[str, int] | None = None


class _Meter:
    """The headers in which replies state one counter's figures."""

    def __init__(self, venue: Venue, limit: Limit, position: int) -> None:
        self.position = position
        self._withheld = venue.withheld
        self._limit = limit
        self._usage = limit.header.lower()
        self._remaining = limit.remaining_header.lower()
        self._capacity = limit.capacity_header.lower()
        self._absurd = max(ABSURD * limit.capacity, 1_000_000)

    def read(self, headers: dict[str, Any]) -> tuple[int | None, int | None]:
        """The usage, less any share that is withheld for other programs, and the capacity."""
        usage = _number(headers.get(self._usage))
        capacity = self._capacity and _number(headers.get(self._capacity))
        if self._remaining and (remaining := _number(headers.get(self._remaining))) is not None:
            if usage is None:
                usage = (capacity or self._limit.capacity) - remaining
            else:
                capacity = capacity or usage + remaining
        capacity = capacity if capacity and 0 < capacity < self._absurd else None
        if usage is None or not 0 <= usage < self._absurd:
            return None, capacity
        return max(0, usage - self._withheld(capacity or self._limit.capacity)), capacity


class ReplyReader:
    """Reads the replies to one bill, whose charges are for *limits* in that order."""

    def __init__(self, endpoint: Endpoint, limits: Sequence[str]) -> None:
        self._venue = venue = endpoint.venue
        rules = venue.rules
        self._positions = {limit: limits.index(limit) for limit in limits}
        self._meters = [
            _Meter(venue, rules.limits[name], position)
            for position, name in enumerate(limits)
            if position and endpoint.rule.trust_headers and venue.terms(name).reported
        ]
        if own := [name for name in endpoint.rule.costs if name in limits]:
            self._positions[THIS_ENDPOINT] = self._positions[own[0]]
        self._rules = [
            rule
            for rule in (*rules.replies.values(), *_PLAIN_HTTP)
            if rule.stops in self._positions
        ]
        self._lists = endpoint.rule.lists
        self._reads_all = endpoint.is_write or self._lists
        self._codes = _field(rules.code_fields, r'"?(-?\d{1,12})')
        clock_field = endpoint.rule.clock_field
        self._clock = clock_field and _field([clock_field], r"(\d{13})\b")
        self._ban_end = rules.ban_ends_after and re.compile(
            rf"(?:{'|'.join(map(re.escape, rules.ban_ends_after))})\s*(\d{{13}})\b"
        )

    def read(self, status: int, headers: Headers | None, body: bytes | str | None) -> Reading:
        found = by_lower_name(headers)
        usage, capacities = {}, {}
        for meter in self._meters:
            used, capacity = meter.read(found)
            if used is not None:
                usage[meter.position] = used
            if capacity:
                capacities[meter.position] = capacity
        is_2xx = 200 <= status < 300
        text = ""
        if body and (len(body) <= 512 or self._reads_all or not is_2xx):
            start = body[:BODY_LIMIT]
            text = start if isinstance(start, str) else str(start, errors="replace")
        venue_time = self._venue_time(found, text)
        all_codes = set(self._codes.findall(text))
        codes = all_codes - _SUCCESS_CODES
        if is_2xx and not codes:
            outcome = Outcome(Fate.SUCCEEDED, usage, venue_time, None, capacities)
            if self._lists and body:
                return Reading(Verdict.OK, outcome, listed=self._read_listing(text, body))
            return Reading(Verdict.OK, outcome)

        retry_after = _retry_after(found.get("retry-after"), venue_time)
        rules = [rule for rule in self._rules if _matches(rule, status, codes, text)]
        verdict = Verdict(rules[0].verdict) if rules else Verdict.REJECTED
        pause = None
        # One item of a batch may be refused for our rate, whatever became of the others.
        if refusal := next((r for r in rules[: len(codes) or 1] if r.verdict == "limited"), None):
            pause = self._pause(refusal, retry_after, found, text)
            pause = pause._replace(status=status, code=_cause(refusal, codes))
        is_partial = is_2xx and (codes != all_codes or text.lstrip().startswith("["))
        if is_partial and verdict is not Verdict.UNKNOWN:
            verdict = Verdict.REJECTED  # Other items of the batch may have gone through.
        is_futile = bool(rules) and rules[0].futile and not _ACCEPTED_ORDER.search(text)
        outcome = Outcome(Fate.ANSWERED, usage, venue_time, pause, capacities)
        return Reading(verdict, outcome, retry_after, is_futile)

    def _read_listing(self, text: str, body: bytes | str) -> dict[str, int] | None:
        if self._lists == "limits":
            return listed_capacities(self._venue, text)
        learn_aliases(self._venue, body)
        return None

    def _venue_time(self, headers: dict[str, Any], text: str) -> tuple[int, int] | None:
        if "age" in headers:  # It came from a cache.
            return None
        if self._clock and (match := self._clock.search(text)):
            time = int(match[1]) * MILLISECOND
            return (time, time + MILLISECOND) if _is_plausible(time) else None
        time = _http_date(as_text(headers.get("date", "")))
        return (time, time + SECOND) if time else None

    def _pause(
        self, rule: ReplyRule, retry_after: int, headers: dict[str, Any], text: str
    ) -> Pause:
        position = self._positions[rule.stops]
        match = self._ban_end and self._ban_end.search(text)
        reset = _number(headers.get(self._venue.rules.reset_header.lower())) or 0
        ban_end = int(match[1]) * MILLISECOND if match else reset * SECOND
        ban_end = ban_end if _is_plausible(ban_end) else 0
        if retry_after:
            return Pause(position, retry_after, ban_end)
        if rule.until_end_of in self._positions:
            return Pause(position, SECOND, ban_end, self._positions[rule.until_end_of])
        repeat_ns = round((rule.repeat_pause_s or 0) * SECOND)
        return Pause(position, round(rule.pause_s * SECOND), ban_end, repeat_ns=repeat_ns)


def _field(names: Iterable[str], value: str) -> re.Pattern[str]:
    # A search, not a parse: the body may be cut short, or be a firewall's HTML.
    return re.compile(rf'"(?:{"|".join(map(re.escape, names))})"\s*:\s*{value}')


def _cause(rule: ReplyRule, codes: set[str]) -> int:
    return int(min(codes & set(map(str, rule.code)) or codes, default=0))


def _matches(rule: ReplyRule, status: int, codes: set[str], text: str) -> bool:
    return (
        (not rule.status or status in rule.status)
        and (not rule.code or any(str(code) in codes for code in rule.code))
        and (not rule.body_has or any(words in text for words in rule.body_has))
        and not any(words in text for words in rule.body_lacks)
    )


def by_lower_name(headers: Any) -> dict[str, Any]:
    pairs = headers.items() if hasattr(headers, "items") else headers or ()
    return {(name if type(name) is str else as_text(name)).lower(): value for name, value in pairs}


def as_text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _number(value: Any) -> int | None:
    try:
        return None if value is None else int(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _retry_after(value: object, venue_time: tuple[int, int] | None) -> int:
    """Nanoseconds, from either of HTTP's two forms; zero if the header is missing or garbled."""
    text = as_text(value).strip()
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
