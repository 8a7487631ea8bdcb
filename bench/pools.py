"""The CPU time of a pool update, from the frame's bytes to a search for the best size."""

import json
import tempfile
import time
from contextlib import chdir
from itertools import cycle
from statistics import quantiles

from paceline.pools import Whirlpool
from tests.pools import accounts
from tests.solana import node as scripted
from tests.virtual import World

RUNS = 5000
SEARCH_QUOTES = 20
#: Every tick around the price is initialized, as in a busy pool.
POSITIONS = [(lower, lower + 200, 10**12 + lower) for lower in range(-2800, 2800, 8)]
#: It crosses about ten ticks.
LARGEST = 10**11


def report(name, work):
    times = []
    for _ in range(RUNS):
        started = time.thread_time_ns()
        work()
        times.append((time.thread_time_ns() - started) / 1000)
    cuts = quantiles(times, n=100)
    print(f"{name:58}p50 {cuts[49]:6.1f} µs   p99 {cuts[98]:6.1f} µs")


def first_test(pool):
    return pool.marginal_price(selling=True), pool.marginal_price(selling=False)


def search(pool):
    if not all(first_test(pool)):
        return
    for step in range(1, SEARCH_QUOTES + 1):
        pool.quote(LARGEST * step // SEARCH_QUOTES, selling=True)


def report_updates(name, kind, states, addresses, decide):
    """Each run is one swap: a frame for each of *addresses*, and *decide* after each."""
    node = scripted.Node(states[0])
    pool = node.follow(kind, on_update=decide)
    swaps = cycle([[frame(node, at, state) for at in addresses] for state in reversed(states)])
    report(name, lambda: [node.feed.on_frame(message) for message in next(swaps)])
    assert pool.quote(LARGEST, selling=True), "the updates were refused, so nothing was measured"
    World.end_all()


def frame(node, address, state):
    result = {"context": {"slot": node.slot + 1}, "value": state[address]}
    return json.dumps(scripted.notification(node.link.subscriptions[address], result)).encode()


def main():
    nets = accounts.nets_of(POSITIONS)
    data = accounts.whirlpool(10, accounts.liquidity_at(10, POSITIONS))
    arrays = [accounts.tick_array(number * scripted.WIDTH, nets) for number in range(-3, 4)]
    pool = Whirlpool.from_accounts(data, arrays)
    report("Whirlpool.from_accounts, 7 arrays", lambda: Whirlpool.from_accounts(data, arrays))
    report("A repeated Whirlpool quote", lambda: pool.quote(LARGEST, a_to_b=True))

    orca = [scripted.whirlpool_accounts(tick, POSITIONS) for tick in (10, 30)]
    ray = [scripted.raydium_accounts(10**13 + moved, 10**13 - moved) for moved in (0, 10**9)]
    array, vaults = (
        scripted.tick_array_address(scripted.POOL, 0),
        [scripted.VAULT_A, scripted.VAULT_B],
    )
    searched = f"{SEARCH_QUOTES} quotes"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for case in [
            ("Whirlpool frame to bid and ask", "whirlpool", orca, [scripted.POOL], first_test),
            (f"Whirlpool frame to {searched}", "whirlpool", orca, [scripted.POOL], search),
            ("A tick array frame that changes no liquidity", "whirlpool", orca, [array], search),
            ("Two Raydium vault frames to bid and ask", "raydium", ray, vaults, first_test),
            (f"Two Raydium vault frames to {searched}", "raydium", ray, vaults, search),
        ]:
            report_updates(*case)


if __name__ == "__main__":
    main()
