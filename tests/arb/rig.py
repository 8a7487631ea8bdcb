"""The engine against the simulator's core, on virtual time."""

import asyncio
import tomllib
from random import Random

from prometheus_client import CollectorRegistry, generate_latest

from paceline.arb.burn_in import burn_in
from paceline.arb.engine import Engine
from paceline.arb.metrics import ArbCollector
from paceline.arb.settings import Settings
from paceline.arb.stats import Stats
from paceline.arb.tokens import BUILT_IN, resolve
from paceline.arb.venues import Network
from paceline.clock import MILLISECOND, SECOND
from paceline.config import convert
from paceline.sim import Request
from paceline.sim.faults import Disturbance
from tests.net.virtual_links import ROOT, TRANSIT_S, VirtualLinks, as_reply, target_of
from tests.virtual import World

POLL = "pools.stream = false\n"
#: Each fault, and the criterion of a burn-in that it must fail.
FAULTS = {
    "slow Jupiter": (
        {"kind": "slow", "venue": "jupiter", "delay_ms": 200},
        "quote_to_submit_ms_p95",
    ),
    "storm of 429s": ({"kind": "storm", "venue": "jupiter", "share": 0.5}, "uncomparable_rate"),
    "frozen book": ({"kind": "freeze", "venue": "bybit", "match": "RAYUSDT"}, "uncomparable_rate"),
    "depeg": ({"kind": "depeg", "bp": -40}, "fx_stable_bp_p95"),
}


def settings_from(text):
    """With a tip, unless *text* says otherwise, so that every kind of cost is in play."""
    table = tomllib.loads(text)
    table.setdefault("costs", {}).setdefault("tip_lamports", 100_000)
    return convert(table, Settings, "paceline.toml", "arb")


class Http:
    """A `Transport` with the simulator's own latencies."""

    def __init__(self, world):
        self._world = world
        self.sent = []

    async def send(self, method, url, headers, body):
        sim, request = self._world.sim, Request(method, target_of(url), headers, body)
        self.sent.append(request.target)
        await asyncio.sleep(sim.transit_ns(request) / SECOND + TRANSIT_S)
        reply = sim.handle(request)
        await asyncio.sleep(sim.transit_ns() / SECOND + TRANSIT_S)
        return as_reply(reply)

    def count(self, part):
        return sum(part in target for target in self.sent)


class Rig:
    """*config* is the inside of an `[arb]` table, and *limits* is the governor's config.

    Other keywords are the simulator's settings.
    """

    def __init__(
        self,
        config="",
        symbols=BUILT_IN,
        *,
        key="k",
        world=None,
        limits="",
        seed=0,
        poll_s=0.05,
        **market,
    ):
        self.world = world or World(seed=seed, **{"jupiter_latency_ms": 80, **market})
        self.sim = self.world.sim
        self.http, self.links = Http(self.world), VirtualLinks(self.world, poll_s)
        self.governor = self.world.bot(limits)
        self.network = Network.simulated(self.governor, ROOT)._replace(
            jupiter_key=key, transport=self.http, dialler=self.links, random=Random(seed)
        )
        settings = settings_from(config)
        self.engine = Engine(settings, resolve(symbols, settings.tokens), self.network)
        self.stats = self.engine.stats
        self.seen, self.confirmed, self.offers, self.alerts = [], [], [], []
        self.engine.desk.reporters.append(self._report)
        self.engine.desk.trader = self
        self.governor.telemetry.alerts.send = self._alert
        self.registry = CollectorRegistry()
        self.registry.register(ArbCollector(self.engine))

    def start(self):
        self.world.run(self.engine.__aenter__())
        self.started_ms = self.now_ms
        return self

    def wait(self, seconds):
        self.world.wait(seconds)
        return self

    def consider(self, opportunity, *, may_trade):
        self.offers.append((opportunity, may_trade))

    def disturb(self, kind, venue=None, match="", seconds=86_400, **fields):
        self.sim.disturb(Disturbance(kind, venue, match, seconds=seconds, **fields))
        return self

    def burn_in(self, minutes):
        async def scrape():
            return generate_latest(self.registry).decode()

        now_ns = self.world.clock.uptime_ns
        return self.world.run(
            burn_in(self.engine.settings, self.stats, minutes * 60, scrape, now_ns)
        )

    def metric(self, name, **labels):
        return self.registry.get_sample_value(name, labels)

    def token(self, symbol):
        return next(each for each in self.engine.status.tokens if each.symbol == symbol)

    def true_ms(self, uptime_ns):
        return (uptime_ns + self.world.true_ns() - self.world.clock.uptime_ns()) // MILLISECOND

    @property
    def now_ms(self):
        return self.world.true_ns() // MILLISECOND

    @property
    def health(self):
        return self.stats.health_since(Stats().mark())

    @property
    def jupiter_calls(self):
        return self.http.count("/jupiter/")

    def _alert(self, key, text, **_):
        if key.startswith("arb/"):
            self.alerts.append(text)

    def _report(self, opportunity, *, confirmed):
        (self.confirmed if confirmed else self.seen).append(opportunity)


def no_gos(verdict):
    return {each.name for each in verdict.criteria if not each.passes}


def config_for(listed):
    """For tokens as the simulator lists them."""
    return "".join(
        f'[tokens.{each["symbol"]}]\nmint = "{each["mint"]}"\ndecimals = {each["decimals"]}\n'
        f'{"raydium" if "raydium" in each["design"] else "whirlpool"} = "{each["pool"]}"\n'
        for each in listed
    )
