"""What only real sockets can show."""

import asyncio

import uvloop

import paceline
from paceline import NoPrice
from tests.feeds.rig import SOL, VENUES
from tests.simulated import simulator


def test_an_oversized_frame_costs_one_redial_and_never_the_feed():
    async def survive(sim, venue):
        async with paceline.Books(venue, base_url=sim.url) as books, asyncio.timeout(30):
            await books.watch(SOL)
            sim.disturb(kind="oversized", venue=venue)
            async for book in books.updates():
                if book.reason is NoPrice.DISCONNECTED:
                    break
            return (await books.watch(SOL)).vwap("buy", 1)

    async def main(sim):
        return await asyncio.gather(*(survive(sim, venue) for venue in VENUES))

    with simulator() as sim:
        assert all(uvloop.run(main(sim)))
        assert sim.report()["violations"] == 0
