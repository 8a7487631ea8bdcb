"""Seeded trading through every kind of fault, checked against the simulator's own records."""

import asyncio
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from random import Random

import paceline
from paceline import Fill
from paceline.orders.states import NEVER_PLACED
from paceline.sim.faults import Chaos
from tests.client.rig import Rig, summary, true_summary

SYMBOLS = ("SOL/USDT", "ETH/USDT", "测试币/USDT")
CHAOS = Chaos(
    dropped_events=0.05,
    duplicate_events=0.1,
    late_events=0.05,
    unclear_replies=0.04,
    partial_fills=0.3,
    lookup_lag_ms=500,
)
#: What a caller can be told of an order that it placed.
ENDINGS = (paceline.Refused, paceline.Rejected, paceline.OutcomeUnknown, TimeoutError)


class Run:
    def __init__(self, venue, orders, seed):
        self.rig = Rig(venue, seed, lost_replies=0.02, jitter_ms=(1, 40), skew_ms=2500)
        self.random = Random(seed)
        self.left = orders
        self.told = {}
        self.faults = Counter()
        self.fills = Counter()
        self.prices = {}

    def check(self):
        """Returns counts of what happened, once all of it is found right."""
        counts = self.rig.world.run(self._run())
        self.rig.assert_clean()
        return counts

    async def _run(self):
        rig = self.rig
        async with rig.client() as client:
            rig.sim.set_chaos(CHAOS)
            rig.http.delay_s = self._delay_s
            await self._read_prices(client)
            helpers = [asyncio.create_task(job(client)) for job in (self._count_fills, self._stir)]
            await asyncio.gather(*(self._trade(client) for _ in range(24)))
            helpers[1].cancel()
            # The faults go on, and the client is left to sort out the rest by itself.
            await asyncio.sleep(60)
            for symbol in SYMBOLS:
                await self._insist(client.cancel_all, symbol)
            await asyncio.sleep(180)
            return self._compare(client)

    def _delay_s(self, request):
        luck = self.random.random()
        if luck < 0.01:
            self.faults["requests lost"] += 1
            return None
        if luck < 0.02 and request.method != "GET":
            self.faults["requests late"] += 1
            return self.random.uniform(1, 15)
        return 0

    async def _stir(self, client):
        while True:
            await asyncio.sleep(self.random.uniform(5, 40))
            self.faults["disconnects"] += len(self.rig.links.open)
            self.rig.links.cut()
            with suppress(paceline.GaveUp):
                await self._read_prices(client)

    async def _read_prices(self, client):
        for ticker in await asyncio.gather(*map(client.ticker, SYMBOLS)):
            self.prices[ticker.symbol] = ticker.last

    async def _count_fills(self, client):
        async for update in client.updates():
            if isinstance(update, Fill):
                self.fills[update.order_id, update.trade_id] += 1

    async def _trade(self, client):
        while self.left > 0:
            burst = min(self.left, self.random.choice((1, 1, 1, 8)))
            self.left -= burst
            await asyncio.gather(*(self._one_order(client) for _ in range(burst)))
            await asyncio.sleep(self.random.uniform(0, 40))

    async def _one_order(self, client):
        random = self.random
        pair, side = client.instrument(random.choice(SYMBOLS)), random.choice(("buy", "sell"))
        mid, client_id = self.prices[pair.symbol], client.new_id()
        amount = pair.round_amount(random.randint(10, 400) / mid)
        price = pair.round_price(mid * (1 + Decimal(random.randint(-20, 20)) / 10_000), side)
        lasts = random.choice(("gtc", "gtc", "ioc", "ioc", "fok", "post_only"))
        if side == "sell" and lasts == "ioc" and random.random() < 0.3:
            price = None
        try:
            # Some callers give up in the middle.
            async with asyncio.timeout(random.uniform(0, 0.1) if random.random() < 0.03 else None):
                order = await client.place(
                    pair.symbol, side, amount, price, time_in_force=lasts, client_id=client_id
                )
        except ENDINGS as error:
            self.told[client_id] = pair.symbol, type(error)
            return
        self.told[client_id] = pair.symbol, type(order)
        if lasts in ("gtc", "post_only") and random.random() < 0.95:
            await asyncio.sleep(random.uniform(0, 5))
            if random.random() < 0.2:
                with suppress(*ENDINGS, paceline.InvalidOrder):
                    await client.amend(order, amount=pair.round_amount(amount * Decimal("0.8")))
            assert (await self._insist(client.cancel, order)).is_final

    async def _insist(self, cancel, what):
        while True:
            with suppress(paceline.OutcomeUnknown, paceline.GaveUp):
                return await cancel(what)

    def _compare(self, client):
        truth = {row["client_id"]: row for row in self.rig.truth}
        assert len(truth) == len(self.rig.truth), "an order was placed twice"
        assert truth.keys() <= self.told.keys()
        assert not [row for row in truth.values() if row["state"] == "open"], "orphans"
        fills = set()
        for client_id, (symbol, told) in self.told.items():
            order = client.order(symbol, client_id)
            if client_id in truth:
                assert not issubclass(told, paceline.Refused | paceline.Rejected), (order, told)
                assert summary(order) == true_summary(truth[client_id]), repr(order)
                assert order.amount == Decimal(truth[client_id]["quantity"]), repr(order)
                fills |= {(order.order_id, fill.trade_id) for fill in order.fills}
            else:
                assert order.state in NEVER_PLACED, repr(order)
                assert told is not paceline.Order
        assert self.fills == dict.fromkeys(fills, 1), "each fill is reported once"
        report = self.rig.sim.report()
        return {
            "told": Counter(told.__name__ for _, told in self.told.values()),
            "at the venue": len(truth),
            "fills": len(fills),
            "replies lost": report["lost_replies"],
            "timeouts and 5xx": report["scripted"],
            **self.faults,
        }
