"""50 real `kill -9`s of `paceline arb run`, each followed by a restart and a full audit."""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from bench.trading_faults import listed
from tests.trading.kills import kill_and_audit

#: A recovery mostly waits, so several engines run side by side, each on its own simulator.
ENGINES, KILLS_EACH = 5, 10


def main():
    with ThreadPoolExecutor(ENGINES) as pool:
        states, interrupted = zip(*pool.map(_run, range(ENGINES)), strict=True)
    print(f"{ENGINES * KILLS_EACH} kills: no double, no exposure and exact balances after each")
    print(f"  trades: {listed(sum(states, Counter()))}")
    print(f"  the journal showed: {listed(sum(interrupted, Counter()))}")


def _run(seed):
    with tempfile.TemporaryDirectory() as folder:
        return kill_and_audit(Path(folder), KILLS_EACH, Random(seed))


if __name__ == "__main__":
    main()
