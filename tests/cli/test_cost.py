import json
import subprocess
import sys
from pathlib import Path

import pytest


def paceline(command):
    arguments = [sys.executable, "-m", "paceline", *command.split()]
    return subprocess.run(arguments, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("call", "lane", "costs"),
    [
        ("binance GET /api/v3/depth limit=500", "market", {"weight": 25, "raw_requests": 1}),
        ("Binance get api/v3/depth?limit=5000", "market", {"weight": 250, "raw_requests": 1}),
        (
            "binance POST /fapi/v1/order reduceOnly=true",
            "exit",
            {"weight": 0, "orders_10s": 1, "orders_1m": 1},
        ),
    ],
)
def test_cost_as_json_touches_no_state(call, lane, costs):
    document = json.loads(paceline(f"cost {call} --json").stdout)

    assert (document["lane"], document["costs"]) == (lane, costs)
    assert not Path("state").exists()


def test_cost_in_words_follows_the_config():
    Path("paceline.toml").write_text("[venues.binance.limits.weight]\ncapacity = 3000")

    assert "of 3,000 per 60 s" in paceline("cost binance GET /api/v3/depth").stdout
    assert "'GET /api/v3/depth'?" in paceline("cost binance GET /api/v3/dept").stdout


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cost binanse GET /", "Did you mean 'binance'?"),
        ("cost binance GET /api/v3/depth 500", "NAME=VALUE"),
        ("reset binnance --yes", "Unknown venue 'binnance'"),
    ],
)
def test_mistake_gets_one_message(command, words):
    result = paceline(command)

    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
    assert result.stderr.count("\n") == 1
