"""The programs that a swap calls. Each acts on a draft, and returns the compute units it used."""

from collections.abc import Callable

from paceline.sim import chain
from paceline.sim.dex import instructions
from paceline.sim.dex.accounts import TOKEN_ACCOUNT_RENT, Account, token_account
from paceline.sim.dex.draft import Draft, Fill, InstructionError
from paceline.sim.dex.instructions import Instruction
from paceline.sim.dex.pool import CannotFill, Meta
from paceline.sim.dex.route import AMOUNTS, DISCRIMINATOR, Hop, Route
from paceline.sim.dex.tokens import SOL

SLIPPAGE_EXCEEDED = 6001

_INVALID_SLIPPAGE = 6004
_MISSING_ACCOUNTS = 6008
_INVALID_ROUTE_PLAN = 6010
_INSUFFICIENT_FUNDS = 6024
_BAD_TOKEN_ACCOUNT = 6025
_NEGATIVE_LAMPORTS = 1
_OWNER_MISMATCH = 4
_NOT_EMPTY = 11
_ROUTE_ACCOUNTS = 9
_BUILTIN_UNITS = 150
_TOKEN_UNITS = 3000
_NEW_ACCOUNT_UNITS = 24_000
_UNITS_PER_HOP = 80_000


def _accounts(instruction: Instruction, count: int) -> list[Meta]:
    if len(instruction.accounts) < count:
        raise InstructionError("NotEnoughAccountKeys")
    return instruction.accounts[:count]


def _require_signature(meta: Meta) -> None:
    if not meta.signs:
        raise InstructionError("MissingRequiredSignature")


def _pay(draft: Draft, payer: Meta, recipient: Meta, lamports: int) -> None:
    _require_signature(payer)
    if draft.lamports(payer) < lamports:
        raise InstructionError(_NEGATIVE_LAMPORTS)
    draft.add_lamports(payer, -lamports)
    draft.add_lamports(recipient, lamports)


def _system(draft: Draft, instruction: Instruction) -> int:
    layout, data = instructions.TRANSFER, instruction.data
    if len(data) != layout.size or layout.unpack(data)[0] != instructions.TRANSFER_LAMPORTS:
        raise InstructionError("InvalidInstructionData")
    payer, recipient = _accounts(instruction, 2)
    _pay(draft, payer, recipient, layout.unpack(data)[1])
    return _BUILTIN_UNITS


def _associated_token(draft: Draft, instruction: Instruction) -> int:
    if instruction.data != instructions.CREATE_IF_ABSENT:
        raise InstructionError("InvalidInstructionData")
    payer, created, owner, mint, *_ = _accounts(instruction, 6)
    if created.address != chain.token_address(owner.address, mint.address):
        raise InstructionError("InvalidSeeds")
    if mint.address not in draft.bank.pools.tokens:
        raise InstructionError("IncorrectProgramId")
    if draft.holding(created):
        return _TOKEN_UNITS
    _pay(draft, payer, created, max(0, TOKEN_ACCOUNT_RENT - draft.lamports(created)))
    empty = token_account(mint.address, owner.address, 0)
    draft.put(created, empty._replace(lamports=draft.lamports(created)))
    return _NEW_ACCOUNT_UNITS


def _token(draft: Draft, instruction: Instruction) -> int:
    [subject] = _accounts(instruction, 1)
    holding, lamports = draft.holding(subject), draft.lamports(subject)
    if holding is None:
        raise InstructionError("InvalidAccountData")
    is_native = holding.mint == SOL.mint
    if instruction.data == instructions.SYNC_NATIVE and is_native:
        draft.put(subject, token_account(SOL.mint, holding.owner, lamports - TOKEN_ACCOUNT_RENT))
    elif instruction.data == instructions.CLOSE_ACCOUNT:
        _, recipient, owner = _accounts(instruction, 3)
        _require_signature(owner)
        if owner.address != holding.owner:
            raise InstructionError(_OWNER_MISMATCH)
        if holding.amount and not is_native:
            raise InstructionError(_NOT_EMPTY)
        draft.put(subject, Account(0))
        draft.add_lamports(recipient, lamports)
    else:
        raise InstructionError("InvalidInstructionData")
    return _TOKEN_UNITS


