"""Prices and replies of OKX, Bybit, MEXC, Jupiter and Solana."""

import json

import pytest

from paceline.clock import SECOND
from paceline.config import Config
from paceline.ledger import Lane
from paceline.rules import ReplyReader, Rulebook, Verdict, as_params
from tests.rules.test_prices import TABLES, cases

BOOK = Rulebook(Config())
PLACE, BATCH = "POST /api/v5/trade/order", "POST /api/v5/trade/batch-orders"
needs_tables = pytest.mark.skipif(not TABLES.exists(), reason="the published tables are not here")


def published(file):
    return json.loads((TABLES / file).read_text())["endpoints"]


def price(venue, call, params=None):
    params = as_params(params)
    return BOOK.endpoint(venue, *call.split()).resolve(params).price(params)


def counters(venue, call, params=None):
    return {(limit, counter): units for limit, units, counter in price(venue, call, params).parts}


def read(venue, call, status, body, headers=None, params=None):
    limits = ["ip", *(cost.limit for cost in price(venue, call, params).parts)]
    body = body if isinstance(body, str) else json.dumps(body)
    reading = ReplyReader(BOOK.endpoint(venue, *call.split()), limits).read(status, headers, body)
    return reading, reading.outcome.pause and limits[reading.outcome.pause.position]


@needs_tables
def test_okx_has_every_published_limit():
    limits = BOOK.venue("okx").rules.limits
    for row in published("okx_endpoints.json"):
        limit = limits[f"{row['method']} {row['path']}"]
        if row["limit"] is None:
            assert limit.capacity / limit.period_s <= 1.01 * row["ccxt_per_2s"] / 2, row
            continue
        owner, *per = row["scope"].split("+")
        assert (limit.capacity, limit.period_s) == (row["limit"], row["window_s"]), row
        assert (limit.scope == "account", list(limit.per)) == (owner == "uid", per), row
        assert limit.each == (row["unit"] == "orders"), row


@needs_tables
def test_bybit_allows_no_more_than_is_published():
    limits = BOOK.venue("bybit").rules.limits
    for row in published("bybit_endpoints.json"):
        assert BOOK.endpoint("bybit", row["method"], row["path"]).known, row
        for category, capacity in row.get("by_category", {"": row["limit"]}).items():
            costs = price("bybit", f"{row['method']} {row['path']}", {"category": category}).costs
            own = limits[next(iter(costs))]
            assert costs["requests"] == 1
            assert capacity is None or (own.capacity, own.period_s) == (capacity, row["window_s"])


@needs_tables
def test_mexc_has_every_published_weight():
    for row in published("mexc_spot_endpoints.json"):
        for params, weight in cases(row["weight"] or 8):
            costs = price("mexc", f"{row['method']} {row['path']}", params).costs
            assert (costs["weight"], costs.get("orders")) == (weight, row["orders"].get("1s")), row


def test_okx_counts_a_batch_by_order_and_instrument():
    orders = [{"instId": name} for name in ("BTC-USDT", "BTC-USDT", "ETH-USDT-SWAP")]

    assert counters("okx", BATCH, orders) == counters("okx", BATCH, json.dumps(orders))
    assert counters("okx", BATCH, orders) == {
        (BATCH, "btc-usdt"): 2,
        (BATCH, "eth-usdt-swap"): 1,
        ("sub_account", ""): 1,
    }
    assert counters("okx", BATCH, orders[:1]) == {(PLACE, "btc-usdt"): 1}


def test_okx_options_share_their_familys_counter():
    call, put = ({"instId": f"BTC-USD-270326-{end}"} for end in ("50000-C", "90000-P"))

    assert counters("okx", BATCH, [call, put])[BATCH, "btc-usd"] == 2


@pytest.mark.parametrize(
    ("category", "costs"),
    [
        ("spot", {"create_batch_spot": 3}),
        ("linear", {"create_batch_futures": 3}),
        ("inverse", {"create_batch_futures": 3}),
        ("option", {"create_batch_option": 1}),
    ],
)
def test_bybit_counts_by_category(category, costs):
    body = {"category": category, "request": [{"symbol": "A"}] * 3}

    assert price("bybit", "POST /v5/order/create-batch", body).costs == costs | {"requests": 1}


