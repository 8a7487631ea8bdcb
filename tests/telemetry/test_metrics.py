import shutil
from pathlib import Path
from urllib.request import urlopen

import pytest
from prometheus_client import REGISTRY, Counter, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import paceline
from paceline.telemetry.metrics import FleetCollector
from tests.proxy.rig import ProxyProcess, eventually
from tests.telemetry.fleet import call


def samples(text, name):
    families = text_string_to_metric_families(text.decode())
    return [sample for family in families for sample in family.samples if sample.name == name]


@pytest.fixture
def exporter(fleet):
    """Starts one, and returns its scrape: a metric's values by one of its labels."""

    def start():
        collector = FleetCollector(fleet.bot().telemetry)

        def scrape(name="paceline_requests_total", by="bot"):
            fleet.report()
            return {s.labels.get(by): s.value for s in samples(generate_latest(collector), name)}

        return scrape

    return start


def test_counters_do_not_fall_when_a_bot_exits_or_restarts(fleet, exporter):
    scrape, first = exporter(), fleet.named("grid")
    call(first, times=3)
    assert scrape() == {"grid": 3}

    call(first, times=2)
    first.telemetry.finish()
    assert scrape() == {"grid": 5}
    fleet.wait(600)
    assert scrape() == {"grid": 5}
    call(fleet.named("grid"))
    assert scrape() == {"grid": 6}


def test_bot_that_comes_back_from_silence_is_not_counted_twice(fleet, exporter):
    scrape, bot = exporter(), fleet.named("grid")
    call(bot, times=3)
    scrape()
    fleet.governors.clear()
    fleet.wait(600)
    assert scrape("paceline_bot_processes") == {}

    fleet.governors.append(bot)
    call(bot)

    assert scrape() == {"grid": 4}


def test_restarted_exporter_does_not_count_the_past_again(fleet, exporter):
    bot = fleet.named("grid")
    call(bot, times=3)
    fleet.wait(120)
    scrape = exporter()
    assert scrape() == {"grid": 0}

    call(bot)

    assert scrape("paceline_spent_units_total", by="limit") == {"weight": 5, "raw_requests": 1}


def test_series_are_bounded_whatever_the_bots_and_instruments(fleet, exporter, monkeypatch):
    monkeypatch.setattr("paceline.telemetry.totals.MAX_ROWS", 2)
    scrape, governor = exporter(), fleet.named("first")
    bots = [governor.bot(f"bot{number}") for number in range(5)]
    for number, bot in enumerate(bots, 1):
        order = {"instId": f"C{number}-USDT"}
        call(bot, "POST", "/api/v5/trade/order", venue="okx", params=order, times=number)

    requests = scrape()

    assert (len(requests), sum(requests.values())) == (3, 15)
    used = samples(generate_latest(FleetCollector(governor.telemetry)), "paceline_limit_used")
    assert len(used) == len({sample.labels["limit"] for sample in used})
    assert 5 in [sample.value for sample in used]


def test_name_reaches_the_label_as_it_is(fleet, exporter):
    name = 'a"} 1 \\ ü'
    call(fleet.named(name))

    assert exporter()() == {name: 1}


def test_unusable_store_is_a_metric_and_the_counters_stay(fleet, exporter):
    scrape = exporter()
    call(fleet.named("grid"))
    assert scrape("paceline_store_up") == {None: 1}
    fleet.governors.clear()

    shutil.rmtree(fleet.state)
    Path(fleet.state).touch()
    fleet.wait(1)

    assert (scrape("paceline_store_up"), scrape()) == ({None: 0}, {"grid": 1})


def test_one_call_serves_the_fleets_metrics_beside_the_programs_own():
    trades = Counter("trades", "Trades.")
    server = paceline.serve_metrics(0)
    try:
        with urlopen(server.url) as reply:
            text = reply.read()
        with pytest.raises(paceline.ConfigError, match="already in use"):
            paceline.serve_metrics(server.port)
    finally:
        server.close()
        REGISTRY.unregister(trades)

    assert server.url.startswith("http://127.0.0.1:")
    assert samples(text, "trades_total")
    assert samples(text, "paceline_store_up")[0].value == 1


def test_proxy_serves_metrics_to_a_bearer_of_its_token(webhook):
    token = "0123456789abcdef"
    bearer = {"Authorization": f"Bearer {token}"}
    with ProxyProcess({"binance": webhook.url}, env={"PACELINE_TOKEN": token}) as proxy:
        ping = "/binance/api/v3/ping"
        proxy.call(ping, headers={"X-Paceline-Token": token, "X-Paceline-Bot": "grid"})

        def requests():
            return samples(proxy.call("/metrics", headers=bearer).body, "paceline_requests_total")

        eventually(requests)
        assert [(sample.labels["bot"], sample.value) for sample in requests()] == [("grid", 1)]
        assert proxy.call("/metrics").status == proxy.call(ping, headers=bearer).status == 401
