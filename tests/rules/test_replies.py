import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline.clock import SECOND
from paceline.config import Config
from paceline.ledger import Fate
from paceline.rules import ReplyReader, Rulebook, Verdict

BOOK = Rulebook(Config())
SPOT_ORDER, FUTURES_ORDER = "POST /api/v3/order", "POST /fapi/v1/order"
DEPTH = "GET /api/v3/depth"


def read(name, status, headers=None, body=None):
    """The reading, and the name of the limit that it pauses."""
    endpoint = BOOK.endpoint("binance", *name.split())
    limits = ["ip", *dict(endpoint.price({}).costs)]
    reading = ReplyReader(endpoint, limits).read(status, headers, body)
    return reading, reading.outcome.pause and limits[reading.outcome.pause.position]


@pytest.mark.parametrize(
    ("name", "status", "body", "verdict", "stops"),
    [
        (DEPTH, 200, "{}", Verdict.OK, None),
        (DEPTH, 429, '{"code":-1003}', Verdict.LIMITED, "ip"),
        (DEPTH, 200, '{"code":-1003}', Verdict.LIMITED, "ip"),
        (DEPTH, 429, None, Verdict.LIMITED, "ip"),
        (DEPTH, 418, b'{"code":-1003}', Verdict.LIMITED, "ip"),
        (DEPTH, 403, "<html>Request blocked</html>", Verdict.LIMITED, "ip"),
        (DEPTH, 403, "<html>blocks access from your country</html>", Verdict.REJECTED, None),
        (DEPTH, 403, '{"code":-2015}', Verdict.REJECTED, None),
        (DEPTH, 429, '{"code":-1008}', Verdict.OVERLOADED, None),
        ("GET /sapi/v1/x", 429, '{"code":-1003}', Verdict.LIMITED, "sapi"),
        ("GET /sapi/v1/x", 418, '{"code":-1003}', Verdict.LIMITED, "ip"),
        (SPOT_ORDER, 429, '{"code":-1015}', Verdict.LIMITED, "orders_10s"),
        (SPOT_ORDER, 400, '{"code":-2010}', Verdict.REJECTED, None),
        (SPOT_ORDER, 400, '{"code":-1007}', Verdict.UNKNOWN, None),
        (SPOT_ORDER, 503, '{"code":-1008}', Verdict.UNKNOWN, None),
        (FUTURES_ORDER, 408, "", Verdict.UNKNOWN, None),
        (FUTURES_ORDER, 503, '{"code":-1008}', Verdict.OVERLOADED, None),
        (FUTURES_ORDER, 503, '{"msg":"Service Unavailable."}', Verdict.OVERLOADED, None),
        (FUTURES_ORDER, 503, "<h1>Service Unavailable</h1>", Verdict.UNKNOWN, None),
        (FUTURES_ORDER, 503, '{"msg":"Unknown error, check"}', Verdict.UNKNOWN, None),
        ("DELETE /fapi/v1/allOpenOrders", 200, '{"code":200}', Verdict.OK, None),
    ],
)
def test_verdict_and_scope(name, status, body, verdict, stops):
    reading, paused = read(name, status, body=body)

    assert (reading.verdict, paused) == (verdict, stops)
    assert (reading.outcome.fate is Fate.SUCCEEDED) == (verdict is Verdict.OK)


def test_partly_refused_batch_pauses_orders_but_is_not_to_be_resent():
    reading, paused = read("POST /fapi/v1/batchOrders", 200, body='[{"orderId":1},{"code":-1015}]')

    assert (reading.verdict, paused) == (Verdict.REJECTED, "orders_10s")


@pytest.mark.parametrize(
    "headers",
    [
        {"x-mbx-used-weight-1m": "77"},
        {"X-MBX-USED-WEIGHT-1M": 77},
        [(b"X-Mbx-Used-Weight-1m", b" 77")],
    ],
)
def test_usage_header_in_any_form(headers):
    assert read(DEPTH, 200, headers)[0].outcome.usage == {1: 77}


def test_inaccurate_header_is_not_read():
    reading, _ = read("GET /fapi/v1/ticker/bookTicker", 200, {"X-MBX-USED-WEIGHT-1M": "2000"})

    assert not reading.outcome.usage


@pytest.mark.parametrize("garbage", ["", "abc", "-5", "NaN", "inf", "1e99", "9" * 30, "3, 4", None])
def test_garbled_headers_are_ignored_and_a_ban_still_holds(garbage):
    headers = dict.fromkeys(["X-MBX-USED-WEIGHT-1M", "Retry-After", "Date"], garbage)

    outcome = read(DEPTH, 418, headers)[0].outcome

    assert (outcome.usage, outcome.venue_time_ns) == ({}, None)
    assert outcome.pause.duration_ns == 120 * SECOND


def test_end_of_a_ban_is_read_from_header_and_body():
    body = '{"code":-1003,"msg":"IP banned until 1800000000000."}'
    dates = {
        "Date": "Sat, 02 Jan 2027 10:00:00 GMT",
        "Retry-After": "Sat, 02 Jan 2027 10:00:40 GMT",
    }

    pause = read(DEPTH, 418, dates, body)[0].outcome.pause

    assert (pause.duration_ns, pause.until_venue_ns) == (40 * SECOND, 1_800_000_000 * SECOND)


def test_cached_reply_does_not_tell_the_time():
    headers = {"Date": "Sat, 02 Jan 2027 10:00:00 GMT"}

    assert read(DEPTH, 200, headers)[0].outcome.venue_time_ns
    assert not read(DEPTH, 200, headers | {"Age": "9"})[0].outcome.venue_time_ns


@given(
    st.integers(100, 599),
    st.dictionaries(st.sampled_from(["date", "retry-after", "x-mbx-used-weight-1m"]), st.text()),
    st.binary() | st.text(),
)
def test_any_reply_can_be_read(status, headers, body):
    reading, paused = read(SPOT_ORDER, status, headers, body)

    assert bool(paused) == (reading.verdict is Verdict.LIMITED)
