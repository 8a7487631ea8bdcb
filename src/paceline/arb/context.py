"""Solana's TVL and stablecoin flow, from DefiLlama. For people only: no decision reads it."""

import asyncio
import logging
from typing import Annotated, Final, NamedTuple, NoReturn, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from paceline.net.governed import Transport
from paceline.net.http import NoAnswer

log = logging.getLogger("paceline.arb")
T = TypeVar("T")

_TVL: Final = "https://api.llama.fi", "/v2/historicalChainTvl/Solana"
_STABLECOINS: Final = "https://stablecoins.llama.fi", "/stablecoincharts/Solana"
_RETRY_S: Final = 300

_Dollars = Annotated[float, Meta(ge=0, lt=1e15)]


class Context(NamedTuple):
    tvl_usd: float
    stablecoins_usd: float
    #: From the day before to the latest day.
    stablecoin_flow_usd: float


class _TvlDay(Struct):
    tvl: _Dollars


class _Supply(Struct):
    usd: _Dollars = field(name="peggedUSD")


class _StablecoinDay(Struct):
    supply: _Supply = field(name="totalCirculatingUSD")


class ContextPoller:
    """With a *base_url*, both of DefiLlama's hosts are taken to be there."""

    def __init__(self, transport: Transport, base_url: str | None) -> None:
        self.latest: Context | None = None
        self._transport = transport
        self._base_url = base_url

    async def run(self, every_s: float) -> NoReturn:
        while True:
            try:
                self.latest, pause_s = await self._fetch(), every_s
            except (NoAnswer, msgspec.DecodeError, ValueError, RecursionError) as error:
                log.info("DefiLlama gave no figures: %s", error)
                self.latest, pause_s = None, min(every_s, _RETRY_S)
            await asyncio.sleep(pause_s)

    async def _fetch(self) -> Context:
        _, tvl = await self._last_two_days(*_TVL, _TvlDay)
        before, today = await self._last_two_days(*_STABLECOINS, _StablecoinDay)
        return Context(tvl.tvl, today.supply.usd, today.supply.usd - before.supply.usd)

    async def _last_two_days(self, host: str, path: str, kind: type[T]) -> list[T]:
        reply = await self._transport.send("GET", (self._base_url or host) + path, {}, b"")
        if reply.status != 200:
            raise NoAnswer(f"HTTP {reply.status}")
        # Years of history come with it. Skipping over them keeps the event loop free.
        days = msgspec.json.decode(reply.body, type=list[msgspec.Raw])
        return [msgspec.json.decode(day, type=kind) for day in days[-2:]]
