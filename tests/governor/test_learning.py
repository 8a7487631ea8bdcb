"""Capacities that the venue states, rates that refusals teach, and bots that run away."""

import json
import logging

import pytest

import paceline
from tests.virtual import World

CANDLES = ("okx", "GET", "/api/v5/market/candles")
PING = ("mexc", "GET", "/api/v3/ping")
BYBIT_ORDER = ("bybit", "POST", "/v5/order/create")
BINANCE_ORDER = ("binance", "POST", "/api/v3/order")
SPOT = {"category": "spot", "symbol": "BTCUSDT"}
UNFUNDED = '{"retCode":170131}'


@pytest.fixture
def world():
    return World()


def room(bot, call, most=5000, **options):
    """How many such calls go at once."""
    for count in range(most):
        try:
            with bot.permit(*call, timeout=0, **options):
                pass
        except paceline.Refused:
            return count
    return most


def answer(bot, call, status=200, headers=None, body="", **options):
    with bot.permit(*call, timeout=0, **options) as permit:
        permit.observe(status, headers, body)


def capacity(bot, limit):
    (found,) = (gauge for gauge in bot._store.survey() if gauge.key.endswith(f"/{limit}"))
    return found.capacity


def listing(orders):
    entry = {"rateLimitType": "ORDERS", "interval": "SECOND", "intervalNum": 10, "limit": orders}
    return json.dumps({"rateLimits": [entry], "symbols": [{}] * 10_000})


def test_listed_limit_is_adopted_by_every_bot_and_account_and_logged(world, caplog):
    bot = world.bot()

    answer(bot, ("binance", "GET", "/api/v3/exchangeInfo"), body=listing(50))

    assert room(world.bot(), BINANCE_ORDER) == room(bot, BINANCE_ORDER, account="new") == 49
    assert "capacity of 50 for the limit orders_10s, where the rules have 100" in caplog.text


@pytest.mark.parametrize(
    ("config", "stated", "expected"),
    [
        ("", 10, 10),
        ("", 40, 40),
        ('[venues.bybit]\ntier = "VIP 2"', None, 30),
        ("[venues.bybit.limits.create_spot]\ncapacity = 15", 40, 15),
        ("[venues.bybit.limits.create_spot]\ncapacity = 15", 10, 10),
        ("[venues.bybit]\nwithhold = 25", 40, 30),
    ],
)
def test_header_sets_the_capacity_and_config_caps_it(world, config, stated, expected):
    bot = world.bot(config)

    answer(bot, BYBIT_ORDER, headers={"X-Bapi-Limit": stated}, params=SPOT)
    world.wait(2)

    assert room(bot, BYBIT_ORDER, params=SPOT, lane="exit") == expected


def test_keys_that_share_a_counter_get_the_lower_tier(world):
    bot = world.bot()
    for stated in (20, 40):
        answer(bot, BYBIT_ORDER, headers={"X-Bapi-Limit": stated}, params=SPOT)
    assert capacity(bot, "create_spot") == 20

    world.wait(601)
    answer(bot, BYBIT_ORDER, headers={"X-Bapi-Limit": 40}, params=SPOT)
    assert capacity(bot, "create_spot") == 40


def test_withheld_share_is_not_counted_twice(world):
    bot = world.bot("[venues.binance]\nwithhold = 25")

    answer(bot, BINANCE_ORDER, headers={"X-MBX-ORDER-COUNT-10S": 21})

    assert room(bot, BINANCE_ORDER, lane="exit") == 74


def test_two_keys_of_one_organisation_share_its_plan(world):
    bots = [world.bot('[venues.jupiter]\nplan = "free"') for _ in range(4)]
    build = ("jupiter", "GET", "/swap/v2/build")

    spent = [room(bot, build, 20, headers={"x-api-key": f"k{n % 2}"}) for n, bot in enumerate(bots)]

    assert spent == [20, 20, 19, 0]


def test_refusal_halves_the_counter_and_clean_windows_restore_it(world):
    bot, levels = world.bot(), []

    answer(bot, CANDLES, body='{"code":"50011"}')
    assert room(bot, CANDLES) == 0
    assert room(bot, ("okx", "POST", "/api/v5/trade/order"), params={"instId": "A-B"}) == 59
    world.wait(2.01)
    for _ in range(6):
        levels.append(capacity(bot, CANDLES[1] + " " + CANDLES[2]))
        world.wait(2)

    assert levels == [20, 24, 28, 34, 40, 40]


def test_cuts_are_five_seconds_apart_and_stop_at_a_tenth(world):
    bot, levels = world.bot(), []

    for _ in range(9):
        answer(bot, CANDLES, 429)
        levels.append(capacity(bot, CANDLES[1] + " " + CANDLES[2]))
        world.wait(3)

    assert levels == [20, 20, 10, 10, 5, 5, 4, 4, 4]


def test_rate_stays_under_a_level_refused_twice_until_reset(world):
    bot, name = world.bot(), CANDLES[1] + " " + CANDLES[2]
    for _ in range(2):
        answer(bot, CANDLES, 429)
        world.wait(600)
    assert capacity(bot, name) == 33

    assert bot.reset("okx") == 1
    assert capacity(bot, name) == 40


def test_refusal_that_the_header_explains_cuts_nothing(world):
    bot = world.bot()

    answer(bot, ("binance", "GET", "/api/v3/ping"), 429, {"X-MBX-USED-WEIGHT-1M": 6001})

    assert capacity(bot, "weight") == 6000


