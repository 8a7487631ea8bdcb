import asyncio
from random import Random

from paceline.net.http import HttpClient
from tests.simulated import simulator


def test_cancellation_at_any_moment_is_never_lost():
    async def scene(url):
        client, random, cancelled = HttpClient(5), Random(0), []
        for _ in range(600):
            task = asyncio.create_task(client.send("GET", f"{url}/_sim/nothing", {}, b""))
            for _ in range(random.randrange(1, 150)):
                await asyncio.sleep(0)
            if task.cancel():
                await asyncio.wait([task])
                cancelled.append(task.cancelled())
        await client.close()
        return cancelled

    with simulator() as sim:
        assert set(asyncio.run(scene(sim.url))) == {True}
