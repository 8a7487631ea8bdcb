"""DefiLlama's public figures for Solana. Its two hosts share one root, since no path is on both."""

import math
from collections.abc import Iterator

from paceline.sim.call import Call
from paceline.sim.counters import Limit
from paceline.sim.errors import NOT_SIMULATED, Fault, Rejection, Wording, Words
from paceline.sim.gate import Refusal
from paceline.sim.messages import Reply
from paceline.sim.units import DAY, MINUTE, SECOND
from paceline.sim.venue import Venue
from paceline.sim.world import World

_CHAIN = {"gecko_id": "solana", "tokenSymbol": "SOL", "name": "Solana"}
_DAYS_OF_HISTORY = 365
_WORDING: Wording = {
    Fault.INVALID: Words(400, "Bad request"),
    Fault.RATE_LIMIT: Words(429, "Too many requests", 429),
    Fault.INTERNAL: Words(500, "Internal server error", 500),
    Fault.NOT_SIMULATED: Words(404, NOT_SIMULATED, 404),
}


class DefiLlama(Venue):
    name = "defillama"
    wording = _WORDING
    main_limit = "requests"

    def __init__(self, world: World) -> None:
        super().__init__(world, [Limit("requests", 500, 5 * MINUTE)])
        self.handlers = {"GET /v2/chains": _chains, "GET /stablecoinchains": _stablecoin_chains}
        for chain in ("Solana", "solana"):
            self.handlers[f"GET /v2/historicalChainTvl/{chain}"] = _tvl_history
            self.handlers[f"GET /stablecoincharts/{chain}"] = _stablecoin_history

    def admit(self, call: Call) -> None:
        call.arrival.weight = 1
        self.charge_ip(call, [(self.meters.counter("requests"), 1)])

    def carry_out(self, call: Call) -> Reply:
        return Reply.of(self.result(call))

    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        return self.rejection(Fault.RATE_LIMIT)

    def error_reply(self, rejection: Rejection, call: Call) -> Reply:
        return Reply(rejection.status, str(rejection).encode(), {"Content-Type": "text/plain"})


def _tvl(day: int) -> int:
    return round(9e9 * (1 + 0.1 * math.sin(day / 17)))


def _stablecoins(day: int) -> dict[str, int]:
    return {"peggedUSD": round(12e9 * (1 + 0.05 * math.sin(day / 29)))}


def _days(call: Call) -> Iterator[tuple[int, int]]:
    """Each day's number and its midnight in epoch seconds, ending with today."""
    today = call.now_ns // DAY
    return ((day, day * DAY // SECOND) for day in range(today - _DAYS_OF_HISTORY + 1, today + 1))


def _chains(call: Call) -> object:
    return [{**_CHAIN, "tvl": _tvl(call.now_ns // DAY), "cmcId": None, "chainId": None}]


def _stablecoin_chains(call: Call) -> object:
    return [{**_CHAIN, "totalCirculatingUSD": _stablecoins(call.now_ns // DAY)}]


def _tvl_history(call: Call) -> object:
    return [{"date": midnight, "tvl": _tvl(day)} for day, midnight in _days(call)]


def _stablecoin_history(call: Call) -> object:
    """Unlike the history of TVL, this one gives its dates as text."""
    return [
        {
            "date": str(midnight),
            "totalCirculating": _stablecoins(day),
            "totalCirculatingUSD": _stablecoins(day),
        }
        for day, midnight in _days(call)
    ]
