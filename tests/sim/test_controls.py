"""The controls that tests of a governor need, on every venue."""

import pytest

from paceline.sim import BadSetting, Request, Script, control
from paceline.sim.settings import VENUES
from tests.sim.orders import ORDERS, last, place, read
from tests.simulated import VirtualVenue

SOLANA_PAIRS = ("RAY/USDT", "ORCA/USDT", "JUP/USDT", "USDC/USDT")
REFUSALS = dict.fromkeys(VENUES, (429, 429)) | {
    "binance": (429, -1003),
    "binance-usdm": (429, -1003),
    "okx": (429, 50011),
    "bybit": (200, 10006),
}


@pytest.mark.parametrize("venue", VENUES)
def test_a_hidden_cap_refuses_in_the_venues_voice(venue):
    world = VirtualVenue(hidden_caps={venue: 3})
    for _ in range(4):
        reply = read(world, venue)

    assert (reply.status, last(world).code) == REFUSALS[venue]
    assert not any(name.lower().startswith(("x-bapi", "x-ratelimit")) for name in reply.headers)
    world.wait(1)
    read(world, venue)
    assert (last(world).code, world.sim.report()["violations"]) == (None, 1)


def test_a_changed_limit_is_advertised_and_a_hidden_one_is_not():
    world = VirtualVenue(
        limits={
            "bybit.POST:order/create:spot": 7,
            "binance-usdm.weight": 900,
            "jupiter.requests": 5,
        },
        hidden_caps={"binance-usdm": 13},
    )

    listed = world.send("GET", "/binance-usdm/fapi/v1/exchangeInfo").json()["rateLimits"]

    assert [limit["limit"] for limit in listed] == [900, 300, 1200]
    assert place(world, "bybit").headers["X-Bapi-Limit"] == "7"
    assert read(world, "jupiter").headers["x-ratelimit-remaining"] == "4"


@pytest.mark.parametrize("venue", VENUES)
def test_a_scripted_refusal_is_enforced_on_its_venue_alone(venue):
    world, (status, code) = VirtualVenue(), REFUSALS[venue]
    world.sim.script(Script(venue=venue, status=status, code=code, retry_after=5))
    for other in set(VENUES) - {venue}:
        read(world, other)
        assert last(world).code is None

    for wait_s in (0, 4.9, 0.1):
        world.wait(wait_s)
        read(world, venue)

    assert [arrival.code for arrival in world.sim.arrivals()[-3:]] == [code, code, None]
    assert (world.report(venue)["scripted"], world.report(venue)["violations"]) == (1, 1)


def test_a_script_can_pick_a_client_and_give_the_whole_reply():
    world = VirtualVenue()
    world.sim.script(Script(client="b", status=403, body="<html>", headers={"Server": "cdn"}))
    world.sim.script(Script(client="b", status=403))

    assert place(world, "bybit", client="a").status == 200
    page = place(world, "bybit", client="b")
    assert (page.status, page.body, page.headers["Server"]) == (403, b"<html>", "cdn")
    assert place(world, "bybit", client="b").body == b"access too frequent"


@pytest.mark.parametrize(
    ("venue", "code"), list(zip(ORDERS, (-2010, -2019, 51008, 170131, 30004), strict=True))
)
def test_one_clients_orders_can_all_be_rejected_for_balance(venue, code):
    world = VirtualVenue(unfunded=["by key"])
    control.answer(world.sim, Request("POST", "/_sim/unfunded", body=b'{"client": "by name"}'))

    for options in ({"key": "by key"}, {"client": "by name"}, {"client": "solvent"}):
        place(world, venue, **options)
    world.sim.set_unfunded("by name", False)
    place(world, venue, client="by name")

    assert [arrival.code for arrival in world.sim.arrivals()] == [code, code, None, None]


def test_invented_pairs_are_listed_and_funded():
    world = VirtualVenue(pairs=60)

    listed = world.get("/api/v3/exchangeInfo").json()["symbols"]
    price = world.get("/api/v3/ticker/price", symbol="COIN56USDT").json()["price"]
    sale = {"symbol": "COIN56USDT", "side": "SELL", "price": price}

    assert sum(pair["quoteAsset"] == "USDT" for pair in listed) == 60 + len(SOLANA_PAIRS)
    assert place(world, "binance", sale).status == 200


def test_klines_keep_to_their_start_and_end():
    world = VirtualVenue()
    start_ms, query = world.now_ms - 3_600_000, {"symbol": "BTCUSDT", "interval": "5m"}

    def opens(**params):
        rows = world.get("/api/v3/klines", **query, **params).json()
        return [(row[0] - start_ms) // 300_000 for row in rows]

    assert opens(startTime=start_ms - 1, endTime=start_ms + 600_000) == [0, 1, 2]
    assert opens(startTime=start_ms + 1, limit=2) == [1, 2]
    assert opens(endTime=start_ms, limit=2) == [-1, 0]


def test_the_report_and_the_log_give_the_use_of_any_counter():
    world, name = VirtualVenue(), "GET:public/time"
    world.sim.spend(4, "okx", name)
    for _ in range(7):
        read(world, "okx")
    world.wait(2)
    read(world, "okx")

    assert world.report("okx")["counters"][name] == {
        "capacity": 10,
        "period_ms": 2000,
        "aligned": False,
        "accepted": 7,
        "peak": 10,
        "refusals": 1,
    }
    assert world.report("okx")["used"][name] == 1
    assert sum(arrival.charges.get(name, 0) for arrival in world.sim.arrivals()) == 7
    assert world.sim.limits()["okx"]["GET:market/books"]["capacity"] == 40


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"limits": {"okx.market/candles": 1}}, "okx.GET:market/candles"),
        ({"hidden_caps": {"kraken": 1}}, "the venues are"),
        ({"jupiter_plan": "gold"}, "developer"),
        ({"pairs": -1}, "from 0"),
    ],
)
def test_a_bad_control_gets_advice(settings, advice):
    with pytest.raises(BadSetting, match=advice):
        VirtualVenue(**settings)
