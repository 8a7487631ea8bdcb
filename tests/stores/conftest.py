from pathlib import Path

import pytest

import paceline
from paceline.clock import MINUTE, SYSTEM_CLOCK
from paceline.governor.stores.redis.address import Address
from paceline.governor.stores.redis.memory import Memory
from paceline.governor.stores.redis.script import SOURCE
from paceline.governor.stores.redis.session import Session
from tests.governor.test_store import CONFIG
from tests.redis_server import RedisServer
from tests.stores.relay import Relay


def use_once(url):
    """Make the ledger without the grace of a first use, which would add up over many tests."""
    source = SOURCE.replace("local GRACE = 750", "local GRACE = 0")
    session = Session(Address(url), Memory(SYSTEM_CLOCK), SYSTEM_CLOCK, source, MINUTE)
    session.tend()
    session.run(session.leave)
    session.close()


@pytest.fixture(autouse=True)
def state_folder_follows_home(monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.fixture
def server(monkeypatch):
    with RedisServer() as server:
        use_once(server.url)
        monkeypatch.setenv("PACELINE_STATE", server.url)
        yield server


@pytest.fixture
def relay(server):
    relay = Relay(server)
    yield relay
    relay.close()


@pytest.fixture
def new_bot():
    """Makes governors in real time with a weight of 1000 a day. Ask for it after their server."""
    bots = []
    Path("paceline.toml").write_text(CONFIG.format(capacity=1000))

    def new_bot(url=None):
        bots.append(paceline.Governor(url))
        return bots[-1]

    yield new_bot
    for bot in bots:
        bot._store.close()
