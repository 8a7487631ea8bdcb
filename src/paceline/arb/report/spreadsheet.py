"""Every trade as a line of CSV, with the ids that find it on the chain and at the venue."""

import csv
from typing import Final, TextIO

from paceline.arb.report.summary import Summary, dollars
from paceline.arb.report.wording import moment
from paceline.arb.trading.accounting import Costs

_HEADS: Final = (
    *("opened_utc", "mode", "direction", "state", "id", "symbol", "signatures", "client_ids"),
    *("size_usd", "quoted_spread_usd", *(f"{kind}_usd" for kind in Costs._fields), "net_usd"),
    *("expected_usd", "swap_ms", "hedge_ms"),
)


def write_csv(summary: Summary, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(_HEADS)
    for row in summary.rows:
        trade, result = row
        signatures = " ".join([swap.signature for swap in trade.swaps])
        orders = " ".join([hedge.client_id for hedge in trade.hedges if hedge.side])
        money = result.size, result.quoted_spread, *result.costs, result.net
        writer.writerow(
            (
                moment(trade.opened_ms).isoformat(timespec="milliseconds"),
                summary.owner.mode,
                trade.direction,
                trade.state,
                *map(_as_text, (trade.id, trade.symbol, signatures, orders)),
                *map(dollars, (*money, trade.plan.expected_usd)),
                row.swap_ms,
                row.hedge_ms,
            )
        )


def _as_text(cell: str) -> str:
    """A spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
