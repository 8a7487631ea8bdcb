"""Solana's public JSON-RPC node: its request limits, and a few simple methods."""

from collections import Counter
from collections.abc import Callable

from paceline.sim import chain
from paceline.sim.call import Call, loggable
from paceline.sim.counters import Limit
from paceline.sim.errors import NOT_SIMULATED, Failure, Fault, Rejection, Wording, Words
from paceline.sim.gate import Refusal
from paceline.sim.listings import Document
from paceline.sim.messages import Reply
from paceline.sim.params import Params, decoded
from paceline.sim.units import SECOND
from paceline.sim.venue import Venue
from paceline.sim.world import World

LAMPORTS = 100 * 10**9
"""The balance of every address."""

_LIMITS = (Limit("requests", 100, 10 * SECOND), Limit("method", 40, 10 * SECOND))
_WORDING: Wording = {
    Fault.MISSING: Words(-32600, "Invalid request"),
    Fault.INVALID: Words(-32602, "Invalid param: {0}"),
    Fault.RATE_LIMIT: Words(429, "Too many requests from your IP", 429),
    Fault.BANNED: Words(403, "Your IP is blocked from this endpoint", 403),
    Fault.INTERNAL: Words(-32603, "Internal error"),
    Fault.NOT_SIMULATED: Words(-32601, NOT_SIMULATED),
}
_SLOTS_BEHIND = {"processed": 0, "confirmed": 1, "finalized": 32}


class Solana(Venue):
    name = "solana"
    wording = _WORDING
    error_status = 200
    ban_status = 403
    limit_codes = (429,)
    main_limit = "requests"

    def __init__(self, world: World) -> None:
        super().__init__(world, _LIMITS)

    def admit(self, call: Call) -> None:
        """Each call of a batch counts, and the batch is let in or refused whole."""
        calls = _calls(decoded(call.body))
        call.items = [Params.from_json(one) for one in calls]
        methods = Counter(loggable(item.get("method")) or "invalid" for item in call.items)
        call.arrival.weight, call.arrival.operation = len(calls), next(iter(methods))
        by_method = [(self.meters.counter("method", name), n) for name, n in methods.items()]
        self.charge_ip(call, [(self.meters.counter("requests"), len(calls)), *by_method])

    def carry_out(self, call: Call) -> Reply:
        if call.method != "POST":
            raise Rejection(-32600, "Use POST.", 405)
        document = decoded(call.body)
        if document is None:
            raise Rejection(-32700, "Parse error", 200)
        outcomes = self.each(call, _result)
        answers = [_answer(*pair) for pair in zip(_calls(document), outcomes, strict=True)]
        return Reply.of(answers if document and isinstance(document, list) else answers[0])

    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        if refusal.counter is None:
            return self.rejection(Fault.BANNED)
        message = _WORDING[Fault.RATE_LIMIT].message
        if refusal.counter.key:
            message = "Too many requests for a specific RPC call"
        return Rejection(429, message, 429, refusal.seconds)

    def error_reply(self, rejection: Rejection, call: Call) -> Reply:
        reply = Reply.of(_answer(decoded(call.body), rejection), rejection.status)
        return reply.retry_after(rejection.retry_after)


def _calls(document: object) -> list[object]:
    return document if document and isinstance(document, list) else [document]


def _answer(request: object, outcome: object) -> Document:
    answer = {"jsonrpc": "2.0", "id": request.get("id") if isinstance(request, dict) else None}
    if isinstance(outcome, Rejection):
        return {**answer, "error": {"code": outcome.code, "message": str(outcome)}}
    return {**answer, "result": outcome}


def _result(call: Call, request: Params) -> object:
    method = _METHODS.get(request.text("method"))
    if method is None:
        raise Failure(Fault.NOT_SIMULATED, "this method")
    args = decoded(request.get("params", "[]"))
    if not isinstance(args, list):
        raise Failure(Fault.INVALID, "params")
    config = Params.from_json(args[-1] if args else None)
    behind = config.choice("commitment", _SLOTS_BEHIND, "finalized")
    return method(chain.slot_at(call.now_ns) - behind, args)


def _in_context(slot: int, value: object) -> Document:
    return {"context": {"slot": slot}, "value": value}


def _latest_blockhash(slot: int, args: list[object]) -> object:
    value = {
        "blockhash": chain.base58(chain.blockhash(slot)),
        "lastValidBlockHeight": chain.height_at(slot) + chain.BLOCKHASH_LIFE,
    }
    return _in_context(slot, value)


def _balance(slot: int, args: list[object]) -> object:
    if not (args and chain.ADDRESS.fullmatch(str(args[0]))):
        raise Failure(Fault.INVALID, "address")
    return _in_context(slot, LAMPORTS)


def _none_found(slot: int, args: list[object]) -> object:
    """The chain has no accounts with data and no transactions."""
    if not (args and isinstance(args[0], list)):
        raise Failure(Fault.INVALID, "expected a list")
    return _in_context(slot, [None] * len(args[0]))


_METHODS: dict[str, Callable[[int, list[object]], object]] = {
    "getHealth": lambda slot, _: "ok",
    "getSlot": lambda slot, _: slot,
    "getBlockHeight": lambda slot, _: chain.height_at(slot),
    "getLatestBlockhash": _latest_blockhash,
    "getBalance": _balance,
    "getMultipleAccounts": _none_found,
    "getSignatureStatuses": _none_found,
}
