"""A real client and governor against the simulator's core, on virtual time."""

import asyncio
import inspect
from decimal import Decimal
from random import Random

import pytest

import paceline
from paceline.net.http import NoAnswer
from paceline.sim import Request
from paceline.sim.script import Script
from tests.net.virtual_links import ROOT, VirtualLinks, as_reply, target_of
from tests.virtual import World

VENUES = ("binance", "okx", "bybit", "mexc")
WITH_BATCHES = VENUES[1:]
SOL = "SOL/USDT"
KEYS = paceline.Credentials("testkey", "testsecret", "testphrase")
HTTP_TIMEOUT_S = 10

PLACE = {"okx": "/api/v5/trade/order", "bybit": "/v5/order/create"}
BATCH = {
    "okx": "/api/v5/trade/batch-orders",
    "bybit": "/v5/order/create-batch",
    "mexc": "/api/v3/batchOrders",
}
LOOK_UP = {"okx": "/api/v5/trade/order", "bybit": "/v5/order/realtime"}
#: Each venue's words for a timeout of its own.
TIMED_OUT = {
    "binance": {"status": 504, "code": -1007},
    "okx": {"status": 400, "code": 50004},
    "bybit": {"status": 200, "code": 10000},
    "mexc": {"status": 504, "code": 504},
}


class VirtualHttp:
    def __init__(self, world):
        self.world = world
        self.sent = []
        #: Gives a request's further seconds on its way out, or None if it never arrives.
        self.delay_s = lambda request: 0
        #: May replace a reply.
        self.tamper = lambda request, reply: reply

    async def send(self, method, url, headers, body):
        request = Request(method, target_of(url), headers, body)
        self.sent.append(request)
        loop, sim = asyncio.get_running_loop(), self.world.sim
        answered = loop.create_future()

        def arrive():
            reply = self.tamper(request, sim.handle(request))
            if not reply.lost:
                loop.call_later(transit_s(), lambda: answered.done() or answered.set_result(reply))

        def transit_s():
            return sim.transit_ns() / 1e9 + 0.002

        # A request that is late still arrives, though its sender has given up.
        if (delay_s := self.delay_s(request)) is not None:
            loop.call_later(transit_s() + delay_s, arrive)
        try:
            async with asyncio.timeout(HTTP_TIMEOUT_S):
                return as_reply(await answered)
        except TimeoutError:
            raise NoAnswer("TimeoutError") from None


class Rig:
    def __init__(self, venue, seed=0, config="", **settings):
        self.venue = venue
        self.world = World(seed=seed, **settings)
        self.sim = self.world.sim
        self.http = VirtualHttp(self.world)
        self.links = VirtualLinks(self.world)
        self.governor = self.world.bot(config)
        self.place_path = PLACE.get(venue, "/api/v3/order")
        self.look_up_path = LOOK_UP.get(venue, "/api/v3/order")
        self._random = Random(seed)

    def client(self, credentials=KEYS, **options):
        return paceline.Client(
            self.venue,
            credentials,
            **{"base_url": ROOT, "governor": self.governor, **options},
            transport=self.http,
            dialler=self.links,
            clock=self.world.clock,
            random=self._random,
        )

    def script(self, method="POST", path=None, **fields):
        self.sim.script(Script(method=method, path=path or self.place_path, **fields))

    def is_placing(self, request):
        path = request.target.partition("?")[0].removeprefix(f"/{self.venue}")
        return request.method == "POST" and path in (self.place_path, BATCH.get(self.venue))

    def delay_orders(self, seconds):
        self.http.delay_s = lambda request: seconds if self.is_placing(request) else 0

    @property
    def placings(self):
        return [request for request in self.http.sent if self.is_placing(request)]

    @property
    def truth(self):
        return self.sim.orders(self.venue)

    def assert_clean(self):
        report = self.sim.report()
        counts = ("violations", "duplicate_orders", "duplicates_rejected", "bad_signatures")
        assert {name: report[name] for name in counts} == dict.fromkeys(counts, 0)


def scenario(*venues, settings=None, **options):
    """Run `async def test(rig, client)` on each venue, which must then have no complaint."""

    def decorate(test):
        def run(venue, **arguments):
            rig = Rig(venue, **settings or {})

            async def inside():
                async with rig.client(**{"stream": False, **options}) as client:
                    if options.get("stream"):
                        await until(lambda: client.is_streaming)
                    await test(rig, client, **arguments)

            rig.world.run(inside())
            rig.assert_clean()

        first, _, *others = inspect.signature(test).parameters.values()
        run.__signature__ = inspect.Signature([first.replace(name="venue"), *others])
        return pytest.mark.parametrize("venue", venues or VENUES)(run)

    return decorate


async def until(is_so, seconds=60):
    async with asyncio.timeout(seconds):
        while not is_so():
            await asyncio.sleep(0.01)


def bid(client, **options):
    """An order that rests, far below the market."""
    return client.place(SOL, "buy", 1, 120, **options)


def take(client, **options):
    """An order that fills at once."""
    return client.place(SOL, "buy", 1, 180, time_in_force="ioc", **options)


def summary(order):
    """In the form of `true_summary`."""
    fee = sum(order.fees.values())
    return order.order_id, order.state.value, order.filled, order.filled_value, fee


def true_summary(row):
    state = row["state"].replace("expired", "canceled")
    return row["id"], state, *(Decimal(row[name]) for name in ("filled", "filled_value", "fee"))
