"""Four bots at three times the budget of each venue, against the simulator, on virtual time."""

import asyncio
from functools import partial

import pytest

from tests.simulated import MIDNIGHT_NS, request, signed_request
from tests.virtual import World

BTC = {"symbol": "BTCUSDT"}
OKX_BUY = {"instId": "BTC-USDT", "tdMode": "cash", "side": "buy", "ordType": "ioc"}
BYBIT_BUY = BTC | {"category": "spot", "side": "Buy", "orderType": "Limit", "timeInForce": "IOC"}
#: A call, and how many of it a second its lane may send.
LOADS = {
    "binance-usdm": ("binance-usdm", "GET", "/fapi/v1/depth", BTC | {"limit": 100}, 7.2),
    "okx": ("okx", "GET", "/api/v5/market/books", {"instId": "BTC-USDT"}, 20),
    "okx orders": (
        "okx",
        "POST",
        "/api/v5/trade/order",
        OKX_BUY | {"sz": "0.001", "px": "40000"},
        29.5,
    ),
    "bybit": ("bybit", "GET", "/v5/market/orderbook", BTC | {"category": "spot"}, 108),
    "mexc": ("mexc", "GET", "/api/v3/depth", BTC | {"limit": 5}, 9),
}
BYBIT_ORDERS = (
    "bybit",
    "POST",
    "/v5/order/create",
    BYBIT_BUY | {"qty": "0.001", "price": "40000"},
    19,
)


async def send(world, bot, venue, method, path, params):
    async with bot.permit(venue, method, path, params=params) as permit:
        message = request(method, f"/{venue}{path}", params)
        if method == "POST":
            at_ms = world.true_ns() // 10**6
            message = signed_request(method, f"/{venue}{path}", params, at_ms=at_ms)
        await asyncio.sleep(world.sim.transit_ns() / 1e9 + 0.001)
        reply = world.sim.handle(message)
        await asyncio.sleep(world.sim.transit_ns() / 1e9 + 0.001)
        permit.observe(reply.status, reply.headers, reply.body)


def share_used(world, load, seconds, config=""):
    """Run from second 50, and measure from second 60."""
    *call, per_second = load
    for bot in (world.bot(config) for _ in range(4)):
        for _ in range(round(3 * per_second / 4)):
            world.every(1, partial(send, world, bot, *call))
    world.wait(10 + seconds)
    return len(world.arrivals(60, refused_by=None)) / (per_second * seconds)


@pytest.mark.parametrize("name", LOADS)
@pytest.mark.parametrize(("jitter_ms", "least"), [((0, 0), 0.95), ((5, 400), 0.75)])
def test_overload_breaks_no_limit_and_wastes_little(name, jitter_ms, least):
    world = World(second=50, jitter_ms=jitter_ms)

    used = share_used(world, LOADS[name], 60 if name == "binance-usdm" else 20)

    assert world.violations == 0
    assert used >= least


@pytest.mark.parametrize(("jitter_ms", "least"), [((0, 0), 0.95), ((5, 400), 0.6)])
def test_one_second_window_with_usage_headers(jitter_ms, least):
    # A request counts until a window after its reply, so 0.4 s round trips cap this at 71%.
    world = World(second=50, jitter_ms=jitter_ms)

    used = share_used(world, BYBIT_ORDERS, 20)

    assert world.violations == 0
    assert used >= least


def test_lower_limit_in_bybits_header_is_adopted():
    world = World(second=50, limits={"bybit.POST:order/create:spot": 8})

    share_used(world, BYBIT_ORDERS, 20)

    assert all(arrival.refused_by is None for arrival in world.arrivals(60))
    assert len(world.arrivals(60)) > 100


def test_hidden_cap_is_learned_and_one_line_pins_it():
    load = ("mexc", "GET", "/api/v3/ping", {}, 18)
    learning, pinned = (World(second=50, hidden_caps={"mexc": 12}) for _ in range(2))

    share_used(learning, load, 420)
    share_used(pinned, load, 30, "[venues.mexc.limits.requests]\ncapacity = 12")

    refused = [a.time_ns for a in learning.arrivals() if a.refused_by]
    assert refused
    assert max(refused) - MIDNIGHT_NS < 300e9
    assert len(learning.arrivals(420)) > 8 * 60
    assert pinned.violations == 0
