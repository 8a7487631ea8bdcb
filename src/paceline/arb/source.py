"""The seam between the engine and where its DEX prices come from."""

from collections.abc import Callable, Coroutine
from typing import NamedTuple, Protocol

from paceline.arb.comparer import Comparer
from paceline.arb.desk import Desk
from paceline.arb.model import Watch
from paceline.arb.quoter import Quoter
from paceline.arb.settings import Settings
from paceline.arb.stats import Stats


class Shared(NamedTuple):
    """What both sources work with, so that neither has a gate, costs or counts of its own."""

    settings: Settings
    comparer: Comparer
    quoter: Quoter
    desk: Desk
    stats: Stats
    now_ns: Callable[[], int]
    #: Runs a job beside the caller, for no longer than the engine runs.
    spawn: Callable[[Coroutine[None, None, object]], object]


class QuoteSource(Protocol):
    """Each token is with one source at a time, by `Watch.is_streamed`."""

    def on_change(self, watch: Watch) -> None:
        """Its book or the FX rate has moved. Called straight from the socket."""

    async def cycle(self) -> None:
        """What no event announces."""
