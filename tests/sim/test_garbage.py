"""Whatever a client sends, the core answers and does not raise."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.sim import Frame, Request
from tests.sim.orders import BYBIT_BUY, LIMIT_BUY, OKX_BUY, QUOTE
from tests.sim.test_sockets import bybit_login, okx_login
from tests.simulated import VirtualVenue

SOUND = {
    "binance-usdm": LIMIT_BUY | {"timeInForce": "GTC", "interval": "1h", "leverage": "5"},
    "okx": OKX_BUY | {"instType": "SPOT", "instIdCode": 2},
    "bybit": BYBIT_BUY | {"interval": "60", "accountType": "UNIFIED", "request": [BYBIT_BUY]},
    "mexc": LIMIT_BUY | {"interval": "60m", "batchOrders": json.dumps([LIMIT_BUY])},
    "jupiter": QUOTE | {"taker": QUOTE["outputMint"]},
}
NAMES = st.sampled_from(
    sorted(
        {name for params in SOUND.values() for name in params}
        | {"orderId", "ordId", "after", "start", "cursor", "orderidlist", "slippageBps", "swapMode"}
    )
)
WORDS = ["0", "-1", "9" * 12, "9" * 18, "NaN", "[]", "[1]", "[[]]", "MARKET", "market", "ExactOut"]
SCALARS = st.text(max_size=4) | st.sampled_from([*WORDS, None, True, 0, 1.5, 10**30])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(NAMES, v, max_size=2), max_leaves=4
)
OPS = ["subscribe", "unsubscribe", "login", "auth", "order", "batch-orders", "order.create"]
METHODS = ["SUBSCRIBE", "SUBSCRIPTION", "order.place", "depth", "getBalance", "getMultipleAccounts"]
MESSAGES = st.fixed_dictionaries(
    {"op": st.sampled_from(OPS) | VALUES, "method": st.sampled_from(METHODS) | VALUES},
    optional=dict.fromkeys(("args", "params", "id", "header", "reqId"), VALUES),
)


@pytest.mark.parametrize("venue", SOUND)
@settings(max_examples=40)
@given(garbage=st.dictionaries(NAMES, VALUES, max_size=3), body=st.binary(max_size=4))
def test_garbled_parameters(venue, garbage, body):
    world = VirtualVenue()
    routes = [*world.sim._venues[venue].handlers, "POST /api/v5/trade/order"]
    for method, path in map(str.split, [*routes, "POST /v5/order/create-batch"]):
        world.wait(11)
        reply = world.send(method, f"/{venue}{path}", SOUND[venue] | {"limit": 2} | garbage)
        assert reply.status < 500
        assert reply.json() is not None
        assert world.sim.handle(Request(method, f"/{venue}{path}", body=body)).status < 500


@settings(max_examples=150)
@given(MESSAGES | VALUES)
def test_garbled_messages(message):
    world = VirtualVenue()
    okx, bybit = world.dial("/okx/ws/v5/private"), world.dial("/bybit/v5/trade")
    okx.receive(okx_login(world))
    bybit_login(world, bybit)
    others = ("binance/ws", "binance/ws-api/v3", "okx/ws/v5/public", "bybit/v5/private", "mexc/ws")

    for socket in (okx, bybit, *(world.dial(f"/{path}") for path in others)):
        assert socket.receive(Frame("text", json.dumps(message).encode()))
    assert world.rpc(message).status == 200
