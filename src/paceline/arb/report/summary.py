"""The figures that every form of the report shows."""

from collections import Counter, defaultdict
from decimal import Decimal
from typing import Any, NamedTuple

from paceline.arb.trading.accounting import Pocket, Result, movements, result_of
from paceline.arb.trading.journal import Contents
from paceline.arb.trading.kpis import Sample, kpis_of, quantile, total_costs
from paceline.arb.trading.trade import State, Trade
from paceline.market.instrument import ZERO, plain


class Row(NamedTuple):
    trade: Trade
    result: Result

    @property
    def swap_ms(self) -> int | None:
        """From signing the swap to knowing that it filled. A restart would distort it."""
        trade = self.trade
        return trade.landed_ms - trade.opened_ms if self._is_timed else None

    @property
    def hedge_ms(self) -> int | None:
        """From then until nothing was exposed."""
        trade = self.trade
        return trade.closed_ms - trade.landed_ms if self._is_timed else None

    @property
    def _is_timed(self) -> bool:
        return self.trade.state is State.HEDGED and not self.trade.was_interrupted


class Summary:
    """Profit and KPIs are of the trades that have ended. Balances include the open ones."""

    def __init__(self, contents: Contents) -> None:
        self.owner, self.halt = contents.owner, contents.halt.reason
        self.rows = [Row(trade, result_of(trade)) for trade in contents.trades]
        self.ended = [row for row in self.rows if row.trade.state is not State.OPEN]
        self.unresolved = [trade for trade in contents.trades if trade.is_unresolved]
        self.states = Counter(trade.state for trade in contents.trades)
        results = [row.result for row in self.ended]
        self.net = sum((result.net for result in results), ZERO)
        self.quoted_spread = sum((result.quoted_spread for result in results), ZERO)
        self.volume = sum((row.result.size for row in self.ended if row.trade.is_filled), ZERO)
        self.costs = total_costs(results)
        self.kpis = kpis_of([Sample.of(*row) for row in self.ended if not row.trade.says_nothing])
        self.latencies_ms = {
            "swap": sorted(ms for row in self.ended if (ms := row.swap_ms) is not None),
            "hedge": sorted(ms for row in self.ended if (ms := row.hedge_ms) is not None),
        }
        self._contents = contents

    def balances(self) -> dict[Pocket, Decimal]:
        """On paper, these are changes."""
        balances: defaultdict[Pocket, Decimal] = defaultdict(Decimal)
        for transfer in self._contents.transfers:
            balances[Pocket(transfer.place, transfer.asset)] += transfer.amount
        for trade in self._contents.trades:
            for pocket, amount in movements(trade):
                balances[pocket] += amount
        return balances

    def document(self) -> dict[str, Any]:
        """Money is in decimal strings."""
        balances: dict[str, dict[str, str]] = {"wallet": {}, "cex": {}}
        for (place, asset), amount in self.balances().items():
            balances[place][asset] = plain(amount)
        return {
            **self.owner._asdict(),
            "trades": len(self.rows),
            "unresolved": len(self.unresolved),
            "states": {state: self.states[state] for state in State},
            "halt": self.halt or None,
            "volume_usd": dollars(self.volume),
            "quoted_spread_usd": dollars(self.quoted_spread),
            "costs_usd": {kind: dollars(cost) for kind, cost in self.costs._asdict().items()},
            "net_usd": dollars(self.net),
            **self.kpis._asdict(),
            "latency_ms": {
                leg: {"p50": quantile(times, 0.5), "p95": quantile(times, 0.95)}
                for leg, times in self.latencies_ms.items()
            },
            "balances": balances,
            "exposures": [
                {"trade": trade.id, "symbol": trade.symbol, "amount": plain(trade.exposure)}
                for trade in self.unresolved
            ],
        }


def dollars(amount: Decimal) -> str:
    return f"{amount:z.6f}"
