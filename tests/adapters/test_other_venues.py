"""A ccxt venue with no rules file, against a server that says what each test wants."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import ccxt
import pytest

import paceline

MARKET = {"id": "XBTUSD", "symbol": "BTC/USD", "base": "BTC", "quote": "USD", "spot": True}
BUY = ("BTC/USD", "limit", "buy", 1, 100)


class Kraken(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        result = {"unixtime": 1, "txid": ["A"], "descr": {}, "count": 1}
        body = json.dumps({"error": self.server.errors, "result": result}).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Kraken) as running:
        running.paths, running.errors, running.status = [], [], 200
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def connect(server, **settings):
    exchange = ccxt.kraken({"apiKey": "k", "secret": "c2VjcmV0", "timeout": 500} | settings)
    url = f"http://127.0.0.1:{server.server_port}"
    exchange.urls["api"] = dict.fromkeys(exchange.urls["api"], url)
    exchange.set_markets([MARKET | {"precision": {"amount": 0.01, "price": 0.1}}])
    return paceline.govern(exchange)


def until_refused(call):
    for count in range(100):
        try:
            call()
        except paceline.Refused:
            return count
    raise AssertionError("never refused")


def test_objects_share_ccxts_pace_and_orders_and_exits_have_room_left(server):
    Path("paceline.toml").write_text(
        "[venues.kraken.limits.second]\ncapacity = 1000\nperiod_s = 60"
    )
    first, second = (connect(server, rateLimit=10) for _ in range(2))

    with paceline.lane("status"):
        assert until_refused(first.fetch_time) == 9
        assert until_refused(second.fetch_time) == 0
    second.cancel_order("A", "BTC/USD")

    assert server.paths[-1] == "/0/private/CancelOrder"


def test_limit_error_inside_200_stops_every_object_until_reset(server):
    server.errors = ["EAPI:Rate limit exceeded"]
    with pytest.raises((ccxt.DDoSProtection, ccxt.RateLimitExceeded)):
        connect(server).fetch_time()

    with pytest.raises(paceline.Refused, match="told us to stop"):
        connect(server).create_order(*BUY)
    assert len(server.paths) == 1
    assert paceline.Governor().reset("kraken")


def test_order_is_not_resent_after_an_unclear_answer(server):
    server.status = 502

    with pytest.raises(ccxt.ExchangeNotAvailable):
        connect(server, options={"maxRetriesOnFailure": 3}).createOrder(*BUY)

    assert server.paths == ["/0/private/AddOrder"]


def test_unfunded_bot_is_paused_but_may_reduce(server):
    server.errors = ["EOrder:Insufficient funds"]
    exchange = connect(server, rateLimit=10)
    for _ in range(10):
        with pytest.raises(ccxt.InsufficientFunds):
            exchange.create_order(*BUY)

    with pytest.raises(paceline.Refused, match="in a row"):
        exchange.create_order(*BUY)
    with pytest.raises(ccxt.InsufficientFunds):
        exchange.create_order(*BUY, {"reduceOnly": True})


def test_order_refused_in_words_stops_new_orders_but_no_cancel(server):
    exchange = connect(server, rateLimit=10)
    server.errors = ["EAPI:Rate limit exceeded"]
    with pytest.raises((ccxt.DDoSProtection, ccxt.RateLimitExceeded)):
        exchange.create_order(*BUY)
    server.errors = []

    with pytest.raises(paceline.Refused):
        exchange.create_order(*BUY)
    exchange.cancel_order("A", "BTC/USD")

    assert server.paths == ["/0/private/AddOrder", "/0/private/CancelOrder"]


def test_exit_has_a_slot_on_a_venue_of_one_call_a_minute(server):
    exchange = connect(server, rateLimit=60_000, enableRateLimit=False)

    assert until_refused(exchange.fetch_time) == 1
    exchange.cancel_order("A", "BTC/USD")

    assert len(server.paths) == 2
