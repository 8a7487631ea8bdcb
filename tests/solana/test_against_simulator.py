"""The four default pools, against the simulator's own account bytes and its own swap maths."""

import asyncio
from random import Random

import pytest

import paceline
from paceline.net.http import HttpClient
from paceline.pools import NoQuote
from paceline.sim import Disturbance, chain
from paceline.venues.solana.pool_feed import PoolFeed
from paceline.venues.solana.rpc import SolanaRpc
from tests.feeds.rig import VirtualHttp
from tests.net.virtual_links import ROOT, VirtualLinks
from tests.simulated import simulator
from tests.virtual import World


class Rig:
    """It checks every update against the truth of that update's slot."""

    def __init__(self):
        self.world = world = World()
        self.links = VirtualLinks(world, poll_s=0.02)
        self.feed = PoolFeed(
            SolanaRpc(world.bot(), VirtualHttp(world), f"{ROOT}/solana"),
            on_update=self.check,
            dialler=self.links,
            clock=world.clock,
            random=Random(0),
        )
        self.right, self.wrong = 0, []
        self._random = Random(0)
        world.loop.create_task(self.feed.run())
        world.wait(5)

    def check(self, pool):
        if pool.obstacle is not None:
            return
        selling, exact_in = (self._random.random() < 0.5 for _ in range(2))
        dollars = 10 ** self._random.uniform(0, 4)
        tokens = dollars / pool.marginal_price(selling=selling) * 10 ** pool.mints[0].decimals
        amount = round(tokens if selling == exact_in else dollars * 10**6)
        at_ms, side = chain.slot_start_ns(pool.slot) // 10**6, "sell" if selling else "buy"
        try:
            truth = self.world.sim.dex.swap(pool.token, side, amount, at_ms, exact_in)
            assert pool.quote(amount, selling=selling, exact_in=exact_in)._asdict() == truth
            self.right += 1
        except Exception as error:  # The feed would only log it.
            self.wrong.append(error)

    def obstacles(self):
        """Of each pool, over half a second, leaving out the moments between two vaults' frames."""
        seen = {pool.token: set() for pool in self.feed}
        for _ in range(10):
            self.world.wait(0.05)
            for pool in self.feed:
                seen[pool.token] |= {pool.obstacle} - {NoQuote.OUT_OF_STEP}
        return seen


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    assert rig.obstacles() == {token: {None} for token in ("SOL", "RAY", "ORCA", "JUP")}
    assert (rig.wrong, rig.world.violations) == ([], 0)


def test_every_update_for_a_minute_is_exact_across_reconnects(rig):
    for _ in range(2):
        rig.world.wait(15)
        rig.links.cut()
        rig.world.wait(15)
    assert rig.right > 100


@pytest.mark.parametrize(
    ("kind", "terms", "reasons"),
    [
        ("stall_slots", {}, {NoQuote.STALE}),
        ("freeze", {}, {NoQuote.STALE}),
        ("truncate", {}, {NoQuote.BAD_ACCOUNT}),
        ("wrong_owner", {}, {NoQuote.BAD_ACCOUNT}),
        ("adaptive_fee", {"bp": 20}, {NoQuote.ADAPTIVE_FEE}),
    ],
)
def test_a_fault_stops_quotes_only_while_it_lasts(rig, kind, terms, reasons):
    rig.world.sim.disturb(Disturbance(kind, venue="solana", seconds=4, **terms))
    rig.world.wait(3)
    assert rig.obstacles()["SOL"] == reasons
    rig.world.wait(15)


def test_over_real_sockets():
    async def follow(url):
        transport, prices, has_moved = HttpClient(5), {}, asyncio.Event()

        def on_update(pool):
            if price := pool.marginal_price(selling=True):
                prices.setdefault(pool.token, set()).add(price)
            if sum(len(seen) > 1 for seen in prices.values()) == 4:
                has_moved.set()

        rpc = SolanaRpc(paceline.Governor(), transport, f"{url}/solana")
        feed = PoolFeed(rpc, on_update=on_update)
        running = asyncio.create_task(feed.run())
        try:
            await asyncio.wait_for(has_moved.wait(), 60)
        finally:
            running.cancel()
            await asyncio.wait([running])
            await transport.close()
        return {pool.obstacle for pool in feed}

    with simulator() as sim:
        assert asyncio.run(follow(sim.url)) == {NoQuote.DISCONNECTED}
        assert sim.report()["violations"] == 0
