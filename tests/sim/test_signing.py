import hmac

import pytest

from paceline.sim import Request
from tests.simulated import VirtualVenue, request

KEY = {"X-MBX-APIKEY": "testkey"}


def signature(payload):
    return hmac.digest(b"testsecret", payload.encode(), "sha256").hex()


@pytest.mark.parametrize(
    ("age_ms", "params", "code"),
    [
        (5000, {}, None),
        (5001, {}, -1021),
        (-999, {}, None),
        (-1000, {}, -1021),
        (100, {"recvWindow": "99.5"}, -1021),
        (60_000, {"recvWindow": 60_000}, None),
        (0, {"recvWindow": 60_001}, -1130),
    ],
)
def test_a_timestamp_must_be_inside_the_window(age_ms, params, code):
    venue = VirtualVenue()
    call = request("GET", "/binance/api/v3/account", params, signed_at_ms=venue.now_ms - age_ms)

    assert venue.sim.handle(call).json().get("code") == code
    assert venue.sim.report()["bad_timestamps"] == (code == -1021)


def test_a_wrong_secret_is_rejected_and_still_weighs():
    venue = VirtualVenue(secret="another")

    reply = venue.signed("GET", "/api/v3/account")

    assert (reply.json()["code"], reply.headers["X-MBX-USED-WEIGHT-1M"]) == (-1022, "20")
    assert venue.sim.report()["bad_signatures"] == 1


def test_a_key_is_needed():
    assert VirtualVenue().signed("GET", "/api/v3/account", key="").status == 401


def test_the_signature_covers_query_then_body_and_the_query_wins():
    venue = VirtualVenue()
    query = "symbol=BTCUSDT&side=BUY&type=MARKET"
    body = f"side=SELL&quantity=0.001&timestamp={venue.now_ms}"
    signed_body = f"{body}&signature={signature(query + body).upper()}".encode()

    reply = venue.sim.handle(Request("POST", f"/binance/api/v3/order?{query}", KEY, signed_body))

    assert reply.json()["side"] == "BUY"


def test_signing_before_percent_encoding_fails():
    venue = VirtualVenue()
    stamp = f"timestamp={venue.now_ms}"
    target = f"/binance/api/v3/account?x=%C3%A9&{stamp}&signature={signature(f'x=é&{stamp}')}"

    assert venue.sim.handle(Request("GET", target, KEY)).json()["code"] == -1022
    assert venue.signed("GET", "/api/v3/account", x="é").status == 200