def _jupiter(draft: Draft, instruction: Instruction) -> int:
    _, owner, source, own_destination, other_destination, *_ = _accounts(
        instruction, _ROUTE_ACCOUNTS
    )
    _require_signature(owner)
    is_own = other_destination.address == chain.JUPITER_PROGRAM
    destination = own_destination if is_own else other_destination
    paying, receiving = draft.holding(source), draft.holding(destination)
    if not (paying and receiving and paying.owner == owner.address):
        raise InstructionError(_BAD_TOKEN_ACCOUNT)
    route = _route(draft, instruction, paying.mint)
    if receiving.mint != route.hops[-1].mint_out:
        raise InstructionError(_BAD_TOKEN_ACCOUNT)
    if paying.amount < route.amount_in:
        raise InstructionError(_INSUFFICIENT_FUNDS)
    writable = {meta.address for meta in instruction.accounts if meta.writable}
    amount = route.amount_in
    for hop in route.hops:
        amount = _swap(draft, hop, amount, writable)
    if amount < route.minimum_out:
        raise InstructionError(SLIPPAGE_EXCEEDED)
    draft.add_tokens(source, -route.amount_in)
    draft.add_tokens(destination, amount)
    draft.fills.append(Fill(paying.mint, receiving.mint, route.amount_in, amount))
    return _UNITS_PER_HOP * len(route.hops)


def _route(draft: Draft, instruction: Instruction, mint: str) -> Route:
    """The accounts say which pools are meant, and the data must agree with them."""
    data, pools = instruction.data, draft.bank.pools.by_address
    if not data.startswith(DISCRIMINATOR) or len(data) < len(DISCRIMINATOR) + AMOUNTS.size:
        raise InstructionError("InvalidInstructionData")
    hops: list[Hop] = []
    named = (meta.address for meta in instruction.accounts[_ROUTE_ACCOUNTS:])
    for pool in dict.fromkeys(pools[address] for address in named if address in pools):
        hops.append(Hop(pool, selling=mint == pool.token.mint))
        if hops[-1].mint_in != mint:
            raise InstructionError(_INVALID_ROUTE_PLAN)
        mint = hops[-1].mint_out
    route = Route(hops, *AMOUNTS.unpack(data[-AMOUNTS.size :])[:3])
    if not hops or route.data() != data:
        raise InstructionError(_INVALID_ROUTE_PLAN)
    if route.slippage_bps > chain.BPS:
        raise InstructionError(_INVALID_SLIPPAGE)
    return route


def _swap(draft: Draft, hop: Hop, amount: int, writable: set[str]) -> int:
    state = draft.state(hop.pool)
    if not writable.issuperset(hop.pool.needs(state, selling=hop.selling)):
        raise InstructionError(_MISSING_ACCOUNTS)
    try:
        swap = hop.pool.swap(state, amount, selling=hop.selling)
    except CannotFill:
        raise InstructionError(_MISSING_ACCOUNTS) from None
    draft.pool_states[hop.pool] = swap.after
    return swap.amount_out


def _idle(draft: Draft, instruction: Instruction) -> int:
    return _BUILTIN_UNITS


PROGRAMS: dict[str, Callable[[Draft, Instruction], int]] = {
    chain.COMPUTE_BUDGET_PROGRAM: _idle,  # read before anything runs
    chain.SYSTEM_PROGRAM: _system,
    chain.ASSOCIATED_TOKEN_PROGRAM: _associated_token,
    chain.TOKEN_PROGRAM: _token,
    chain.JUPITER_PROGRAM: _jupiter,
    # It shows nothing in a simulation, so only a list of allowed programs can catch it.
    chain.FOREIGN_PROGRAM: _idle,
}
