from decimal import Decimal

import pytest

from paceline.sim import account
from tests.simulated import VirtualVenue


@pytest.fixture
def venue():
    return VirtualVenue()


def place(venue, **params):
    order = {"symbol": "ETHUSDT", "side": "BUY", "type": "LIMIT", "quantity": "1"} | params
    if order["type"] == "LIMIT":
        order = {"timeInForce": "GTC", "price": "2000"} | order
    sent = {name: value for name, value in order.items() if value is not None}
    return venue.signed("POST", "/api/v3/order", **sent).json()


def look_up(venue, **params):
    return venue.signed("GET", "/api/v3/order", symbol="ETHUSDT", **params).json()


def book(venue, side):
    levels = venue.get("/api/v3/depth", symbol="ETHUSDT").json()[side]
    return [(Decimal(price), Decimal(size)) for price, size in levels]


def balance(venue, asset):
    balances = venue.signed("GET", "/api/v3/account").json()["balances"]
    held = next(row for row in balances if row["asset"] == asset)
    return Decimal(held["free"]), Decimal(held["locked"])


def test_a_market_order_walks_the_book_that_depth_shows_and_pays_a_fee(venue):
    (first_price, first_size), (second_price, _) = book(venue, "asks")[:2]
    extra = Decimal("0.01")
    (usdt, _), (eth, _) = balance(venue, "USDT"), balance(venue, "ETH")

    order = place(venue, type="MARKET", quantity=first_size + extra)

    cost = first_price * first_size + second_price * extra
    assert (order["status"], Decimal(order["cummulativeQuoteQty"])) == ("FILLED", cost)
    assert balance(venue, "USDT") == (usdt - cost, 0)
    assert balance(venue, "ETH") == (eth + (first_size + extra) * Decimal("0.999"), 0)


def test_a_market_order_can_be_sized_in_the_quote_asset(venue):
    order = place(venue, type="MARKET", quantity=None, quoteOrderQty="5000")

    assert 4999 < Decimal(order["cummulativeQuoteQty"]) <= 5000


def test_a_resting_order_locks_funds_until_it_is_canceled(venue):
    free, _ = balance(venue, "USDT")
    order = place(venue, newClientOrderId="mine")
    assert balance(venue, "USDT") == (free - 2000, 2000)

    cancel = {"symbol": "ETHUSDT", "origClientOrderId": "mine"}
    canceled = venue.signed("DELETE", "/api/v3/order", **cancel).json()

    assert canceled["origClientOrderId"] == "mine" != canceled["clientOrderId"]
    assert look_up(venue, orderId=order["orderId"])["status"] == "CANCELED"
    assert balance(venue, "USDT") == (free, 0)
    assert venue.signed("DELETE", "/api/v3/order", **cancel).json()["code"] == -2011


@pytest.mark.parametrize("seed", range(3))
def test_resting_orders_fill_at_their_own_price_once_the_market_crosses(seed):
    venue = VirtualVenue(seed)
    prices = {"BUY": book(venue, "bids")[0][0], "SELL": book(venue, "asks")[0][0]}
    far = place(venue)
    assert {place(venue, side=side, price=prices[side])["status"] for side in prices} == {"NEW"}

    venue.wait(30 * 3600)

    trades = venue.signed("GET", "/api/v3/myTrades", symbol="ETHUSDT").json()
    assert {"BUY" if t["isBuyer"] else "SELL": Decimal(t["price"]) for t in trades} == prices
    assert all(trade["isMaker"] for trade in trades)
    assert look_up(venue, orderId=far["orderId"])["status"] == "NEW"
    assert balance(venue, "ETH")[1] == 0


@pytest.mark.parametrize(
    ("time_in_force", "status", "trades"),
    [("GTC", "PARTIALLY_FILLED", True), ("IOC", "EXPIRED", True), ("FOK", "EXPIRED", False)],
)
def test_time_in_force_decides_what_happens_to_the_remainder(venue, time_in_force, status, trades):
    price, size = book(venue, "asks")[0]

    order = place(venue, price=price, quantity=size + 1, timeInForce=time_in_force)

    assert (order["status"], Decimal(order["executedQty"])) == (status, size if trades else 0)