@pytest.mark.parametrize(
    ("venue", "call", "params", "lane"),
    [
        ("okx", PLACE, {"instId": "A-B-SWAP", "reduceOnly": True}, Lane.EXIT),
        ("okx", BATCH, [{"reduceOnly": "true"}, {"side": "buy"}], Lane.ORDER),
        ("okx", "POST /api/v5/trade/order-algo", "ordType=conditional&slTriggerPx=1", Lane.EXIT),
        ("okx", "POST /api/v5/trade/order-algo", "ordType=conditional&tpTriggerPx=1", Lane.ORDER),
        ("bybit", "POST /v5/order/create", {"positionIdx": 1, "side": "Sell"}, Lane.EXIT),
        ("bybit", "POST /v5/order/create", {"positionIdx": 1, "side": "Buy"}, Lane.ORDER),
        ("mexc", "DELETE /api/v3/order", {}, Lane.EXIT),
        ("solana", "POST /", {"method": "sendTransaction"}, Lane.ORDER),
        ("solana", "POST /getSignatureStatuses", {}, Lane.STATUS),
        ("jupiter", "GET /swap/v2/build", {}, Lane.ORDER),
    ],
)
def test_lanes(venue, call, params, lane):
    assert price(venue, call, params).lane == lane


def test_solana_counts_each_method_of_a_batch_and_ignores_the_path():
    batch = [{"method": name} for name in ("getSlot", "getSlot", "getHealth")]

    assert counters("solana", "POST /v2/secret", batch) == {
        ("requests", ""): 3,
        ("method", "getslot"): 2,
        ("method", "gethealth"): 1,
    }
    assert BOOK.endpoint("solana", "POST", "/v2/secret").name == "POST /"


@pytest.mark.parametrize(
    ("venue", "call", "status", "body", "verdict", "stops"),
    [
        ("okx", PLACE, 200, {"code": "50011"}, "limited", PLACE),
        ("okx", PLACE, 429, "", "limited", PLACE),
        ("okx", PLACE, 200, {"code": "1", "data": [{"sCode": "50011"}]}, "limited", PLACE),
        ("okx", PLACE, 429, {"code": "50013"}, "overloaded", None),
        ("okx", PLACE, 400, {"code": "50004"}, "unknown", None),
        ("okx", PLACE, 200, {"code": "0", "data": [{"sCode": "0"}]}, "ok", None),
        ("bybit", "POST /v5/order/create", 200, {"retCode": 10006}, "limited", "create_futures"),
        ("bybit", "GET /v5/market/kline", 200, {"retCode": 10006}, "limited", "unpublished"),
        ("bybit", "GET /v5/market/kline", 403, "access too frequent", "limited", "ip"),
        ("bybit", "GET /v5/market/kline", 403, "blocked from your country", "rejected", None),
        ("bybit", "POST /v5/order/create", 429, "", "overloaded", None),
        ("bybit", "POST /v5/order/create", 200, {"retCode": 170007}, "unknown", None),
        ("mexc", "GET /api/v3/depth", 200, {"code": 510}, "limited", "ip"),
        ("mexc", "POST /api/v3/order", 504, "", "unknown", None),
        ("jupiter", "GET /swap/v1/quote", 429, {"code": 429}, "limited", "requests"),
        ("jupiter", "GET /swap/v1/quote", 400, {"error": "no route"}, "rejected", None),
        ("solana", "POST /", 429, "", "limited", "ip"),
    ],
)
def test_replies(venue, call, status, body, verdict, stops):
    reading, stopped = read(venue, call, status, body)

    assert (reading.verdict, stopped) == (Verdict(verdict), stops)


@pytest.mark.parametrize(
    ("other", "verdict"), [("0", Verdict.REJECTED), ("51149", Verdict.UNKNOWN)]
)
def test_partly_refused_batch_pauses_and_is_never_resent(other, verdict):
    body = {"code": "2", "data": [{"sCode": other}, {"sCode": "50011"}]}

    reading, stopped = read("okx", BATCH, 200, body, params=[{"instId": "A-B"}] * 2)

    assert (reading.verdict, stopped) == (verdict, BATCH)


def test_bybits_ban_lasts_ten_minutes():
    reading, _ = read("bybit", "GET /v5/market/time", 403, "")

    assert reading.outcome.pause.duration_ns == 600 * SECOND


@pytest.mark.parametrize(
    ("venue", "call", "headers", "usage", "capacity"),
    [
        ("bybit", "GET /v5/order/realtime", {"X-Bapi-Limit": 40, "X-Bapi-Limit-Status": 9}, 31, 40),
        ("bybit", "GET /v5/order/realtime", {"X-Bapi-Limit-Status": "49"}, 1, None),
        ("bybit", "GET /v5/order/realtime", {"X-Bapi-Limit": "0"}, None, None),
        ("bybit", "GET /v5/order/realtime", {"X-Bapi-Limit": "x"}, None, None),
        (
            "jupiter",
            "GET /swap/v1/quote",
            {"x-ratelimit-current": "62", "x-ratelimit-remaining": "-2"},
            62,
            60,
        ),
    ],
)
def test_two_headers_give_the_third(venue, call, headers, usage, capacity):
    outcome = read(venue, call, 200, "", headers)[0].outcome

    assert (outcome.usage.get(1), outcome.capacities.get(1)) == (usage, capacity)
