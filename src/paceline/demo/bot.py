"""One async ccxt bot, run as a process. Like many real ones, it shrugs off refusals.

It prints a line once its imports are done, reads an `Assignment` from standard input, and then
prints one byte for each order it creates. It exits when standard input closes.
"""

import asyncio
import gc
import itertools
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import ccxt.async_support as ccxt
import msgspec

import paceline
from paceline.demo import workload
from paceline.demo.urls import point_at
from paceline.demo.workload import Assignment, Limiter, Poller

_LIMITER_SETTINGS: dict[Limiter, dict[str, object]] = {
    Limiter.NONE: {"enableRateLimit": False},
    Limiter.ROLLING_WINDOW: {"rateLimiterAlgorithm": "rollingWindow"},
}


def connect(assignment: Assignment) -> Any:
    exchange = ccxt.binance(
        {
            "apiKey": "demo",
            "secret": "testsecret",
            "headers": {"X-Sim-Client": assignment.name},
            **_LIMITER_SETTINGS.get(assignment.limiter, {}),
        }
    )
    point_at(exchange, assignment.url)
    if assignment.limiter is Limiter.PACELINE:
        paceline.govern(exchange)
    return exchange


class Bot:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._exchange = connect(assignment)

    async def run(self) -> None:
        # load_markets signs a call, so the venue's clock must be known before it.
        await self._exchange.load_time_difference()
        await self._exchange.load_markets()
        gc.freeze()
        async with asyncio.TaskGroup() as tasks:
            for poller in self._assignment.pollers:
                tasks.create_task(self._poll(poller))
            sides = itertools.cycle(("buy", "sell"))
            schedule = self._every(self._assignment.order_every_s, self._assignment.first_order_s)
            async for _ in schedule:
                tasks.create_task(self._order(next(sides)))

    async def _poll(self, poller: Poller) -> None:
        # The raw calls: turning 10,000 levels into floats would measure ccxt's parser instead.
        async for _ in self._every(poller.every_s, poller.first_s):
            with suppress(ccxt.NetworkError):
                if poller.symbol:
                    book = {"symbol": poller.symbol, "limit": poller.depth}
                    await self._exchange.public_get_depth(book)
                else:
                    await self._exchange.private_get_account()

    async def _order(self, side: str) -> None:
        os.write(sys.stdout.fileno(), b".")
        params = {"newClientOrderId": workload.order_id(self._assignment.name, time.time_ns())}
        with suppress(ccxt.NetworkError):
            await self._exchange.create_order("BTC/USDT", "market", side, 0.0002, params=params)

    async def _every(self, period_s: float, first_s: float) -> AsyncIterator[None]:
        """Tick until the end of the run. A late tick comes at once; missed ones are dropped."""
        period_ns = round(period_s * 1e9)
        due_ns = self._assignment.start_ns + round(first_s * 1e9)
        while True:
            missed = max(0, time.time_ns() - due_ns) // period_ns
            due_ns += missed * period_ns
            if max(due_ns, time.time_ns()) >= self._assignment.end_ns:
                return
            await asyncio.sleep((due_ns - time.time_ns()) / 1e9)
            yield
            due_ns += period_ns


async def _work(assignment: Assignment) -> None:
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 0)
    await Bot(assignment).run()
    await asyncio.Event().wait()


def main() -> None:
    print("ready", flush=True)
    if line := sys.stdin.readline():
        try:
            asyncio.run(_work(msgspec.json.decode(line, type=Assignment)))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


if __name__ == "__main__":
    main()
