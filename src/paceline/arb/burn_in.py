"""Go or No-Go: runs beside a started engine, and judges all that it measures from then on."""

import asyncio
from collections.abc import Awaitable, Callable
from math import ceil
from typing import Final, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from paceline.arb.settings import Settings
from paceline.arb.slo import Criterion, criteria
from paceline.arb.stats import Stats, Window
from paceline.clock import SECOND

_SCRAPE_EVERY_S: Final = 15
_PULSE: Final = "arb_cycle_ms_count"


class Verdict(NamedTuple):
    criteria: list[Criterion]
    cycle_p95_ms: float | None

    @property
    def go(self) -> bool:
        return all(criterion.passes for criterion in self.criteria)


class BurnIn:
    """The judging, with time as an argument."""

    def __init__(self, settings: Settings, stats: Stats, now_ns: int) -> None:
        self._settings, self._stats = settings, stats
        self._start = stats.mark()
        self._fx_before, self._cycles_before = stats.fx_distance_bp.copy(), stats.cycle_ms.copy()
        span_ns = round(settings.stale.after_s * SECOND)
        self._window, self._full_at_ns = Window(stats, span_ns, now_ns), now_ns + span_ns
        self._stale_shares: list[float] = []
        self._is_long_enough = False
        self._pulse: float | None = None
        self._stalls = 0

    def note(self, now_ns: int, metrics: str) -> None:
        """*metrics* is a scrape, and is empty if that failed."""
        pulse = _read_pulse(metrics)
        self._stalls += pulse is None or (self._pulse is not None and pulse <= self._pulse)
        self._pulse = pulse
        share = self._window.advance(now_ns).stale_share
        self._is_long_enough = now_ns >= self._full_at_ns
        if self._is_long_enough and share is not None:
            self._stale_shares.append(share)

    def verdict(self) -> Verdict:
        settings, stats = self._settings, self._stats
        health = stats.health_since(self._start)
        span = f"{settings.stale.after_s / 60:g} minutes"
        note = f"the worst {span}" if self._is_long_enough else f"the run is shorter than {span}"
        stale_share = max(self._stale_shares, default=health.stale_share)
        fx_bp = stats.fx_distance_bp.since(self._fx_before).quantile(95)
        found = [
            *criteria(health, settings.slo),
            Criterion("fx_stable_bp_p95", fx_bp, settings.fx.max_depeg_bp),
            Criterion("stale_share", stale_share, settings.stale.share, note),
            Criterion("metrics_stalls", self._stalls, 0, "scrapes that failed or had not moved"),
        ]
        return Verdict(found, stats.cycle_ms.since(self._cycles_before).quantile(95))


async def burn_in(
    settings: Settings,
    stats: Stats,
    seconds: float,
    scrape: Callable[[], Awaitable[str]],
    now_ns: Callable[[], int],
) -> Verdict:
    judge = BurnIn(settings, stats, now_ns())
    scrapes = ceil(seconds / max(_SCRAPE_EVERY_S, 4 * settings.cycle_s))
    judge.note(now_ns(), await scrape())
    for _ in range(scrapes):
        await asyncio.sleep(seconds / scrapes)
        judge.note(now_ns(), await scrape())
    return judge.verdict()


def _read_pulse(metrics: str) -> float | None:
    wanted = "\n".join(line for line in metrics.splitlines() if line.startswith(_PULSE))
    samples = (each for family in text_string_to_metric_families(wanted) for each in family.samples)
    return next((sample.value for sample in samples), None)
