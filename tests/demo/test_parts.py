import re
from collections import Counter

import ccxt.pro
import pytest

from paceline.demo import outcome, point_at, workload
from paceline.demo.comparison import skew_ms_for
from tests.simulated import VirtualVenue

ROOT = "http://127.0.0.1:1"


def test_point_at_leaves_no_url_off_the_simulator():
    exchange = point_at(point_at(ccxt.pro.binance(), "http://127.0.0.1:2"), ROOT + "/")

    assert set(re.findall(r"://([^/']+)", repr(exchange.urls))) == {"127.0.0.1:1"}
    assert exchange.urls["api"]["private"] == f"{ROOT}/binance/api/v3"
    assert exchange.urls["test"]["dapiPublic"] == f"{ROOT}/binance-usdm/dapi/v1"
    assert "127.0.0.1" not in repr(ccxt.pro.binance().urls)


@pytest.mark.parametrize("bots", [1, 4])
def test_the_bots_split_three_times_the_budget_evenly(bots):
    shares = [workload.share(bot, bots) for bot in range(bots)]

    assert sum(map(len, shares)) == 24
    assert {sum(p.weight * 60 / p.every_s for p in share) for share in shares} == {18_000 / bots}


def test_pollers_weigh_what_the_simulator_charges_and_light_ones_can_be_told_apart():
    venue = VirtualVenue()
    for poller in workload.POLLERS:
        if poller.symbol:
            assert (
                venue.get("/api/v3/depth", symbol=poller.symbol, limit=poller.depth).status == 200
            )
        else:
            venue.signed("GET", "/api/v3/account")

    arrivals = venue.sim.arrivals()
    assert [arrival.weight for arrival in arrivals] == [p.weight for p in workload.POLLERS]
    assert list(Counter(a.symbol for a in arrivals if a.weight == 5).values()) == [1] * 8


def test_the_demo_starts_at_one_second_of_the_venues_minute_whenever_it_is_run():
    for start_ms in range(0, 120_000, 1700):
        skew_ms = skew_ms_for(start_ms * 10**6)
        assert (start_ms + skew_ms) % 60_000 == 5000
        assert abs(skew_ms) <= 30_000


def test_waits_and_gaps_come_from_the_log():
    def arrival(second, *, weight=0, status=200, order_id=None):
        return {
            "time_ns": round(second * 1e9),
            "symbol": "BTCUSDT",
            "weight": weight,
            "status": status,
            "client_order_id": order_id,
        }

    orders = [arrival(ms / 1000, order_id=workload.order_id("bot1", 0)) for ms in range(1, 201)]
    polls = [arrival(1, weight=5), arrival(3, weight=5), arrival(6, weight=5, status=429)]

    figures = outcome.measure(
        VirtualVenue().sim.report(),
        [*orders, *polls, arrival(7, weight=250)],
        pollers=workload.POLLERS[:1],
        orders_created=201,
        start_ns=0,
        end_ns=10 * 10**9,
    )

    assert (figures.order_wait_p50_ms, figures.order_wait_p99_ms) == (100, 198)
    assert figures.longest_poll_gap_s == 7
