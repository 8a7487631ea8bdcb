"""`paceline exporter`"""

import signal
from contextlib import suppress
from typing import Annotated

import typer

import paceline

DEFAULT_PORT = 8701


def exporter(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Whoever reaches it can read the metrics.")
    ] = "127.0.0.1",
) -> None:
    """Serve Prometheus metrics for every bot that shares the budget, and print their URL."""
    print(paceline.serve_metrics(port, host).url, flush=True)
    with suppress(KeyboardInterrupt):
        while True:
            signal.pause()
