"""Lengths of time and rates, as people write them: `500ms`, `every 5 min`, `2/s`."""

import re
from typing import Final

from paceline.errors import choices

_UNITS: Final = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86_400.0),
}
_NUMBER: Final = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_SPAN: Final = re.compile(rf"({_NUMBER})? ?([a-z]+)")
_RATE: Final = re.compile(rf"({_NUMBER})(?: ?/ ?| (?:per|an?) )(.+)")


def seconds(value: object) -> float:
    """Raises `ValueError`, with the way to write it."""
    span = _SPAN.fullmatch(_tidy(value))
    if not (span and span[1]):
        raise ValueError(f'{_shown(value)} is no length of time. Write one like "5s" or "100ms"')
    return _length(span)


def per_second(value: object) -> float:
    """From an interval or a rate. A bare number could be either, so it is refused."""
    text = _tidy(value)
    rate = _RATE.fullmatch(text)
    span = _SPAN.fullmatch(rate[2] if rate else text.removeprefix("every "))
    if not span or not (rate or span[1] or text.startswith("every ")):
        raise ValueError(
            f'{_shown(value)} does not say how often. Write an interval like "5s", '
            'or a rate like "2/s"'
        )
    if not (length := _length(span)):
        raise ValueError("an interval must be longer than zero")
    return (float(rate[1]) if rate else 1) / length


def spoken(length_s: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if length_s >= size and length_s % size == 0:
            return f"{length_s / size:g} {unit}"
    return f"{length_s:g} s"


def _length(span: re.Match[str]) -> float:
    if span[2] not in _UNITS:
        hint = choices(span[2], ("ms", "s", "min", "h", "d")).removesuffix(".")
        raise ValueError(f"{_shown(span[2])} is no unit of time. {hint}")
    return float(span[1] or 1) * _UNITS[span[2]]


def _tidy(value: object) -> str:
    return " ".join(str(value).lower().split())


def _shown(value: object) -> str:
    return f"{value!r:.40}"
