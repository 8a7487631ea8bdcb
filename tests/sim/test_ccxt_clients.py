"""Unmodified ccxt and ccxt.pro against every exchange, over real sockets."""

import asyncio

import ccxt
import ccxt.pro
import pytest

from tests.simulated import CREDENTIALS, point_at, simulator

VENUES = {
    "binance": ("binance", "{}/USDT"),
    "binance-usdm": ("binanceusdm", "{}/USDT:USDT"),
    "okx": ("okx", "{}/USDT"),
    "bybit": ("bybit", "{}/USDT"),
    "mexc": ("mexc", "{}/USDT"),
}
# These tests are about protocols, so nothing is throttled and the tightest limits are out of reach.
ROOMY = ("mexc.requests", "mexc.weight", "mexc.orders", "mexc.account", "okx.ws_dials")


@pytest.fixture(scope="module")
def sim():
    with simulator(*(f"--limit={name}=10000" for name in ROOMY), "--unfunded=broke") as process:
        yield process
        assert process.errors() == ""


@pytest.fixture(params=VENUES)
def venue(request):
    return request.param


def client(sim, venue, flavour=ccxt, **settings):
    exchange = getattr(flavour, VENUES[venue][0])(
        {**CREDENTIALS, "enableRateLimit": False, "timeout": 30_000, **settings}
    )
    return point_at(exchange, sim.url)


def pair(venue, base="BTC"):
    return VENUES[venue][1].format(base)


def look_up(exchange, order):
    params = {"acknowledged": True} if exchange.id == "bybit" else {}
    return exchange.fetch_order(order["id"], order["symbol"] or pair("bybit"), params)


def test_market_data(sim, venue):
    exchange, symbol = client(sim, venue), pair(venue)

    assert exchange.load_markets()[symbol]["precision"]["price"] == 0.01
    ticker = exchange.fetch_ticker(symbol)
    assert ticker["low"] <= ticker["last"] <= ticker["high"]
    assert ticker["percentage"] == pytest.approx(100 * ticker["change"] / ticker["open"], abs=0.01)
    assert exchange.fetch_tickers([symbol, pair(venue, "ETH")]).keys() == {
        symbol,
        pair(venue, "ETH"),
    }
    book = exchange.fetch_order_book(symbol, 50)
    assert (len(book["bids"]), len(book["asks"])) == (50, 50)
    assert book["bids"][0][0] == pytest.approx(ticker["last"], rel=0.01)
    assert len(exchange.fetch_ohlcv(symbol, "5m", limit=7)) == 7
    since = (exchange.fetch_time() // 3_600_000 - 100) * 3_600_000
    candles = exchange.fetch_ohlcv(symbol, "1h", since, 3)
    assert [candle[0] for candle in candles] == [since + hour * 3_600_000 for hour in range(3)]
    assert all(low <= close <= high for _, _, high, low, close, _ in candles)


def test_an_orders_life(sim, venue):
    exchange, symbol = client(sim, venue), pair(venue)
    before = exchange.fetch_balance()["USDT"]

    resting = exchange.create_order(symbol, "limit", "buy", 0.01, 40_000, {"clientOrderId": "a1"})
    (listed,) = exchange.fetch_open_orders(symbol)
    assert (listed["id"], listed["clientOrderId"], listed["price"]) == (resting["id"], "a1", 40_000)
    locked = exchange.fetch_balance()["USDT"]["used"] - before["used"]
    assert locked == pytest.approx(400 / 20 if venue == "binance-usdm" else 400)
    exchange.cancel_order(resting["id"], symbol)
    assert look_up(exchange, listed)["status"] == "canceled"
    with pytest.raises(ccxt.BadRequest if venue == "mexc" else ccxt.OrderNotFound):
        exchange.cancel_order(resting["id"], symbol)

    taken = look_up(exchange, exchange.create_order(symbol, "market", "buy", 0.01))
    assert (taken["status"], taken["filled"]) == ("closed", 0.01)
    assert taken["average"] == pytest.approx(60_000, rel=0.03)
    (trade,) = exchange.fetch_my_trades(symbol)
    assert (trade["order"], trade["amount"], trade["fee"]["cost"] > 0) == (taken["id"], 0.01, True)
    if venue == "binance-usdm":
        (position,) = exchange.fetch_positions([symbol])
        assert (position["side"], position["contracts"]) == ("long", 0.01)
    else:
        assert exchange.fetch_balance()["USDT"]["total"] == pytest.approx(
            before["total"] - taken["cost"]
        )


@pytest.mark.parametrize("venue", list(VENUES)[1:])
def test_batches(sim, venue):
    exchange, symbol = client(sim, venue), pair(venue, "ETH")
    orders = [
        {"symbol": symbol, "type": "limit", "side": "buy", "amount": 1, "price": price}
        for price in (2000, 2001, 2002, 1)
    ]

    placed = [order["id"] for order in exchange.create_orders(orders) if order["id"]]

    assert len(placed) == 3
    assert {order["id"] for order in exchange.fetch_open_orders(symbol)} == set(placed)
    if venue != "mexc":
        assert len(exchange.cancel_orders(placed[: 3 if venue == "okx" else 2], symbol)) >= 2
    if venue != "okx":
        exchange.cancel_all_orders(symbol)
    assert exchange.fetch_open_orders(symbol) == []


def short_of_funds(venue):
    # ccxt picks its table of futures errors by the host's name, so on loopback it has none.
    if venue == "binance-usdm":
        return pytest.raises(ccxt.ExchangeError, match="-2019")
    return pytest.raises(ccxt.InsufficientFunds)


def test_errors_become_ccxts_own(sim, venue):
    symbol = pair(venue, "SOL")

    with short_of_funds(venue):
        client(sim, venue, apiKey="broke").create_order(symbol, "limit", "buy", 1, 100)
    with pytest.raises(ccxt.AuthenticationError):
        client(sim, venue, secret="wrong").fetch_balance()


def test_a_non_ascii_symbol_is_signed_and_traded(sim, venue):
    exchange, symbol = client(sim, venue), pair(venue, "测试币")

    order = exchange.create_order(symbol, "limit", "buy", 10, 1)
    exchange.cancel_order(order["id"], symbol)

    assert sim.arrivals()[-1]["symbol"].startswith("测试币")


def test_streams_and_socket_orders(sim, venue):
    symbol = pair(venue, "XRP")

    async def session():
        async with client(sim, venue, ccxt.pro) as exchange, asyncio.timeout(60):
            ticker = await exchange.watch_ticker(symbol)
            assert ticker["symbol"] == symbol
            assert (ticker["last"] or ticker["bid"]) == pytest.approx(2, rel=0.03)
            if venue.startswith("binance"):
                assert (await exchange.watch_ohlcv(symbol, "1m"))[-1][0] % 60_000 == 0
            if venue == "mexc":
                return
            order = await exchange.create_order_ws(symbol, "limit", "buy", 10, 1)
            assert [each["id"] for each in await exchange.fetch_open_orders(symbol)] == [
                order["id"]
            ]
            await exchange.cancel_order_ws(order["id"], symbol)
            assert await exchange.fetch_open_orders(symbol) == []
            with short_of_funds(venue):
                await exchange.create_order_ws(symbol, "limit", "buy", 8_000_000, 1.1)

    if venue == "binance-usdm":
        exchange = client(sim, venue)
        exchange.set_leverage(1, symbol)
    asyncio.run(session())

    assert sim.report()["venues"][venue]["violations"] == 0
