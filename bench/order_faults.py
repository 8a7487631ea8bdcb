"""10,000 seeded orders on each venue through every kind of fault, on virtual time.

`python -m bench.order_faults [ORDERS [SEED [VENUE ...]]]`. Any difference from the simulator fails.
"""

import contextlib
import logging
import sys
import tempfile
import time

from tests.client.faults import Run
from tests.client.rig import VENUES
from tests.virtual import World


def main():
    orders, seed = (int(word) for word in [*sys.argv[1:3], *("10000", "0")[len(sys.argv) - 1 :]])
    logging.getLogger("paceline").setLevel(logging.ERROR)
    for venue in sys.argv[3:] or VENUES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            started = time.process_time()
            counts = Run(venue, orders, seed).check()
            World.end_all()
        told = ", ".join(f"{count} {name}" for name, count in counts.pop("told").most_common())
        print(f"{venue}: no duplicate, orphan, difference or violation in {orders} orders")
        print(f"  callers got: {told}")
        print("  " + ", ".join(f"{count} {name}" for name, count in counts.items()))
        print(f"  {time.process_time() - started:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
