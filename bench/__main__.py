"""`make bench`, or `make bench ONLY="admission startup"`. docs/performance.md has the method."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from tests.guard import sitecustomize as guard

QUICK = (
    *("admission", "startup", "through_ccxt", "redis_store", "proxy", "status"),
    *("books", "orders", "pools", "arb_latency", "arb_events", "trading"),
)
#: Minutes each.
SLOW = ("fleet", "venues", "order_faults", "arb_market", "trading_faults", "trading_kills")
BENCHMARKS = QUICK + SLOW

chosen = sys.argv[1:] or BENCHMARKS
if unknown := set(chosen) - set(BENCHMARKS):
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {' '.join(BENCHMARKS)}")
del sys.argv[1:]

with tempfile.TemporaryDirectory() as folder:
    config, escapes = Path(folder, "empty.toml"), Path(folder, "escapes.log")
    config.touch()
    os.environ.update(
        {
            "PYTHONPATH": str(Path(guard.__file__).parent),
            guard.LOG: str(escapes),
            "PACELINE_STATE": str(Path(folder, "state")),
            "PACELINE_CONFIG": str(config),
            "PACELINE_WEBHOOK": "",
        }
    )
    for name in chosen:
        print(f"\n== {name}", flush=True)
        importlib.import_module(f"bench.{name}").main()
    if escapes.exists():
        sys.exit(f"A benchmark tried to leave loopback: {escapes.read_text()}")
