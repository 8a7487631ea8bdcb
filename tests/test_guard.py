"""The guard is shown to bite without any packet being aimed anywhere: only the event is raised."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.guard import sitecustomize as guard

ANNOUNCE = "import sys; sys.audit('socket.getaddrinfo', 'venue.invalid', 443, 0, 0, 0)"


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
