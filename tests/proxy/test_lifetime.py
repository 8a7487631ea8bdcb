import pytest

from paceline.config import Config
from paceline.proxy.lifetime import wait_limit_s
from paceline.proxy.profiles import load_profiles
from paceline.rules import Rulebook

NOW_MS = 1_800_000_000_000  # 2027-01-15T08:00:00Z


@pytest.fixture(scope="module")
def profiles():
    return load_profiles(Rulebook(Config()))


@pytest.mark.parametrize(
    ("venue", "fields", "headers", "limit_s"),
    [
        ("binance", {}, {}, 9),
        ("binance", {"timestamp": NOW_MS}, {}, 4),
        ("binance-usdm", {"timestamp": NOW_MS - 1500}, {}, 2.5),
        ("binance", {"timestamp": NOW_MS, "recvWindow": "60000"}, {}, 9),
        ("binance", {"timestamp": NOW_MS, "recvWindow": "1000"}, {}, 0.75),
        ("binance", {"timestamp": NOW_MS - 60_000}, {}, 0),
        ("binance", {"timestamp": NOW_MS + 60_000}, {}, 4),
        ("binance", {"timestamp": NOW_MS * 1000}, {}, 4),
        ("binance", {"timestamp": "soon", "recvWindow": "inf"}, {}, 4),
        ("mexc", {"timestamp": str(NOW_MS - 1000), "recvWindow": "5000"}, {}, 3),
        ("bybit", {}, {"x-bapi-timestamp": str(NOW_MS), "x-bapi-recv-window": "7500"}, 6.5),
        ("okx", {}, {"ok-access-timestamp": "2027-01-15T08:00:00.000Z"}, 9),
        ("okx", {}, {"ok-access-timestamp": "2027-01-15T07:59:35.000Z"}, 4),
        ("okx", {}, {"exptime": str(NOW_MS + 2000)}, 1.6),
    ],
)
def test_a_request_is_held_for_less_than_its_lifetime_and_its_clients_timeout(
    profiles, venue, fields, headers, limit_s
):
    signing = profiles[venue].signing

    assert wait_limit_s(signing, 10, fields, headers, NOW_MS * 10**6) == pytest.approx(limit_s)
