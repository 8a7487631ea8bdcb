"""Demotion, stale control, the watch on new tokens, and the burn-in's verdict."""

import pytest

from paceline.arb.burn_in import BurnIn
from paceline.arb.probation import Probation
from paceline.arb.settings import Settings, Slo, StaleControl
from paceline.arb.slo import Supervisor
from paceline.arb.stats import Health, Stats
from paceline.arb.tokens import BUILT_IN, SOL
from paceline.clock import SECOND
from tests.arb.rig import no_gos

AT_THE_LIMITS = Health(250, 250, 0.20, 0.249)


def changes(*spells):
    """When each change came, given so many seconds of each health."""
    supervisor = Supervisor(Slo(), StaleControl())
    healths = [health for seconds, health in spells for _ in range(seconds)]
    return [
        (second, change.key)
        for second, health in enumerate(healths)
        for change in supervisor.review(health, second * SECOND)
    ]


def test_health_at_the_limits_changes_nothing():
    assert changes((1000, AT_THE_LIMITS)) == []


@pytest.mark.parametrize(
    "breach",
    [
        {"quote_to_submit_ms": 251},
        {"compare_age_diff_ms": 251},
        {"uncomparable_rate": 0.201},
        Health()._asdict(),
    ],
)
def test_three_bad_minutes_demote_and_two_good_ones_restore(breach):
    bad, good = AT_THE_LIMITS._replace(**breach), AT_THE_LIMITS

    assert changes((180, bad), (1, good), (180, bad)) == []
    assert changes((181, bad), (120, good), (1, bad), (120, good)) == [(180, "demoted")]
    assert changes((181, bad), (121, good)) == [(180, "demoted"), (301, "restored")]


def test_a_quarter_stale_for_five_minutes_tightens_and_recovery_undoes_it():
    stale, silent = (AT_THE_LIMITS._replace(stale_share=share) for share in (0.25, None))

    assert changes((300, stale), (1, AT_THE_LIMITS), (300, stale)) == []
    assert changes((301, stale), (1000, silent)) == [(300, "tightened")]
    assert changes((301, stale), (301, AT_THE_LIMITS)) == [(300, "tightened"), (601, "relaxed")]


def test_a_new_token_is_watched_for_two_hours_across_restarts(tmp_path):
    file, ray = tmp_path / "new" / "watch.json", BUILT_IN["RAY"]
    first, other = Probation(7200, file), Probation(7200, file)
    first.note_watched([SOL], 7199)
    other.note_watched([ray], 100)
    first.save()
    other.save()

    second = Probation(7200, file)

    assert (second.left_s(SOL), second.left_s(ray)) == (1, 7100)
    second.note_watched([SOL], 1)
    assert second.left_s(SOL) == 0
    assert second.left_s(SOL._replace(mint="another")) == 7200


def test_a_damaged_or_unwritable_watch_file_only_starts_the_watch_again(tmp_path, caplog):
    (tmp_path / "file").write_text('{"So')
    assert Probation(7200, tmp_path / "file").left_s(SOL) == 7200

    probation = Probation(7200, tmp_path / "file" / "watch.json")
    probation.note_watched([SOL], 1)
    probation.save()

    assert "watch starts again" in caplog.text
    assert "Cannot save" in caplog.text


def verdict(minutes=10, ms=250, diff_ms=250, lost=20, fx_bp=10, stale=lambda _: 25, pulse=str):
    stats = Stats()
    judge, record = BurnIn(Settings(), stats, 0), stats.sources["jupiter"]
    for minute in range(1, minutes + 1):
        record.decision_ms.add(ms)
        record.age_diff_ms.add(diff_ms)
        record.samples, record.discarded = 100 * minute, lost * minute
        stats.fx_distance_bp.add(fx_bp)
        stats.cache.update(stale=stale(minute), warm=100 - stale(minute))
        judge.note(minute * 60 * SECOND, pulse(minute) and f"arb_cycle_ms_count {pulse(minute)}")
    return judge.verdict()


@pytest.mark.parametrize(
    ("breach", "criterion"),
    [
        ({"ms": 250.1}, "quote_to_submit_ms_p95"),
        ({"diff_ms": 250.1}, "compare_age_diff_ms_p95"),
        ({"lost": 21}, "uncomparable_rate"),
        ({"fx_bp": 10.1}, "fx_stable_bp_p95"),
        ({"stale": lambda minute: 26 if 2 < minute <= 7 else 0}, "stale_share"),
        ({"pulse": lambda minute: min(minute, 9)}, "metrics_stalls"),
        ({"pulse": lambda minute: "" if minute == 4 else minute}, "metrics_stalls"),
    ],
)
def test_a_burn_in_passes_at_each_limit_and_fails_just_past_it(breach, criterion):
    assert verdict().go
    assert no_gos(verdict(**breach)) == {criterion}


def test_a_short_burn_in_says_so():
    assert "the run is shorter than 5 minutes" in [each.note for each in verdict(4).criteria]
    assert "the worst 5 minutes" in [each.note for each in verdict(5).criteria]
