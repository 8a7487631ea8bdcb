"""One of the four ccxt processes of `bench.venues`. It trades on all five markets at once."""

import asyncio
import contextlib
import json
import os
import sys
import time
from typing import NamedTuple

import ccxt.async_support as ccxt

import paceline
from bench import hosts
from tests.simulated import CREDENTIALS, point_at

BOTS = 4
OVERLOAD = 3
POLL_EVERY_S = 2
ORDER_EVERY_S = 2


class Market(NamedTuple):
    ccxt_id: str
    symbol: str
    #: ccxt's raw call for a book, and what that charges on the limit that binds.
    poll: str
    params: dict
    limit: str
    units: int


BTC = {"symbol": "BTCUSDT"}
MARKETS = {
    "binance": Market("binance", "BTC/USDT", "publicGetDepth", BTC | {"limit": 101}, "weight", 25),
    "binance-usdm": Market(
        "binanceusdm", "BTC/USDT:USDT", "fapiPublicGetDepth", BTC | {"limit": 100}, "weight", 5
    ),
    "okx": Market(
        "okx",
        "BTC/USDT",
        "publicGetMarketBooks",
        {"instId": "BTC-USDT"},
        "GET /api/v5/market/books",
        1,
    ),
    "bybit": Market(
        "bybit", "BTC/USDT", "publicGetV5MarketOrderbook", BTC | {"category": "spot"}, "requests", 1
    ),
    "mexc": Market("mexc", "BTC/USDT", "spotPublicGetDepth", BTC | {"limit": 5}, "weight", 3),
}


async def every(seconds, first_at, end, call):
    due = first_at
    while due < end:
        await asyncio.sleep(due - time.time())
        with contextlib.suppress(ccxt.NetworkError, ccxt.ExchangeError):
            await call()
        due = max(due + seconds, time.time())


async def trade(venue, market, job):
    # With no-cache the proxy merges nothing, so each poll has to be paid for.
    headers = {"X-Sim-Client": job["name"], "X-Paceline-Bot": job["name"]}
    headers["Cache-Control"] = "no-cache"
    settings = CREDENTIALS | {"headers": headers, "enableRateLimit": False}
    exchange = point_at(getattr(ccxt, market.ccxt_id)(settings), job["url"])
    if job["governed"]:
        paceline.govern(exchange)
    while not exchange.markets:
        with contextlib.suppress(ccxt.NetworkError):
            await exchange.load_markets(reload=True)
    start, end = job["start"], job["end"]
    pollers = round(OVERLOAD * job["per_second"][venue] / market.units / BOTS * POLL_EVERY_S)

    async def order_and_cancel():
        try:
            order = await exchange.create_order(market.symbol, "limit", "buy", 0.005, 40_000)
        except paceline.Refused:
            order = {"id": "1"}  # The cancel still has to get out.
        await exchange.cancel_order(order["id"], market.symbol)

    async with asyncio.TaskGroup() as tasks:
        first_order = start + ORDER_EVERY_S * job["number"] / BOTS
        tasks.create_task(every(ORDER_EVERY_S, first_order, end, order_and_cancel))
        for number in range(pollers):
            first_at = start + POLL_EVERY_S * (number + job["number"] / BOTS) / pollers
            poll = getattr(exchange, market.poll)
            tasks.create_task(every(POLL_EVERY_S, first_at, end, lambda p=poll: p(market.params)))


async def work(job):
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 0)
    await asyncio.gather(*(trade(venue, market, job) for venue, market in MARKETS.items()))
    await asyncio.Event().wait()


if __name__ == "__main__":
    print("ready", flush=True)
    job = json.loads(sys.stdin.readline())
    if job["host"]:
        hosts.enter(job["host"])
    asyncio.run(work(job))
