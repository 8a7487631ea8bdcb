"""Books, the pools that lag them, and Jupiter's view of those."""

import pytest

from paceline.sim import BadSetting, Request
from tests.sim.onchain import Chain

SYMBOLS = ("SOL", "RAY", "ORCA", "JUP")


def opportunities(world, seconds):
    start_ms = world.now_ms
    world.wait(seconds)
    found = world.dex.opportunities(start_ms)
    return [each for each in found if each["start_ms"] > start_ms and each["end_ms"]]


def profit(world, symbol, side, at_ms):
    """In USDT, of a trade of 500 USDC, worked out from the books and the pool's own swap."""
    book, fx = (world.sim.book(f"{base}/USDT", 1, at_ms) for base in (symbol, "USDC"))
    usdc, unit = 500 * 10**6, 10 ** world.tokens[symbol]["decimals"]
    swap = world.dex.swap(symbol, side, usdc, at_ms, exact_in=side == "buy")
    if side == "buy":
        sold = swap["amount_out"] / unit * float(book["bids"][0][0]) * 0.999
        return sold - 500 * float(fx["asks"][0][0])
    bought = swap["amount_in"] / unit * float(book["asks"][0][0]) / 0.999
    return 500 * float(fx["bids"][0][0]) - bought


def test_an_opportunity_comes_every_few_seconds_and_lasts_from_50_ms_to_2_s():
    found = opportunities(Chain(), 600)

    spans_ms = sorted(each["end_ms"] - each["start_ms"] for each in found)
    assert 140 <= len(found) <= 160
    assert 50 <= spans_ms[0] <= 150
    assert 1700 <= spans_ms[-1] <= 2000
    assert {(each["symbol"], each["side"]) for each in found} == {
        (symbol, side) for symbol in SYMBOLS for side in ("buy", "sell")
    }


def test_a_listed_opportunity_pays_for_exactly_as_long_as_it_says():
    world = Chain(seed=3)
    found = opportunities(world, 120)

    assert len(found) > 20
    for each in found:
        moments = (each["start_ms"] - 1, each["start_ms"], each["end_ms"] - 1, each["end_ms"])
        gains = [profit(world, each["symbol"], each["side"], at_ms) > 0 for at_ms in moments]
        assert gains == [False, True, True, False]


def test_the_seed_decides_the_market():
    first, again, other = (opportunities(Chain(seed), 60) for seed in (1, 1, 2))

    assert first == again != other


def test_without_jumps_there_is_nothing_to_gain():
    assert opportunities(Chain(jump_every_s=0), 120) == []


def test_a_hundred_tokens_each_have_a_book_a_pool_and_a_quote():
    world = Chain(tokens=100)

    assert len({token["pool"] for token in world.tokens.values()}) == 100
    assert {token["decimals"] for token in world.tokens.values()} == {5, 6, 9}
    for symbol, token in world.tokens.items():
        bid = float(world.sim.book(f"{symbol}/USDT", 1)["bids"][0][0])
        quote = world.quote(world.terms(symbol, "sell", 10 ** token["decimals"])).json()
        assert int(quote["outAmount"]) / 10**6 == pytest.approx(bid, rel=0.015)


def test_the_default_pools_are_at_their_real_addresses():
    assert [token["pool"] for token in Chain().dex.tokens()] == [
        "Czfq3xZZDmsdGdUyrNLtRhGc47cXcZtLG4crryfu44zE",
        "6UmmUiYoBjSrhakAobJw8BvkmJtDVxaeBtbt7rxWo1mg",
        "5Z66YYYaTmmx1R4mATAGLSc8aV4Vfy5tNdJQzk1GP9RF",
        "HrLmpzp8Nu5wkn9SGZYSS9Ms6deTvMgGc6BETp4161ZX",
    ]


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_a_quote_is_what_the_pool_gave_half_the_latency_ago(symbol):
    world = Chain(jupiter_latency_ms=3000)

    quote = world.quote(world.terms(symbol, "buy", 10**10)).json()

    then = world.dex.swap(symbol, "buy", 10**10, world.now_ms - 1500)
    assert int(quote["outAmount"]) == then["amount_out"]
    assert quote["contextSlot"] == world.dex.pool(symbol, world.now_ms - 1500)["slot"]
    assert quote["routePlan"][0]["swapInfo"]["ammKey"] == world.tokens[symbol]["pool"]
    assert 0 < float(quote["priceImpactPct"]) < 0.01


def test_two_tokens_trade_by_way_of_usdc_unless_that_is_ruled_out():
    world = Chain()
    terms = world.terms("SOL", "sell", 10**9) | {"outputMint": world.tokens["RAY"]["mint"]}

    first, second = (step["swapInfo"] for step in world.quote(terms).json()["routePlan"])

    assert (first["label"], second["label"]) == ("Whirlpool", "Raydium")
    assert first["outAmount"] == second["inAmount"]
    for ruling in ({"onlyDirectRoutes": "true"}, {"maxAccounts": 29}, {"excludeDexes": "Raydium"}):
        assert world.quote(terms | ruling).json()["errorCode"] == "COULD_NOT_FIND_ANY_ROUTE"


