"""`paceline sim`"""

from typing import Annotated

import typer

from paceline.cli import extras
from paceline.cli.lifeline import stop_when_stdin_closes
from paceline.errors import ConfigError

_FAULTS = "Faults"


def sim(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. 0 picks a free one.")
    ] = 8800,
    seed: Annotated[int, typer.Option(help="Seeds the prices and the faults.")] = 0,
    secret: Annotated[str, typer.Option(help="The HMAC secret of every API key.")] = "testsecret",
    account: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=NAME",
            help="Put an API key in an account apart. All other keys share one. Repeatable.",
        ),
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VENUE.NAME=N",
            help="Change a capacity, as in binance.weight=600 or okx.GET:market/candles=5. "
            "/_sim/limits lists the names. Repeatable.",
        ),
    ] = None,
    jupiter_plan: Annotated[
        str, typer.Option(help="The plan of every Jupiter key: free, developer, launch or pro.")
    ] = "developer",
    jupiter_latency_ms: Annotated[
        float, typer.Option(help="How long Jupiter takes to answer.")
    ] = 0,
    tokens: Annotated[
        int, typer.Option(metavar="N", help="Invent tokens until N have a book and a Solana pool.")
    ] = 4,
    jump_every_s: Annotated[
        float, typer.Option(help="How often each token's book jumps ahead of its pool. 0 is never.")
    ] = 16,
    pairs: Annotated[
        int, typer.Option(metavar="N", help="Invent markets until N are quoted in USDT.")
    ] = 0,
    hidden_cap: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VENUE=N",
            help="Refuse more than N requests in any second, and advertise nothing. Repeatable.",
            rich_help_panel=_FAULTS,
        ),
    ] = None,
    unfunded: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLIENT",
            help="Reject for balance all orders of an API key or X-Sim-Client name. Repeatable.",
            rich_help_panel=_FAULTS,
        ),
    ] = None,
    delay_ms: Annotated[
        float, typer.Option(help="A fixed delay, each way.", rich_help_panel=_FAULTS)
    ] = 0,
    jitter_ms: Annotated[
        str,
        typer.Option(metavar="LOW-HIGH", help="A random delay, each way.", rich_help_panel=_FAULTS),
    ] = "0-0",
    skew_ms: Annotated[
        float,
        typer.Option(help="How far the venue's clock is ahead of yours.", rich_help_panel=_FAULTS),
    ] = 0,
    lost_replies: Annotated[
        float,
        typer.Option(
            help="The share of requests, 0 to 1, that take effect but are never answered.",
            rich_help_panel=_FAULTS,
        ),
    ] = 0,
    foreign_weight: Annotated[
        int,
        typer.Option(
            help="Spot weight a minute that another client on the IP spends.",
            rich_help_panel=_FAULTS,
        ),
    ] = 0,
    until_stdin_closes: Annotated[
        bool,
        typer.Option(
            "--until-stdin-closes", help="Stop with the program that holds standard input open."
        ),
    ] = False,
) -> None:
    """Serve simulated venues on loopback, and print their root URL."""
    extras.require("sim", *extras.SIMULATOR, "websockets")
    from paceline.sim import BadSetting, Settings
    from paceline.sim.server import serve

    if until_stdin_closes:
        stop_when_stdin_closes()
    try:
        settings = Settings(
            secret=secret,
            accounts=dict(map(_account, account or ())),
            limits=_numbers(limit, "--limit", "binance.weight=600"),
            hidden_caps=_numbers(hidden_cap, "--hidden-cap", "mexc=10"),
            jupiter_plan=jupiter_plan,
            jupiter_latency_ms=jupiter_latency_ms,
            tokens=tokens,
            jump_every_s=jump_every_s,
            pairs=pairs,
            unfunded=unfunded or (),
            delay_ms=delay_ms,
            jitter_ms=_jitter(jitter_ms),
            skew_ms=skew_ms,
            lost_replies=lost_replies,
            foreign_weight=foreign_weight,
        )
        serve(settings, port=port, seed=seed, on_listening=lambda url: print(url, flush=True))
    except BadSetting as error:
        raise ConfigError(str(error)) from None


def _account(text: str) -> tuple[str, str]:
    key, _, name = text.rpartition("=")
    if not (key and name):
        raise ConfigError("--account takes an API key and a name, as in --account key2=hedger.")
    return key, name


def _numbers(texts: list[str] | None, flag: str, example: str) -> dict[str, int]:
    numbers = {}
    for text in texts or ():
        name, _, number = text.partition("=")
        try:
            numbers[name] = int(number)
        except ValueError:
            raise ConfigError(
                f"{flag} takes a name and a whole number, as in {example}, not {text!r}."
            ) from None
    return numbers


def _jitter(text: str) -> tuple[float, float]:
    low, _, high = text.partition("-")
    try:
        return float(low), float(high)
    except ValueError:
        raise ConfigError(f"--jitter-ms takes a range, as in 5-400, not {text!r}.") from None
