"""Signatures, order ids and futures positions on the venues beyond Binance spot."""

import json
from decimal import Decimal

import pytest

from paceline.sim import Request
from tests.sim.orders import ORDERS, last, place
from tests.simulated import VirtualVenue, signed_request

OKX_STAMP, OKX_MS = "2020-12-08T09:08:57.715Z", 1607418537715
OKX_HEADERS = {"OK-ACCESS-KEY": "k", "OK-ACCESS-PASSPHRASE": "p", "OK-ACCESS-TIMESTAMP": OKX_STAMP}
BYBIT_HEADERS = {
    "X-BAPI-API-KEY": "testkey",
    "X-BAPI-TIMESTAMP": "1700000000000",
    "X-BAPI-RECV-WINDOW": "5000",
}


def test_signatures_made_by_the_vendors_libraries_pass():
    okx = OKX_HEADERS | {"OK-ACCESS-SIGN": "tIo2xfZqxiQFcz9betm1JatDBrl8kfcdIERDUPL6kR0="}
    bybit = BYBIT_HEADERS | {
        "X-BAPI-SIGN": "76cc6d21e4a0d1c6fad7b9255a2e953fbe59e27011c2ae782229c3b89907a039"
    }
    for now_ms, target, headers in [
        (OKX_MS, "/okx/api/v5/account/balance?ccy=BTC", okx),
        (1700000000000, "/bybit/v5/order/realtime?category=spot&symbol=BTCUSDT", bybit),
    ]:
        world = VirtualVenue()
        world.now_ns = now_ms * 10**6

        assert world.sim.handle(Request("GET", target, headers)).status == 200
        assert last(world).code is None


@pytest.mark.parametrize(("venue", "code"), [("okx", 50113), ("bybit", 10004), ("mexc", 700002)])
def test_a_signature_covers_the_bytes_and_not_their_meaning(venue, code):
    world = VirtualVenue()
    order = signed_request("POST", *ORDERS[venue], at_ms=world.now_ms)
    order.target = order.target.replace("ETH", "%45TH")
    order.body = order.body.replace(b": ", b":")

    world.sim.handle(order)

    assert (last(world).code, world.report(venue)["bad_signatures"]) == (code, 1)


@pytest.mark.parametrize(
    ("venue", "oldest_ms", "newest_ms", "code"),
    [("okx", 30_000, 29_999, 50102), ("bybit", 5000, 999, 10002), ("mexc", 5000, 999, 700003)],
)
def test_a_timestamp_must_be_within_the_venues_window(venue, oldest_ms, newest_ms, code):
    world = VirtualVenue()
    for offset_ms in (-oldest_ms - 1, -oldest_ms, newest_ms, newest_ms + 1):
        world.sim.handle(signed_request("POST", *ORDERS[venue], at_ms=world.now_ms + offset_ms))

    assert [arrival.code for arrival in world.sim.arrivals()] == [code, None, None, code]


def test_an_okx_order_past_its_deadline_is_not_placed():
    world = VirtualVenue()
    order = signed_request("POST", *ORDERS["okx"], at_ms=world.now_ms)
    order.headers = {**order.headers, "expTime": str(world.now_ms - 1)}

    assert world.sim.handle(order).json()["data"][0]["sCode"] == "50036"


@pytest.mark.parametrize(
    ("venue", "fills", "doubles"),
    [
        ("binance-usdm", {"newClientOrderId": "a1", "price": "3500"}, True),
        ("okx", {"clOrdId": "a1", "px": "3500"}, True),
        ("mexc", {"newClientOrderId": "a1", "price": "3500"}, True),
        ("bybit", {"orderLinkId": "a1", "price": "3500"}, False),
    ],
)
def test_a_resend_after_a_fill_trades_twice_except_on_bybit(venue, fills, doubles):
    world = VirtualVenue()
    for _ in range(2):
        place(world, venue, fills)

    report = world.report(venue)
    assert (report["duplicate_orders"], report["duplicates_rejected"]) == (doubles, not doubles)


def test_a_crossing_post_only_order_is_accepted_and_cancelled_on_bybit():
    world = VirtualVenue()
    ids = place(world, "bybit", {"timeInForce": "PostOnly", "price": "3500"}).json()["result"]

    found = world.send("GET", "/bybit/v5/order/realtime", {"category": "spot", **ids}).json()

    (order,) = found["result"]["list"]
    assert (order["orderStatus"], order["cumExecQty"]) == ("Cancelled", "0")


def test_an_okx_market_buy_is_sized_in_the_quote_asset():
    world = VirtualVenue()
    (placed,) = place(world, "okx", {"ordType": "market", "sz": "300", "px": ""}).json()["data"]

    ids = {"instId": "ETH-USDT", "ordId": placed["ordId"]}
    (order,) = world.send("GET", "/okx/api/v5/trade/order", ids).json()["data"]

    assert (order["sz"], order["state"]) == ("300", "filled")
    assert 299 < float(order["accFillSz"]) * float(order["avgPx"]) <= 300


def test_bybit_pages_through_open_orders_newest_first():
    world = VirtualVenue()
    ids = [place(world, "bybit").json()["result"]["orderId"] for _ in range(5)]

    listed, cursor = [], None
    while cursor != "":
        query = {"category": "spot", "limit": 2, "cursor": cursor or ""}
        page = world.send("GET", "/bybit/v5/order/realtime", query).json()["result"]
        listed += [order["orderId"] for order in page["list"]]
        cursor = page["nextPageCursor"]

    assert listed == ids[::-1]


def futures(world, path, **params):
    return world.send("GET", f"/binance-usdm/fapi/{path}", params).json()


def trade(world, side, quantity, **params):
    order = {"symbol": "ETHUSDT", "type": "MARKET", "side": side, "quantity": quantity} | params
    return world.send("POST", "/binance-usdm/fapi/v1/order", order).json()


def test_closing_a_position_books_its_profit_less_fees():
    world = VirtualVenue()
    trade(world, "BUY", "2")
    world.wait(600)
    trade(world, "SELL", "3")
    assert futures(world, "v3/positionRisk")[0]["positionAmt"] == "-1"
    world.wait(600)
    trade(world, "BUY", "1")

    trades = futures(world, "v1/userTrades", symbol="ETHUSDT")

    flow = sum(Decimal(t["quoteQty"]) * (-1 if t["buyer"] else 1) for t in trades)
    fees = sum(Decimal(t["commission"]) for t in trades)
    assert Decimal(futures(world, "v3/balance")[0]["balance"]) == 1_000_000 + flow - fees
    assert futures(world, "v3/positionRisk") == []


def test_a_reduce_only_order_never_opens_or_flips_a_position():
    world = VirtualVenue()
    assert trade(world, "SELL", "1", reduceOnly="true")["code"] == -2022
    trade(world, "BUY", "1")

    closed = trade(world, "SELL", "5", reduceOnly="true", newOrderRespType="RESULT")

    assert (closed["executedQty"], futures(world, "v3/positionRisk")) == ("1", [])


def test_a_futures_batch_costs_five_and_one_and_its_orders_fail_alone():
    world = VirtualVenue()
    order = ORDERS["binance-usdm"][1]
    batch = json.dumps([order, order | {"timeInForce": "GTX", "price": "3500"}])

    reply = world.send("POST", "/binance-usdm/fapi/v1/batchOrders", {"batchOrders": batch})

    assert [item.get("code") for item in reply.json()] == [None, -5022]
    assert last(world).charges == {"weight": 5, "orders_10s@main": 5, "orders_1m@main": 1}
