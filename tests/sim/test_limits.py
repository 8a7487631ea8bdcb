import pytest

from tests.simulated import VirtualVenue

RESTING = {
    "symbol": "BTCUSDT",
    "side": "BUY",
    "type": "LIMIT",
    "timeInForce": "GTC",
    "quantity": "0.001",
    "price": "30000",
}
TAKING = {"symbol": "BTCUSDT", "side": "BUY", "type": "MARKET", "quantity": "0.001"}


def used(reply):
    return int(reply.headers["X-MBX-USED-WEIGHT-1M"])


def ping(venue):
    return venue.get("/api/v3/ping")


def place(venue, order=RESTING, **params):
    return venue.signed("POST", "/api/v3/order", **order | params)


def earn_a_ban(venue):
    venue.sim.spend(6000)
    ping(venue)
    venue.wait(1)
    return [ping(venue) for _ in range(10)]


def test_the_last_unit_of_weight_is_usable_and_the_next_is_refused_until_the_minute_ends():
    venue = VirtualVenue()
    venue.wait(41.5)
    books = [venue.get("/api/v3/depth", symbol="BTCUSDT", limit=5000) for _ in range(24)]

    refusal = ping(venue)

    assert {book.status for book in books} == {200}
    assert used(books[-1]) == 6000
    assert (refusal.status, refusal.json()["code"]) == (429, -1003)
    assert refusal.headers["Retry-After"] == "19"
    venue.wait(18.499)
    assert ping(venue).status == 429
    venue.wait(0.001)
    assert used(ping(venue)) == 1


def test_a_refused_request_adds_weight_but_is_not_useful():
    venue = VirtualVenue(limits={"weight": 100})
    ping(venue)

    assert used(venue.get("/api/v3/depth", symbol="BTCUSDT", limit=5000)) == 251
    assert ping(venue).status == 429
    assert venue.sim.report()["venues"]["binance"]["windows"] == [
        {"start_ms": venue.now_ms, "accepted_weight": 1}
    ]


def test_windows_and_the_date_header_follow_the_skewed_clock():
    venue = VirtualVenue(skew_ms=-3000, limits={"weight": 1})

    assert ping(venue).headers["Date"] == "Thu, 03 Oct 2024 23:59:57 GMT"
    assert ping(venue).headers["Retry-After"] == "3"
    assert venue.sim.arrivals()[0].time_ns == venue.now_ns


def test_requests_in_the_second_of_grace_earn_no_ban():
    venue = VirtualVenue()
    venue.sim.spend(6000)
    ping(venue)
    venue.wait(0.999)

    assert {ping(venue).status for _ in range(100)} == {429}


def test_the_tenth_ignored_refusal_bans_the_whole_host():
    venue = VirtualVenue()

    replies = earn_a_ban(venue)

    assert [reply.status for reply in replies] == [429] * 9 + [418]
    assert f"banned until {venue.now_ms + 120_000}" in replies[-1].json()["msg"]
    venue.wait(119)
    assert place(venue).headers["Retry-After"] == "1"
    assert venue.signed("GET", "/sapi/v1/capital/config/getall").status == 418
    assert venue.get("/fapi/v1/ping").status == 200
    report = venue.sim.report()
    assert (report["refusals"], report["bans"], report["banned_requests"]) == (10, 1, 3)
    assert report["violations"] == 13
    venue.wait(1)
    assert ping(venue).status == 200


def test_bans_grow_from_two_minutes_to_three_days():
    venue, lengths = VirtualVenue(), []
    for _ in range(14):
        lengths.append(int(earn_a_ban(venue)[-1].headers["Retry-After"]))
        venue.wait(lengths[-1])

    assert lengths[:3] == [120, 240, 480]
    assert lengths[-2:] == [3 * 86_400] * 2


def test_raw_requests_count_free_calls_too():
    venue = VirtualVenue(limits={"raw_requests": 2})
    place(venue)
    place(venue)

    assert ping(venue).headers["Retry-After"] == "300"


