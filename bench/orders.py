"""Our client against ccxt, both on uvloop: CPU for a signed order, and orders a second on OKX."""

import asyncio
import logging
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import ccxt.async_support
import uvloop

import paceline
from paceline.net.http import HttpClient
from tests.simulated import CREDENTIALS, point_at, simulator

KEYS = paceline.Credentials(*CREDENTIALS.values())
#: It trades nothing and does not rest, so every order meets the same venue.
SYMBOL, AMOUNT, PRICE = "SOL/USDT", 1, 120
ROUNDS, ORDERS_A_ROUND = 9, 300
CALLERS, SECONDS = 100, 20

ROOMY = 10**8
#: The limits that an order charges: the simulator's names, and then the governor's.
LIMITS = {
    "bybit": (("ip", "POST:order/create:spot"), ("requests", "create_spot")),
    "okx": (("POST:trade/order",), ("POST /api/v5/trade/order",)),
    "binance": (("weight", "orders_10s"), ("weight", "orders_10s")),
    "mexc": (
        ("weight", "requests", "orders", "uid_weight"),
        ("weight", "requests", "orders", "account_weight"),
    ),
}


def ours(venue, sim, folder, config=""):
    Path(folder, "paceline.toml").write_text(config)
    governor = paceline.Governor(Path(folder, "state"), Path(folder, "paceline.toml"))
    client = paceline.Client(venue, KEYS, base_url=sim.url, governor=governor, stream=False)
    return client, lambda: client.place(SYMBOL, "buy", AMOUNT, PRICE, time_in_force="ioc")


def theirs(venue, sim, **settings):
    exchange = point_at(getattr(ccxt.async_support, venue)(CREDENTIALS | settings), sim.url)
    order = SYMBOL, "limit", "buy", AMOUNT, PRICE
    return exchange, lambda: exchange.create_order(*order, {"timeInForce": "IOC"})


async def cpu_us(place):
    """Of the whole process, native threads included."""
    started = time.process_time()
    for _ in range(ORDERS_A_ROUND):
        await place()
    return (time.process_time() - started) / ORDERS_A_ROUND * 1e6


async def cpu(venue):
    simulated, governed = LIMITS[venue]
    flags = [word for name in simulated for word in ("--limit", f"{venue}.{name}={ROOMY}")]
    config = "".join(f'venues.{venue}.limits."{name}".capacity = {ROOMY}\n' for name in governed)
    with simulator(*flags) as sim, tempfile.TemporaryDirectory() as folder:
        client, place = ours(venue, sim, folder, config)
        exchange, create = theirs(venue, sim, enableRateLimit=False)
        http = HttpClient(10)
        async with exchange:
            await create()
            async with client:
                jobs = place, create, lambda: http.send("POST", f"{sim.url}/none", {}, b"{}")
                rounds = [[await cpu_us(job) for job in jobs] for _ in range(ROUNDS)]
        await http.close()
        assert sim.report()["violations"] == 0
    mine, other, floor = (median(column) for column in zip(*rounds, strict=True))
    ratio = median(a / b for a, b, _ in rounds)
    print(
        f"{venue:8} CPU an order: {mine:.0f} us governed, {other:.0f} us by ccxt unthrottled, "
        f"ratio {ratio:.2f}. A bare request takes {floor:.0f} us."
    )


async def rate(name, sim, place):
    """Accepted orders a second, once the idle budget has been spent."""

    async def keep_placing():
        while True:
            # Stock ccxt sends faster than OKX allows. Only accepted orders count.
            with suppress(ccxt.RateLimitExceeded):
                await place()

    await place()
    callers = [asyncio.create_task(keep_placing()) for _ in range(CALLERS)]
    await asyncio.sleep(3)
    before, started = sim.report()["orders"], time.perf_counter()
    await asyncio.sleep(SECONDS)
    report, elapsed = sim.report(), time.perf_counter() - started
    assert all(caller.cancel() for caller in callers), "an order failed"
    await asyncio.wait(callers)
    per_second = (report["orders"] - before) / elapsed
    print(f"{name:28}{per_second:6.1f} orders a second, {report['violations']} violations")
    return per_second


async def throughput():
    with simulator() as sim, tempfile.TemporaryDirectory() as folder:
        client, place = ours("okx", sim, folder)
        async with client:
            mine = await rate("paceline", sim, place)
    others = []
    # By default ccxt sends batches of one, which OKX counts as single orders.
    singles = {"createOrder": "privatePostTradeOrder"}
    for name, options in (("stock ccxt", {}), ("ccxt on the single endpoint", singles)):
        with simulator() as sim:
            exchange, create = theirs("okx", sim, options=options)
            async with exchange:
                others.append(await rate(name, sim, create))
    print(
        f"{mine / max(others):.1f} times the better ccxt, with {CALLERS} callers on one instrument"
    )


def main():
    logging.getLogger("paceline").setLevel(logging.ERROR)
    for venue in LIMITS:
        uvloop.run(cpu(venue))
    uvloop.run(throughput())


if __name__ == "__main__":
    main()
