"""Real processes, with the reporting thread and no daemon."""

import json
import os
import subprocess
import sys

import pytest

import paceline
from tests.redis_server import RedisServer

PRELUDE = """
import multiprocessing, os, sys, paceline

def call(governor, times=1, status=200):
    for _ in range(times):
        with governor.permit("binance", "GET", "/api/v3/depth") as permit:
            permit.observe(status)
"""


def run(script, **env):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script],
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return done


def calls_of_ended_bots():
    reports = paceline.Governor().telemetry.reports().values()
    assert all(report.has_ended for report in reports)
    return sorted(sum(counts.calls for _, counts in report.totals) for report in reports)


@pytest.fixture(params=["file", "redis"])
def either_store(request, monkeypatch):
    if request.param == "file":
        yield
        return
    with RedisServer() as server:
        monkeypatch.setenv("PACELINE_STATE", server.url)
        yield


@pytest.mark.usefixtures("either_store")
def test_script_that_is_banned_and_ends_at_once_still_reports_and_alerts(webhook):
    done = run("call(paceline.Governor(), status=418)", PACELINE_WEBHOOK=webhook.url)

    [post] = webhook.arrivals
    assert json.loads(post.body)["text"].count("has banned this IP") == 1
    assert done.stderr.count("has banned this IP") == 1
    assert calls_of_ended_bots() == [1]


def test_forked_child_reports_its_own_calls_and_not_its_parents():
    run("""
governor = paceline.Governor()
call(governor, 5)
child = multiprocessing.get_context("fork").Process(target=call, args=(governor, 2))
child.start()
child.join()
""")

    assert calls_of_ended_bots() == [2, 5]


def test_governor_that_is_dropped_makes_a_last_report():
    run("""
import gc, time
call(paceline.Governor(), 3)
gc.collect()
while not any(r.has_ended for r in paceline.Governor().telemetry.reports().values()):
    time.sleep(0.1)
os._exit(0)
""")

    assert calls_of_ended_bots() == [3]


def test_governor_that_only_looks_starts_no_thread_and_loads_no_exporter():
    done = run("""
import threading
paceline.Governor().telemetry.usage()
print(threading.active_count(), {"prometheus_client", "urllib.request", "rich"} & {*sys.modules})
""")

    assert done.stdout == "1 set()\n"