def test_more_than_a_whirlpool_holds_has_no_route():
    world = Chain()

    assert world.quote(world.terms("SOL", "sell", 10**16)).status == 400


def test_a_slow_jupiter_delays_only_jupiter_and_only_for_a_time():
    world = Chain(jupiter_latency_ms=80)
    requests = [Request("GET", path) for path in ("/jupiter/swap/v1/quote", "/solana")]
    world.disturb("slow", venue="jupiter", delay_ms=400, seconds=10)

    assert list(map(world.sim.transit_ns, requests)) == [480 * 10**6, 0]
    world.wait(10)
    assert list(map(world.sim.transit_ns, requests)) == [80 * 10**6, 0]


def test_a_storm_refuses_its_share_and_is_no_violation():
    world = Chain()
    world.disturb("storm", venue="jupiter", seconds=5, share=0.5)

    statuses = [world.quote(world.terms("SOL", "sell", 10**9)).status for _ in range(200)]

    assert 70 < statuses.count(429) == world.report("jupiter")["scripted"] < 130
    assert world.sim.report()["violations"] == 0


def test_a_depeg_moves_the_book_and_the_pools_and_stays_on_record():
    world = Chain(jump_every_s=0)

    def rates(at_ms=None):
        fx, book = (world.sim.book(pair, 1, at_ms) for pair in ("USDC/USDT", "SOL/USDT"))
        implied = float(book["bids"][0][0]) / world.dex.pool("SOL", at_ms)["price"]
        return float(fx["bids"][0][0]), implied

    assert world.control("disturb", {"kind": "depeg", "bp": -80, "seconds": 60}).status == 200
    world.wait(1)
    depegged_ms = world.now_ms
    world.sim.calm()
    world.wait(1)

    assert rates() == pytest.approx((1, 1), abs=5e-4)
    assert rates(depegged_ms) == pytest.approx((0.992, 0.992), abs=3e-4)


def test_jupiter_can_disagree_with_one_pool():
    world = Chain()
    world.disturb("misquote", match="ORCA", bp=50, seconds=5)

    for symbol, ratio in (("ORCA", 1.005), ("JUP", 1)):
        quoted = int(world.quote(world.terms(symbol, "buy", 10**9)).json()["outAmount"])
        assert quoted / world.dex.swap(symbol, "buy", 10**9)["amount_out"] == pytest.approx(ratio)


def test_defillama_ends_its_histories_with_today_and_can_be_down():
    world = Chain()

    def read(path):
        return world.send("GET", f"/defillama{path}")

    tvl = read("/v2/historicalChainTvl/Solana").json()[-1]
    coins = read("/stablecoincharts/Solana").json()[-1]
    assert (tvl["date"], coins["date"]) == (world.now_ms // 1000, str(world.now_ms // 1000))
    assert read("/v2/chains").json()[0]["tvl"] == tvl["tvl"]
    assert (
        read("/stablecoinchains").json()[0]["totalCirculatingUSD"] == coins["totalCirculatingUSD"]
    )
    world.disturb("outage", venue="defillama", seconds=5)
    assert read("/v2/chains").status == 503


def test_the_truth_is_served_by_control_calls():
    world = Chain()
    start_ms = world.now_ms
    world.wait(30)

    swap = world.control(f"dex/swap?symbol=RAY&side=sell&amount=5000&at_ms={start_ms}")
    listed = world.control(f"dex/opportunities?from_ms={start_ms}")

    assert swap.json() == world.dex.swap("RAY", "sell", 5000, start_ms)
    assert listed.json() == world.dex.opportunities(start_ms) != []


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("dex/pool?symbol=BTC", "dex/tokens lists them"),
        (f"dex/pool?symbol=SOL&at_ms={2**50}", "the time in ms"),
        ("dex/swap?symbol=SOL&side=long&amount=1", "buy or sell"),
        ("dex/opportunities?from_ms=0", "at most 20 hours"),
        ("dex/ledger", "tokens, pool"),
    ],
)
def test_a_bad_question_gets_advice(name, advice):
    reply = Chain().control(name)

    assert reply.status == 400
    assert advice in reply.json()["error"]


@pytest.mark.parametrize(("bp", "advice"), [(0, "needs bp"), (-500, "from -200 to 200")])
def test_a_depeg_needs_a_size_that_the_book_can_show(bp, advice):
    with pytest.raises(BadSetting, match=advice):
        Chain().disturb("depeg", bp=bp, seconds=1)


def test_a_thin_book_fills_only_part_of_the_next_hedge():
    world = Chain()
    world.disturb("thin_book", match="RAY", bp=4000)
    hedge = {"symbol": "RAYUSDT", "side": "SELL", "type": "LIMIT", "timeInForce": "IOC"}
    hedge |= {"quantity": "5000", "price": "2.9"}

    fills = [world.signed("POST", "/api/v3/order", **hedge).json() for _ in range(2)]

    assert [(each["status"], float(each["executedQty"])) for each in fills] == [
        ("EXPIRED", 2000),
        ("FILLED", 5000),
    ]
