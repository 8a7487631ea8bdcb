"""Jupiter's client against granian, a real HTTP/2 server, over TLS."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import paceline
from paceline.net.http2 import Http2Client
from paceline.venues.jupiter import Jupiter, Swap
from tests.arb.tls import self_signed
from tests.proxy.rig import eventually


@contextmanager
def granian(http, certificate, key):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--port={port}", f"--http={http}", "--interface=asginl", "--no-ws", "--no-log"]
    flags += ["--host=127.0.0.1", f"--ssl-certificate={certificate}", f"--ssl-keyfile={key}"]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "granian", *flags, "echo_server:app"]
    with subprocess.Popen(command, cwd=Path(__file__).parent, start_new_session=True) as server:
        try:
            eventually(is_listening)
            yield f"https://127.0.0.1:{port}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # Its worker too.


async def six_quotes(url, trust):
    http = Http2Client(30, trust)
    jupiter = Jupiter(paceline.Governor(), http, base_url=url, timeout_s=30, wait_s=30)
    try:
        first = await jupiter.connect(Swap("A", "B", 1))
        return [
            first,
            *await asyncio.gather(*[jupiter.quote(Swap("A", "B", n)) for n in range(2, 7)]),
        ]
    finally:
        await http.close()


@pytest.mark.parametrize(("offered", "version"), [("auto", "2"), ("1", "1.1")])
def test_quotes_share_one_http2_connection_or_fall_back(tmp_path, offered, version):
    certificate, key = self_signed(tmp_path)
    with granian(offered, certificate, key) as url:
        quotes = asyncio.run(six_quotes(url, certificate.read_bytes()))

    versions, ports = zip(*(json.loads(quote.body)["reached"] for quote in quotes), strict=True)
    assert set(versions) == {version}
    assert version != "2" or len(set(ports)) == 1
