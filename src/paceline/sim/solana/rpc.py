"""JSON-RPC: reading one call's arguments, and writing its answer."""

from collections.abc import Callable
from typing import NamedTuple, Self

from paceline.sim import chain
from paceline.sim.errors import Failure, Fault, Rejection
from paceline.sim.listings import Document
from paceline.sim.params import Params, decoded

INVALID_PARAMS = -32602

_MIN_SLOT_NOT_REACHED = -32016
_FLAGS = {"true": True, "false": False}


class RpcError(Rejection):
    def __init__(self, code: int, message: str, data: Document | None = None) -> None:
        super().__init__(code, message, 200)
        self.data = data


class Query(NamedTuple):
    args: list[object]
    config: Params
    """The last argument, if that is an object."""
    newest_slot: int
    now_ns: int

    @classmethod
    def of(cls, request: Params, newest_slot: int, now_ns: int) -> Self:
        args = decoded(request.get("params", "[]"))
        if not isinstance(args, list):
            raise Failure(Fault.INVALID, "params")
        return cls(args, Params.from_json(args[-1] if args else None), newest_slot, now_ns)

    def slots_behind(self, option: str = "commitment") -> int:
        return self.config.choice(option, chain.SLOTS_BEHIND, "finalized")

    def slot(self, option: str = "commitment") -> int:
        slot = self.newest_slot - self.slots_behind(option)
        if slot < self.config.integer("minContextSlot", slot):
            message = "Minimum context slot has not been reached"
            raise RpcError(_MIN_SLOT_NOT_REACHED, message, {"contextSlot": slot})
        return slot

    def flag(self, name: str) -> bool:
        return self.config.choice(name, _FLAGS, "false")

    @property
    def first(self) -> object:
        return self.args[0] if self.args else None


Method = Callable[[Query], object]


def address(value: object) -> str:
    if not chain.is_address(value):
        raise Failure(Fault.INVALID, "address")
    return str(value)


def items(value: object, *, most: int) -> list[object]:
    if not isinstance(value, list):
        raise Failure(Fault.INVALID, "expected a list")
    if len(value) > most:
        raise RpcError(INVALID_PARAMS, f"Too many inputs provided; max {most}")
    return value


def require_base64(config: Params) -> None:
    if config.get("encoding") != "base64":
        raise Failure(Fault.NOT_SIMULATED, "a call whose encoding is not base64")


def in_context(slot: int, value: object) -> Document:
    return {"context": {"slot": slot}, "value": value}


def answer(request: object, outcome: object) -> Document:
    envelope = {"jsonrpc": "2.0", "id": request.get("id") if isinstance(request, dict) else None}
    if not isinstance(outcome, Rejection):
        return {**envelope, "result": outcome}
    error: Document = {"code": outcome.code, "message": str(outcome)}
    if isinstance(outcome, RpcError) and outcome.data:
        error["data"] = outcome.data
    return {**envelope, "error": error}
