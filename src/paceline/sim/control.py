"""The calls under `/_sim/`, which inspect and steer the simulator. No venue counts them."""

import re
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import parse_qsl

import msgspec

from paceline.sim.dex import control as dex_control
from paceline.sim.faults import Chaos, Disturbance
from paceline.sim.messages import Reply, Request
from paceline.sim.script import Script
from paceline.sim.simulator import MAX_BODY_BYTES, Simulator

PREFIX = "/_sim/"

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_CALLS = (
    "GET report, arrivals, limits, book, orders and dex/*, "
    "and POST script, disturb, calm, chaos, key, spend and unfunded"
)


class _Page(msgspec.Struct, forbid_unknown_fields=True):
    after: int = 0


class _Book(msgspec.Struct, forbid_unknown_fields=True):
    symbol: str
    depth: int = 50
    at_ms: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None


class _Orders(msgspec.Struct, forbid_unknown_fields=True):
    venue: str
    account: str = "main"


class _Key(msgspec.Struct, forbid_unknown_fields=True):
    api_key: str
    public_key: str


class _Spending(msgspec.Struct, forbid_unknown_fields=True):
    weight: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
    venue: str = "binance"
    counter: str | None = None


class _Unfunded(msgspec.Struct, forbid_unknown_fields=True):
    client: Annotated[str, msgspec.Meta(min_length=1)]
    on: bool = True


def answer(simulator: Simulator, request: Request) -> Reply:
    """Carry out one control call. Its header names are in lower case."""
    if _is_cross_site(request.headers):
        return Reply.problem(403, "Control calls are not taken from other sites.")
    if len(request.body) > MAX_BODY_BYTES:
        return Reply.problem(413, f"A body may have {MAX_BODY_BYTES} bytes.")
    try:
        return _carry_out(simulator, request)
    except (ValueError, msgspec.MsgspecError) as error:
        return Reply.problem(400, str(error))


def _carry_out(simulator: Simulator, request: Request) -> Reply:
    name, _, query = request.target.removeprefix(PREFIX).partition("?")
    match request.method, name:
        case "GET", "report":
            return Reply.of(simulator.report())
        case "GET", "arrivals":
            page = msgspec.convert(dict(parse_qsl(query)), _Page, strict=False)
            return Reply.of(simulator.arrivals(page.after))
        case "GET", "limits":
            return Reply.of(simulator.limits())
        case "GET", "book":
            book = msgspec.convert(dict(parse_qsl(query)), _Book, strict=False)
            return Reply.of(simulator.book(book.symbol, book.depth, book.at_ms))
        case "GET", _ if name.startswith("dex/"):
            return Reply.of(dex_control.read(simulator.dex, name.removeprefix("dex/"), query))
        case "POST", "disturb":
            simulator.disturb(msgspec.json.decode(request.body, type=Disturbance))
        case "GET", "orders":
            wanted = msgspec.convert(dict(parse_qsl(query)), _Orders)
            return Reply.of(simulator.orders(wanted.venue, wanted.account))
        case "POST", "chaos":
            simulator.set_chaos(msgspec.json.decode(request.body, type=Chaos))
        case "POST", "key":
            key = msgspec.json.decode(request.body, type=_Key)
            simulator.add_key(key.api_key, key.public_key)
        case "POST", "calm":
            simulator.calm()
        case "POST", "script":
            simulator.script(msgspec.json.decode(request.body, type=Script))
        case "POST", "spend":
            spending = msgspec.json.decode(request.body, type=_Spending)
            simulator.spend(spending.weight, spending.venue, spending.counter)
        case "POST", "unfunded":
            unfunded = msgspec.json.decode(request.body, type=_Unfunded)
            simulator.set_unfunded(unfunded.client, unfunded.on)
        case _:
            return Reply.problem(404, f"The control calls under {PREFIX} are {_CALLS}.")
    return Reply.of({})


def _is_cross_site(headers: Mapping[str, str]) -> bool:
    # A page that rebinds its own name to loopback looks same-origin, but its Host gives it away.
    return (
        "origin" in headers
        or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        or not _LOOPBACK_HOST.fullmatch(headers.get("host", "localhost"))
    )
