"""Which failures are tried again, and when."""

import logging
from collections.abc import Callable, Iterator
from random import Random
from types import TracebackType
from typing import Final

from paceline.clock import SECOND
from paceline.errors import GaveUp
from paceline.governor.permit import Permit
from paceline.governor.waiting import Steps, Waiter
from paceline.rules import Verdict

log = logging.getLogger("paceline")

MAX_ATTEMPTS: Final = 5
LONGEST_BACKOFF: Final = 60 * SECOND
JITTER: Final = 0.2

Errors = type[BaseException] | tuple[type[BaseException], ...]


def backoff_ns(failures: int, retry_after_ns: int, random: Random) -> int:
    """From 1 s, doubling to at most 60 s. Jitter only adds, so it is never before Retry-After."""
    doubled = min(SECOND << min(failures - 1, 16), LONGEST_BACKOFF)
    jitter = int(doubled * JITTER * random.random())
    return max(min(doubled + jitter, LONGEST_BACKOFF), retry_after_ns + jitter)


def may_retry(*, is_write: bool, verdict: Verdict | None, is_transient_error: bool) -> bool:
    if verdict in (Verdict.LIMITED, Verdict.OVERLOADED):
        return True
    if is_write or verdict is Verdict.REJECTED:
        return False  # A write with no clear answer may have been done.
    return verdict is Verdict.UNKNOWN or is_transient_error


class Attempt(Permit):
    """A permit whose block swallows a failure if another attempt will follow."""

    number = 1
    most = MAX_ATTEMPTS
    retry_on: Errors = ()
    delay_ns = 0
    has_failed = False

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        super().__exit__(kind, error, _)
        if error and not isinstance(error, Exception):
            return False
        self.has_failed = may_retry(
            is_write=self.call.endpoint.is_write,
            verdict=self.verdict,
            is_transient_error=isinstance(error, self.retry_on),
        )
        # The error's own text is left out: it may hold a signed URL.
        result = f"HTTP {self.status}" if self.status else kind.__name__ if kind else "answered"
        level = logging.WARNING if self.has_failed else logging.INFO
        log.log(level, "%s, attempt %d of %d: %s", self.call, self.number, self.most, result)
        if self.has_failed and self.number == self.most:
            message = f"{self.call} failed {self.number} times, last with {result}. Giving up."
            log.error("%s", message)
            self.parts.tallies.note_gave_up(self.call, self.number, result)
            raise GaveUp(message, self.number, self.status) from error
        return self.has_failed

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        return self.__exit__(kind, error, _)

    def before_queueing(self, waiter: Waiter) -> Steps:
        now = self.parts.now
        ready = now() + self.delay_ns
        if self.delay_ns and ready > waiter.deadline:
            raise waiter.refusal(f"attempt {self.number} must first back off", self.delay_ns)
        if not self.call.endpoint.is_write:
            waiter.deadline += self.delay_ns
        while (left := ready - now()) > 0:
            yield left
            waiter.check_withdrawn()
        yield from super().before_queueing(waiter)


def attempts(
    make: Callable[[], Attempt], most: int, retry_on: Errors, random: Random
) -> Iterator[Permit]:
    attempt = first = make()
    started = first.parts.now()
    while True:
        attempt.most, attempt.retry_on = most, retry_on
        yield attempt
        if not attempt.has_failed:
            return
        failed, attempt = attempt, make()
        attempt.number = failed.number + 1
        attempt.delay_ns = backoff_ns(failed.number, failed.retry_after_ns, random)
        attempt.origin, attempt.is_plain = first, False
        if attempt.call.endpoint.is_write:
            attempt.since = started  # All attempts of a write share one deadline.
