import subprocess
import sys
from pathlib import Path

import pytest

PING = "/binance/api/v3/ping"
TOKEN = "a-token-for-the-tests"


def test_web_pages_are_refused(proxy, upstream):
    from_pages = [
        {"Origin": "https://page.invalid"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.invalid"},
    ]
    from_programs = [{"Origin": proxy.url}, {"Sec-Fetch-Site": "none"}, {"Host": "[::1]:1"}]

    assert {proxy.call(PING, headers=headers).status for headers in from_pages} == {403}
    assert not upstream.arrivals
    assert {proxy.call(PING, headers=headers).status for headers in from_programs} == {200}


@pytest.mark.parametrize("source", ["environment", "file"])
def test_a_token_is_demanded_and_goes_no_further(launch, upstream, source):
    Path("token").write_text(f"{TOKEN}\n")
    is_file = source == "file"
    proxy = launch("--token-file=token") if is_file else launch(env={"PACELINE_TOKEN": TOKEN})

    refused = [
        proxy.call(PING),
        proxy.call("/_proxy/report"),
        proxy.call(PING, headers={"X-Paceline-Token": f"{TOKEN}\xe9"}),
    ]
    allowed = proxy.call(PING, headers={"X-Paceline-Token": TOKEN, "Host": "paceline:8700"})

    assert {answer.status for answer in refused} == {401}
    assert (allowed.status, len(upstream.arrivals)) == (200, 1)
    assert TOKEN not in f"{upstream.arrivals} {refused} {proxy.errors()}"


@pytest.mark.parametrize(
    ("flag", "config", "cause"),
    [
        ("--host=0.0.0.0", "", "needs a token"),
        ("--token-file=short", "", "must be 16 to 256"),
        ("--token-file=missing", "", "Cannot read the token file"),
        ("--upstream=okx=http://user:hush@127.0.0.1", "", "with no user name"),
        ("--upstream=okex=http://127.0.0.1", "", "Did you mean 'okx'"),
        ("--port={taken}", "", "Address already in use"),
        ("--port=0", "[venues.okx.proxy]\ncandle_s = 1", "Did you mean 'candles_s'"),
    ],
)
def test_a_bad_start_gets_one_line(upstream, flag, config, cause):
    Path("short").write_text("hush")
    Path("paceline.toml").write_text(config)
    flags = [f"--upstream=binance={upstream.url}", flag.format(taken=upstream.server_port)]

    run = subprocess.run(
        [sys.executable, "-m", "paceline", "proxy", *flags],
        capture_output=True,
        text=True,
        timeout=30,
    )

    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr.splitlines()[-1]
    assert "hush" not in run.stderr
    assert "Traceback" not in run.stderr
