"""When the engine stops trading, and when it tightens its quoting. Time is an argument."""

from typing import NamedTuple

from paceline.arb.settings import Slo, StaleControl
from paceline.arb.stats import Health
from paceline.clock import SECOND


class Criterion(NamedTuple):
    name: str
    #: None is no data, which never passes.
    value: float | None
    limit: float
    note: str = ""

    @property
    def passes(self) -> bool:
        return self.value is not None and self.value <= self.limit

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.name} has no data"
        return f"{self.name} is {self.value:.3g}, against a limit of {self.limit:g}"


def criteria(health: Health, slo: Slo) -> list[Criterion]:
    return [
        Criterion("quote_to_submit_ms_p95", health.quote_to_submit_ms, slo.quote_to_submit_ms),
        Criterion("compare_age_diff_ms_p95", health.compare_age_diff_ms, slo.compare_age_diff_ms),
        Criterion("uncomparable_rate", health.uncomparable_rate, slo.uncomparable_rate),
    ]


class Latch:
    """Trips once things have been bad for a time without a break, and resets likewise."""

    def __init__(self, trip_after_s: float, reset_after_s: float) -> None:
        self.is_tripped = False
        self._delays_ns = {False: trip_after_s * SECOND, True: reset_after_s * SECOND}
        self._contrary_since_ns: int | None = None

    def note(self, now_ns: int, *, is_bad: bool) -> bool:
        """Whether it has just changed."""
        if is_bad == self.is_tripped:
            self._contrary_since_ns = None
            return False
        if self._contrary_since_ns is None:
            self._contrary_since_ns = now_ns
        if now_ns - self._contrary_since_ns < self._delays_ns[self.is_tripped]:
            return False
        self.is_tripped, self._contrary_since_ns = is_bad, None
        return True


class Change(NamedTuple):
    #: Alerts with one key are suppressed together, so each direction of a change has its own.
    key: str
    text: str


class Supervisor:
    def __init__(self, slo: Slo, stale: StaleControl) -> None:
        self._slo, self._stale = slo, stale
        self._demotion = Latch(slo.demote_after_s, slo.restore_after_s)
        self._tightening = Latch(stale.after_s, stale.recover_after_s)

    @property
    def is_demoted(self) -> bool:
        return self._demotion.is_tripped

    @property
    def is_tightened(self) -> bool:
        return self._tightening.is_tripped

    def review(self, health: Health, now_ns: int) -> list[Change]:
        changes = []
        breaches = [str(each) for each in criteria(health, self._slo) if not each.passes]
        if self._demotion.note(now_ns, is_bad=bool(breaches)):
            stopped = (
                f"Arbitrage has stopped ordering, and goes on comparing: {'; '.join(breaches)}."
            )
            changes.append(
                Change("demoted", stopped)
                if self.is_demoted
                else Change("restored", "Arbitrage meets its SLO again, and may order.")
            )
        share = health.stale_share
        # With no quotes, nothing shows that they are stale, nor that they have recovered.
        is_stale = self.is_tightened if share is None else share >= self._stale.share
        if self._tightening.note(now_ns, is_bad=is_stale):
            changes.append(
                Change(
                    "tightened", f"{share:.0%} of quotes are stale. TTL and parallel cap are cut."
                )
                if self.is_tightened
                else Change("relaxed", "Quotes are fresh again. TTL and parallel cap are restored.")
            )
        return changes