def test_refusal_of_the_ip_cuts_its_fullest_counter_and_a_repeat_pauses_longer(world):
    bot = world.bot()
    room(bot, PING, 9)

    answer(bot, PING, 429)
    assert (capacity(bot, "requests"), capacity(bot, "weight")) == (10, 300)
    world.wait(10.5)
    answer(bot, PING, 429)

    with pytest.raises(paceline.Refused) as refusal:
        answer(bot, PING)
    assert refusal.value.retry_after == pytest.approx(600)


def test_batch_that_fills_the_limit_goes_alone_and_a_larger_one_never(world):
    bot, batch = world.bot(), ("bybit", "POST", "/v5/order/create-batch")

    assert room(bot, batch, params={"category": "linear", "request": [{}] * 10}) == 1
    with pytest.raises(paceline.CostTooLarge, match="set your tier"):
        bot.permit(*batch, params={"category": "linear", "request": [{}] * 11})


def test_instruments_by_the_thousand_do_not_fill_the_store(world):
    bot = world.bot()
    for number in range(6000):
        with bot.permit("okx", "GET", "/api/v5/trade/order", params={"instId": number}, timeout=0):
            pass
        if number % 500 == 0:
            world.wait(3)

    assert room(bot, CANDLES) == 40


def test_okxs_demo_header_has_a_budget_of_its_own(world):
    bot = world.bot()

    assert room(bot, CANDLES, headers={"x-simulated-trading": "1"}) == room(bot, CANDLES) == 40


def reject(world, bot, times, body=UNFUNDED, **options):
    for _ in range(times):
        answer(bot, BYBIT_ORDER, body=body, params=SPOT, **options)
        world.wait(0.2)


def test_runaway_bot_is_paused_on_that_symbol_only_and_may_still_exit(world, caplog):
    bot = world.bot()

    reject(world, bot, 10)

    with pytest.raises(paceline.Refused, match="10 orders in a row"):
        answer(bot, BYBIT_ORDER, params=SPOT)
    assert [r.levelno for r in caplog.records if "BTCUSDT" in r.message] == [logging.ERROR]
    assert room(bot, BYBIT_ORDER, 1, params=SPOT, lane="exit")
    assert room(bot, BYBIT_ORDER, 1, params=SPOT | {"symbol": "ETHUSDT"})
    assert room(bot.bot("second"), BYBIT_ORDER, 1, params=SPOT)
    world.wait(60)
    assert room(bot, BYBIT_ORDER, 1, params=SPOT)


@pytest.mark.parametrize(("between", "is_paused"), [(0, False), (170213, True), (170218, True)])
def test_only_an_accepted_order_ends_a_streak(world, between, is_paused):
    bot = world.bot()

    reject(world, bot, 9)
    reject(world, bot, 12, json.dumps({"retCode": between}))
    reject(world, bot, 1)

    assert room(bot, BYBIT_ORDER, 1, params=SPOT) == (not is_paused)


def test_post_only_misses_never_count(world):
    bot = world.bot()
    miss = '{"code":-2010,"msg":"Order would immediately match and take."}'

    for _ in range(20):
        answer(bot, BINANCE_ORDER, 400, body=miss, params=SPOT)

    assert room(bot, BINANCE_ORDER, 1, params=SPOT)


def test_forced_request_is_counted_and_never_waits(world):
    bot = world.bot()
    room(bot, CANDLES)

    permit = bot.permit(*CANDLES)
    permit.force()
    with permit:
        pass

    assert permit.would_wait_ns > 10**9
    assert max(gauge.used for gauge in bot._store.survey()) == 41


def test_header_does_not_use_up_the_exits_allowance_after_damage(world):
    bot, cancel = world.bot(), ("binance", "DELETE", "/api/v3/order")
    (world.state / "budget").unlink()
    world.wait(1)

    answer(bot, cancel, headers={"X-MBX-USED-WEIGHT-1M": 3000})

    assert room(bot, cancel) == 60
    assert max((g.paused_ns, g.pause_status) for g in bot._store.survey()) == (60 * 10**9, 0)


def test_bot_that_cannot_buy_may_still_sell(world):
    bot = world.bot()

    for _ in range(10):
        answer(bot, BYBIT_ORDER, body=UNFUNDED, params=SPOT | {"side": "Buy"})

    assert not room(bot, BYBIT_ORDER, 1, params=SPOT | {"side": "Buy"})
    assert room(bot, BYBIT_ORDER, 1, params=SPOT | {"side": "Sell"})


def test_exit_goes_when_the_store_has_no_free_counter(world):
    bot, download = world.bot(), ("okx", "POST", "/api/v5/asset/monthly-statement")
    for number in range(4095):
        answer(bot, download, account=f"a{number}")

    assert room(world.bot(), ("binance", "DELETE", "/api/v3/order"), 1)


def test_steady_headers_below_our_count_never_bring_back_the_wait_for_a_first_reply(world):
    bot, quote = (
        world.bot('[venues.jupiter]\nplan = "developer"'),
        ("jupiter", "GET", "/swap/v1/quote"),
    )

    for _ in range(150):
        answer(bot, quote, headers={"x-ratelimit-current": 1})
        with bot.permit(*quote, timeout=0):
            assert room(bot, quote, 1)
        world.wait(1)
