"""Signatures of the venues' example payloads, made elsewhere with the secret `testsecret`."""

from urllib.parse import parse_qsl

import pytest

from paceline import Credentials
from paceline.client.dialect import Call
from paceline.venues.binance import private as binance
from paceline.venues.binance.rest import Binance
from paceline.venues.bybit import private as bybit
from paceline.venues.bybit.rest import Bybit
from paceline.venues.mexc.rest import Mexc
from paceline.venues.okx import private as okx
from paceline.venues.okx.rest import Okx

KEYS = Credentials("testkey", "testsecret", "testphrase")
LIMIT = "side=BUY&type=LIMIT"


def signed(dialect, method, path, params, at_ms):
    return dialect().sign(Call(method, path, params, bool), KEYS, at_ms, 5000)


@pytest.mark.parametrize(
    ("dialect", "query", "at_ms", "signature"),
    [
        (
            Binance,
            f"symbol=LTCBTC&{LIMIT}&timeInForce=GTC&quantity=1&price=0.1",
            1499827319559,
            "ebcde98d59ef052f44b97657618c7bacad8e2456a8468130ec916126c18aa376",
        ),
        (
            Binance,
            "symbol=%EF%BC%91%EF%BC%92%EF%BC%93%EF%BC%94%EF%BC%95%EF%BC%96"
            f"&{LIMIT}&timeInForce=GTC&quantity=1&price=0.1",
            1499827319559,
            "e2085ef4c30ae57bb0b1994b02d9deb406883de661ab15fe6b88aa2f9bedaa61",
        ),
        (
            Binance,
            f"symbol=BTCUSDT&{LIMIT}&quantity=1&price=9000&timeInForce=GTC",
            1591702613943,
            "38e328b872a5a430d16ab4902a61ec838a8bf5a3037fe633aa87f742cd2b2d1e",
        ),
        (
            Mexc,
            f"symbol=BTCUSDT&{LIMIT}&quantity=1&price=11",
            1644489390087,
            "fd54773c2bd5a45a3dbe95f7d8914a5845eafb666cbce6d37fdd9a20dfa82c55",
        ),
    ],
)
def test_a_query_is_signed_as_it_is_sent(dialect, query, at_ms, signature):
    wire = signed(dialect, "POST", "/order", dict(parse_qsl(query)), at_ms)

    assert wire.target == f"/order?{query}&recvWindow=5000&timestamp={at_ms}&signature={signature}"


def test_a_value_cannot_add_a_parameter():
    assert signed(Mexc, "GET", "/", {"a": "1&b=2"}, 0).target.startswith("/?a=1%26b%3D2&recv")


def test_binances_socket_signs_sorted_parameters():
    params = {"symbol": "BTCUSDT", "side": "SELL", "type": "LIMIT", "timeInForce": "GTC"}
    params |= {"quantity": "0.01000000", "price": "52000.00"}
    params |= {"recvWindow": 100, "timestamp": 1645423376532}

    signature = binance.signed(params, KEYS)["signature"]

    assert signature == "b23f951423ba7cf9a9f56a333f8d8da0274ad8f5034526082f30a096017c94c6"


def test_okx():
    at_ms, order = 1607418537715, {"instId": "BTC-USDT", "clOrdId": "a1"}
    get = signed(Okx, "GET", "/api/v5/account/balance", {"ccy": "BTC"}, at_ms).headers
    post = signed(Okx, "POST", "/api/v5/trade/cancel-order", order, at_ms).headers
    (login,) = okx.login(KEYS, 1538054050_999)["args"]

    assert get["OK-ACCESS-TIMESTAMP"] == "2020-12-08T09:08:57.715Z"
    assert get["OK-ACCESS-SIGN"] == "tIo2xfZqxiQFcz9betm1JatDBrl8kfcdIERDUPL6kR0="
    assert post["OK-ACCESS-SIGN"] == "2b0c3wviCmDUyCOEOaWFUPFsOSvdeFUiKi1AMnlwEmE="
    assert login["sign"] == "VyJvLYKdt5mmtB09t5AQMDyaVn4SuI91Bma+IPsDhG8="
    assert signed(Okx, "GET", "/", {}, 7).headers["OK-ACCESS-TIMESTAMP"].endswith(":00.007Z")


def test_bybit():
    at_ms, params = 1700000000000, {"category": "spot", "symbol": "BTCUSDT"}
    get = signed(Bybit, "GET", "/", params, at_ms).headers["X-BAPI-SIGN"]
    post = signed(Bybit, "POST", "/", params | {"orderLinkId": "a1"}, at_ms).headers["X-BAPI-SIGN"]
    _, _, login = bybit.login(KEYS, at_ms - 4000)["args"]

    assert get == "76cc6d21e4a0d1c6fad7b9255a2e953fbe59e27011c2ae782229c3b89907a039"
    assert post == "1ba6b0c0da6792a468bca832548cb4e1f8e78097005619472d9f161e85f508eb"
    assert login == "26df689652787d6e2816d6ac43239f177f3a452676ef6c0a64e80828cb7144c7"
