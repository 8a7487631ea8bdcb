"""The simulator for tests: as a process on the real clock, or as a core on a virtual one."""

import base64
import hmac
import json
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random
from urllib.parse import urlencode

from paceline.demo import point_at
from paceline.demo.processes import SimulatorProcess
from paceline.sim import Request, Settings, Simulator

__all__ = ["CREDENTIALS", "VirtualVenue", "point_at", "request", "signed_request", "simulator"]

CREDENTIALS = {"apiKey": "testkey", "secret": "testsecret", "password": "testphrase"}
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
        query += "&signature=" + digest(query, secret).hex()
        headers = {"X-MBX-APIKEY": key}
    return Request(method, f"{path}?{query}", headers)


def signed_request(method, path, params=(), *, at_ms, key="testkey", secret="testsecret"):
    """A request signed as the venue that *path* starts with wants. OKX's *params* may be a list."""
    venue, _, rest = path.removeprefix("/").partition("/")
    if venue not in ("okx", "bybit"):
        form = request(method, path, params, signed_at_ms=at_ms, key=key, secret=secret)
        return Request(method, form.target, {"X-MEXC-APIKEY": key}) if venue == "mexc" else form
    query, body = (urlencode(params), "") if method == "GET" else ("", json.dumps(params))
    tail = f"?{query}" if query else ""
    if venue == "okx":
        stamp = datetime.fromtimestamp(at_ms / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")
        stamp = stamp[:-3] + "Z"
        signature = base64.b64encode(digest(f"{stamp}{method}/{rest}{tail}{body}", secret)).decode()
        fields = {"KEY": key, "PASSPHRASE": "testphrase", "TIMESTAMP": stamp, "SIGN": signature}
        headers = {f"OK-ACCESS-{name}": value for name, value in fields.items()}
    else:
        signature = digest(f"{at_ms}{key}5000{query}{body}", secret).hex()
        fields = {"API-KEY": key, "TIMESTAMP": str(at_ms), "RECV-WINDOW": "5000", "SIGN": signature}
        headers = {f"X-BAPI-{name}": value for name, value in fields.items()}
    return Request(method, path + tail, headers, body.encode())


def digest(payload, secret="testsecret"):
    return hmac.digest(secret.encode(), payload.encode(), "sha256")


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

    def send(self, method, path, params=(), *, key="testkey", client=""):
        """A signed request to any venue. *path* starts with the venue."""
        signed = signed_request(method, path, params, at_ms=self.now_ms, key=key)
        signed.headers = {**signed.headers, "X-Sim-Client": client}
        return self.sim.handle(signed)

    def dial(self, path):
        return self.sim.dial(Request("GET", path))

    def report(self, venue):
        return self.sim.report()["venues"][venue]

    def quote(self, params, path="/swap/v1/quote", *, key="testkey"):
        target = f"/jupiter{path}?{urlencode(params)}"
        return self.sim.handle(Request("GET", target, {"x-api-key": key} if key else {}))

    def rpc(self, document):
        return self.sim.handle(Request("POST", "/solana", body=json.dumps(document).encode()))
