"""What one permit over three limits costs on Redis, beside the peers and a bare script.

All use one redis-server over loopback TCP, through redis-py with hiredis. The peers' synchronous
clients are their quickest.
"""

import asyncio
import os
import tempfile
import time
from datetime import timedelta
from email.utils import formatdate
from pathlib import Path
from statistics import median
from unittest import mock

import limits
import pyrate_limiter as pyrate
import redis
import throttled

import paceline
from tests.redis_server import RedisServer

ROUNDS, CALLS = 41, 200
ROOMY = 1_000_000_000
#: Units and seconds: weight, and two order counts.
LIMITS = {"weight": (5, 60), "orders_10s": (1, 10), "orders_1d": (1, 86_400)}
CONFIG = "".join(f"[venues.binance.limits.{name}]\ncapacity = {ROOMY}\n" for name in LIMITS) + (
    '[venues.binance.areas."/three"]\nunknown = { weight = 5 }\n'
    '[venues.binance.endpoints."POST /three/order"]\nlane = "order"\naction = "place"\n'
    "costs = { weight = 5, orders_10s = 1, orders_1d = 1 }\n"
)
BARE = """
local now = redis.call("TIME")[1]
local keys = {}
for i = 1, 3 do
  keys[i] = KEYS[i] .. math.floor(now / ARGV[3 + i])
  if (redis.call("GET", keys[i]) or 0) + ARGV[i] > 1e9 then return 0 end
end
for i = 1, 3 do redis.call("INCRBY", keys[i], ARGV[i]) end
return 1
"""


def bare_script(url):
    client = redis.Redis.from_url(url)
    digest = client.script_load(BARE)
    units, periods = zip(*LIMITS.values(), strict=True)
    return lambda: client.evalsha(digest, 3, *LIMITS, *units, *periods)


def limits_fixed(url):
    limiter = limits.strategies.FixedWindowRateLimiter(limits.storage.storage_from_string(url))
    items = [
        (limits.RateLimitItemPerSecond(ROOMY, period), units) for units, period in LIMITS.values()
    ]
    return lambda: all([limiter.hit(item, cost=units) for item, units in items])  # noqa: C419


def throttled_fixed(url):
    store = throttled.RedisStore(server=url)
    throttles = [
        (
            throttled.Throttled(
                key=name,
                using="fixed_window",
                quota=throttled.rate_limiter.per_duration(timedelta(seconds=period), ROOMY),
                store=store,
            ),
            units,
        )
        for name, (units, period) in LIMITS.items()
    ]
    return lambda: not any([each.limit(cost=units).limited for each, units in throttles])  # noqa: C419


def pyrate_with(make_bucket):
    """Three limits need two limiters, because a bucket gives all its rates the same weight."""
    weight = pyrate.Limiter(make_bucket([pyrate.Rate(10**7, 60_000)], "weight"))
    counts = [pyrate.Rate(10**7, 10_000), pyrate.Rate(10**8, 86_400_000)]
    orders = pyrate.Limiter(make_bucket(counts, "orders"))
    return lambda: weight.try_acquire("order", 5) and orders.try_acquire("order", 1)


def pyrate_log(url):
    client = redis.Redis.from_url(url)
    return pyrate_with(lambda rates, name: pyrate.RedisBucket.init(rates, client, f"log:{name}"))


def pyrate_gcra(url):
    client = redis.Redis.from_url(url)

    def bucket(rates, name):
        return pyrate.StateBucket(rates, store=pyrate.RedisStateStore(client, f"gcra:{name}"))

    return pyrate_with(bucket)


PEERS = {
    "limits, fixed window": limits_fixed,
    "throttled-py, fixed window": throttled_fixed,
    "pyrate-limiter, log": pyrate_log,
    "pyrate-limiter, GCRA": pyrate_gcra,
}


def repeated(admit):
    async def run():
        for _ in range(CALLS):
            assert admit()

    return run


def permits(bot, headers=None):
    async def run():
        for _ in range(CALLS):
            async with bot.permit("binance", "POST", "/three/order") as permit:
                if headers:
                    permit.observe(200, headers, b'{"orderId":28,"status":"NEW"}')
        assert len(permit.bill.charges) == 1 + len(LIMITS)

    return run


async def compare(url, bot):
    headers = {
        "Date": formatdate(usegmt=True),
        "X-MBX-USED-WEIGHT-1M": "7",
        "X-MBX-ORDER-COUNT-10S": "1",
        "X-MBX-ORDER-COUNT-1D": "1",
    }
    runs = {name: repeated(make(url)) for name, make in PEERS.items()}
    runs["a bare script"] = repeated(bare_script(url))
    runs["async with permit"] = permits(bot)
    runs["async with permit, observed"] = permits(bot, headers)
    times = {name: [] for name in runs}
    for _ in range(ROUNDS):  # In turns, so that all see the same machine.
        for name, run in runs.items():
            started = time.perf_counter_ns()
            await run()
            times[name].append((time.perf_counter_ns() - started) / CALLS / 1000)
    cheapest = min(median(times[name]) for name in PEERS)
    for name, rounds in times.items():
        each = median(rounds)
        print(f"{name:44}{each:8.1f} us   {each / cheapest:.2f} of the cheapest peer")


def main():
    with RedisServer() as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "paceline.toml").write_text(CONFIG)
        # The store leaves a note in the user's state folder.
        with mock.patch.dict(os.environ, HOME=folder, XDG_STATE_HOME=folder):
            bot = paceline.Governor(server.url, Path(folder, "paceline.toml"))
        asyncio.run(compare(server.url, bot))
        bot._store.close()
