import copy
import re

import ccxt.pro
import pytest

from paceline.adapters.ccxt_urls import rewritten
from paceline.errors import ConfigError
from tests.simulated import point_at

ROOT = "http://127.0.0.1:1"


@pytest.mark.parametrize("name", ["binance", "binanceusdm", "okx", "myokx", "bybit", "mexc"])
def test_every_url_moves_and_may_move_again(name):
    once = point_at(getattr(ccxt.pro, name)(), ROOT).urls
    twice = point_at(point_at(getattr(ccxt.pro, name)(), "http://127.0.0.1:2/bot"), ROOT).urls

    assert set(re.findall(r"://([^/']+)", repr(once))) == {"127.0.0.1:1"}
    assert twice["api"] == once["api"]


def test_the_host_decides_between_binances_venues_and_the_table_is_not_changed():
    urls = {
        "api": {"spot": "https://api.binance.com/api/v3", "ws": ["wss://fstream.binance.com/ws"]},
        "test": "https://testnet.binancefuture.com/fapi/v1",
        "other": None,
    }
    original = copy.deepcopy(urls)

    assert rewritten(urls, "binance-usdm", "https://proxy/") == {
        "api": {"spot": "https://proxy/binance/api/v3", "ws": ["wss://proxy/binance-usdm/ws"]},
        "test": "https://proxy/binance-usdm/fapi/v1",
        "other": None,
    }
    assert urls == original


def test_a_venue_that_is_not_simulated_is_refused():
    with pytest.raises(ConfigError, match="no kraken"):
        point_at(ccxt.kraken(), ROOT)
