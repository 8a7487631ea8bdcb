import sys

import ccxt
import pytest

import paceline
from paceline.clock import MILLISECOND, MINUTE, SECOND
from paceline.telemetry.meter import MAX_TOPICS
from paceline.telemetry.reports import PREFIX
from tests.telemetry.fleet import SMALL, Fleet, call
from tests.virtual import BUY, DEPTH, ORDER

UNFUNDED = (400, {}, '{"code":-2010,"msg":"Account has insufficient balance."}')


def test_each_bots_usage_is_what_the_venue_counted_for_it(fleet):
    busy, calm = fleet.named("busy"), fleet.named("calm")
    fleet.every(0.1, lambda: fleet.depth(busy, 1000, client="busy"))
    fleet.every(2, lambda: fleet.depth(calm, 100, client="calm"))
    fleet.live(40)

    spent = {bot.name: bot.endpoints[0].units["weight"] for bot in fleet.status().bots}

    assert list(spent) == ["busy", "calm"]
    assert spent == {name: fleet.weight(0, 60, client=name) for name in spent}


def test_measured_usage_is_the_last_minutes_rate_of_running_bots(fleet):
    bot, gone = fleet.named("grid"), fleet.named("gone")
    call(gone)
    gone.telemetry.finish()
    fleet.live(30, lambda: call(bot, times=4))
    fleet.live(70, lambda: call(bot, params={"limit": 500}))

    [usage] = fleet.bot().telemetry.usage()

    assert usage[:5] == ("grid", "binance", "production", f"GET {DEPTH}", "market")
    assert usage.calls_per_s == pytest.approx(1)
    assert usage.units_per_s == pytest.approx({"weight": 25, "raw_requests": 1})
    assert 60 <= usage.seconds <= 65


def test_refunds_and_unsent_requests_are_not_spending(fleet):
    bot = fleet.named("grid")
    call(bot, "DELETE", ORDER, times=3)
    call(bot, "DELETE", ORDER, reply=(400, {}, '{"code":-2011}'))
    with bot.permit("binance", "DELETE", ORDER) as permit:
        permit.unsent()

    [cancels] = fleet.status().endpoints

    assert (cancels.recent.calls, cancels.units) == (4, {"weight": 1, "raw_requests": 4})


def test_time_queued_is_reported_apart_from_the_venues_latency():
    fleet = Fleet(delay_ms=40)
    bot = fleet.named("grid", "[venues.binance.limits.orders_10s]\ncapacity = 2")

    async def order():
        async with bot.permit("binance", "POST", ORDER, params=BUY, timeout=30) as permit:
            await fleet.send(permit, "POST", ORDER, BUY)
        return permit

    first, second = fleet.run(order()), fleet.run(order())

    assert first.queued_ns == 0 < 9 * SECOND < second.queued_ns
    assert first.reply_ns == pytest.approx(second.reply_ns, abs=MILLISECOND)
    assert 40 * MILLISECOND <= second.reply_ns < 100 * MILLISECOND
    lane = fleet.status().lanes["order"]
    assert lane.queued_ms == pytest.approx(second.queued_ns / 2 / MILLISECOND, abs=0.01)
    assert lane.reply_ms == pytest.approx(second.reply_ns / MILLISECOND, abs=1)


def test_status_has_the_venues_figure_and_what_we_cannot_explain(fleet):
    call(fleet.named("grid"), reply=(200, {"X-MBX-USED-WEIGHT-1M": "305"}))

    weight = fleet.status().counters[0]

    assert (weight.limit, weight.used, weight.reported, weight.unexplained) == (
        *("weight", 305, 305, 300),
    )
    assert weight.ceilings["market"] == 5400


def test_runaway_bot_is_flagged_until_its_pause_ends(fleet, alerts):
    broke, sound = fleet.named("broke"), fleet.named("sound")
    call(broke, "POST", ORDER, params=BUY, reply=UNFUNDED, times=12)
    call(sound, "POST", ORDER, params=BUY)

    bots = {bot.name: bot for bot in fleet.status().bots}

    assert [flag.symbol for flag in bots["broke"].flags] == ["BTCUSDT"]
    assert (bots["broke"].recent.refused, bots["sound"].flags) == (2, [])
    assert [text.partition(":")[0] for text in alerts()] == ["Bot broke"]
    fleet.live(65, step=5)
    assert not any(bot.flags for bot in fleet.status().bots)


def test_bot_that_stops_reporting_is_silent_and_later_gone(fleet):
    call(fleet.named("killed", SMALL))
    fleet.report()
    fleet.governors.clear()

    fleet.wait(30)
    assert [bot.state for bot in fleet.status().bots] == ["silent"]
    fleet.wait(300)
    assert fleet.status().bots == []


def test_reports_are_bounded_and_hold_no_id_or_key(fleet):
    bot = fleet.named("grid", "[venues.binance.limits.weight]\ncapacity = 100_000_000")
    call(bot, path="/api/v3/listen/s3cr3tK3y", headers={"X-MBX-APIKEY": "s3cr3t" * 8})
    for number in range(2 * MAX_TOPICS):
        call(
            bot, path="/api/v3/" + str(number).translate(str.maketrans("0123456789", "abcdefghij"))
        )

    endpoints = {row.endpoint: row.recent.calls for row in fleet.status().endpoints}

    assert len(endpoints) == MAX_TOPICS + 1
    assert (endpoints["GET /api/v3/listen/*"], endpoints["(other)"]) == (1, MAX_TOPICS + 1)
    assert not any(b"s3cr3t" in note.read_bytes() for note in fleet.state.glob("notes/*"))


def test_damaged_report_is_passed_over(fleet):
    bot = fleet.named("grid")
    call(bot)
    bot._store.publish(PREFIX + "torn", b'{"bot": "to', MINUTE)

    assert [bot.name for bot in fleet.status().bots] == ["grid"]


def test_name_is_the_argument_or_the_environments_or_the_scripts(monkeypatch):
    def name_with(*argv):
        monkeypatch.setattr(sys, "argv", argv)
        return paceline.Governor().name

    assert name_with("bots/grid.py", "BTC").startswith("grid-")
    assert name_with("grid.py", "BTC") == name_with("grid.py", "BTC") != name_with("grid.py", "ETH")
    assert name_with("lib/freqtrade/__main__.py").startswith("freqtrade-")
    assert name_with("-c").startswith("python-")
    monkeypatch.setenv("PACELINE_BOT", "scalper")
    assert (paceline.Governor().name, paceline.Governor(name="dca").name) == ("scalper", "dca")


def test_exchanges_of_one_name_are_one_bot():
    first, second, third = (
        paceline.govern(ccxt.binance(), name=name).fetch2.__self__.governor for name in "aab"
    )

    assert first is second
    assert (first.name, third.name) == ("a", "b")


@pytest.mark.parametrize("name", ["", " ", "x" * 65, "two\nlines", "\x1b[2J", 7])
def test_unusable_name_is_refused(name):
    with pytest.raises(paceline.ConfigError, match="1 to 64 printable"):
        paceline.Governor(name=name)
