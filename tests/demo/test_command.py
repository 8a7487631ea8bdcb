import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from paceline.demo import display
from paceline.demo.fleet import Fleet
from paceline.demo.outcome import Outcome
from paceline.demo.workload import Limiter

COMMAND = [sys.executable, "-m", "paceline", "demo"]


def living():
    """The parent of every process that is not a zombie, by process id."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, listing.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


@contextmanager
def running_demo(tmp_path):
    """A demo whose bots are at work, and the ids of its children."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "--json"], text=True, env=env, **pipes) as demo:
        try:
            next(line for line in demo.stderr if "ungoverned:" in line)
            children = {pid for pid, parent in living().items() if parent == demo.pid}
            assert len(children) == 10
            yield demo, children
        finally:
            demo.kill()


def test_only_the_ungoverned_side_is_banned(tmp_path):
    done = subprocess.run([*COMMAND, "--json", "--seconds=32"], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    sides = json.loads(done.stdout)
    governed, ungoverned = sides["governed"], sides["ungoverned"]
    assert ungoverned["bans"] == 1
    assert ungoverned["refusals"] > 0
    assert ungoverned["orders_accepted"] < ungoverned["orders_created"]
    assert (governed["refusals"], governed["bans"]) == (0, 0)
    assert governed["orders_accepted"] == governed["orders_created"] > 0
    assert governed["order_wait_p99_ms"] > 0
    assert not (tmp_path / "state").exists()


def test_ctrl_c_leaves_nothing_behind(tmp_path):
    with running_demo(tmp_path) as (demo, children):
        demo.send_signal(signal.SIGINT)
        output, errors = demo.communicate(timeout=60)

    assert (demo.returncode, output) == (130, "")
    assert "interrupted" in errors
    assert not children & living().keys()
    assert not list(tmp_path.glob("paceline-demo-*"))


def test_a_crashed_child_is_named_and_the_rest_are_stopped(tmp_path):
    with running_demo(tmp_path) as (demo, children):
        os.kill(min(children), signal.SIGKILL)
        output, errors = demo.communicate(timeout=60)

    assert (demo.returncode, output) == (2, "")
    assert errors.endswith("governed) was killed by signal 9.\n")
    assert not children & living().keys()


def test_a_bot_exits_when_its_parent_lets_go_of_it():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "paceline.demo.bot"], **pipes) as bot:
        bot.stdout.readline()
        bot.stdin.close()

        assert bot.wait(60) == 0


def test_a_spare_takes_over_from_a_killed_bot():
    def wait_for_orders(count):
        deadline = time.monotonic() + 60
        while fleet.simulator.report()["orders"] < count:
            fleet.check()
            if time.monotonic() > deadline:
                pytest.fail("the bot placed no orders")
            time.sleep(0.05)

    with ExitStack() as cleanup:
        fleet = Fleet("restarted", Limiter.NONE, cleanup, polling=False)
        fleet.open_venue([])
        fleet.spawn(1, spares=1)
        fleet.start(time.time_ns(), time.time_ns() + 600 * 10**9)
        wait_for_orders(1)
        fleet.kill_and_replace()
        wait_for_orders(fleet.simulator.report()["orders"] + 2)
        figures = fleet.finish()
        paths = [arrival["path"] for arrival in fleet.simulator.arrivals()]

    assert paths.count("/api/v3/exchangeInfo") == 2
    assert figures.orders_created >= figures.orders_accepted >= 3


def test_the_table_shows_each_side(capsys):
    display.print_table(
        {
            "ungoverned": Outcome(12, 1, 300, 312, 6000, 100, 40, 500.0, 2800.0, 27.0),
            "governed": Outcome(0, 0, 0, 0, 5000, 100, 0, None, None, 1.5),
        }
    )

    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Orders accepted 40 of 100 0 of 100" in rows
    assert "Order wait, p99 2.8 s -" in rows