def test_an_order_weighs_nothing_only_if_it_succeeds():
    venue = VirtualVenue()

    assert used(place(venue)) == 0
    assert used(place(venue, quantity="0")) == 1
    assert [arrival.weight for arrival in venue.sim.arrivals()] == [0, 1]


def test_an_order_is_refused_while_the_weight_is_spent():
    venue = VirtualVenue()
    venue.sim.spend(6000)

    assert place(venue).json()["code"] == -1003


def test_the_order_count_refuses_orders_and_nothing_else():
    venue = VirtualVenue()
    venue.wait(3)
    accepted = [place(venue) for _ in range(100)][-1]

    refusal = place(venue)

    assert accepted.headers["X-MBX-ORDER-COUNT-10S"] == "100"
    assert (refusal.status, refusal.json()["code"]) == (429, -1015)
    assert refusal.headers["Retry-After"] == "7"
    assert venue.signed("DELETE", "/api/v3/openOrders", symbol="BTCUSDT").status == 200
    assert place(venue).status == 429
    venue.wait(7)
    headers = place(venue).headers
    assert (headers["X-MBX-ORDER-COUNT-10S"], headers["X-MBX-ORDER-COUNT-1D"]) == ("1", "101")


def test_a_first_fill_takes_one_off_the_count_after_a_delay():
    venue = VirtualVenue(limits={"orders_10s": 2})
    place(venue)
    assert len(place(venue, TAKING, quantity="1").json()["fills"]) > 1

    assert place(venue).status == 429
    venue.wait(0.25)
    assert [place(venue).status, place(venue).status] == [200, 429]


def test_a_fill_credit_does_not_leak_into_a_later_window():
    venue = VirtualVenue(limits={"orders_10s": 1})
    place(venue, TAKING)
    venue.wait(10)

    assert [place(venue).status, place(venue).status] == [200, 429]


@pytest.mark.parametrize(("accounts", "status"), [({}, 429), ({"other": "hedger"}, 200)])
def test_keys_share_one_account_unless_set_apart(accounts, status):
    venue = VirtualVenue(limits={"orders_10s": 1}, accounts=accounts)
    place(venue)

    assert place(venue, key="other").status == status


def test_futures_have_their_own_counters_which_coin_m_shares():
    venue = VirtualVenue()
    venue.get("/fapi/v1/depth", symbol="BTCUSDT", limit=1000)

    assert used(venue.get("/dapi/v1/exchangeInfo")) == 21
    assert used(venue.get("-usdm/fapi/v1/time")) == 22
    assert used(venue.get("/fapi/v1/ticker/bookTicker")) == 5
    assert used(ping(venue)) == 1


def test_an_endpoint_without_behaviour_is_counted_and_says_so():
    venue = VirtualVenue(limits={"binance-usdm.orders_10s": 9})

    first, second = (venue.signed("PUT", "/fapi/v1/batchOrders") for _ in range(2))

    assert (first.status, first.json()["code"], used(first)) == (400, -1020, 5)
    assert second.json()["code"] == -1015


def test_funding_calls_share_a_counter():
    venue = VirtualVenue(limits={"binance-usdm.funding": 1})
    venue.get("/fapi/v1/fundingInfo")

    assert venue.get("/fapi/v1/fundingRate").status == 429
    assert venue.get("/fapi/v1/ping").status == 200


def test_exchange_info_advertises_the_limits_in_force():
    limits = VirtualVenue(limits={"weight": 600}).get("/api/v3/exchangeInfo").json()["rateLimits"]

    assert [tuple(limit.values()) for limit in limits] == [
        ("REQUEST_WEIGHT", "MINUTE", 1, 600),
        ("RAW_REQUESTS", "MINUTE", 5, 300_000),
        ("ORDERS", "SECOND", 10, 100),
        ("ORDERS", "DAY", 1, 200_000),
    ]
