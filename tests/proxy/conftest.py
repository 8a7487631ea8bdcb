from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.proxy.rig import CEX_VENUES, ONE_AT_A_TIME, ProxyProcess, Upstream, eventually


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def launch(upstream):
    with ExitStack() as stack:

        def start(*flags, config="", upstreams=None, env=None):
            Path("paceline.toml").write_text(config)
            upstreams = upstreams or dict.fromkeys(CEX_VENUES, upstream.url)
            proxy = stack.enter_context(ProxyProcess(upstreams, *flags, env=env))
            stack.callback(check_log, proxy)
            return proxy

        yield start


def check_log(proxy):
    assert "Traceback" not in proxy.errors(), proxy.errors()


@pytest.fixture
def proxy(launch):
    return launch()


@pytest.fixture
def launch_jammed(launch, upstream):
    """A proxy in which everything for Binance but an exit waits, until `upstream.release()`."""

    def start(*flags):
        proxy = launch(*flags, config=ONE_AT_A_TIME)
        proxy.call("/binance/api/v3/ping")
        proxy.jam = proxy.start("/binance/api/v3/ping?hold")
        eventually(lambda: len(upstream.arrivals) == 2)
        upstream.arrivals.clear()
        return proxy

    return start


@pytest.fixture
def jammed(launch_jammed):
    return launch_jammed()
