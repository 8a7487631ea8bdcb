"""Every error that paceline raises on purpose. None of them holds a secret."""

from collections.abc import Iterable


class PacelineError(Exception):
    """The base of all paceline's errors."""


class ConfigError(PacelineError, ValueError):
    """A setting, a venue name or an argument makes no sense."""


class StateError(PacelineError):
    """The shared state cannot be opened or used."""


class MissingExtra(PacelineError):
    """An optional dependency is not installed."""


class CostTooLarge(PacelineError, ValueError):
    """The request costs more than its lane may ever use, so waiting would not help."""


class Refused(PacelineError):
    """The request was not sent. Come back in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0.0, limit: str | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.limit = limit


class Withdrawn(Refused):
    """The order was not sent, because a cancel caught it while it was still queued."""


class GaveUp(PacelineError):
    """Every attempt failed. The last failure, if it was an exception, is the cause."""

    def __init__(self, message: str, attempts: int = 0, status: int | None = None) -> None:
        super().__init__(message)
        self.attempts = attempts
        self.status = status


class Unreachable(Exception):
    """The store cannot be had just now. This one never reaches a caller of paceline."""

    def __init__(self, for_ns: int = 0, *, by_this_thread: bool = False) -> None:
        self.for_ns = for_ns
        #: A signal handler has interrupted the lock's holder, so waiting would not help.
        self.by_this_thread = by_this_thread


def choices(word: str, known: Iterable[str]) -> str:
    """The end of an error about a misspelt *word*: the nearest spelling, and all if few."""
    import difflib

    names = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word[:64].lower(), names, n=1)
    hint = f"Did you mean {names[nearest[0]]!r}?" if nearest else ""
    return hint if len(names) > 20 else f"{hint} Valid: {', '.join(names.values())}.".lstrip()
