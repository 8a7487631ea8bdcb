"""Real governors on a real store, against the simulator's core, on virtual time."""

import asyncio
import contextlib
import tempfile
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import ClassVar

import async_solipsism

import paceline
from paceline.clock import SECOND, Clock
from paceline.sim import Settings, Simulator
from tests.simulated import MIDNIGHT_NS, request

DEPTH = "/api/v3/depth"
ORDER = "/api/v3/order"
BUY = {
    "symbol": "BTCUSDT",
    "side": "BUY",
    "type": "LIMIT",
    "timeInForce": "IOC",
    "quantity": "0.001",
    "price": "40000",
}


class World:
    """A machine and a venue. Time starts *second* seconds after midnight."""

    _running: ClassVar = []

    def __init__(self, second=10, seed=0, **settings):
        self.loop = async_solipsism.EventLoop()
        self._running.append(self.loop)
        self.folder = Path(tempfile.mkdtemp(dir="."))
        self.state = self.folder / "state"
        self.boot_ns = -1000 * SECOND
        self.wall_error_ns = 0
        self._start_ns = MIDNIGHT_NS + round(second * SECOND)
        self._random = Random(seed)
        self.clock = Clock(
            lambda: self._elapsed_ns() - self.boot_ns, lambda: self.true_ns() + self.wall_error_ns
        )
        self.sim = Simulator(Settings(**settings), clock=self.true_ns, rng=Random(seed))
        self._skew_ms = settings.get("skew_ms", 0)

    def _elapsed_ns(self):
        return round(self.loop.time() * SECOND)

    def true_ns(self):
        return self._start_ns + self._elapsed_ns()

    @property
    def now(self):
        """Seconds since midnight."""
        return (self.true_ns() - MIDNIGHT_NS) / SECOND

    def bot(self, config=""):
        file = Path(tempfile.mkdtemp(dir=self.folder)) / "paceline.toml"
        file.write_text(config)
        return paceline.Governor(self.state, file, clock=self.clock, random=self._random)

    def run(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    @classmethod
    def end_all(cls):
        while cls._running:
            loop = cls._running.pop()
            while tasks := asyncio.all_tasks(loop):
                for task in tasks:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(tasks))
            loop.close()

    def wait(self, seconds):
        self.run(asyncio.sleep(seconds))

    async def send(self, permit, method, path, params, client="", observe=True):
        signed = not path.endswith(("depth", "klines", "Info", "time", "24hr", "price"))
        stamp = self.true_ns() // 10**6 + self._skew_ms if signed else None
        message = request(method, "/binance" + path, params, signed_at_ms=stamp)
        message = type(message)(method, message.target, {**message.headers, "X-Sim-Client": client})
        await asyncio.sleep(self.sim.transit_ns() / SECOND + 0.001)
        reply = self.sim.handle(message)
        await asyncio.sleep(self.sim.transit_ns() / SECOND + 0.001)
        if reply.lost:
            await asyncio.sleep(10)
            raise TimeoutError
        if observe:
            permit.observe(reply.status, reply.headers, reply.body)
        return reply

    async def call(self, bot, method, path, params=None, *, client="", observe=True, **options):
        async with bot.permit("binance", method, path, params=params, **options) as permit:
            return await self.send(permit, method, path, params or {}, client, observe)

    def depth(self, bot, limit=100, **options):
        return self.call(bot, "GET", DEPTH, {"symbol": "BTCUSDT", "limit": limit}, **options)

    def order(self, bot, params=None, **options):
        return self.call(bot, "POST", ORDER, BUY | (params or {}), **options)

    def every(self, seconds, call):
        """Start a poller with one request in flight. Returns the times of its answers so far."""
        answers = []

        async def poll():
            await asyncio.sleep(self._random.uniform(0, min(seconds, 1)))
            while True:
                due = self.now + seconds
                with contextlib.suppress(paceline.Refused, TimeoutError):
                    await call()
                    answers.append(self.now)
                await asyncio.sleep(max(due - self.now, 0.001))

        self.loop.create_task(poll())
        return answers

    def arrivals(self, start=0, end=10**9, **fields):
        return [
            arrival
            for arrival in self.sim.arrivals()
            if start <= (arrival.time_ns - MIDNIGHT_NS) / SECOND < end
            and all(getattr(arrival, name) == value for name, value in fields.items())
        ]

    def weight(self, start, end, **fields):
        return sum(arrival.weight for arrival in self.arrivals(start, end, status=200, **fields))

    @property
    def violations(self):
        return self.sim.report()["violations"]


def admitted(bot, method, path, most=100_000, **options):
    """How many such calls go at once, with no time passing."""
    for count in range(most):
        try:
            with bot.permit("binance", method, path, timeout=0, **options):
                pass
        except paceline.Refused:
            return count
    return most


def longest_gap(times):
    return max(later - earlier for earlier, later in pairwise(times))
