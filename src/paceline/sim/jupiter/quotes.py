"""Quotes from one invented pool for each pair of tokens."""

import base64
import hashlib
from decimal import Decimal

from paceline.sim import chain
from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault, Rejection
from paceline.sim.listings import Document, plain
from paceline.sim.units import SECOND
from paceline.sim.venue import Handler
from paceline.sim.world import World

SOL = "So11111111111111111111111111111111111111112"
USDC = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"

# Decimals by mint and, for a volatile token, its price as a share of SOL's.
_STABLE = {USDC: 6, "Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB": 6}
_VOLATILE = {
    SOL: (9, Decimal(1)),
    "4k3Dyjzvzp8eMZWUXbBCjEvwSkkk59S5iCNLY3QrkX6R": (6, Decimal("0.02")),  # RAY
    "orcaEKTdK7LKz57vaAYr9QeNsVEPfiu6QeMU1kektZE": (6, Decimal("0.015")),
    "JUPyiwrYJFskUPiHa7hkeR8VUtAeFoSYbKedZNsDvCN": (6, Decimal("0.004")),
}
_SWAP_PROGRAM = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4"
_POOL_DOLLARS = 50_000_000
_AFTER_FEE = 1 - Decimal("0.0004")
_BPS = 10_000
_AMOUNTS = ("inAmount", "otherAmountThreshold")


class NoQuote(Rejection):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(400, message)
        self.reason = reason


class Quotes:
    def __init__(self, world: World) -> None:
        self._ids = world.ids
        self._sol = next(m for m in world.markets if m.instrument.base == "SOL")
        self.handlers: dict[str, Handler] = {
            "GET /swap/v1/quote": self._quote_in_context,
            "GET /swap/v2/quote": self._quote_in_context,
            "GET /swap/v2/order": self._order,
            "GET /swap/v2/build": self._build,
        }

    def _quote_in_context(self, call: Call) -> object:
        return self._quote(call) | {"contextSlot": chain.slot_at(call.now_ns), "timeTaken": 0.001}

    def _order(self, call: Call) -> object:
        """A price only: no wallet is simulated, so a taker never has the funds."""
        order = self._quote(call) | {"requestId": f"{next(self._ids):032x}", "router": "metis"}
        if "taker" in call.params:
            return order | {"transaction": "", "errorCode": 1, "errorMessage": "Insufficient funds"}
        return order | {"transaction": None}

    def _build(self, call: Call) -> object:
        """Well-formed, so that a client can compile and sign it, but no program would run it."""
        taker, quote = call.params.text("taker", chain.ADDRESS), self._quote(call)
        amounts = b"".join(int(str(quote[n])).to_bytes(16, "little") for n in _AMOUNTS)
        slot, (seconds, nanos) = chain.slot_at(call.now_ns), divmod(call.now_ns, SECOND)
        life = call.params.integer("blockhashSlotsToExpiry", chain.BLOCKHASH_LIFE)
        return quote | {
            "computeBudgetInstructions": [],
            "setupInstructions": [],
            "swapInstruction": {
                "programId": _SWAP_PROGRAM,
                "accounts": [{"pubkey": taker, "isSigner": True, "isWritable": True}],
                "data": base64.b64encode(amounts).decode(),
            },
            "cleanupInstruction": None,
            "otherInstructions": [],
            "tipInstruction": None,
            "addressesByLookupTableAddress": None,
            "blockhashWithMetadata": {
                "blockhash": list(chain.blockhash(slot)),
                "lastValidBlockHeight": chain.height_at(slot) + life,
                "fetchedAt": {"secs_since_epoch": seconds, "nanos_since_epoch": nanos},
            },
        }

    def _quote(self, call: Call) -> Document:
        params = call.params
        mints = params.text("inputMint", chain.ADDRESS), params.text("outputMint", chain.ADDRESS)
        amount = params.integer("amount")
        slippage = 50 if params.get("slippageBps") == "rtse" else params.integer("slippageBps", 50)
        if slippage > _BPS:
            raise Failure(Fault.INVALID, "slippageBps")
        exact_in = call.path != "/swap/v1/quote" or params.get("swapMode") != "ExactOut"
        if mints[0] == mints[1]:
            raise NoQuote("CIRCULAR_ARBITRAGE_IS_DISABLED", "Input and output mints are the same")
        held_in, held_out = (_POOL_DOLLARS / self._unit_price(m, call.now_ns) for m in mints)
        if exact_in:
            paid, got = (
                amount,
                int(held_out * amount * _AFTER_FEE / (held_in + amount * _AFTER_FEE)),
            )
        else:
            got = amount if amount < held_out else 0
            paid = int(held_in * got / (held_out - got) / _AFTER_FEE) + 1
        if not got:
            raise NoQuote("COULD_NOT_FIND_ANY_ROUTE", "Could not find any route")
        threshold = got - got * slippage // _BPS if exact_in else paid + paid * slippage // _BPS
        swap = {
            "inputMint": mints[0],
            "outputMint": mints[1],
            "inAmount": str(paid),
            "outAmount": str(got),
        }
        pool = chain.base58(hashlib.sha256("".join(sorted(mints)).encode()).digest())
        step = {"swapInfo": {"ammKey": pool, "label": "Whirlpool", **swap}}
        return {
            **swap,
            "otherAmountThreshold": str(threshold),
            "swapMode": "ExactIn" if exact_in else "ExactOut",
            "slippageBps": slippage,
            "platformFee": None,
            "priceImpactPct": plain(got / held_out),
            "routePlan": [{**step, "percent": 100, "bps": _BPS}],
        }

    def _unit_price(self, mint: str, now_ns: int) -> Decimal:
        """The dollar value of one raw unit."""
        if mint in _STABLE:
            return Decimal(1).scaleb(-_STABLE[mint])
        if mint not in _VOLATILE:
            raise NoQuote("TOKEN_NOT_TRADABLE", f"The token {mint} is not tradable")
        decimals, share = _VOLATILE[mint]
        return (self._sol.price(now_ns) * share).scaleb(-decimals)
