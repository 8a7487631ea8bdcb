"""A real Redis is killed, frozen, far away or full. In real time."""

import asyncio

import pytest

from paceline.clock import MINUTE, SYSTEM_CLOCK
from paceline.governor.stores import Unreachable
from paceline.governor.stores.redis import RedisStore
from paceline.ledger import Window
from tests.ledger.books import bill, limit
from tests.stores.live import be_banned, eventually, order, reconnected, refusal_of_order, weight
from tests.virtual import DEPTH, ORDER, admitted


def is_spent(bot):
    return "counts as spent" in str(refusal_of_order(bot))


def test_restart_in_mid_window_gives_no_fresh_budget_and_cancels_go_on(server, new_bot, caplog):
    bot = new_bot()
    assert admitted(bot, "DELETE", ORDER, most=3) == 3

    server.kill()

    assert admitted(bot, "GET", DEPTH) == admitted(bot, "POST", ORDER) == 0
    assert admitted(bot, "DELETE", ORDER) == 10
    eventually(lambda: any("out of reach" in message for message in caplog.messages))

    server.start()

    reconnected(bot)
    assert refusal_of_order(bot).retry_after > 30
    assert weight(bot).used >= 10
    assert admitted(bot, "DELETE", ORDER, most=1) == 1
    assert sum("out of reach" in message for message in caplog.messages) == 1


def test_frozen_redis_stops_neither_the_loop_nor_exits_and_loses_no_charge(server, new_bot):
    bot = new_bot()
    order(bot)

    async def read():
        async with bot.permit("binance", "GET", DEPTH):
            pass

    async def scenario():
        with server.frozen():
            reading = asyncio.ensure_future(read())
            await asyncio.sleep(0.1)
            assert admitted(bot, "DELETE", ORDER) == 10
            assert not reading.done()
        await reading

    asyncio.run(scenario())

    assert weight(bot).used == 1 + 10 + 5


def test_bot_that_starts_while_redis_is_down_can_cancel_and_joins_later(server, new_bot):
    server.kill()
    bot = new_bot()
    assert admitted(bot, "DELETE", ORDER) == 10

    server.start()

    order(bot)
    assert weight(bot).used == 11


def test_restart_from_a_snapshot_is_seen_by_a_bot_that_remembers_nothing(
    server, new_bot, monkeypatch, tmp_path
):
    new_bot()._store.close()
    server.client.save()
    server.restart()
    monkeypatch.setenv("HOME", str(tmp_path / "another host"))

    bot = new_bot()

    assert eventually(lambda: is_spent(bot))


@pytest.mark.parametrize("ban_s", [0, 600])
def test_host_remembers_for_a_bot_that_restarts_along_with_redis(server, new_bot, ban_s):
    first = new_bot()
    be_banned(first, ban_s) if ban_s else order(first)
    first._store.close()
    server.kill()

    second = new_bot()
    assert admitted(second, "DELETE", ORDER, most=1) == (0 if ban_s else 1)
    server.start()

    reconnected(second)
    assert eventually(lambda: refusal_of_order(second).retry_after > max(30, ban_s - 30))


def test_first_use_and_flushed_scripts_cost_no_minute(server, new_bot):
    server.client.flushall()
    bot = new_bot()
    order(bot, timeout=5)

    server.client.script_flush()

    order(bot, timeout=5)
    assert weight(bot).used == 2


@pytest.mark.parametrize("lost", ["lose_request_with", "lose_answer_to"])
@pytest.mark.parametrize("operation", [b"\xa7reserve", b"\xa6settle"], ids=["reserve", "settle"])
def test_call_that_is_cut_off_is_counted_exactly_once(relay, new_bot, lost, operation):
    bot = new_bot(relay.url)
    setattr(relay, lost, operation)

    for _ in range(3):
        order(bot)

    assert weight(bot).used == 3
    assert getattr(relay, lost) is None


@pytest.mark.parametrize(
    ("spoil", "mend"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
    ],
)
def test_redis_that_refuses_writes_is_an_outage(server, new_bot, spoil, mend):
    bot = new_bot()
    order(bot)
    weight(bot)

    server.client.execute_command(spoil)

    assert "out of reach" in str(refusal_of_order(bot))
    assert admitted(bot, "DELETE", ORDER) == 10
    server.client.execute_command(mend)
    assert weight(bot).used == 11


def test_redis_that_is_too_slow_holds_up_no_caller_but_still_hears_of_exits(relay, new_bot):
    bot, near = new_bot(relay.url), new_bot()
    relay.delay_s = 0.1

    assert admitted(bot, "DELETE", ORDER) == 10

    eventually(lambda: weight(near).used == 10)
    with pytest.raises(Unreachable):
        bot._store.survey()
    relay.delay_s = 0
    order(bot)


def test_burst_on_a_distant_redis_lets_the_loop_turn(relay, new_bot):
    bot, events = new_bot(relay.url), []
    relay.delay_s = 0.003

    async def call(name, *request, **options):
        async with bot.permit("binance", *request, **options):
            events.append(name)

    async def scenario():
        burst = [call("query", "GET", "/api/v3/time", lane="status") for _ in range(100)]
        await asyncio.gather(*burst, call("cancel", "DELETE", ORDER))

    asyncio.run(scenario())

    assert events.index("cancel") < 50
    assert weight(bot).used == 101


def test_admission_is_one_round_trip_by_the_shortcut_with_the_last_settle_on_board(server, relay):
    store = RedisStore(relay.url, SYSTEM_CLOCK, patience_ns=MINUTE)
    store.close()  # With no thread, there is no heartbeat to count.
    store._session.tend()
    call = bill(limit("daily", Window.ROLLING, 100, 86_400)())
    store.settle(call, store.reserve(call, None), None)
    relay.requests.clear()
    server.client.config_resetstat()

    for _ in range(50):
        store.settle(call, store.reserve(call, None), None)

    commands = server.client.info("commandstats")
    assert len(relay.requests) == commands["cmdstat_evalsha"]["calls"] == 50
    assert commands["cmdstat_hmget"]["calls"] == 50
    assert [(gauge.used, gauge.flying) for gauge in store.survey()] == [(51, 0), (0, 0)]
    store._session.close()


def test_store_that_is_garbage_delivers_its_last_settle_and_disconnects(server, new_bot):
    store, call = RedisStore(server.url, SYSTEM_CLOCK), bill(limit("weight", Window.ROLLING, 9)())
    thread = store._courier._thread
    store.settle(call, store.borrow(call), None)

    del store

    thread.join()
    assert eventually(lambda: len(server.client.client_list()) == 1)
    assert weight(new_bot()).used == 1
