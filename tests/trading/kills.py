"""`paceline arb run` as a real process, killed with SIGKILL, restarted and audited."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from urllib.request import urlopen

import paceline
from paceline.arb.trading.journal import JournalError, read_journal
from paceline.arb.trading.trade import Fate, State
from tests.client.rig import KEYS
from tests.simulated import simulator
from tests.trading.audit import Truth, audit
from tests.trading.rig import ALWAYS

_CONFIG = "[arb.trading]\nmax_failures = 1000\nmax_trade_usd = 400\n"


def command(*words):
    return [sys.executable, "-m", "paceline", "arb", *map(str, words)]


def kill_and_audit(folder, kills, random):
    """Returns how the trades ended, and what the kills interrupted."""
    journal, config = folder / "journal.sqlite", folder / "paceline.toml"
    config.write_text(_CONFIG)
    env = {**os.environ, "PACELINE_STATE": str(folder / "state"), "PACELINE_CONFIG": str(config)}
    flags = "--seed", random.randrange(1000), "--jump-every-s", 5, "--delay-ms", 25
    interrupted = Counter()
    with simulator(*flags) as sim, (folder / "log").open("w") as log:
        sim.disturb("thin_book", count=ALWAYS, share=0.5, bp=4000)
        run = command("run", "--sim-url", sim.url, "--journal", journal)
        options = {"env": env, "stdout": log, "stderr": log}
        for _ in range(kills):
            with subprocess.Popen(run, **options) as engine:
                try:
                    _wait_for_a_moment(journal, engine, random)
                finally:
                    engine.kill()
            interrupted.update({*map(_stage, open_trades(journal))} or ["no trade open"])
            subprocess.run([*run, "--seconds", "0"], check=True, timeout=180, **options)
            states = audit(contents := read_journal(journal), _truth(sim, contents, folder))
    return states, interrupted


def _wait_for_a_moment(journal, engine, random):
    """Any moment at all, or more often one that is shortly after a trade has begun."""
    if random.random() < 0.2:
        time.sleep(random.uniform(0, 8))
        return
    while not open_trades(journal):
        assert engine.poll() is None
        time.sleep(0.03)
    time.sleep(random.uniform(0, 1.3))


def open_trades(journal):
    with suppress(JournalError):  # It is not there yet.
        return [trade for trade in read_journal(journal).trades if trade.state is State.OPEN]
    return []


def _stage(trade):
    if trade.swaps[-1].fate is Fate.PENDING:
        return "swap pending"
    return "partly hedged" if trade.hedges else "first hedge out"


def _truth(sim, contents, folder):
    def dex(name):
        with urlopen(f"{sim.url}/_sim/dex/{name}") as reply:
            return json.load(reply)

    async def cex():
        options = {"base_url": sim.url, "governor": paceline.Governor(folder / "state")}
        async with paceline.Client("bybit", KEYS, stream=False, **options) as client:
            return {asset: each.total for asset, each in (await client.balances()).items()}

    wallet = dex("wallets")[contents.owner.wallet]
    return Truth(sim.report(), dex("transactions"), sim.orders("bybit"), wallet, asyncio.run(cex()))
