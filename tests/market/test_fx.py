import pytest

from paceline.market.fx import FxLimits, Rate, choose


def at(mid, age_ms=0):
    return Rate(mid - 0.00005, mid + 0.00005), age_ms


def source(**seen):
    return choose(seen, FxLimits()).source


def test_bybit_comes_first_and_binance_stands_in():
    assert choose({"binance": at(1), "bybit": at(1.0002)}, FxLimits()).rate == at(1.0002)[0]
    assert source(binance=at(1)) == "binance"
    assert source() == "missing"


def test_a_source_counts_up_to_its_age_limit():
    assert source(bybit=at(1, 5000), binance=at(1)) == "bybit"
    assert source(bybit=at(1, 5001), binance=at(1)) == "binance"
    assert source(bybit=at(1, 5001), binance=at(1, 5001)) == "missing"


def test_sources_may_be_ten_bp_apart_and_no_more():
    assert source(bybit=at(0.9995), binance=at(1.0005)) == "bybit"
    assert source(bybit=at(0.9995), binance=at(1.00051)) == "missing"
    assert source(bybit=at(0.9995), binance=at(1.01, 5001)) == "bybit"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_depeg_over_ten_bp_gives_no_rate_but_is_still_measured(sign):
    assert source(bybit=at(1 + sign * 0.001)) == "bybit"

    fx = choose({"bybit": at(1 + sign * 0.00101)}, FxLimits())

    assert (fx.rate, fx.source, fx.stable_bp) == (None, "missing", sign * 10.1)
