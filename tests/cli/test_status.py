import io
import json
import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from rich.console import Console
from typer.testing import CliRunner

import paceline
from paceline.cli import build_app
from paceline.cli.status_view import render
from tests.proxy.rig import eventually
from tests.telemetry.fleet import Fleet, call

MARKUP = "[red]:smile:[/]"


@pytest.fixture
def banned_bot():
    bot = paceline.Governor(name=MARKUP)
    call(bot, times=2, reply=(200, {"X-MBX-USED-WEIGHT-1M": "300"}))
    call(bot, reply=(418, {"Retry-After": "600"}, '{"code":-1003}'))
    call(bot)
    bot.telemetry.report()
    return bot


def status(*flags):
    result = CliRunner().invoke(build_app(), ["status", *flags], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def screen(found, lines):
    file = io.StringIO()
    Console(file=file, width=80).print(render(found, lines))
    return file.getvalue().splitlines()


def test_unused_budget_says_so():
    assert "No bot has used this budget" in status()
    assert json.loads(status("--json"))["bots"] == []


@pytest.mark.usefixtures("banned_bot")
def test_status_shows_the_ban_and_who_spent_with_names_as_plain_text():
    text, document = status(), json.loads(status("--json"))

    assert "BANNED  10 min left, after HTTP 418, code -1003: binance" in text
    assert MARKUP in text
    assert "GET /api/v3/depth" in text
    [pause], [bot] = document["pauses"], document["bots"]
    assert (pause["is_ban"], pause["status"], bot["name"]) == (True, 418, MARKUP)
    assert [bot["recent"][key] for key in ("calls", "refused", "venue_refusals")] == [3, 1, 1]


def test_status_prints_on_a_terminal_that_has_only_ascii():
    call(bot := paceline.Governor(name="größe"))
    bot.telemetry.report()

    assert "gr??e" in CliRunner(charset="ascii").invoke(build_app(), ["status"]).stdout


def test_hundreds_of_counters_fit_a_small_screen_with_the_pressing_ones_shown():
    fleet = Fleet()
    governor = fleet.named("a-hog-with-a-name-that-is-far-too-long-for-its-column")
    bots = [governor.bot(f"bot{number}") for number in range(30)]
    for number in range(300):
        order = {"instId": f"C{number}-USDT"}
        call(bots[number % 30], "POST", "/api/v5/trade/order", venue="okx", params=order, times=2)
    call(governor, "POST", "/api/v5/trade/order", venue="okx", params={"instId": "HOT"}, times=50)
    call(governor)
    found = fleet.status()

    lines = screen(found, 24)

    assert len(lines) <= 24
    text = "\n".join(lines)
    assert f"of {len(found.counters)})" in text
    assert "okx order hot" in text
    assert "binance weight" in text
    assert "a-hog" in text
    assert " 83% order" in next(line for line in lines if line.startswith("order"))
    assert len(screen(found, None)) > 330


def test_top_draws_in_a_terminal_and_gives_it_back_on_ctrl_c(banned_bot):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    command = [sys.executable, "-m", "paceline", "top", "--interval=0.1"]
    seen = bytearray()

    def read_until(words):
        def is_shown():
            if select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 65_536))
            return words in seen

        eventually(is_shown)

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as top:
        try:
            read_until(b"BANNED")
            call(banned_bot.bot("latecomer"))
            read_until(b"latecomer")
            top.send_signal(signal.SIGINT)
            read_until(b"\x1b[?1049l")
            assert top.wait(30) == 0
        finally:
            top.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    ("flags", "words"), [([], "needs a terminal"), (["--interval=nan"], "from 0.1 to 3600")]
)
def test_top_says_why_it_cannot_run(flags, words):
    with pytest.raises(paceline.ConfigError, match=words):
        CliRunner().invoke(build_app(), ["top", *flags], catch_exceptions=False)
