"""The guard is shown to bite without any packet being aimed beyond a socket of the test's own."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.guard import sitecustomize as guard

ANNOUNCE = "import sys; sys.audit('socket.getaddrinfo', 'venue.invalid', 443, 0, 0, 0)"

#: The child's guard is told that not even loopback is allowed.
DIAL = """
import asyncio, socket, sitecustomize, picows, uvloop
from pyreqwest.client import ClientBuilder, SyncClientBuilder
from pyreqwest.simple.request import pyreqwest_get
sitecustomize.is_allowed = lambda host: not host
host, port = "127.0.0.1", {port}
url = f"http://{{host}}:{{port}}/"
async def dial():
    loop = asyncio.get_running_loop()
    await asyncio.wait_for({call}, 5)
uvloop.run(dial())
"""
NATIVE_CALLS = {
    "uvloop": "asyncio.open_connection(host, port)",
    "uvloop's sockets": "loop.sock_connect(socket.socket(), (host, port))",
    "uvloop's resolver": "loop.getaddrinfo(host, port)",
    "picows": "picows.ws_connect(picows.WSListener, 'ws' + url[4:])",
    "pyreqwest": "ClientBuilder().build().request('GET', url).build().send()",
    "pyreqwest's base URL": "ClientBuilder().base_url(url).build().get('a').build().send()",
    "pyreqwest's functions": "pyreqwest_get(url).send()",
    "pyreqwest in threads": "SyncClientBuilder().build().post(url).build()",
}


@pytest.fixture
def log(monkeypatch):
    monkeypatch.setenv(guard.LOG, "own.log")
    return Path("own.log")


def test_guard_stops_this_process(log):
    sys.audit("socket.connect", None, ("127.0.0.1", 80))
    with pytest.raises(guard.LeftLoopback):
        sys.audit("socket.connect", None, ("venue.invalid", 443))

    assert log.read_text() == "venue.invalid\n"


def test_guard_stops_child_processes(log):
    assert subprocess.run([sys.executable, "-c", ANNOUNCE], capture_output=True).returncode == 1
    assert log.read_text() == "venue.invalid\n"


@pytest.mark.parametrize("client", NATIVE_CALLS)
def test_guard_stops_native_code_before_it_connects(log, client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        program = DIAL.format(port=listener.getsockname()[1], call=NATIVE_CALLS[client])

        child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

        assert "LeftLoopback: 127.0.0.1" in child.stderr
        assert log.read_text() == "127.0.0.1\n"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