@pytest.mark.parametrize(
    ("params", "code", "words"),
    [
        ({"price": "2000.001"}, -1013, "PRICE_FILTER"),
        ({"price": "100"}, -1013, "PERCENT_PRICE"),
        ({"quantity": "1.00001"}, -1013, "LOT_SIZE"),
        ({"quantity": "0.001"}, -1013, "NOTIONAL"),
        ({"quantity": "0.30000000000000004"}, -1111, "precision"),
        ({"quantity": "1e-3"}, -1100, "quantity"),
        ({"quantity": "1000"}, -2010, "insufficient"),
        ({"type": "LIMIT_MAKER", "price": "4000"}, -2010, "immediately match"),
        ({"price": None}, -1102, "price"),
        ({"symbol": "NOPE"}, -1121, "symbol"),
        ({"side": "UP"}, -1117, "side"),
        ({"newClientOrderId": "no spaces"}, -1100, "newClientOrderId"),
    ],
)
def test_a_bad_order_is_rejected_and_changes_nothing(venue, params, code, words):
    before = balance(venue, "USDT")

    rejection = place(venue, **params)

    assert rejection["code"] == code
    assert words in rejection["msg"]
    assert balance(venue, "USDT") == before


def test_open_orders_are_capped_per_symbol():
    venue = VirtualVenue(limits={"orders_10s": 1000})
    replies = [place(venue, quantity="0.01") for _ in range(201)]

    assert replies[-2]["status"] == "NEW"
    assert "MAX_NUM_ORDERS" in replies[-1]["msg"]


def test_a_client_id_is_unique_only_among_open_orders(venue):
    place(venue, newClientOrderId="open")
    place(venue, newClientOrderId="filled", type="MARKET")

    assert place(venue, newClientOrderId="open")["msg"] == "Duplicate order sent."
    assert place(venue, newClientOrderId="filled", type="MARKET")["status"] == "FILLED"
    report = venue.sim.report()
    assert (report["duplicates_rejected"], report["duplicate_orders"]) == (1, 1)


def test_old_orders_are_forgotten_but_open_ones_are_not(monkeypatch):
    monkeypatch.setattr(account, "ORDERS_KEPT", 3)
    venue = VirtualVenue()
    resting = place(venue)
    filled = [place(venue, type="MARKET", quantity="0.01")["orderId"] for _ in range(5)]

    listed = venue.signed("GET", "/api/v3/allOrders", symbol="ETHUSDT").json()

    assert [order["orderId"] for order in listed] == [resting["orderId"], *filled[2:]]
    assert look_up(venue, orderId=filled[0])["code"] == -2013


def test_every_book_is_full_ordered_and_uncrossed_at_any_hour(venue):
    symbols = [row["symbol"] for row in venue.get("/api/v3/ticker/price").json()]
    for symbol in symbols * 2:
        venue.wait(9000)
        depth = venue.get("/api/v3/depth", symbol=symbol, limit=5000).json()
        prices = [float(price) for price, _ in [*reversed(depth["bids"]), *depth["asks"]]]
        assert len(prices) == 10_000
        assert prices == sorted(set(prices))
        assert prices[0] > 0


def test_candles_join_up_and_end_at_the_last_price(venue):
    venue.wait(90)

    candles = venue.get("/api/v3/klines", symbol="ETHUSDT", interval="1m", limit=3).json()
    paged = venue.get(
        "/api/v3/klines", symbol="ETHUSDT", interval="1m", limit=1, startTime=candles[0][0] + 1
    ).json()

    assert [venue.now_ms - candle[0] for candle in candles] == [150_000, 90_000, 30_000]
    assert candles[0][4] == candles[1][1]
    assert candles[-1][4] == venue.get("/api/v3/ticker/price", symbol="ETHUSDT").json()["price"]
    assert paged == [candles[1]]
