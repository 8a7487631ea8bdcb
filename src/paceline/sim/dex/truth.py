"""What really held, at any moment so far, for checking what an engine reported."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from paceline.sim import chain
from paceline.sim.dex.bank import Bank
from paceline.sim.dex.leader import Entry, Leader
from paceline.sim.dex.pool import MILLION, CannotFill, Pool
from paceline.sim.dex.prices import TAKER_FEE_BP
from paceline.sim.dex.tokens import USDC
from paceline.sim.market import BEAT_NS
from paceline.sim.settings import BadSetting, require_within
from paceline.sim.units import HOUR, MILLISECOND

_MAX_SCAN_NS = 20 * HOUR
"""Summed over the tokens."""
_AFTER_TAKER_FEE = 1 - TAKER_FEE_BP / chain.BPS


class _Moment(NamedTuple):
    time_ns: int
    side: str | None
    edge_bp: float


class Truth:
    """Times are in ms by the venues' clock, and default to now. Amounts are in raw units."""

    def __init__(self, bank: Bank, leader: Leader, now_ns: Callable[[], int]) -> None:
        self._bank = bank
        self._leader = leader
        self._pools = bank.pools
        self._now_ns = now_ns

    def tokens(self) -> list[dict[str, Any]]:
        """All that an engine's config needs."""
        return [
            {
                "symbol": symbol,
                "mint": pool.token.mint,
                "decimals": pool.token.decimals,
                "pool": pool.address,
                "design": pool.listing.design.value,
                "vaults": list(pool.vaults),
            }
            for symbol, pool in self._pools.by_symbol.items()
            if symbol in self._pools.books
        ]

    def pool(self, symbol: str, at_ms: int | None = None) -> dict[str, Any]:
        pool, slot = self._named(symbol), chain.slot_at(self._moment_ns(at_ms))
        state = pool.state(slot)
        summary = {"slot": slot, "price": pool.price(state), "fee_rate": pool.fee_rate(state)}
        return summary | state._asdict()

    def swap(
        self, symbol: str, side: str, amount: int, at_ms: int | None = None, exact_in: bool = True
    ) -> dict[str, int]:
        """What the pool would do. *side* is `buy` or `sell`, of the token."""
        if side not in ("buy", "sell"):
            raise BadSetting(f"a side is buy or sell, not {side!r}.")
        require_within("the amount", amount, 1, 2**64 - 1)
        pool = self._named(symbol)
        state = pool.state(chain.slot_at(self._moment_ns(at_ms)))
        try:
            swap = pool.swap(state, amount, selling=side == "sell", exact_in=exact_in)
        except CannotFill:
            raise BadSetting(f"{symbol}'s pool cannot fill {amount} in one swap.") from None
        return {"amount_in": swap.amount_in, "amount_out": swap.amount_out, "fee": swap.fee}

    def opportunities(
        self, from_ms: int, to_ms: int | None = None, symbol: str | None = None
    ) -> list[dict[str, Any]]:
        """Each span in which a first small trade gains after pool fee, taker fee and FX."""
        pools = list(map(self._named, [symbol] if symbol else self._pools.books))
        span = range(from_ms * MILLISECOND, self._moment_ns(to_ms))
        if (span.stop - span.start) * len(pools) > _MAX_SCAN_NS:
            raise BadSetting(f"ask for at most {_MAX_SCAN_NS // HOUR} hours, over all tokens.")
        found = [each for pool in pools for each in self._opportunities(pool, span)]
        return sorted(found, key=lambda opportunity: opportunity["start_ms"])

    def wallets(self) -> dict[str, dict[str, int]]:
        """The `lamports` of each wallet seen so far, and its tokens by symbol."""
        slot, tokens, balances = chain.slot_at(self._moment_ns()), self._pools.tokens, {}
        for wallet in self._bank.wallets:
            account = self._bank.account(wallet, slot)
            holdings = self._bank.holdings(wallet, slot).values()
            balances[wallet] = {
                "lamports": account.lamports if account else 0,
                **{tokens[holding.mint].symbol: holding.amount for holding in holdings},
            }
        return balances

    def transactions(self) -> list[dict[str, Any]]:
        """Each soundly signed one that the node has passed on, oldest first."""
        slot = chain.slot_at(self._moment_ns())
        return [self._summary(entry, slot) for entry in self._leader.entries.values()]

    def _summary(self, entry: Entry, slot: int) -> dict[str, Any]:
        outcome = entry.outcome
        return {
            "signature": entry.transaction.signature,
            "wallet": entry.transaction.payer,
            "state": entry.state(slot),
            "sent_ms": entry.sent_ns // MILLISECOND,
            "sends": entry.sends,
            "slot": entry.slot if outcome else None,
            "error": outcome.error if outcome else None,
            "fee": outcome.fee if outcome else 0,
            "swaps": [fill._asdict() for fill in outcome.fills] if outcome else [],
        }

    def _named(self, symbol: str) -> Pool:
        if symbol not in self._pools.books:
            raise BadSetting(f"there is no {symbol}/{USDC.symbol} pool. dex/tokens lists them.")
        return self._pools.by_symbol[symbol]

    def _moment_ns(self, at_ms: int | None = None) -> int:
        now_ns = self._now_ns()
        self._leader.settle(chain.slot_at(now_ns))
        if at_ms is None:
            return now_ns
        require_within("the time in ms", at_ms, 0, now_ns // MILLISECOND)
        return at_ms * MILLISECOND

    def _opportunities(self, pool: Pool, span: range) -> Iterator[dict[str, Any]]:
        current: dict[str, Any] | None = None
        for side, run in groupby(self._moments(pool, span), key=lambda moment: moment.side):
            moments = list(run)
            start_ms = moments[0].time_ns // MILLISECOND
            if current:
                yield current | {"end_ms": start_ms}
            current = None
            if side:
                edge_bp = max(moment.edge_bp for moment in moments)
                symbol = pool.token.symbol
                current = {"symbol": symbol, "side": side, "edge_bp": edge_bp, "start_ms": start_ms}
        if current:
            yield current | {"end_ms": None}

    def _moments(self, pool: Pool, span: range) -> Iterator[_Moment]:
        """The better side's edge, each time a book or the pool may have changed."""
        book, peg = self._pools.books[pool.token.symbol], self._pools.peg
        at_ns = span.start
        while at_ns < span.stop:
            slot = chain.slot_at(at_ns)
            state = pool.state(slot)
            price, kept = pool.price(state), _AFTER_TAKER_FEE * (1 - pool.fee_rate(state) / MILLION)
            bid, ask = map(float, book.best_prices(at_ns))
            fx_bid, fx_ask = map(float, peg.best_prices(at_ns))
            ratio, side = max((bid / (price * fx_ask), "buy"), (price * fx_bid / ask, "sell"))
            edge_bp = (ratio * kept - 1) * chain.BPS
            yield _Moment(at_ns, side if edge_bp > 0 else None, edge_bp)
            at_ns = min((at_ns // BEAT_NS + 1) * BEAT_NS, chain.slot_start_ns(slot + 1))
