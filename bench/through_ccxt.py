"""Real ccxt against the simulator: a burst on an idle budget, and what the hook adds to a call."""

import asyncio
import time
from statistics import median

import ccxt
import ccxt.async_support

import paceline
from bench.admission import governor
from tests.simulated import CREDENTIALS, point_at, simulator

ROOMY = ("--limit", "weight=100000000", "--limit", "raw_requests=100000000")


def connect(kind, sim, **settings):
    exchange = kind(CREDENTIALS | settings)
    point_at(exchange, sim.url)
    return exchange


async def burst(name, prepare):
    with simulator() as sim:
        async with prepare(connect(ccxt.async_support.binance, sim)) as exchange:
            await exchange.load_markets()
            started = time.perf_counter()
            await asyncio.gather(*(exchange.fetch_order_book("BTC/USDT", 1000) for _ in range(20)))
            elapsed = time.perf_counter() - started
        assert sim.report()["violations"] == 0
    print(f"{f'20 books of 1,000 levels, {name}':44}{elapsed:8.2f} s")


async def overhead(kind, name):
    with simulator(*ROOMY) as sim, governor() as bot:
        bare = connect(kind, sim, enableRateLimit=False)
        governed = paceline.govern(connect(kind, sim), bot)
        times = {bare: [], governed: []}
        for _ in range(1500):
            for exchange, calls in times.items():
                started = time.perf_counter_ns()
                reply = exchange.public_get_depth({"symbol": "BTCUSDT", "limit": 5})
                if not exchange.synchronous:
                    await reply
                calls.append((time.perf_counter_ns() - started) / 1000)
        if not bare.synchronous:
            await asyncio.gather(bare.close(), governed.close())
    without, with_it = median(times[bare]), median(times[governed])
    print(f"{f'a whole {name} call, governed':44}{with_it:8.0f} us   {without:.0f} us unthrottled")


def main():
    asyncio.run(burst("stock ccxt", lambda exchange: exchange))
    asyncio.run(burst("governed", paceline.govern))
    asyncio.run(overhead(ccxt.async_support.binance, "async"))
    asyncio.run(overhead(ccxt.binance, "sync"))
