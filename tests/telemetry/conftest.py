import pytest

from tests.proxy.rig import Upstream
from tests.telemetry.fleet import Fleet


@pytest.fixture
def fleet():
    return Fleet()


@pytest.fixture
def webhook():
    with Upstream() as server:
        yield server


@pytest.fixture
def alerts(caplog):
    """Tells the alerts that were logged so far."""
    return lambda: [r.getMessage() for r in caplog.records if r.name == "paceline.alerts"]
