import asyncio

import pytest

import paceline
from paceline import Fill, State
from paceline.sim.faults import Chaos
from tests.client.rig import SOL, VENUES, Rig, bid, scenario, summary, take, true_summary, until


@scenario(stream=True)
async def test_the_stream_settles_an_order_with_no_query(rig, client):
    await asyncio.sleep(1)
    rig.http.sent.clear()

    order = await client.settled(await take(client))

    assert summary(order) == true_summary(rig.truth[0])
    assert rig.http.sent == rig.placings


@scenario(stream=True)
async def test_repeated_and_late_events_count_once(rig, client):
    rig.sim.set_chaos(Chaos(duplicate_events=1, late_events=0.5))
    updates = client.updates()

    await client.place(SOL, "buy", 500, 180, time_in_force="ioc", client_id="big")

    await asyncio.sleep(5)
    order = client.order(SOL, "big")
    await client.__aexit__()
    assert summary(order) == true_summary(rig.truth[0])
    assert len(order.fills) > 1
    assert sum([update.amount async for update in updates if isinstance(update, Fill)]) == 500


@pytest.mark.parametrize("late_events", [0, 1])
@scenario(stream=True)
async def test_a_fill_heard_by_stream_and_by_rest_counts_once(rig, client, late_events):
    rig.sim.set_chaos(Chaos(late_events=late_events, late_ms=5000))
    order = await client.settled(await take(client))

    listed = await client.fills(SOL)
    await asyncio.sleep(6)

    order = client.order(SOL, order.client_id)
    assert summary(order) == true_summary(rig.truth[0])
    assert [fill.trade_id for fill in order.fills] == [fill.trade_id for fill in listed]


@scenario(stream=True)
async def test_what_happened_during_a_disconnect_is_reconciled(rig, client):
    order = await bid(client)
    rig.sim.set_chaos(Chaos(dropped_events=1))
    async with rig.client(stream=False) as other:
        await other.cancel(order)
    assert not client.order(SOL, order.client_id).is_final

    rig.links.cut()

    assert not client.is_streaming
    await until(lambda: client.order(SOL, order.client_id).state is State.CANCELED, 3)


@scenario(stream=True)
async def test_a_fill_that_the_stream_drops_in_silence_is_found(rig, client):
    rig.sim.set_chaos(Chaos(dropped_events=1))
    order = await take(client)

    await asyncio.sleep(35)

    assert summary(client.order(SOL, order.client_id)) == true_summary(rig.truth[0])


@scenario(stream=True)
async def test_another_bots_orders_are_followed_too(rig, client):
    async with rig.client(stream=False) as other:
        await take(other, client_id="theirs")

    await asyncio.sleep(1)

    assert summary(client.order(SOL, "theirs")) == true_summary(rig.truth[0])


@scenario(stream=True)
async def test_a_garbled_frame_does_not_end_the_stream(rig, client):
    for frame in (b"", b"[]", b"{}", b"\xff\x00", b'{"data": [{}], "event": {}}'):
        rig.links.open[0].receiver.on_message(frame)

    assert client.is_streaming
    assert (await client.settled(await take(client))).state is State.FILLED


@scenario("mexc", stream=True)
async def test_one_listen_key_is_renewed_reused_and_given_back(rig, client):
    rig.links.poll_s = 5
    await asyncio.sleep(3700)
    assert len(rig.links.dialled_at) == 1
    rig.links.cut()
    await until(lambda: client.is_streaming)
    await client.__aexit__()

    methods = [a.method for a in rig.world.arrivals(path="/api/v3/userDataStream")]
    assert methods == ["POST", "PUT", "PUT", "PUT", "DELETE"]


@pytest.mark.parametrize("venue", VENUES)
def test_a_refused_login_is_logged_and_not_taken_for_a_stream(venue, caplog):
    rig = Rig(venue)

    async def connect():
        async with rig.client(paceline.Credentials("testkey", "wrong", "testphrase")) as client:
            await asyncio.sleep(5)
            return client.is_streaming

    assert not rig.world.run(connect())
    assert "Dialling again" in caplog.text
    assert not any(secret in caplog.text for secret in ("testkey", "wrong", "testphrase"))
