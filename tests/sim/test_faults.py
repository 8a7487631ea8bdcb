from urllib.parse import parse_qs

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline.sim import BadSetting, Request, Script, world
from paceline.sim.binance import futures_weights, spot_weights
from tests.simulated import VirtualVenue, request

ORDER = {"symbol": "BTCUSDT", "side": "BUY", "type": "MARKET", "quantity": "0.001"}


def place(venue):
    return venue.signed("POST", "/api/v3/order", **ORDER)


def test_one_seed_gives_one_history():
    def history(seed):
        venue = VirtualVenue(seed, jitter_ms=(5, 400), lost_replies=0.5)
        return [(venue.sim.transit_ns(), venue.get("/api/v3/ticker/price")) for _ in range(20)]

    assert history(1) == history(1) != history(2)


def test_transit_is_the_delay_plus_the_jitter():
    sim = VirtualVenue(delay_ms=100, jitter_ms=(5, 400)).sim

    draws_ms = [sim.transit_ns() / 1e6 for _ in range(1000)]

    assert 105 <= min(draws_ms) < 120
    assert 485 < max(draws_ms) <= 500


def test_a_lost_reply_hides_an_order_that_was_placed():
    venue = VirtualVenue(lost_replies=1)

    assert place(venue).lost
    assert (venue.sim.report()["orders"], venue.sim.report()["lost_replies"]) == (1, 1)


def test_a_foreign_client_shows_in_the_header_and_takes_budget():
    venue = VirtualVenue(foreign_weight=6000)
    venue.wait(30)
    assert venue.get("/api/v3/ping").headers["X-MBX-USED-WEIGHT-1M"] == "3001"

    venue.wait(29)

    assert venue.get("/api/v3/depth", symbol="BTCUSDT", limit=5000).status == 429


@pytest.mark.parametrize("execute", [True, False])
def test_a_script_answers_only_the_next_matching_requests(execute):
    venue = VirtualVenue()
    venue.sim.script(
        Script(
            method="POST", path="/api/v3/order", count=2, status=504, code=-1007, execute=execute
        )
    )

    assert venue.get("/api/v3/ping").status == 200
    assert [place(venue).json().get("code") for _ in range(3)] == [-1007, -1007, None]
    report = venue.sim.report()
    assert (report["orders"], report["scripted"]) == (3 if execute else 1, 2)


@pytest.mark.parametrize("status", [429, 418])
def test_a_scripted_refusal_is_enforced_and_only_ignoring_it_is_a_violation(status):
    venue = VirtualVenue()
    venue.sim.script(Script(status=status, retry_after=90))

    assert venue.get("/api/v3/time").headers["Retry-After"] == "90"
    assert venue.sim.report()["violations"] == 0
    venue.wait(89)
    assert place(venue).status == status
    venue.wait(1)
    assert place(venue).status == 200
    assert venue.sim.report()["violations"] == 1


def test_a_scripted_order_refusal_stops_only_orders():
    venue = VirtualVenue()
    venue.sim.script(Script(status=429, code=-1015, retry_after=5))
    place(venue)

    assert venue.get("/api/v3/ping").status == 200
    assert place(venue).json()["code"] == -1015


@pytest.mark.parametrize(
    "settings",
    [
        {"limits": {"wieght": 1}},
        {"limits": {"weight": 0}},
        {"jitter_ms": (9, 1)},
        {"lost_replies": 2},
        {"skew_ms": float("nan")},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(BadSetting):
        VirtualVenue(**settings)


def test_the_log_is_bounded_and_can_be_followed(monkeypatch):
    monkeypatch.setattr(world, "ARRIVALS_KEPT", 3)
    venue = VirtualVenue()
    for _ in range(5):
        venue.get("/api/v3/ping")

    assert [arrival.number for arrival in venue.sim.arrivals()] == [3, 4, 5]
    assert [arrival.number for arrival in venue.sim.arrivals(after=4)] == [5]


def test_keys_and_signatures_stay_out_of_the_log_and_the_report():
    venue = VirtualVenue(accounts={"testkey": "desk"})
    order = request("POST", "/binance/api/v3/order", ORDER, signed_at_ms=venue.now_ms)
    (signature,) = parse_qs(order.target)["signature"]
    venue.sim.handle(order)
    venue.sim.handle(Request("GET", f"/binance/api/v3/order&signature={signature}", order.headers))

    shown = msgspec.json.encode([venue.sim.arrivals(), venue.sim.report()]).decode()

    assert len(venue.sim.arrivals()) == 2
    assert not any(secret in shown for secret in ("testkey", "testsecret", signature[:16]))


ROUTES = [*spot_weights.ENDPOINTS, *futures_weights.ENDPOINTS][:60]
NAMES = [
    *ORDER,
    *("symbols", "limit", "price", "interval", "startTime", "endTime", "orderId", "recvWindow"),
    *("timestamp", "timeInForce", "quoteOrderQty", "origClientOrderId", "newClientOrderId"),
]
VALUES = st.text(max_size=8) | st.sampled_from(
    ["0", "-1", "9" * 12, "9" * 18, "9" * 5000, "NaN", "LIMIT", "GTC", "1m", '["BTCUSDT"]', "[1]"]
)


@given(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=4), st.binary(max_size=8))
def test_garbled_input_gets_a_json_reply_from_every_endpoint(garbage, body):
    venue = VirtualVenue(limits={"weight": 10**6})
    for route in ROUTES:
        method, path = route.split()
        params = ORDER | {"interval": "1h", "limit": "5"} | garbage
        call = request(method, f"/binance{path}", params, signed_at_ms=venue.now_ms)
        for sent in (call, Request(method, call.target, call.headers, body)):
            reply = venue.sim.handle(sent)
            assert reply.status in (200, 400, 414)
            assert reply.json() is not None
