"""The whole client, with its own HTTP and WebSocket libraries, against the simulator's process."""

import asyncio

import pytest

import paceline
from paceline import State
from tests.client.rig import KEYS, SOL, VENUES, bid, until
from tests.simulated import simulator


async def trade(venue, url):
    async with paceline.Client(venue, KEYS, base_url=url) as client:
        await until(lambda: client.is_streaming, 20)
        book = await client.book(SOL)
        pair = client.instrument("测试币/USDT")
        sold = await client.settled(await client.place(pair.symbol, "sell", 10))
        await asyncio.gather(*(bid(client) for _ in range(25)))
        return book.symbol, sold.state, len(await client.cancel_all(SOL))


@pytest.mark.parametrize("venue", VENUES)
def test_a_client_trades_over_real_sockets(venue, sim):
    assert asyncio.run(trade(venue, sim.url)) == (SOL, State.FILLED, 25)
    assert sim.report()["violations"] == 0


@pytest.fixture(scope="module")
def sim():
    with simulator() as process:
        yield process
