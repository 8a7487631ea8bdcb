"""What operators meet, with real clients and the simulator on either side of the proxy."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import ccxt
import pytest

import paceline
from tests.proxy.rig import ONE_AT_A_TIME, Call, upstreams_of
from tests.simulated import CREDENTIALS, point_at, simulator


def unthrottled(proxy, **settings):
    return point_at(ccxt.binance({"enableRateLimit": False, **settings}), proxy.url)


def test_six_bots_refresh_overlapping_candles_at_150_percent_of_the_budget(launch):
    budget = round(6 * 48 * 2 / 1.5)
    with simulator("--pairs", 80, "--limit", f"weight={budget}") as sim:
        config = f"{ONE_AT_A_TIME}\n[venues.binance.limits.weight]\ncapacity = {budget}"
        proxy = launch(config=config, upstreams=upstreams_of(sim))
        listed = Call(sim.url, "/binance/api/v3/exchangeInfo").answer().json["symbols"]
        queries = [urlencode({"symbol": s["symbol"], "interval": "5m", "limit": 2}) for s in listed]

        # The candle closes while the budget is busy.
        ping = ("binance", "GET", "/api/v3/ping")
        with paceline.Governor().permit(*ping, base_url=sim.url):
            calls = [
                proxy.start(
                    f"/bot/b{bot}/binance/api/v3/klines?{query}",
                    "GET",
                    {"X-Paceline-Timeout": "99"},
                )
                for bot in range(6)
                for query in queries[bot : bot + 48]
            ]
            proxy.await_waiting(6 * 48)

        assert {call.answer().status for call in calls} == {200}
        fetched = Counter(a["symbol"] for a in sim.arrivals() if a["path"].endswith("klines"))
        assert (len(fetched), set(fetched.values())) == (53, {1})
        assert sim.report()["violations"] == 0


def test_four_bots_that_start_together_fetch_the_instruments_once(launch):
    with simulator() as sim, ThreadPoolExecutor(4) as pool:
        proxy = launch(upstreams=upstreams_of(sim))

        markets = list(pool.map(ccxt.binance.load_markets, [unthrottled(proxy) for _ in range(4)]))

        assert all("BTC/USDT" in found for found in markets)
        assert [a["path"] for a in sim.arrivals()].count("/api/v3/exchangeInfo") == 1
        assert proxy.report()["bots"]["proxy"]["sent"] == sim.report()["requests"]


def test_every_forwarded_call_is_charged_even_without_usage_headers(launch, upstream):
    config = "[venues.binance.limits.weight]\ncapacity = 100\nwindow = 'rolling'\nperiod_s = 86400"
    proxy = launch(config=config)

    statuses = [proxy.call("/binance/api/v3/depth?limit=500").status for _ in range(5)]

    assert statuses == [200, 200, 200, 429, 429]
    assert len(upstream.arrivals) == 3


def test_a_signed_read_that_would_outlive_its_window_spends_no_weight(launch):
    with simulator() as sim:
        proxy = launch(upstreams=upstreams_of(sim))
        exchange = unthrottled(proxy, **CREDENTIALS, options={"recvWindow": 5000})
        sim.script(status=429, code=-1003, retry_after=20)
        assert proxy.call("/binance/api/v3/ping").status == 429

        with pytest.raises(ccxt.DDoSProtection, match="was not sent"):
            exchange.private_get_account()

        assert len(sim.arrivals()) == 1
