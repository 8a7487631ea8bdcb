import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from paceline.telemetry.reporter import REPORTER
from tests.guard import sitecustomize as guard
from tests.virtual import World

# A run in the background inherits an ignored Ctrl-C, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test gets its own state, no config, and fails if any process of it leaves loopback."""
    escapes = tmp_path / "escapes.log"
    monkeypatch.setenv(guard.LOG, str(escapes))
    monkeypatch.setenv("PYTHONPATH", str(Path(guard.__file__).parent), prepend=os.pathsep)
    monkeypatch.setenv("PACELINE_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("PACELINE_CONFIG", "PACELINE_BOT", "PACELINE_WEBHOOK"):
        monkeypatch.delenv(variable, raising=False)
    # The tests themselves may run in a container.
    monkeypatch.setattr("paceline.governor.governor.warn_if_private", lambda path: None)
    monkeypatch.chdir(tmp_path)
    yield
    World.end_all()
    # `govern` keeps a governor for each state folder, and each test has a new one.
    if adapter := sys.modules.get("paceline.adapters.ccxt"):
        adapter._governors.clear()
        adapter._named.cache_clear()
    REPORTER.see_off()  # Or its alerts would be logged during a later test.
    # A budget file is megabytes, and a run makes hundreds.
    for budget in tmp_path.rglob("budget*"):
        budget.unlink()
    assert not escapes.exists(), f"tried to leave loopback: {escapes.read_text()}"
