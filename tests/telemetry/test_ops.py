"""The files in ops/, against a real Prometheus."""

import json
import math
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import ccxt

import paceline
from paceline.demo.processes import SimulatorProcess
from paceline.demo.urls import point_at
from tests.proxy.rig import eventually

OPS = Path(__file__).parents[2] / "ops"
RULES = OPS / "paceline.rules.yml"


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def prometheus(target):
    """Yields a function that runs a query."""
    job = {"job_name": "paceline", "static_configs": [{"targets": [target]}]}
    config = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}
    Path("prometheus.yml").write_text(json.dumps(config))
    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=tsdb")
    log = Path("prometheus.log")
    with (
        log.open("w") as file,
        running("prometheus", *flags, "--web.listen-address=127.0.0.1:0", stderr=file),
    ):
        eventually(lambda: "ready to receive" in log.read_text())
        address = re.search(r"address=(127\.0\.0\.1:[1-9]\d*)", log.read_text())[1]

        def query(expression):
            with urlopen(
                f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
            ) as page:
                return json.load(page)["data"]["result"]

        yield query


def dashboard_queries(instance):
    dashboard = json.loads((OPS / "dashboard.json").read_text())
    values = {"instance": instance, "venue": ".*", "environment": ".*", "__rate_interval": "1m"}
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield re.sub(r"\$(\w+)", lambda variable: values[variable[1]], target["expr"])
    for variable in dashboard["templating"]["list"]:
        if listing := re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]):
            yield f'{listing[1]}{{{listing[2]}!=""}}'


def test_alert_rules_pass_their_tests_and_each_has_one():
    tests = OPS / "paceline.rules.test.yml"

    subprocess.run(["promtool", "test", "rules", tests], check=True)

    tested = set(re.findall(r"- alertname: (\w+)", tests.read_text()))
    assert tested == set(re.findall(r"- alert: (\w+)", RULES.read_text()))


def test_prometheus_scrapes_a_run_and_every_query_finds_data():
    with ExitStack() as stack:
        sim = stack.enter_context(SimulatorProcess())
        command = (sys.executable, "-m", "paceline", "exporter", "--port=0")
        exporter = stack.enter_context(running(*command, stdout=subprocess.PIPE))
        url = exporter.stdout.readline().strip()
        query = stack.enter_context(prometheus(urlsplit(url).netloc))
        exchange = ccxt.binance()
        point_at(exchange, sim.url)
        paceline.govern(exchange, name="grid")

        def has_data(expression):
            return any(not math.isnan(float(row["value"][1])) for row in query(expression))

        def has_traffic():
            exchange.public_get_time()
            return has_data("rate(paceline_requests_total[1m]) > 0")

        eventually(has_traffic)

        in_rules = re.findall(r"paceline_\w+", RULES.read_text())
        expressions = [*dashboard_queries(urlsplit(url).netloc), *in_rules]
        assert len(expressions) > 30
        assert [expression for expression in expressions if not has_data(expression)] == []
        with urlopen(url) as page:
            lines = [line for line in page if b"paceline_" in line]
        subprocess.run(["promtool", "check", "metrics"], input=b"".join(lines), check=True)
