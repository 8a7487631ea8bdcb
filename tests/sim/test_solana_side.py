"""Jupiter and the Solana node."""

import pytest

from paceline.sim import Request, chain
from tests.sim.onchain import WALLET, call
from tests.sim.orders import QUOTE
from tests.simulated import VirtualVenue

SOL = QUOTE["inputMint"]


def test_the_keys_of_an_organisation_share_one_sliding_minute():
    world = VirtualVenue(jupiter_plan="free", accounts={"theirs": "another"})
    start_s = world.now_ms // 1000
    for number in range(60):
        reply = world.quote(QUOTE, key=f"key{number % 2}")
        world.wait(0.5)
    usage = [reply.headers[f"x-ratelimit-{name}"] for name in ("current", "remaining", "reset")]
    assert usage == ["60", "0", str(start_s + 60)]

    refused = world.quote(QUOTE)

    assert refused.json() == {"code": 429, "message": "[API Gateway] Too many requests"}
    assert (refused.status, refused.headers["x-ratelimit-remaining"]) == (429, "-1")
    assert world.quote(QUOTE, key="theirs").status == 200
    assert world.quote(QUOTE, key=None).headers["x-ratelimit-remaining"] == "29"
    world.now_ns = int(refused.headers["x-ratelimit-reset"]) * 10**9
    assert world.quote(QUOTE).status == 200


def test_execute_has_a_budget_of_its_own():
    world = VirtualVenue()

    world.sim.handle(Request("POST", "/jupiter/swap/v2/execute", {"x-api-key": "k"}))

    assert world.sim.arrivals()[0].charges == {"execute@main": 1}


@pytest.mark.parametrize("path", ["v1/quote", "v2/quote", "v2/order", "v2/build"])
def test_a_quote_is_the_pools_price_less_its_fee(path):
    world = VirtualVenue()
    price = world.sim.dex.pool("SOL")["price"]
    taker = {"taker": WALLET} if path == "v2/build" else {}

    quote = world.quote(QUOTE | {"slippageBps": 30} | taker, f"/swap/{path}").json()

    out = int(quote["outAmount"])
    assert out / 10**6 == pytest.approx(price * 0.9996, rel=2e-5)
    assert int(quote["otherAmountThreshold"]) == out - out * 30 // 10_000
    assert quote["routePlan"][0]["swapInfo"]["outAmount"] == str(out)


def test_exact_out_asks_for_what_exact_in_would_pay():
    world = VirtualVenue()
    out = world.quote(QUOTE).json()["outAmount"]

    quote = world.quote(QUOTE | {"amount": out, "swapMode": "ExactOut"}).json()

    assert int(quote["inAmount"]) == pytest.approx(10**9, abs=10)
    assert int(quote["otherAmountThreshold"]) > int(quote["inAmount"])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"outputMint": SOL}, "CIRCULAR_ARBITRAGE_IS_DISABLED"),
        ({"outputMint": "1" * 32}, "TOKEN_NOT_TRADABLE"),
        ({"amount": 1}, "COULD_NOT_FIND_ANY_ROUTE"),
    ],
)
def test_no_route_is_a_400_without_usage_headers(change, code):
    reply = VirtualVenue().quote(QUOTE | change)

    assert (reply.status, reply.json()["errorCode"]) == (400, code)
    assert "x-ratelimit-remaining" not in reply.headers


def test_the_node_allows_forty_of_a_method_and_a_hundred_in_all():
    world = VirtualVenue()
    assert len(world.rpc([call("getSlot")] * 40).json()) == 40
    world.wait(3)

    refused = world.rpc(call("getSlot"))

    assert (refused.status, refused.headers["Retry-After"]) == (429, "7")
    assert (refused.json()["id"], refused.json()["error"]["code"]) == ("getSlot", 429)
    assert world.rpc([call("getHealth")] * 30 + [call("getBlockHeight")] * 29).status == 200
    assert world.rpc(call("getLatestBlockhash")).status == 429
    assert world.sim.arrivals()[-1].refused_by == "requests"


def test_the_nodes_answers_agree_with_each_other():
    world = VirtualVenue()
    calls = [
        call("getSlot"),
        call("getSlot", {"commitment": "processed"}),
        call("getBlockHeight"),
        call("getLatestBlockhash"),
        call("getBalance", WALLET),
    ]

    final, newest, height, latest, balance = (a["result"] for a in world.rpc(calls).json())

    assert height < final < newest
    assert latest["value"]["lastValidBlockHeight"] == height + 150
    assert chain.ADDRESS.fullmatch(latest["value"]["blockhash"])
    assert balance == {"context": {"slot": final}, "value": 1000 * 10**9}
    assert world.rpc(call("getBalance", "0")).json()["error"]["code"] == -32602
    assert world.rpc(call("getBlock")).json()["error"]["code"] == -32601


def test_base58_keeps_leading_zeros():
    assert (chain.base58(bytes(32)), chain.base58(b"\0\x01\x00")) == ("1" * 32, "15R")
