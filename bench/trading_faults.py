"""10,000 seeded trades through every kind of fault, and a crash at every step, on virtual time.

Any difference from the simulator fails.
"""

import contextlib
import logging
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.trading.campaigns import PATHS, crash_at_every_step, through_faults
from tests.virtual import World

TRADES_PER_SEED = 1000
VENUE_BY_SEED = (*["bybit"] * 7, "binance", "okx", "mexc")


def main():
    states, faults = Counter(), Counter()
    with ProcessPoolExecutor() as pool:
        for ended, met in pool.map(_trade, *zip(*enumerate(VENUE_BY_SEED), strict=True)):
            states += ended
            faults += met
        print(f"{states.total():,} trades, with no double, no exposure and exact balances")
        print(f"  {listed(states)}\n  {listed(faults)}", flush=True)
        for path, steps in zip(PATHS, pool.map(_crash, PATHS), strict=True):
            print(f"{path}: recovered at each of {steps} steps, and if killed again", flush=True)


def listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def _trade(seed, venue):
    with _apart(f"seed {seed} on {venue}"):
        return through_faults(TRADES_PER_SEED, seed, venue)


def _crash(path):
    with _apart(f"path {path!r}"):
        crash_at_every_step(path, again=True)
        return crash_at_every_step(path)


@contextlib.contextmanager
def _apart(name):
    logging.getLogger("paceline").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            yield
        except Exception as error:
            error.add_note(f"With {name}.")
            raise
        finally:
            World.end_all()


if __name__ == "__main__":
    main()
