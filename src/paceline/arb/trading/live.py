"""The two legs with real orders and signed transactions, on the venues or on a simulator."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from decimal import Decimal
from functools import partial
from typing import Final

from msgspec.structs import replace

from paceline.arb.model import DexPrice
from paceline.arb.settings import Costs
from paceline.arb.stats import JUPITER
from paceline.arb.tokens import SOL, USDC, Token
from paceline.arb.trading.legs import Declined, Offer, Send, SwapRequest, Why
from paceline.arb.trading.steps import PlaceHedge
from paceline.arb.trading.trade import Fate, Hedge, Swap, whole
from paceline.arb.venues import Venues
from paceline.client.api import Client
from paceline.client.tasks import Tasks
from paceline.clock import SECOND
from paceline.errors import Refused
from paceline.governor import Hold
from paceline.governor.context import lane
from paceline.market.instrument import Instrument, InvalidOrder
from paceline.net.quote_cache import NoQuote
from paceline.orders.errors import OutcomeUnknown, Rejected
from paceline.orders.states import NEVER_PLACED
from paceline.venues.jupiter.building import Built, Terms, UnsafeSwap, check_dry_run, read_build
from paceline.venues.jupiter.wire import PATHS
from paceline.venues.solana.chain import Chain
from paceline.venues.solana.transactions import Budget
from paceline.venues.solana.wallet import Wallet

log = logging.getLogger("paceline.arb")

SLOTS_TO_EXPIRY: Final = 30
#: Longer than a swap takes to land or expire.
_LEASE_S: Final = 60
#: The venue drops an order that is this late. A restart relies on it, so it may never shrink.
_ORDER_LIFE_S: Final = 3
_WAIT_FOR_ROOM_S: Final = 3
#: Bybit's and OKX's codes for a client id that an order already has.
_ID_TAKEN: Final = frozenset({("bybit", "170141"), ("okx", "51016")})
_LOOK_AGAIN_S: Final = 0.5
_MINTS_PER_CALL: Final = 40
#: The governor takes anything shorter for the name of an account.
_SHORTEST_KEY: Final = 32


class LiveDex:
    """*costs* are what each profit is reckoned with, so they also cap the fee and the tip."""

    def __init__(self, venues: Venues, wallet: Wallet, costs: Costs, tasks: Tasks) -> None:
        self._jupiter = venues.jupiter
        self._network = venues.network
        self._chain = Chain(venues.solana, wallet.address, tasks)
        self._wallet = wallet
        self._costs = costs
        self._now_ns = venues.network.governor.clock.uptime_ns
        self._holds: dict[str, Hold] = {}

    def hold(self, token: Token) -> AbstractAsyncContextManager[object]:
        governor, root, key = self._network[:3]
        hold = self._holds[token.symbol] = governor.hold(
            "jupiter",
            "GET",
            PATHS["build"],
            lease=_LEASE_S,
            account=key if len(key) >= _SHORTEST_KEY else None,
            timeout=0,
            base_url=root,
        )
        return hold

    async def offer(self, request: SwapRequest) -> Offer:
        token, direction, amount_in, slippage_bps, lane = request
        owner, swap = self._wallet.address, token.swap(direction, amount_in)
        options = {"slippageBps": slippage_bps, "blockhashSlotsToExpiry": SLOTS_TO_EXPIRY}
        if tip := self._costs.tip_lamports:
            options["tipAmount"] = tip
        if lane == "exit" and (hold := self._holds.get(token.symbol)):
            hold.release()  # Only the innermost hold is drawn on, and that is the CEX's.
        quote = await self._jupiter.build(swap, owner, options, lane=lane)
        if isinstance(quote, NoQuote):
            raise Declined(Why.NO_BUILD)
        built = read_build(quote, Terms(owner, swap, slippage_bps, tip))

        asked_ns = self._now_ns()
        if not (run := await self._chain.dry_run(built.draft, swap[:2], lane)):
            raise Declined(Why.DRY_RUN_FAILED)
        try:
            amount_out = check_dry_run(run, built, swap)
        except UnsafeSwap:
            if run.before.slot != run.after.slot:  # Another of our swaps may have landed between.
                raise Declined(Why.DRY_RUN_FAILED) from None
            raise
        budget = Budget.fitted(run.units, built.unit_price, self._costs.network_fee_lamports)
        price = DexPrice(token, direction, amount_in, amount_out, JUPITER, asked_ns)
        return Offer(price, built.min_out, partial(self._sign, built, budget, lane))

    async def fate(self, token: Token, swap: Swap) -> Swap:
        receipt = await self._chain.fate(swap.signature, swap.blockhash, swap.last_valid_height)
        if receipt is None:
            return replace(swap, fate=Fate.EXPIRED)
        swap = replace(swap, slot=receipt.slot, fee=receipt.fee, lamports=receipt.lamports)
        if not receipt.succeeded:
            return replace(swap, fate=Fate.FAILED)
        sol = receipt.lamports + receipt.deposited + receipt.fee + swap.tip
        tokens = sol if token.mint == SOL.mint else receipt.tokens[token.mint]
        return replace(swap, fate=Fate.FILLED, tokens=tokens, usdc=receipt.tokens[USDC.mint])

    async def balances(self, tokens: Sequence[Token]) -> dict[str, Decimal]:
        found: dict[str, Decimal] = {}
        tokens = [USDC, *tokens]
        for start in range(0, len(tokens), _MINTS_PER_CALL):
            group = tokens[start : start + _MINTS_PER_CALL]
            funds = await self._chain.funds([token.mint for token in group])
            found |= {token.symbol: whole(token, funds.tokens[token.mint]) for token in group}
            found[SOL.symbol] = whole(SOL, funds.lamports)
        return found

    def _sign(self, built: Built, budget: Budget, lane: str) -> tuple[Swap, Send]:
        draft = built.draft
        signed = self._wallet.sign(draft.compile(budget))
        signature, blockhash = str(signed.signatures[0]), str(draft.blockhash)
        swap = Swap(signature, built.min_out, built.tip, blockhash, draft.last_valid_height)
        return swap, partial(self._chain.send, signed, lane)


class LiveCex:
    """Make it after the journal is locked: by then, any earlier run has stopped sending."""

    def __init__(self, client: Client, now_ns: Callable[[], int]) -> None:
        self._client = client
        self._now_ns = now_ns
        self._alone_since_ns = now_ns()

    def lists(self, token: Token) -> bool:
        return token.pair in self._client.instruments

    def instrument(self, token: Token) -> Instrument:
        return self._client.instrument(token.pair)

    async def taker_fee(self, token: Token) -> Decimal:
        return (await self._client.fee_rates(token.pair)).taker

    def hold(self, token: Token) -> AbstractAsyncContextManager[object]:
        return self._client.hold(token.pair, 2, lease=_LEASE_S, timeout=0)

    async def place(self, token: Token, order: PlaceHedge, limit: Decimal) -> Hedge:
        with lane("exit"):
            try:
                await self._client.place(
                    token.pair,
                    order.side,
                    order.amount,
                    limit,
                    time_in_force="ioc",
                    client_id=order.client_id,
                    timeout=_WAIT_FOR_ROOM_S,
                    expires_in=_ORDER_LIFE_S,
                )
            except (InvalidOrder, Refused, Rejected) as error:
                if isinstance(error, Rejected) and (self._client.venue, error.code) in _ID_TAKEN:
                    return await self._await_record(token, order.client_id)
                log.warning("Hedge %s was not placed: %s", order.client_id, error)
                return Hedge(order.client_id)
            except OutcomeUnknown as doubt:
                log.warning("%s", doubt)
        return await self._outcome(token, order.client_id, 0) or Hedge(order.client_id)

    async def find(self, token: Token, client_id: str) -> Hedge | None:
        age_s = (self._now_ns() - self._alone_since_ns) / SECOND
        return await self._outcome(token, client_id, age_s)

    async def balances(self) -> dict[str, Decimal]:
        return {asset: each.free for asset, each in (await self._client.balances()).items()}

    async def _await_record(self, token: Token, client_id: str) -> Hedge:
        """An earlier run's order exists, though the venue's history does not show it yet."""
        log.warning("Hedge %s is at the venue already. Waiting for its record.", client_id)
        while not (found := await self._outcome(token, client_id, 0)):
            await asyncio.sleep(_LOOK_AGAIN_S)
        return found

    async def _outcome(self, token: Token, client_id: str, age_s: float) -> Hedge | None:
        client = self._client
        while True:
            with suppress(OutcomeUnknown), lane("exit"):
                order = await client.resolve(
                    token.pair, client_id, age=age_s, expires_in=_ORDER_LIFE_S
                )
                if order.state in NEVER_PLACED and not order.order_id:
                    return None
                order = await client.settled(order)
                return Hedge(client_id, order.side, order.filled, order.filled_value, order.fees)
            await asyncio.sleep(_LOOK_AGAIN_S)  # A look-up can be refused without any wait.
