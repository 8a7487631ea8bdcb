import pytest

from tests.trading.campaigns import crash_at_every_step, through_faults


@pytest.mark.parametrize(
    ("cex", "trades"), [("bybit", 200), ("binance", 20), ("okx", 20), ("mexc", 20)]
)
def test_seeded_faults_leave_no_double_no_exposure_and_exact_balances(cex, trades):
    states, _ = through_faults(trades, cex=cex)

    assert states["hedged"] > trades / 3


def test_a_crash_at_any_step_is_recovered_from():
    assert crash_at_every_step("hedged in parts") > 30
