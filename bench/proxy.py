"""What the proxy adds to a call, what waiting requests weigh, and how soon it says no."""

import os
import resource
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

import httptools

from paceline.demo.processes import Child
from tests.guard import sitecustomize as guard
from tests.proxy.rig import ONE_AT_A_TIME, ProxyProcess

ROUNDS, CALLS, WAITING = 10, 300, 5000
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
ROOMY = "".join(
    f"[venues.binance.limits.{limit}]\ncapacity = 1_000_000_000\n"
    for limit in ("weight", "raw_requests", "orders_10s", "orders_1d")
)
GUARDED = {
    "PYTHONPATH": os.pathsep.join(
        map(str, (Path(guard.__file__).parent, Path(__file__).parents[1]))
    )
}


class Line:
    """A kept-alive connection, with as little client as there can be."""

    def __init__(self, url):
        self.socket = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = httptools.HttpResponseParser(self)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def on_message_complete(self):
        self._status = self._parser.get_status_code()

    def time_us(self, request, expected):
        self._status, started = None, time.perf_counter_ns()
        self.socket.sendall(request)
        while self._status is None:
            data = self.socket.recv(65_536)
            assert data, "the connection closed"
            self._parser.feed_data(data)
        assert self._status == expected, data
        return (time.perf_counter_ns() - started) / 1000


def request(start, headers="", body=""):
    length = f"Content-Length: {len(body)}\r\n" if body else ""
    common = "Host: 127.0.0.1\r\nUser-Agent: bench\r\nAccept: */*\r\n"
    return f"{start} HTTP/1.1\r\n{common}{headers}{length}\r\n{body}".encode()


def order():
    headers = f"X-MBX-APIKEY: {'k' * 64}\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    body = (
        "symbol=BTCUSDT&side=BUY&type=LIMIT&timeInForce=GTC&quantity=0.01&price=50000"
        f"&newClientOrderId=a{time.time_ns()}&recvWindow=5000&timestamp={time.time_ns() // 10**6}"
        f"&signature={'0' * 64}"
    )
    return request("POST /binance/api/v3/order", headers, body)


def read(symbol="BTCUSDT", headers=""):
    return request(f"GET /binance/api/v3/depth?symbol={symbol}&limit=5", headers)


@contextmanager
def proxy_for(venue_url, config, *flags):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_text(config)
        env = {"PACELINE_STATE": folder, "PACELINE_CONFIG": f"{folder}/config.toml"}
        with ProxyProcess({"binance": venue_url}, *flags, env=env | GUARDED) as proxy:
            yield proxy


@contextmanager
def on_core(which):
    """Processes started inside keep to that core, so that wake-ups cost each of them alike."""
    if not CORES:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CORES[which]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def latency(venue_url):
    with (
        on_core(-1),
        Child("the bare hop", "bench.proxy_peers", venue_url, env=GUARDED) as hop,
        proxy_for(venue_url, ROOMY) as proxy,
        on_core(0),
        Line(venue_url) as direct,
        Line(hop.read_line()) as bare,
        Line(proxy.url) as governed,
    ):
        for name, make in (("a signed order", order), ("a public read", read)):
            times = {direct: [], bare: [], governed: []}
            for _ in range(ROUNDS):
                for line, calls in times.items():
                    calls += [line.time_us(make(), 200) for _ in range(CALLS)]
            floor = median(times[direct])
            print(f"{f'{name}, direct':44}{floor:8.0f} us at p50")
            for label, line in (("a bare hop", bare), ("the proxy", governed)):
                cuts = quantiles(times[line], n=100)
                added = f"{cuts[49] - floor:8.0f} us at p50, {cuts[98] - floor:.0f} at p99"
                print(f"{f'  added by {label}':44}{added}")


def resident_mb(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


def crowd(venue_url):
    patient = "X-Paceline-Timeout: 300\r\n"
    # Reads may take nine tenths of the places.
    with (
        on_core(-1),
        proxy_for(venue_url, ONE_AT_A_TIME, f"--max-waiting={WAITING * 10 // 9}") as proxy,
    ):
        with on_core(0), ExitStack() as lines:

            def connect():
                return lines.enter_context(Line(proxy.url))

            probe = connect()
            probe.time_us(read(), 200)
            idle_mb = resident_mb(proxy.pid)
            connect().socket.sendall(read("hold"))
            for number in range(WAITING):
                connect().socket.sendall(read(number, patient))
            proxy.await_waiting(WAITING)
            full_mb = resident_mb(proxy.pid)
            surplus_us = median(probe.time_us(read(), 429) for _ in range(200))
            cancel = request("DELETE /binance/api/v3/order?symbol=BTCUSDT&orderId=1")
            cancel_us = median(probe.time_us(cancel, 200) for _ in range(200))
            huge = request("POST /binance/api/v3/order", f"Content-Length: {1 << 30}\r\n")
            huge_us = median(connect().time_us(huge, 413) for _ in range(50))
        proxy.await_waiting(0)
    print(
        f"{f'{WAITING:,} waiting requests':44}{full_mb:8.0f} MB resident, {idle_mb:.0f} when idle"
    )
    print(f"{'  one more read is refused in':44}{surplus_us:8.0f} us")
    print(f"{'  a body of 1 GiB is refused in':44}{huge_us:8.0f} us")
    print(f"{'  a cancel is answered by the venue in':44}{cancel_us:8.0f} us")


def main():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (WAITING + 1000, hard))
    with on_core(0), Child("the venue", "bench.proxy_peers", env=GUARDED) as venue:
        url = venue.read_line()
        latency(url)
        crowd(url)


if __name__ == "__main__":
    main()
