"""Where each URL would lead with no --upstream. Nothing here is sent."""

import pytest

from paceline.config import Config
from paceline.proxy.answers import Rejected
from paceline.proxy.routes import Router
from paceline.rules import Rulebook


@pytest.fixture(scope="module")
def router():
    own_host = {"okx": {"proxy": {"hosts": {"colo": "https://colo.invalid"}}}}
    return Router(Rulebook(Config(venues=own_host)))


@pytest.mark.parametrize(
    ("path", "venue", "url"),
    [
        ("/binance/sapi/v1/x", "binance", "https://api.binance.com/sapi/v1/x"),
        ("/binance/papi/v1/x", "binance", "https://papi.binance.com/papi/v1/x"),
        ("/binance/fapi/v1/x", "binance-usdm", "https://fapi.binance.com/fapi/v1/x"),
        ("/binance/dapi/v1/x", "binance-usdm", "https://dapi.binance.com/dapi/v1/x"),
        ("/bot/a/via/test/binance/api/x", "binance", "https://testnet.binance.vision/api/x"),
        ("/via/eea/okx/api/v5/x", "okx", "https://eea.okx.com/api/v5/x"),
        ("/via/colo/okx/api/v5/x", "okx", "https://colo.invalid/api/v5/x"),
        ("/okx/@other.invalid/%41", "okx", "https://www.okx.com/@other.invalid/%41"),
        ("/solana", "solana", "https://api.mainnet.solana.com"),
    ],
)
def test_the_path_picks_the_host_and_the_budget(router, path, venue, url):
    route, _ = router.http("GET", path)

    assert (route.venue, route.url) == (venue, url)


def test_a_test_host_has_a_budget_of_its_own_for_requests_and_streams(router):
    rulebook = Rulebook(Config())

    for name, profile in router.profiles.items():
        family = [rulebook.venue(v) for v in (name, *rulebook.venue(name).rules.siblings)]
        for label, origin in profile.hosts.items():
            is_apart = any(venue.environment(origin.partition("://")[2]) for venue in family)
            assert is_apart == label.startswith(("test", "demo")), origin


def test_a_host_serves_only_its_own_protocol(router):
    assert router.stream("/via/coin-ws/binance-usdm/ws").url == "wss://dstream.binance.com/ws"
    with pytest.raises(Rejected, match="not listed"):
        router.stream("/via/coin/binance-usdm/ws")
