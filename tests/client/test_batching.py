import asyncio
import json

import pytest

import paceline
from paceline import Order, Refused, Rejected, State, Withdrawn
from tests.client.rig import BATCH, SOL, TIMED_OUT, WITH_BATCHES, Rig, bid, scenario, take

#: How many single orders an idle budget lets the order lane send.
ROOM = {"binance": 99, "okx": 59, "bybit": 19, "mexc": 11}
#: More than it lets out at once, batches included.
OVERFLOW = {"binance": 120, "okx": 380, "bybit": 60, "mexc": 60}


def start(client, count, name="o", **options):
    orders = (bid(client, client_id=f"{name}{n}", **options) for n in range(count))
    return asyncio.gather(*orders, return_exceptions=True)


async def spend_singles(rig, client):
    await asyncio.sleep(1)
    await start(client, ROOM[rig.venue], "spent")
    rig.http.sent.clear()


def batches(rig):
    bodies = [json.loads(r.body) for r in rig.placings if "batch" in r.target]
    return [body if rig.venue == "okx" else body["request"] for body in bodies]


@scenario()
async def test_orders_go_alone_and_at_once_while_there_is_room(rig, client):
    started = rig.world.now

    await start(client, 5)

    assert rig.world.now - started < 0.005
    assert len(rig.world.arrivals(method="POST", path=rig.place_path)) == 5


@scenario(*WITH_BATCHES)
async def test_a_burst_is_batched_and_each_caller_gets_its_own_order(rig, client):
    orders = await start(client, 120)

    ids = {row["client_id"]: row["id"] for row in rig.truth}
    assert [order.order_id for order in orders] == [ids[f"o{n}"] for n in range(120)]
    assert rig.world.arrivals(path=BATCH[rig.venue])
    assert len(rig.placings) < 100


@scenario("okx", "bybit")
async def test_a_batch_holds_ten_and_does_not_wait_when_its_budget_has_room(rig, client):
    await spend_singles(rig, client)
    started = rig.world.now

    await start(client, 13)

    assert [len(batch) for batch in batches(rig)] == [10, 3]
    assert rig.world.now - started < 0.01


@scenario("okx")
async def test_an_order_that_waits_alone_joins_the_next_one(rig, client):
    await spend_singles(rig, client)
    first = start(client, 1, "first")
    await asyncio.sleep(0.3)

    await asyncio.gather(first, start(client, 1, "second"))

    assert [[o["clOrdId"] for o in batch] for batch in batches(rig)] == [["first0", "second0"]]


@pytest.mark.parametrize("venue", ["okx", "bybit"])
def test_only_the_refused_items_of_a_batch_are_sent_again(venue):
    rig = Rig(venue)
    counter, spent = {
        "okx": ("POST:trade/batch-orders@main/SOL-USDT", 293),
        "bybit": ("POST:order/create-batch:spot@main", 13),
    }[venue]

    async def trade():
        async with rig.client(stream=False) as client:
            await spend_singles(rig, client)
            rig.sim.spend(spent, venue, counter)
            return await start(client, 10)

    orders = rig.world.run(trade())

    assert all(isinstance(order, Order) for order in orders)
    times_sent = [sum(b'"o%d"' % n in r.body for r in rig.placings) for n in range(10)]
    assert times_sent == [1] * 7 + [2] * 3
    assert rig.world.arrivals(path=BATCH[venue])[0].weight == 10
    report = rig.sim.report()
    assert (report["refusals"], report["duplicate_orders"]) == (1, 0)


@scenario("okx")
async def test_batches_shrink_to_three_after_a_refusal(rig, client):
    await spend_singles(rig, client)
    rig.script(path=BATCH["okx"], status=429, code=50013)
    first = start(client, 10)
    await asyncio.sleep(0.1)

    await start(client, 6, "next")

    assert [len(batch) for batch in batches(rig)] == [10, 3, 3]
    assert all(isinstance(order, Order) for order in await first)


@scenario(*WITH_BATCHES)
async def test_a_rejected_item_fails_only_its_caller(rig, client):
    await spend_singles(rig, client)
    orders = [bid(client) for _ in range(15)]
    orders.insert(5, client.place(SOL, "sell", 7000, 140))

    results = await asyncio.gather(*orders, return_exceptions=True)

    assert [type(result) for result in results] == [Order] * 5 + [Rejected] + [Order] * 10


@scenario(*WITH_BATCHES)
async def test_a_batch_with_no_clear_answer_is_looked_up_item_by_item(rig, client):
    await spend_singles(rig, client)
    rig.script(path=BATCH[rig.venue], execute=True, **TIMED_OUT[rig.venue])

    orders = await start(client, 15)

    assert all(isinstance(order, Order) for order in orders)
    assert rig.sim.report()["scripted"] == 1
    assert len(rig.truth) == ROOM[rig.venue] + 15


@scenario("okx")
async def test_results_in_another_order_are_not_trusted(rig, client):
    def reverse(request, reply):
        if "batch" in request.target:
            document = reply.json()
            reply.body = json.dumps(document | {"data": document["data"][::-1]}).encode()
        return reply

    await spend_singles(rig, client)
    rig.http.tamper = reverse

    orders = await start(client, 4)

    assert [order.order_id for order in orders] == [row["id"] for row in rig.truth[-4:]]


@scenario(*WITH_BATCHES)
async def test_exits_pass_a_long_queue(rig, client):
    flood = start(client, OVERFLOW[rig.venue] + 60, timeout=60)
    await asyncio.sleep(0.1)

    with paceline.lane("exit"):
        exits = await asyncio.gather(*(take(client) for _ in range(4)))

    assert not flood.done()
    await flood
    places = [n for n, row in enumerate(rig.truth) if row["id"] in {o.order_id for o in exits}]
    assert max(places) < {"okx": 370, "bybit": 60, "mexc": 40}[rig.venue]


@scenario()
async def test_a_queued_order_that_is_cancelled_never_leaves(rig, client):
    count = OVERFLOW[rig.venue]
    flood = start(client, count, timeout=60)
    await asyncio.sleep(0.1)

    order = await client.cancel(client.order(SOL, f"o{count - 3}"))

    results = await flood
    assert order.state is State.UNSENT
    assert isinstance(results.pop(-3), Withdrawn)
    assert len(rig.truth) == count - 1
    assert all(isinstance(result, Order) for result in results)


@scenario()
async def test_cancel_all_empties_the_queue_but_spares_a_hedge(rig, client):
    flood = start(client, OVERFLOW[rig.venue], timeout=60)
    hedge = asyncio.create_task(take(client, timeout=60))
    await asyncio.sleep(0.1)

    await client.cancel_all(SOL)

    assert {type(result) for result in await flood} == {Order, Withdrawn}
    assert (await client.settled(await hedge)).state is State.FILLED
    assert not [row for row in rig.truth if row["state"] == "open"]


@scenario()
async def test_an_order_that_finds_no_room_in_time_is_never_sent(rig, client):
    started = rig.world.now

    results = await start(client, OVERFLOW[rig.venue], timeout=0.5)

    assert rig.world.now - started < 0.51
    await asyncio.sleep(20)
    assert {type(result) for result in results} == {Order, Refused}
    assert len(rig.truth) == sum(isinstance(result, Order) for result in results)


@scenario()
async def test_closing_refuses_what_is_queued(rig, client):
    flood = start(client, OVERFLOW[rig.venue], timeout=60)
    await asyncio.sleep(0.2)

    await client.__aexit__()

    results = await flood
    assert {type(result) for result in results} == {Order, Refused}
    assert len(rig.truth) == sum(isinstance(result, Order) for result in results)
