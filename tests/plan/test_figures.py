import asyncio

import pytest

from tests.plan.planning import bot, counter, planned
from tests.virtual import World

BOOKS = 'order_book = { depth = 1000, every = "10s" }'


def test_a_poll_counts_for_each_symbol_and_orders_for_the_bot():
    plan = planned(bot("binance", 'ticker = "5s"\norders = "2/s"', symbols=10, count=3))

    assert counter(plan, "weight")["at_rest"] == 3 * 10 * 12 * 2
    assert counter(plan, "orders_10s")["at_rest"] == 3 * 20


def test_the_lowest_lane_that_charges_a_counter_sets_its_ceiling():
    balances = 'balance = "280/min"\n'

    assert planned(bot("binance", balances))["fits"]
    assert not planned(bot("binance", balances + 'ticker = "1m"', symbols=1))["fits"]


@pytest.mark.parametrize(
    ("config", "most"),
    [
        ("", 18),
        ("[venues.binance]\nwithhold = 50", 9),
        ("[ceilings]\nmarket = 50", 10),
        ("[venues.binance.limits.weight]\ncapacity = 1000", 3),
    ],
)
def test_the_most_symbols_fit_and_one_more_does_not(config, most):
    assert planned(bot("binance", BOOKS, symbols=7), config)["bots"][0]["most_symbols"] == most
    assert planned(bot("binance", BOOKS, symbols=most), config)["fits"]
    assert not planned(bot("binance", BOOKS, symbols=most + 1), config)["fits"]


@pytest.mark.parametrize(("symbols", "keeps_up"), [(18, True), (20, False)])
def test_the_governor_carries_what_fits_and_no_more(symbols, keeps_up):
    world = World()
    governor = world.bot()
    world.run(world.depth(governor))
    polls = [world.every(10, lambda: world.depth(governor, 1000)) for _ in range(symbols)]
    world.run(asyncio.sleep(230))
    answered = sum(120 <= at < 240 for answers in polls for at in answers)

    assert planned(bot("binance", BOOKS, symbols=symbols))["fits"] == keeps_up
    assert (answered >= 0.98 * symbols * 12) == keeps_up


def test_the_most_bots_leaves_the_others_their_share():
    plan = planned(bot("binance", BOOKS, symbols=3) + bot("binance", BOOKS, "b", symbols=7))

    assert [each["most_bots"] for each in plan["bots"]] == [3, 2]


def test_a_tier_raises_the_limit():
    text = bot("bybit", 'orders = "30/s"', market="futures")

    assert not planned(text)["fits"]
    assert planned(text, '[venues.bybit]\ntier = "vip2"')["fits"]


def test_a_short_surge_barely_moves_a_daily_count():
    plan = planned('[surge]\norders = 13\nlasts = "2h"\n' + bot("binance", 'orders = "1/s"'))

    assert counter(plan, "orders_10s")["in_surge"] == 130
    assert counter(plan, "orders_1d")["in_surge"] == 2 * 86_400
    assert (plan["fits_at_rest"], plan["fits"]) == (True, False)
    assert plan["binding"]["limit"] == "orders_10s"


def test_accounts_share_the_ip_and_egresses_share_the_account():
    calls = 'orders = "6/s"\nbalance = "1s"'
    first = bot("binance", calls)
    accounts = planned(first + bot("binance", calls, "b", account="Hedge"))
    egresses = planned(first + bot("binance", calls, "b", egress="vps"))

    assert counter(accounts, "orders_10s", owner="hedge")["at_rest"] == 60
    assert counter(accounts, "weight")["at_rest"] == 2400
    assert "[accounts.hedge]" in accounts["notes"][0]
    assert counter(egresses, "orders_10s")["at_rest"] == 120
    assert counter(egresses, "weight", owner="vps")["at_rest"] == 1200


def test_two_spellings_of_an_instrument_share_its_counter():
    calls = 'orders = "20/s"'
    first = bot("okx", calls, symbols=["SOL/USDT"])

    assert not planned(first + bot("okx", calls, "b", symbols=["solusdt"]))["fits"]
    assert planned(first + bot("okx", calls, "b", symbols=["ETH-USDT"]))["fits"]
    assert planned(first + bot("okx", calls, "b", symbols=["SOL/USDT:USDT"]))["fits"]


def test_counted_symbols_may_be_those_that_another_bot_names():
    named = bot("okx", 'orders = "20/s"', symbols=["SOL/USDT"])
    plan = planned(named + bot("okx", 'orders = "40/s"', "b", symbols=2))

    assert counter(plan, "POST /api/v5/trade/order", part="sol-usdt")["at_rest"] == 80
    assert planned(named + bot("okx", 'orders = "20/s"', "b", market="futures"))["fits"]


