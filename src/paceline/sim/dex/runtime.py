"""Running one transaction: its fee, its compute budget, and all of its instructions or none."""

from collections.abc import Callable
from typing import NamedTuple

from paceline.sim import chain
from paceline.sim.dex import instructions
from paceline.sim.dex.accounts import Holding, holding_of, rent
from paceline.sim.dex.draft import Draft, Fill, InstructionError
from paceline.sim.dex.instructions import MAX_UNITS, Instruction
from paceline.sim.dex.pool import MILLION, divided_up
from paceline.sim.dex.programs import PROGRAMS, SLIPPAGE_EXCEEDED
from paceline.sim.dex.transaction import Transaction

LAMPORTS_PER_SIGNATURE = 5000

_USUAL_UNITS_PER_INSTRUCTION = 200_000
_BUDGET_LAYOUTS = {
    instructions.SET_UNIT_LIMIT: instructions.UNIT_LIMIT,
    instructions.SET_UNIT_PRICE: instructions.UNIT_PRICE,
}


class TransactionError(Exception):
    """*error* is as the node writes it."""

    def __init__(self, error: object) -> None:
        self.error = error


class Balances(NamedTuple):
    """By an account's place in the transaction."""

    lamports: list[int]
    holdings: dict[int, Holding]


class Outcome(NamedTuple):
    error: object
    fee: int
    units: int
    logs: list[str]
    fills: list[Fill]
    before: Balances
    after: Balances


class _Meter:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.logs: list[str] = []


def execute(
    transaction: Transaction, new_draft: Callable[[], Draft], *, doomed: bool = False
) -> tuple[Outcome, Draft]:
    """Raises `TransactionError` if it cannot enter a block at all, and so pays nothing.

    A *doomed* swap fails as if the price had run away.
    """
    draft, steps, payer = new_draft(), transaction.instructions(), transaction.accounts[0]
    limit, price = _budget(steps)
    fee = LAMPORTS_PER_SIGNATURE * len(transaction.wire.signatures)
    fee += divided_up(limit * price, MILLION)
    if draft.lamports(payer) < fee + rent(0) or payer.address in draft.bank.fixtures:
        raise TransactionError("InsufficientFundsForFee")
    if not all(step.program in PROGRAMS for step in steps):
        raise TransactionError("ProgramAccountNotFound")
    before, meter, error = _balances(transaction, draft), _Meter(limit), None
    draft.add_lamports(payer, -fee)
    try:
        for index, step in enumerate(steps):
            _run(draft, step, index, meter, doomed=doomed)
        _require_rent(transaction, draft)
    except TransactionError as failure:
        error, draft = failure.error, new_draft()
        draft.add_lamports(payer, -fee)
    after = _balances(transaction, draft)
    return Outcome(error, fee, meter.used, meter.logs, draft.fills, before, after), draft


def described(error: object) -> str:
    match error:
        case {"InstructionError": [index, {"Custom": int(code)}]}:
            return f"Error processing Instruction {index}: custom program error: {code:#x}"
        case {"InstructionError": [index, reason]}:
            return f"Error processing Instruction {index}: {reason}"
        case "BlockhashNotFound":
            return "Blockhash not found"
        case "AlreadyProcessed":
            return "This transaction has already been processed"
    return str(error)


def _budget(steps: list[Instruction]) -> tuple[int, int]:
    """The limit in compute units, and the price of one in micro-lamports."""
    asked: dict[int, int] = {}
    for index, (program, _, data) in enumerate(steps):
        if program != chain.COMPUTE_BUDGET_PROGRAM:
            continue
        layout = _BUDGET_LAYOUTS.get(data[0]) if data else None
        if layout is None or len(data) != layout.size:
            raise _failed(index, "InvalidInstructionData")
        if data[0] in asked:
            raise TransactionError({"DuplicateInstruction": index})
        asked[data[0]] = layout.unpack(data)[1]
    usual = _USUAL_UNITS_PER_INSTRUCTION * (len(steps) - len(asked))
    limit = min(asked.get(instructions.SET_UNIT_LIMIT, usual), MAX_UNITS)
    return limit, asked.get(instructions.SET_UNIT_PRICE, 0)


def _run(draft: Draft, step: Instruction, index: int, meter: _Meter, *, doomed: bool) -> None:
    meter.logs.append(f"Program {step.program} invoke [1]")
    try:
        meter.used += PROGRAMS[step.program](draft, step)
        if meter.used > meter.limit:
            meter.used = meter.limit
            raise InstructionError("ComputationalBudgetExceeded")
        if doomed and draft.fills:
            raise InstructionError(SLIPPAGE_EXCEEDED)
    except InstructionError as error:
        meter.logs.append(f"Program {step.program} failed")
        raise _failed(index, error.reason) from None
    meter.logs.append(f"Program {step.program} success")


def _failed(index: int, reason: str | int) -> TransactionError:
    detail = {"Custom": reason} if isinstance(reason, int) else reason
    return TransactionError({"InstructionError": [index, detail]})


def _require_rent(transaction: Transaction, draft: Draft) -> None:
    for index, meta in enumerate(transaction.accounts):
        account = draft.accounts.get(meta.address)
        if account and account.lamports < rent(len(account.data)):
            raise TransactionError({"InsufficientFundsForRent": {"account_index": index}})


def _balances(transaction: Transaction, draft: Draft) -> Balances:
    accounts = [draft.account(meta.address) for meta in transaction.accounts]
    holdings = enumerate(map(holding_of, accounts))
    return Balances(
        [account.lamports if account else 0 for account in accounts],
        {index: holding for index, holding in holdings if holding},
    )
