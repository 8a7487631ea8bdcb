"""The arbitrage engine on the seeded market: burn-ins, and polling beside streaming.

`python -m bench.arb_market 10` runs 10 simulated minutes of each, not 60.
"""

import contextlib
import logging
import sys
import tempfile

from tests.arb.rig import FAULTS, POLL, Rig, no_gos
from tests.arb.truth import is_true, share_seen
from tests.virtual import World

PLANS = {"developer": {}, "free": {"jupiter_plan": "free"}, "keyless": {"key": ""}}
MODES = {"streaming": "", "polling": POLL}


def burn_in(name, rig, minutes):
    verdict = rig.burn_in(minutes)
    reports = [*rig.seen, *rig.confirmed]
    false = sum(not is_true(rig, each) for each in reports)
    print(
        f"{name:32}{'Go' if verdict.go else 'No-Go':7}cycle p95 {verdict.cycle_p95_ms:3g} ms, "
        f"{rig.world.violations} violations, {false} false of {len(reports):,} reports",
        *sorted(no_gos(verdict)),
        flush=True,
    )


def sightings(rig):
    offered, seen = share_seen(rig)
    print(
        f"{'':39}saw {len(seen)} of {len(offered)} ({len(seen) / len(offered):.1%}), with "
        f"{rig.jupiter_calls:,} Jupiter calls: {rig.jupiter_calls / max(1, len(seen)):.2f} each"
    )


def main():
    minutes = float(sys.argv[1]) if sys.argv[1:] else 60
    print(f"{minutes:g} simulated minutes each. Four tokens, and Jupiter answers in 80 ms.")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for mode, config in MODES.items():
            for plan, options in PLANS.items():
                rig = Rig(config, **options).start()
                burn_in(f"{mode}, {plan} plan", rig, minutes)
                sightings(rig)
                World.end_all()
        for mode, config in MODES.items():
            for fault, (disturbance, _) in FAULTS.items():
                burn_in(f"{mode}, {fault}", Rig(config).start().disturb(**disturbance), minutes)
                World.end_all()
    logging.disable(logging.NOTSET)


if __name__ == "__main__":
    main()
