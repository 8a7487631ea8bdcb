"""How long `paceline status` takes, from start to exit, with 50 bots at work."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from statistics import median

import paceline

BOTS = 50
RUNS = 9
SYMBOLS_EACH = 6


def work(number, state, stop):
    """Ten endpoints at two venues, and a counter at OKX for each of the bot's own symbols."""
    governor = paceline.Governor(state, name=f"bot{number}")
    reads = ("depth", "klines", "trades", "ticker/price", "account", "order", "myTrades")
    calls = [("binance", "GET", f"/api/v3/{name}", {"symbol": "BTCUSDT"}) for name in reads]
    calls += [("okx", "GET", f"/api/v5/market/{name}", {}) for name in ("books", "candles")]
    calls += [
        ("okx", "POST", "/api/v5/trade/order", {"instId": f"C{number}X{symbol}-USDT"})
        for symbol in range(SYMBOLS_EACH)
    ]
    while True:
        for *request, params in calls:
            with suppress(paceline.Refused), governor.permit(*request, params=params, timeout=0):
                pass
        if stop.wait(5):
            return


def run(state, *arguments):
    started = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-m", "paceline", *arguments], env={**os.environ, "PACELINE_STATE": state}
    )
    return time.perf_counter() - started, output


def main():
    fork = multiprocessing.get_context("fork")
    stop = fork.Event()
    with tempfile.TemporaryDirectory() as state:
        paceline.Governor(state)
        bots = [fork.Process(target=work, args=(n, state, stop), daemon=True) for n in range(BOTS)]
        for bot in bots:
            bot.start()
        try:
            while len((found := json.loads(run(state, "status", "--json")[1]))["bots"]) < BOTS:
                assert all(bot.is_alive() for bot in bots)
            print(f"{BOTS} bot processes, {len(found['counters'])} counters")
            for arguments in (["status"], ["status", "--json"]):
                times = [run(state, *arguments)[0] * 1000 for _ in range(RUNS)]
                name = " ".join(["paceline", *arguments])
                print(f"{name:28}median {median(times):4.0f} ms, slowest {max(times):4.0f} ms")
        finally:
            stop.set()
            for bot in bots:
                bot.join()
