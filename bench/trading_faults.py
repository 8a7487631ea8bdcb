"""10,000 seeded trades through every kind of fault, then a crash at every step, on virtual time.

`python -m bench.trading_faults [TRADES [SEED]]`. Any difference from the simulator fails.
"""

import contextlib
import logging
import sys
import tempfile
import time

from tests.trading.campaigns import PATHS, crash_at_every_step, through_faults
from tests.virtual import World


def main():
    trades, seed = map(int, [*sys.argv[1:3], *("10000", "0")[len(sys.argv) - 1 :]])
    logging.getLogger("paceline").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        states, faults = through_faults(trades, seed)
        World.end_all()
        print(f"{states.total():,} trades, with no double, no exposure and exact balances")
        print(f"  {listed(states)}\n  {listed(faults)}", flush=True)
        for path in PATHS:
            steps = crash_at_every_step(path, seed)
            crash_at_every_step(path, seed, again=True)
            print(f"{path}: recovered at each of {steps} steps, and if killed again", flush=True)
        World.end_all()
    print(f"{time.process_time():.0f} s of CPU")


def listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


if __name__ == "__main__":
    main()
