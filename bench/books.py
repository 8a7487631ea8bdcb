"""Raw frame to book to VWAP beside ccxt.pro, and the memory that books take. No socket is opened.

Each side gets a frame where its WebSocket library would hand it over, and then prices about
50,000 USDT in both directions. Snapshots are not timed.
"""

import asyncio
import json
import subprocess
import sys
import time
from itertools import islice
from math import isclose
from pathlib import Path
from statistics import median

import ccxt.pro
from ccxt.async_support.base.ws.client import json_parser

from bench.books_frames import RECORDINGS, made_up, recorded
from bench.books_offline import Offline, private_governor

ROOT = Path(__file__).parents[1]
ROUNDS = 7
NOTIONAL = 50_000
# Binance's is more than its snapshot has, so that like ccxt we keep every level that changes.
DEPTHS = {"bybit": 200, "okx": 400, "binance": 5000}
CCXT_URLS = {
    "bybit": "ws://127.0.0.1:1/v5/public/spot",
    "okx": "ws://127.0.0.1:1/ws/v5/public",
    "binance": "ws://127.0.0.1:1/stream",
}


async def run_paceline(governor, venue, tape):
    async with Offline(governor, venue, DEPTHS[venue]) as offline:
        book, take = await offline.open(tape.symbol, tape.snapshot)
        base, prices = offline.base_for(NOTIONAL, tape.snapshot), []
        started = time.process_time()
        for frame in tape.deltas:
            take(frame)
            buy, sell = book.vwap("buy", base), book.vwap("sell", base)
            prices.append((buy and buy.price, sell and sell.price))
        spent = time.process_time() - started
    return spent, base, prices


def walk(levels, base):
    left, cost = base, 0.0
    for level in levels:
        price, size = level[0], level[1]
        if size >= left:
            return (cost + left * price) / base
        left -= size
        cost += size * price
    return None


async def run_ccxt(venue, tape, base):
    exchange, symbol = getattr(ccxt.pro, venue)(), tape.symbol
    coin, quote = symbol.split("/")
    market_id = symbol.replace("/", "-" if venue == "okx" else "")
    market = {"id": market_id, "symbol": symbol, "base": coin, "quote": quote}
    exchange.set_markets([exchange.safe_market_structure(market | {"type": "spot", "spot": True})])
    exchange.open()
    client = exchange.client(CCXT_URLS[venue])
    take = client.handle_text_or_binary_message
    if venue == "binance":
        start = json.loads(tape.snapshot)
        levels = exchange.parse_order_book(start, symbol) | {"nonce": start["lastUpdateId"]}
        exchange.orderbooks[symbol] = exchange.order_book(levels)
    else:
        client.subscriptions[f"books:{symbol}"] = True
        take(tape.snapshot.decode())
    book, texts, prices = exchange.orderbooks[symbol], [f.decode() for f in tape.deltas], []
    started = time.process_time()
    for text in texts:
        take(text)
        prices.append((walk(book["asks"], base), walk(book["bids"], base)))
    spent = time.process_time() - started
    await exchange.close()
    return spent, prices


async def compare(governor, venue, tapes):
    ours, theirs, frames = [], [], sum(len(tape.deltas) for tape in tapes)
    for _ in range(ROUNDS):
        ours.append(0), theirs.append(0)
        for tape in tapes:
            spent, base, our_prices = await run_paceline(governor, venue, tape)
            ours[-1] += spent
            spent, their_prices = await run_ccxt(venue, tape, base)
            theirs[-1] += spent
            # The first frames of a Binance recording predate its snapshot, and give no price.
            for pair, their_pair in islice(zip(our_prices, their_prices, strict=True), 2, None):
                assert all(map(isclose, pair, their_pair)), (tape.symbol, pair, their_pair)
    our_us, their_us = (median(spent) / frames * 1e6 for spent in (ours, theirs))
    print(f"{venue:10}{frames:8,}{our_us:12.1f}{their_us:12.1f}{their_us / our_us:9.1f}x")


async def speed(governor):
    is_real = RECORDINGS.exists() and "--made-up" not in sys.argv
    print(f"CPU microseconds a frame, on {'recorded' if is_real else 'made-up'} frames")
    print(f"ccxt decodes with {json_parser.__name__}. It uses orjson where that is installed.")
    print(f"{'':10}{'frames':>8}{'paceline':>12}{'ccxt.pro':>12}")
    for venue in DEPTHS:
        await compare(governor, venue, [*recorded(venue)] if is_real else [made_up(venue, 3000)])


def main():
    with private_governor() as governor:
        asyncio.run(speed(governor))
    # In a process of its own, so that neither ccxt nor the recordings count.
    subprocess.run([sys.executable, "-m", "bench.books_memory"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
