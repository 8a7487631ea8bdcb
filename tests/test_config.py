from pathlib import Path

import pytest

import paceline
from tests.virtual import ORDER, World, admitted

WEIGHT = "[venues.binance.limits.weight]\ncapacity = 300\n"


def ceilings(content):
    Path("paceline.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return paceline.Governor().rulebook.venue("binance").terms("weight").ceilings


@pytest.mark.parametrize(
    "content",
    [
        WEIGHT,
        "\ufeff" + WEIGHT,
        WEIGHT.replace("\n", "\r\n"),
        WEIGHT.replace("\n", "\r"),
        WEIGHT.upper(),
        WEIGHT.replace("300", '"300"'),
        WEIGHT.replace("300", "300.0"),
    ],
)
def test_override_as_users_save_it(content):
    assert ceilings(content) == (300, 297, 291, 285, 270)


def test_most_specific_ceiling_wins():
    config = (
        "[ceilings]\nmarket = 50\naccount = 60\nstatus = 70\n"
        "[venues.binance.ceilings]\nmarket = 40\naccount = 55\n"
        "[venues.binance.limits.weight.ceilings]\nmarket = 30\n"
    )

    assert ceilings(config) == (6000, 5940, 4200, 3300, 1800)


def test_one_unit_always_stays_for_exits():
    assert ceilings(WEIGHT + "[ceilings]\norder = 100\n")[:2] == (300, 299)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (WEIGHT.replace("capacity", "capacty"), ["limits.weight.capacty", "mean 'capacity'"]),
        (WEIGHT.replace("weight", "wieght"), ["'wieght'", "mean 'weight'"]),
        (WEIGHT.replace("weight", "wieght") + "period_s = 60", ["wieght", "mean 'weight'"]),
        (WEIGHT.replace("binance", "binanse"), ["'binanse'", "mean 'binance'"]),
        (WEIGHT.replace("venues", "venue"), ["unknown key venue", "mean 'venues'"]),
        (WEIGHT.replace("limits", "limit"), ["binance.limit.", "mean 'limits'"]),
        (WEIGHT.replace("300", "0"), ["weight.capacity", ">= 1"]),
        (WEIGHT.replace("300", '"3,000"'), ["weight.capacity", "int"]),
        (WEIGHT.replace("300", "3,000"), ["not valid TOML", "line 2"]),
        (WEIGHT + "Capacity = 5", ["twice"]),
        ("[ceilings]\nmarket = 0.8", ["write 80 for 80%"]),
        ("[venues]\nbinance = 5", ["venues.binance"]),
        ('[venues.binance.endpoints."GET /api/v3/time".costs]\nwait = 1', ["no limit 'wait'"]),
        (WEIGHT.encode("utf-16"), ["Save it as UTF-8"]),
        ("#" * (2 << 20), ["over 1 MiB"]),
        ("a = " + "[" * 100_000, ["nested too deeply"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistake_names_the_file_the_key_and_the_fix(content, words):
    with pytest.raises(paceline.ConfigError) as error:
        ceilings(content)

    assert all(word in str(error.value) for word in ["paceline.toml", *words]), error.value


def test_named_config_must_exist(monkeypatch):
    monkeypatch.setenv("PACELINE_CONFIG", "gone.toml")

    with pytest.raises(paceline.ConfigError, match=r"gone\.toml.*PACELINE_CONFIG"):
        paceline.Governor()


def test_unknown_venue_lane_and_impossible_cost():
    bot = World().bot(WEIGHT.replace("300", "200"))

    with pytest.raises(paceline.ConfigError, match="Did you mean 'binance'"):
        bot.permit("binanse", "GET", "/api/v3/time")
    with pytest.raises(paceline.ConfigError, match="Did you mean 'exit'"):
        bot.permit("binance", "GET", "/api/v3/time", lane="exti")
    with pytest.raises(paceline.CostTooLarge, match=r"costs 250 .*weight.* 180 of its 200"):
        bot.permit("binance", "GET", "/api/v3/depth", params={"limit": 5000})


def test_keys_are_one_account_unless_configured_apart(monkeypatch):
    monkeypatch.setenv("SUB_KEY", "s" * 64)
    world = World()
    bot = world.bot('[accounts.sub]\nkeys_from_env = ["SUB_KEY"]')

    assert admitted(bot, "POST", ORDER, account="a" * 64) == 99
    assert admitted(bot, "POST", ORDER, account="b" * 64) == admitted(bot, "POST", ORDER) == 0
    assert admitted(bot, "POST", ORDER, account="s" * 64) == 99
    assert admitted(bot, "POST", ORDER, account="sub") == 0
    assert b"ssss" not in (world.state / "budget").read_bytes()


def test_redis_address_without_its_scheme_is_no_folder():
    with pytest.raises(paceline.ConfigError, match="redis://HOST:PORT"):
        paceline.Governor("127.0.0.1:6379")