def test_okx_derivatives_grow_until_the_sub_account_binds():
    calls = 'orders = { rate = "10/s", per = "symbol" }'
    spot, swaps = (planned(bot("okx", calls, symbols=5, market=m)) for m in ("spot", "futures"))

    assert spot["bots"][0]["most_symbols"] is None
    assert swaps["bots"][0]["most_symbols"] == 49


def test_binance_with_futures_symbols_is_usdm():
    plan = planned(bot("binance", 'fetchOHLCV = "1m"', symbols=["SOL/USDT:USDT"]))

    assert counter(plan, "weight", venue="binance-usdm")["at_rest"] == 5


def test_a_round_trip_lengthens_a_rolling_window():
    text = bot("bybit", 'orders = "18/s"')

    assert planned(text)["fits"]
    assert not planned('round_trip = "100ms"\n' + text)["fits"]


def test_only_whole_batches_go():
    text = bot("bybit", 'orders = { rate = "8/s", batch = 5 }', market="futures")

    assert counter(planned(text), "create_batch_futures")["ceiling"] == 5


def test_a_call_that_can_never_be_sent_does_not_fit_however_rare():
    text = bot("binance", 'order_book = { depth = 5000, every = "1d" }', symbols=1)
    plan = planned(text, "[venues.binance.limits.weight]\ncapacity = 200")

    assert not plan["fits"]
    assert (plan["bots"][0]["most_symbols"], plan["bots"][0]["most_bots"]) == (0, 0)


def test_raw_endpoints_keep_their_parameters():
    trades = '"get /api/v3/myTrades?symbol={symbol}&orderId=1" = "1m"'
    body = """'[{"instId": "{symbol}"}, {"instId": "{symbol}"}]'"""
    batch = f'"POST /api/v5/trade/batch-orders" = {{ rate = "3/s", body = {body} }}'
    plan = planned(
        bot("binance", trades, symbols=4)
        + bot("okx", batch, "b", symbols=2)
        + bot("solana", '"POST /getSlot" = "2/s"', "c")
    )

    assert counter(plan, "weight")["at_rest"] == 4 * 5
    assert counter(plan, "POST /api/v5/trade/batch-orders")["at_rest"] == 6
    assert counter(plan, "method", part="getslot")["at_rest"] == 20


def test_notes_tell_of_a_guessed_cost_and_of_a_round_that_queues():
    guessed = bot("binance", '"GET /api/v3/dept" = "1m"')
    notes = planned(guessed + bot("okx", 'candles = "1m"', "b", symbols=100))["notes"]

    assert "Did you mean 'GET /api/v3/depth'?" in notes[0]
    assert "over 3 windows of 2 s" in notes[1]


@pytest.mark.parametrize(
    ("venue", "calls", "kind", "advice", "changed"),
    [
        ("binance", BOOKS, "tier", "depth 500", BOOKS.replace("1000", "500")),
        ("binance", BOOKS, "slower", "every 34 s", BOOKS.replace("10s", "34s")),
        ("binance", BOOKS, "stream", "watch_order_book", ""),
        ("binance", 'ticker = "2s"', "bulk", "one tickers call", 'tickers = "2s"'),
        ("binance", 'open_orders = "5s"', "bulk", "all_open_orders", 'all_open_orders = "5s"'),
        ("mexc", 'orders = "20/s"', "batch", "of 20", 'orders = { rate = "20/s", batch = 20 }'),
    ],
)
def test_a_saving_is_what_the_changed_plan_shows(venue, calls, kind, advice, changed):
    was, then = (planned(bot(venue, f'{c}\nbalance = "1h"', symbols=60)) for c in (calls, changed))
    saving = next(each for each in was["savings"] if each["kind"] == kind)

    assert advice in saving["advice"]
    assert saving["after"] == counter(then, saving["counter"]["limit"])["in_surge"]
    assert saving["plan_fits"] == then["fits"]


def test_a_bulk_call_that_costs_more_is_not_offered():
    savings = planned(bot("binance", 'open_orders = "1s"', symbols=10))["savings"]

    assert [each["kind"] for each in savings] == ["stream"]


def test_on_bybit_only_batches_beside_single_orders_add_room():
    savings = planned(bot("bybit", 'orders = "12/s"', market="futures"))["savings"]

    assert [each["advice"] for each in savings if each["plan_fits"]] == [
        "send half of them in batches of 10",
        "send 9 a second, not 12",
    ]
