"""What one permit costs on the shared store, beside pyrate-limiter's multiprocess bucket."""

import asyncio
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path
from statistics import median

from pyrate_limiter import Duration, Limiter, MultiprocessBucket, Rate

import paceline

ROUNDS = 15
# Far above the load, so that nothing waits.
ROOMY = "".join(
    f"[venues.binance.limits.{name}]\ncapacity = 1_000_000_000\n"
    for name in ("weight", "raw_requests", "orders_10s", "orders_1d")
)
ORDER = {"symbol": "BTCUSDT", "side": "BUY", "type": "LIMIT", "quantity": "1", "price": "9"}


@contextmanager
def governor(config=ROOMY):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "paceline.toml").write_text(config)
        yield paceline.Governor(Path(folder, "state"), Path(folder, "paceline.toml"))


def micros_each(started_ns, calls):
    return (time.perf_counter_ns() - started_ns) / calls / 1000


async def orders(bot, calls=2000):
    """An order charges four limits: weight, raw requests, and two order counts."""
    started = time.perf_counter_ns()
    for _ in range(calls):
        async with bot.permit("binance", "POST", "/api/v3/order", params=ORDER):
            pass
    return micros_each(started, calls)


def orders_in_thread(bot, calls=2000):
    started = time.perf_counter_ns()
    for _ in range(calls):
        with bot.permit("binance", "POST", "/api/v3/order", params=ORDER):
            pass
    return micros_each(started, calls)


async def observed_orders(bot, calls=2000):
    headers = {
        "Content-Type": "application/json",
        "Date": formatdate(usegmt=True),
        "X-MBX-USED-WEIGHT-1M": "7",
        "X-MBX-ORDER-COUNT-10S": "1",
        "X-MBX-ORDER-COUNT-1D": "1",
    }
    started = time.perf_counter_ns()
    for _ in range(calls):
        async with bot.permit("binance", "POST", "/api/v3/order", params=ORDER) as permit:
            permit.observe(200, headers, b'{"symbol":"BTCUSDT","orderId":28,"status":"NEW"}')
    return micros_each(started, calls)


def pyrate():
    """Three limits need two limiters, because a bucket gives all its rates the same weight."""
    weight = Limiter(MultiprocessBucket.init([Rate(10**8, Duration.MINUTE)]))
    counts = Limiter(
        MultiprocessBucket.init([Rate(10**7, Duration.SECOND * 10), Rate(10**8, Duration.DAY)])
    )

    def measure(calls=40):
        started = time.perf_counter_ns()
        for _ in range(calls):
            assert weight.try_acquire("order", 1)
            assert counts.try_acquire("order", 1)
        return micros_each(started, calls)

    return measure


async def against_pyrate():
    peer, times = pyrate(), {}
    with governor() as bot:
        for _ in range(ROUNDS):  # In turns, so that all see the same machine.
            times.setdefault("pyrate-limiter, three limits", []).append(peer())
            times.setdefault("async with permit", []).append(await orders(bot))
            times.setdefault("with permit", []).append(orders_in_thread(bot))
            times.setdefault("async with permit, observed", []).append(await observed_orders(bot))
    peer_time = median(times["pyrate-limiter, three limits"])
    for name, rounds in times.items():
        print(f"{name:44}{median(rounds):8.1f} us   1/{peer_time / median(rounds):.1f} of the peer")


async def as_the_window_fills():
    with governor(ROOMY.replace("1_000_000_000", "400_000")) as bot:
        rounds = [await orders(bot, 3900) for _ in range(100)]
    print(f"{'window empty (the first 10%)':44}{median(rounds[:10]):8.1f} us")
    print(f"{'window full (88% to 98%)':44}{median(rounds[-10:]):8.1f} us")


async def with_waiters(count):
    """Orders past a queue of data calls, and then the cost of draining such a queue."""
    one_at_a_time = '[venues.binance.limits.sapi]\nwindow = "cap"\ncapacity = 301\n'
    path = "/sapi/v1/waiting"
    listed = f'[venues.binance.endpoints."GET {path}"]\nlane = "market"\ncosts = {{ sapi = 200 }}\n'

    async def wait():
        async with bot.permit("binance", "GET", path):
            pass

    passing, draining = [], []
    with governor(ROOMY + one_at_a_time + listed) as bot:
        for _ in range(5):
            async with bot.permit("binance", "GET", path):
                waiters = asyncio.gather(*(wait() for _ in range(count)))
                await asyncio.sleep(0.01)
                passing.append(await orders(bot))
                started = time.perf_counter_ns()
            await waiters
            draining.append(micros_each(started, count))
    print(f"{f'an order, with {count:,} waiters':44}{median(passing):8.1f} us")
    print(f"{f'waking each of {count:,} waiters':44}{median(draining):8.1f} us")


def contended(processes=4, calls=20_000):
    with governor() as bot:
        fork = multiprocessing.get_context("fork")
        workers = [
            fork.Process(target=orders_in_thread, args=(bot, calls)) for _ in range(processes)
        ]
        started = time.perf_counter_ns()
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
            assert worker.exitcode == 0
        each = micros_each(started, processes * calls)
    print(f"{f'{processes} processes contending, for each permit':44}{each:8.1f} us")


def main():
    contended()
    asyncio.run(against_pyrate())
    asyncio.run(as_the_window_fills())
    asyncio.run(with_waiters(10))
    asyncio.run(with_waiters(10_000))
