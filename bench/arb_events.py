"""What one event costs the engine, from the socket library's hand-over to the decision.

The frames are the simulator's, opportunities and FX ticks included. The market runs on virtual
time, and only the engine's share of the work is timed.
"""

import contextlib
import logging
import tempfile
import time
import timeit
from collections import defaultdict
from statistics import quantiles

from paceline.arb.tokens import Direction
from tests.arb.rig import Rig, config_for
from tests.virtual import World

EVENTS = 30_000
TOKENS = (4, 25, 100)
# A hundred pools need a node of one's own.
NODE = {"requests": 10_000, "method": 10_000}
LIMITS = "".join(f"venues.solana.limits.{name}.capacity = {n}\n" for name, n in NODE.items())


def time_events(rig, seconds):
    """Microseconds for each frame, by its kind, and the CPU seconds that they all took."""
    times, spent = defaultdict(list), [0.0]
    decisions = rig.stats.sources["pool"].decision_ms.counts

    def timed(receive):
        def on_message(frame):
            before, seen = sum(decisions.values()), len(rig.seen)
            cpu, started = time.thread_time(), time.perf_counter()
            receive(frame)
            took = time.perf_counter() - started
            spent[0] += time.thread_time() - cpu
            kind = "pool update" if b"accountNotification" in frame else "book frame"
            if b"USDCUSDT" in frame or sum(decisions.values()) == before:
                kind = "other"
            times["opens an opportunity" if len(rig.seen) > seen else kind].append(took * 1e6)

        return on_message

    for link in rig.links.open:
        link.receiver = Spy(link.receiver, timed(link.receiver.on_message))
    rig.wait(seconds)
    return times, spent[0]


class Spy:
    def __init__(self, receiver, on_message):
        self.on_message, self.on_pulse, self.on_end = on_message, receiver.on_pulse, receiver.on_end


def stages(rig):
    engine = rig.engine
    token = rig.seen[0].dex.token
    book, pool, price = engine.book(token), engine.pools[token.symbol], rig.seen[0].dex
    selling = price.direction is Direction.SELL_DEX
    fresh = price._replace(fetched_ns=rig.world.clock.uptime_ns())
    for name, job in {
        "one VWAP": lambda: book.vwap("buy", quote=100),
        "one exact pool quote": lambda: pool.quote(price.amount_in, selling=selling),
        "gate, FX and costs in full": lambda: engine.compare(fresh),
    }.items():
        print(f"  {name:28}{min(timeit.repeat(job, number=200, repeat=9)) / 200 * 1e6:6.1f} µs")


def main():
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for count in TOKENS:
            node = {f"solana.{name}": capacity for name, capacity in NODE.items()}
            world = World(tokens=count, jupiter_latency_ms=80, limits=node)
            listed = world.sim.dex.tokens()
            rig = Rig(
                config_for(listed), [each["symbol"] for each in listed], world=world, limits=LIMITS
            )
            rig.start().wait(15)
            assert all(token.is_streamed for token in rig.engine.status.tokens)
            times, cpu_s = time_events(rig, EVENTS / count / 12)
            events = sum(map(len, times.values()))
            print(
                f"{count} tokens: {cpu_s / events * 1e6:.1f} µs of CPU an event, "
                f"{events / cpu_s:,.0f} events a second"
            )
            for kind, took in sorted(times.items()):
                cuts = quantiles(took, n=100)
                print(f"  {kind:22}{len(took):7,}  p50 {cuts[49]:5.0f} µs, p99 {cuts[98]:5.0f} µs")
            if count == TOKENS[0]:
                stages(rig)
            World.end_all()
    logging.disable(logging.NOTSET)


if __name__ == "__main__":
    main()
