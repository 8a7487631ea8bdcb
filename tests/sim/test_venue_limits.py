"""The limits of OKX, Bybit and MEXC, on virtual time."""

import json

import pytest

from paceline.sim import Request
from tests.sim.orders import BYBIT_BUY, LIMIT_BUY, OKX_BUY, last, place, read
from tests.simulated import VirtualVenue

CANDLES = "/okx/api/v5/market/candles", {"instId": "BTC-USDT", "limit": 1}


def okx_batch(world, orders):
    reply = world.send("POST", "/okx/api/v5/trade/batch-orders", orders)
    return reply.status, reply.json()["code"], [item["sCode"] for item in reply.json()["data"]]


def bybit_batch(world, size, category="spot"):
    batch = {"category": category, "request": [BYBIT_BUY] * size}
    return world.send("POST", "/bybit/v5/order/create-batch", batch)


def test_okx_counts_each_endpoint_apart_in_a_rolling_window():
    world = VirtualVenue()
    world.wait(1.5)
    assert {world.send("GET", *CANDLES).status for _ in range(40)} == {200}

    world.wait(1.999)
    refused = world.send("GET", *CANDLES)

    assert (refused.status, refused.json()["code"]) == (429, "50011")
    assert "Retry-After" not in refused.headers
    assert read(world, "okx").status == 200
    world.wait(0.001)
    assert world.send("GET", *CANDLES).status == 200


def test_okx_counts_orders_by_account_and_instrument_and_refuses_inside_a_200():
    world = VirtualVenue(accounts={"other": "sub"})
    assert {place(world, "okx").json()["code"] for _ in range(60)} == {"0"}

    refused = place(world, "okx", key="another key of the same account")

    assert (refused.status, refused.json()["data"][0]["sCode"]) == (200, "50011")
    assert last(world).refused_by == "POST:trade/order@main/ETH-USDT"
    assert place(world, "okx", {"instId": "BNB-USDT", "px": "500"}).json()["code"] == "0"
    assert place(world, "okx", key="other").json()["code"] == "0"
    assert world.report("okx")["violations"] == 1


def test_an_okx_batch_counts_orders_and_a_batch_of_one_is_a_single():
    world = VirtualVenue(limits={"okx.POST:trade/batch-orders": 3, "okx.POST:trade/order": 1})

    assert okx_batch(world, [OKX_BUY] * 5) == (200, "2", ["0", "0", "0", "50011", "50011"])
    assert okx_batch(world, [OKX_BUY]) == (200, "0", ["0"])
    assert okx_batch(world, [OKX_BUY]) == (200, "1", ["50011"])
    assert okx_batch(world, [OKX_BUY] * 21) == (429, "50011", [])
    assert world.report("okx")["orders"] == 4


def test_okx_spares_spot_the_subaccount_limit():
    world = VirtualVenue(limits={"okx.subaccount_orders": 1})
    swaps = [OKX_BUY | {"instId": f"{coin}-USDT-SWAP"} for coin in ("BTC", "ETH")]

    assert okx_batch(world, [*swaps, OKX_BUY])[2] == ["51001", "50061", "0"]


def test_okx_counts_options_by_family():
    world = VirtualVenue(limits={"okx.POST:trade/batch-orders": 1})
    options = [OKX_BUY | {"instId": f"BTC-USD-270625-{strike}-C"} for strike in (50000, 60000)]

    assert okx_batch(world, options)[2] == ["51001", "50011"]


def test_bybit_counts_down_in_its_headers_and_refuses_inside_a_200():
    world = VirtualVenue()
    first = place(world, "bybit").headers
    assert (first["X-Bapi-Limit"], first["X-Bapi-Limit-Status"]) == ("20", "19")
    assert int(first["X-Bapi-Limit-Reset-Timestamp"]) == world.now_ms
    for _ in range(19):
        place(world, "bybit")
    world.wait(0.4)

    refused = place(world, "bybit")

    assert (refused.status, refused.json()["retCode"]) == (200, 10006)
    assert refused.headers["X-Bapi-Limit-Status"] == "0"
    assert int(refused.headers["X-Bapi-Limit-Reset-Timestamp"]) == world.now_ms + 600
    world.wait(0.6)
    assert place(world, "bybit").json()["retCode"] == 0


def test_bybit_keeps_categories_apart_but_for_linear_and_inverse():
    world = VirtualVenue()

    replies = [place(world, "bybit", {"category": c}) for c in ("linear", "inverse", "option")]

    assert [reply.headers["X-Bapi-Limit-Status"] for reply in replies] == ["9", "8", "9"]


def test_a_bybit_batch_passes_as_far_as_it_fits_and_leaves_singles_alone():
    world = VirtualVenue()
    bybit_batch(world, 10)
    bybit_batch(world, 5)

    reply = bybit_batch(world, 8).json()

    assert reply["retCode"] == 0
    assert [item["code"] for item in reply["retExtInfo"]["list"]] == [0] * 5 + [10006] * 3
    assert last(world).charges == {"ip": 1, "POST:order/create-batch:spot@main": 5}
    assert place(world, "bybit").headers["X-Bapi-Limit-Status"] == "19"
    assert bybit_batch(world, 8, "option").headers["X-Bapi-Limit-Status"] == "9"


def test_bybit_bans_the_ip_for_ten_minutes_at_the_first_breach():
    world = VirtualVenue()
    assert {read(world, "bybit").status for _ in range(600)} == {200}

    banned = read(world, "bybit")

    assert (banned.status, banned.body) == (403, b"access too frequent")
    world.wait(599)
    assert place(world, "bybit").status == 403
    world.wait(1)
    assert place(world, "bybit").status == 200
    assert (world.report("bybit")["bans"], world.report("bybit")["violations"]) == (1, 2)


def test_a_bybit_get_with_a_body_gets_a_403_that_is_no_ban():
    world = VirtualVenue()

    assert world.sim.handle(Request("GET", "/bybit/v5/market/time", body=b"{}")).status == 403
    assert (read(world, "bybit").status, world.report("bybit")["violations"]) == (200, 0)


def test_mexc_has_one_pool_of_weight_and_says_nothing_of_it():
    world = VirtualVenue()
    for _ in range(12):
        assert set(world.send("GET", "/mexc/api/v3/exchangeInfo").headers) == {
            "Content-Type",
            "Date",
        }
    world.wait(4)

    refused = read(world, "mexc")

    assert (refused.status, refused.headers["Retry-After"]) == (429, "6")


def test_mexc_cancels_and_batches_spend_the_same_twelve_a_second_as_orders():
    world = VirtualVenue()
    world.send("POST", "/mexc/api/v3/batchOrders", {"batchOrders": json.dumps([LIMIT_BUY] * 20)})
    for _ in range(10):
        place(world, "mexc")

    statuses = [world.send("DELETE", "/mexc/api/v3/order/all").status for _ in range(2)]

    assert (statuses, last(world).refused_by) == ([200, 429], "orders@main")
    assert world.report("mexc")["orders"] == 30


@pytest.mark.parametrize(("path", "allowed"), [("account", 2), ("ping", 20)])
def test_mexc_caps_requests_in_a_second(path, allowed):
    world = VirtualVenue()

    statuses = [world.send("GET", f"/mexc/api/v3/{path}").status for _ in range(allowed + 1)]

    assert statuses == [200] * allowed + [429]


def test_mexc_bans_a_client_that_sends_on_after_a_refusal():
    world = VirtualVenue()
    for _ in range(100):
        reply = read(world, "mexc")
        if reply.status == 418:
            break
        world.wait(0.025)

    assert (reply.status, reply.headers["Retry-After"]) == (418, "120")
