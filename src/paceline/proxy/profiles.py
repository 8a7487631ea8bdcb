"""The form of `venues.toml`, which is also the form of `[venues.NAME.proxy]` in the config."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from paceline.config import Table, convert, find_config, read_toml
from paceline.rules import Rulebook

Origin = Annotated[str, Meta(pattern=r"^(https?|wss?)://[A-Za-z0-9.:\[\]-]+$")]


class Shape(Table, frozen=True):
    """A reply in the venue's style. In the body, `$message` and `$FIELD` become JSON values."""

    status: Annotated[int, Meta(ge=200, le=599)]
    body: str


class Signing(Table, frozen=True):
    """The parameters, or lower-case headers, that say how long a signed request stays valid."""

    time: str = ""
    window: str = ""
    #: The lifetime of a request that names no window.
    window_ms: Annotated[int, Meta(ge=1)] = 5000
    deadline: str = ""


class Candles(Table, frozen=True):
    paths: tuple[str, ...] = ()
    #: The parameters for the latest opening time asked for, and for a candle's length.
    end: str = ""
    interval: str = "interval"


class Profile(Table, frozen=True):
    #: How long clients wait for a reply, unless a request says.
    client_timeout_s: Annotated[float, Meta(gt=0, le=300)] = 10
    #: How long a stream may be silent before it is pinged, and then how long the pong may take.
    silence_s: Annotated[float, Meta(ge=0.1, le=3600)] = 20
    #: How long instrument lists and closed candles are kept.
    instruments_s: Annotated[float, Meta(ge=0, le=3600)] = 10
    candles_s: Annotated[float, Meta(ge=0, le=86_400)] = 600
    #: The paths of instrument lists.
    instruments: tuple[str, ...] = ()
    candles: Candles = Candles()
    signing: Signing = Signing()
    limited: Shape = Shape(429, '{"code":429,"msg":$message}')
    unknown: Shape = Shape(504, '{"code":504,"msg":$message}')
    no_such_order: Shape = Shape(400, '{"code":400,"msg":$message}')
    #: The answer to a WebSocket order that was not sent.
    limited_frame: str = ""
    #: The same for an order that a cancel caught. As a rate limit, clients would resend it.
    withdrawn_frame: str = ""
    #: Hosts besides the usual ones, by the name that follows `/via/` in a URL.
    hosts: dict[str, Origin] = {}  # noqa: RUF012 - msgspec copies empty defaults


def load_profiles(rulebook: Rulebook) -> dict[str, Profile]:
    built_in = read_toml(Path(__file__).with_name("venues.toml"))
    profiles = {}
    for name in rulebook.names:
        table: dict[str, Any] = built_in.get(name, {})
        table = dict(built_in[table["like"]] if "like" in table else table)
        for key, change in rulebook.venue(name).rules.proxy.items():
            is_partial = isinstance(table.get(key), dict) and isinstance(change, dict)
            table[key] = table[key] | change if is_partial else change
        profiles[name] = convert(table, Profile, str(find_config()), "venues", name, "proxy")
    return profiles
