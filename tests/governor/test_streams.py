import json

import pytest

import paceline
from tests.governor.test_learning import answer, room
from tests.virtual import World

PLACE = ("okx", "POST", "/api/v5/trade/order")


@pytest.fixture
def world():
    return World()


def sendable(ask, most=1000):
    for count in range(most):
        try:
            with ask(count):
                pass
        except paceline.Refused:
            return count
    return most


def okx_order(number, **instrument):
    return json.dumps({"id": str(number), "op": "order", "args": [instrument]})


def test_dials_share_the_ip_and_messages_count_for_each_connection(world):
    bot = world.bot()
    first, second = (bot.stream("binance", "/ws/listenkey") for _ in range(2))

    assert sendable(lambda _: world.bot().stream("okx", "/ws/v5/public").dial(timeout=0)) == 3
    assert sendable(lambda _: first.message('{"method":"SUBSCRIBE"}', timeout=0)) == 4
    assert sendable(lambda _: second.message({"method": "SUBSCRIBE"}, timeout=0)) == 4
    assert not any("listenkey" in gauge.key for gauge in bot._store.survey())


def test_pings_pass_when_subscriptions_are_spent_and_the_ip_is_banned(world):
    bot = world.bot("[venues.okx.limits.stream_requests]\ncapacity = 3")
    stream = bot.stream("okx", "/ws/v5/public")
    answer(bot, ("okx", "GET", "/api/v5/public/time"), 418)

    assert sendable(lambda _: stream.dial(timeout=0)) == 0
    assert sendable(lambda _: stream.message({"op": "subscribe"}, timeout=0)) == 3
    assert sendable(lambda _: stream.message("ping", timeout=0), 5) == 5


def test_orders_by_code_share_the_counter_of_rest(world):
    bot = world.bot()
    instruments = json.dumps({"code": "0", "data": [{"instId": "BTC-USDT", "instIdCode": 7}]})
    answer(bot, ("okx", "GET", "/api/v5/public/instruments"), body=instruments)
    stream = bot.stream("okx", "/ws/v5/private")

    room(bot, PLACE, 50, params={"instId": "BTC-USDT"})

    assert sendable(lambda n: stream.message(okx_order(n, instIdCode=7), timeout=0)) == 9


def test_order_is_in_flight_until_its_reply_or_the_end_of_the_connection(world):
    bot, order = world.bot(), {"instId": "BTC-USDT"}
    stream = bot.stream("okx", "/ws/v5/private")
    sendable(lambda n: stream.message(okx_order(n, **order), timeout=0))

    for number in range(20):
        stream.observe(json.dumps({"id": str(number), "code": "0"}))
    world.wait(3)
    assert room(bot, PLACE, params=order) == 20

    stream.close()
    world.wait(33)
    room(bot, PLACE, 1, params={"instId": "other"})
    world.wait(3)
    assert room(bot, PLACE, params=order) == 59


def test_refusal_on_a_stream_stops_rest_too(world):
    bot = world.bot()
    stream = bot.stream("binance", "/ws-api/v3")
    until_ms = world.true_ns() // 10**6 + 300_000

    with stream.message({"id": 1, "method": "order.place", "params": {"symbol": "BTCUSDT"}}):
        pass
    error = {"code": -1003, "data": {"retryAfter": until_ms}}
    stream.observe(json.dumps({"id": 1, "status": 418, "error": error}))

    with pytest.raises(paceline.Refused) as refusal:
        answer(bot, ("binance", "GET", "/api/v3/ping"))
    assert 300 <= refusal.value.retry_after < 305


def test_login_tells_the_account(world):
    bot = world.bot('[accounts.main]\nkeys = ["k1"]')
    stream, order = bot.stream("bybit", "/v5/trade"), {"category": "spot"}

    with stream.message({"op": "auth", "args": ["k1", 1, "signature"]}):
        pass
    sendable(lambda _: stream.message({"op": "order.create", "args": [order]}, timeout=0))

    create = ("bybit", "POST", "/v5/order/create")
    assert (room(bot, create, params=order, account="main"), room(bot, create, params=order)) == (
        0,
        19,
    )
