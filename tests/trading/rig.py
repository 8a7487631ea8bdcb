"""Trading against the simulator's core, on virtual time, in a process that can be made to die."""

import asyncio
import base64
import json
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

from solders.transaction import VersionedTransaction

import paceline
from paceline.arb.comparer import Comparer
from paceline.arb.gate import Reason
from paceline.arb.model import DexPrice
from paceline.arb.tokens import BUILT_IN, SOL, Direction
from paceline.arb.trading.journal import Journal, JournalError, read_journal
from paceline.arb.trading.service import Mandate, Trading
from paceline.arb.trading.trade import Mode, Trade
from paceline.arb.venues import Network, Venues
from paceline.market.book import Book, Evidence
from paceline.market.ladder import Ladder, Level
from paceline.sim.faults import Disturbance
from paceline.sim.script import Script
from tests.arb.rig import settings_from
from tests.client.rig import KEYS, VirtualHttp
from tests.net.virtual_links import ROOT, VirtualLinks
from tests.trading.audit import Truth, audit
from tests.virtual import World

ALWAYS = 1_000_000
_BEAT_NS = 100_000_000


class TrueMarket:
    """The engine's comparison on the simulator's true prices, without the cost of streaming."""

    def __init__(self, world, settings):
        self.is_demoted = False
        self._world, self._now_ns = world, world.clock.uptime_ns
        self._books = {}
        fx, sol = self._book("USDC/USDT"), self._book(SOL.pair)
        self._comparer = Comparer(settings, {"bybit": fx}, sol, self._now_ns, Counter())

    def may_trade(self, token):
        return not self.is_demoted

    def book(self, token):
        return self._book(token.pair)

    async def price(self, token, direction, amount_in):
        side = direction.removesuffix("_dex")
        amount_out = self._world.sim.dex.swap(token.symbol, side, amount_in)["amount_out"]
        return DexPrice(token, direction, amount_in, amount_out, "pool", self._now_ns())

    def compare(self, price):
        self._book("USDC/USDT")
        self._book(SOL.pair)
        return self._comparer.compare(self.book(price.token), price)

    async def opportunity(self, token, usd, directions=Direction):
        mid = self.book(token).top().mid
        pool = self._world.sim.dex.pool(token.symbol)["price"]
        direction = Direction.BUY_DEX if pool < mid else Direction.SELL_DEX
        if abs(pool / mid - 1) < 0.002 or direction not in directions:
            return None
        price = await self.price(token, direction, token.input_worth(direction, usd, mid))
        found = self.compare(price)
        return None if isinstance(found, Reason) or found.net_bp < 10 else found

    def _book(self, pair):
        if pair not in self._books:
            parts = Ladder(is_bids=True), Ladder(is_bids=False), Evidence(0)
            self._books[pair] = [None, Book(pair, *parts, self._now_ns), *parts]
        seen, book, bids, asks, evidence = entry = self._books[pair]
        if seen != (beat := self._world.true_ns() // _BEAT_NS):
            entry[0], true = beat, self._world.sim.book(pair, 12)
            for ladder, side in ((bids, "bids"), (asks, "asks")):
                ladder.replace([Level(float(price), float(size)) for price, size in true[side]])
        evidence.heard_ns = self._now_ns()
        evidence.good_until_ns = evidence.heard_ns + _BEAT_NS
        return book


class Process:
    """One run of the engine's trading. Every request and every write is two steps."""

    def __init__(self, rig):
        self.is_dead = False
        #: Is told of each step, and says whether to die there.
        self.dies_at = lambda step: False
        self._rig = rig
        self._others = asyncio.all_tasks(rig.world.loop)
        self.governor = rig.world.bot(rig.governor_config)
        self.governor.telemetry.alerts.send = self._alert
        network = Network.simulated(self.governor, ROOT)._replace(
            transport=self, dialler=rig.links, random=rig.random
        )
        mandate = Mandate.of(rig.mode, rig.settings)
        self.journal = Journal(rig.path, mandate.owner)
        self._write, self.journal.write = self.journal.write, self.write
        venues = Venues(rig.settings, network)
        self.trading = Trading(rig.settings, mandate, self.journal, rig.market, venues, rig.tokens)
        self.trading.reporters.append(rig.ended.append)

    def write(self, entries):
        if not self._survives("before a write") or self._rig.is_disk_full:
            raise JournalError("Cannot write the journal: database or disk is full.")
        self._write(entries)
        trades = [entry for entry in entries if isinstance(entry, Trade)]
        self._rig.durable |= {swap.signature for trade in trades for swap in trade.swaps}
        self._survives("after a write")

    async def send(self, method, url, headers, body):
        call = json.loads(body)["method"] if "/solana" in url else url.partition("?")[0]
        await self._pass(f"before {call}")
        if call == "sendTransaction":
            wire = base64.b64decode(json.loads(body)["params"][0])
            signature = str(VersionedTransaction.from_bytes(wire).signatures[0])
            self._rig.sends.append((signature, wire, signature in self._rig.durable))
        reply = await self._rig.http.send(method, url, headers, body)
        await self._pass(f"after {call}")
        return reply

    def end(self):
        """Like `kill -9`. Requests that are on their way still arrive."""
        self.is_dead, world = True, self._rig.world
        while tasks := asyncio.all_tasks(world.loop) - self._others:
            for task in tasks:
                task.cancel()
            world.run(asyncio.wait(tasks))
        self.journal.__exit__()

    def _survives(self, step):
        self.is_dead = self.is_dead or self.dies_at(step)
        return not self.is_dead

    async def _pass(self, step):
        if not self._survives(step):
            await asyncio.Future()

    def _alert(self, key, text, **_):
        if key.startswith("arb/") and not self.is_dead:
            self._rig.alerts.append(text)


class Rig:
    """*config* is the inside of `[arb.trading]`, and *market* is the simulator's settings."""

    def __init__(
        self,
        config="",
        symbols=("SOL",),
        *,
        arb="",
        cex="bybit",
        mode=Mode.SIMULATED,
        governor="",
        seed=0,
        **market,
    ):
        self.world = World(seed=seed, **{"jump_every_s": 3, **market})
        self.sim, self.random = self.world.sim, Random(seed)
        self.settings = settings_from(f'cex = "{cex}"\n{arb}\n[trading]\n{config}')
        self.tokens = [BUILT_IN[symbol] for symbol in symbols]
        self.mode, self.governor_config = mode, governor
        self.path = self.world.folder / "journal.sqlite"
        self.http, self.links = VirtualHttp(self.world), VirtualLinks(self.world, 0.25)
        self.market = TrueMarket(self.world, self.settings)
        self.alerts, self.ended, self.sends, self.durable = [], [], [], set()
        self.is_disk_full = False
        self.process = None

    def start(self):
        if self.process:
            self.process.end()
        self.process = Process(self)
        self.world.run(self.process.trading.__aenter__())
        self.trader = self.process.trading.trader
        return self

    def start_despite_faults(self):
        while True:
            with suppress(paceline.PacelineError):
                return self.start()

    def script(self, **fields):
        self.sim.script(Script(**fields))

    def disturb(self, kind, venue=None, match="", **fields):
        self.sim.disturb(Disturbance(kind, venue, match, **fields))

    def offer(self, usd=300, directions=Direction):
        """Wait for the next opportunity, and hand it over."""

        async def find():
            for token in (self.tokens[n % len(self.tokens)] for n in count()):
                if found := await self.market.opportunity(token, usd, directions):
                    self.trader.consider(found, may_trade=self.market.may_trade(token))
                    return found
                await asyncio.sleep(0.1)
            return None

        return self.world.run(find())

    def begin(self, **options):
        """Offer opportunities until one is taken. Returns as its swap is about to leave."""
        for _ in range(50):
            sent, declined = len(self.durable), self.trader.declined.total()
            self.offer(**options)
            self.until(
                lambda: len(self.durable) > sent or self.trader.declined.total() > declined,  # noqa: B023
                every=0.001,
            )
            if len(self.durable) > sent or self.process.is_dead:
                return self
            self.world.wait(1)
        raise AssertionError(self.trader.declined)

    def trade(self, **options):
        self.begin(**options).settle()
        return self.ended[-1]

    def refusal(self, **options):
        """Why the next opportunity is not traded. Nothing may have been sent for it."""
        before, sent = self.trader.declined.copy(), (len(self.sends), len(self.orders))
        self.offer(**options)
        self.world.wait(3)
        assert (len(self.sends), len(self.orders)) == sent
        (why,) = self.trader.declined - before
        return why

    def settle(self):
        self.until(lambda: not self.trader.position.open)
        self.world.wait(0.01)
        return self

    def until(self, is_so, seconds=600, every=0.1):
        async def wait():
            async with asyncio.timeout(seconds):
                while not (is_so() or self.process.is_dead):
                    await asyncio.sleep(every)

        self.world.run(wait())

    @property
    def orders(self):
        return self.sim.orders(self.settings.cex)

    @property
    def journal(self):
        return read_journal(self.path)

    def cex_balances(self):
        async def read():
            options = {"governor": self.process.governor, "clock": self.world.clock}
            async with paceline.Client(
                self.settings.cex, KEYS, base_url=ROOT, stream=False, transport=self.http, **options
            ) as client:
                return {asset: each.total for asset, each in (await client.balances()).items()}

        return self.world.run(read())

    def audit(self):
        assert all(was_durable for _, _, was_durable in self.sends)
        assert len({wire for _, wire, _ in self.sends}) == len({name for name, _, _ in self.sends})
        self.sim.calm()
        self.world.wait(30)  # A swap that was wrongly given up on would land meanwhile.
        contents, dex = self.journal, self.sim.dex
        wallet = dex.wallets()[contents.owner.wallet]
        truth = Truth(
            self.sim.report(), dex.transactions(), self.orders, wallet, self.cex_balances()
        )
        if contents.halt.reason:
            assert any(contents.halt.reason in alert for alert in self.alerts)
        return audit(contents, truth)
