"""The simulator for tests: as a process on the real clock, or as a core on a virtual one."""

import hmac
from contextlib import contextmanager
from random import Random
from urllib.parse import urlencode

from paceline.demo import point_at
from paceline.demo.processes import SimulatorProcess
from paceline.sim import Request, Settings, Simulator

__all__ = ["CREDENTIALS", "VirtualVenue", "point_at", "request", "simulator"]

CREDENTIALS = {"apiKey": "testkey", "secret": "testsecret"}
MIDNIGHT_NS = 20_000 * 86_400 * 10**9


@contextmanager
def simulator(*flags):
    """Run `paceline sim`. Gives `.url`, `.report()`, `.arrivals()`, `.script()` and `.spend()`."""
    with SimulatorProcess(*map(str, flags)) as process:
        assert process.url.startswith("http://127.0.0.1:")
        yield process


def request(method, path, params=(), *, signed_at_ms=None, key="testkey", secret="testsecret"):
    """A request for the core, signed if given a time. *path* starts with the venue."""
    query, headers = urlencode(params), {}
    if signed_at_ms is not None:
        query = urlencode({"timestamp": signed_at_ms, **dict(params)})
        query += "&signature=" + hmac.digest(secret.encode(), query.encode(), "sha256").hex()
        headers = {"X-MBX-APIKEY": key}
    return Request(method, f"{path}?{query}", headers)


class VirtualVenue:
    """The core, with a clock that starts at midnight and moves only when told to."""

    def __init__(self, seed=0, **settings):
        self.now_ns = MIDNIGHT_NS
        self.sim = Simulator(Settings(**settings), clock=lambda: self.now_ns, rng=Random(seed))

    @property
    def now_ms(self):
        return self.now_ns // 10**6

    def wait(self, seconds):
        self.now_ns += round(seconds * 10**9)

    def get(self, path, **params):
        return self.sim.handle(request("GET", "/binance" + path, params))

    def signed(self, method, path, *, key="testkey", **params):
        signed = request(method, "/binance" + path, params, signed_at_ms=self.now_ms, key=key)
        return self.sim.handle(signed)
