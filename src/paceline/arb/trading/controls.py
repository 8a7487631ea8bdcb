"""What a person can do about a halt."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from paceline.arb.trading.journal import Halt, Journal, kill_switch, read_journal
from paceline.arb.trading.trade import State, Trade
from paceline.errors import ConfigError


def resume(
    path: Path, now_ms: int, *, hedged_by_hand: bool = False, ids: Sequence[str] = ()
) -> list[Trade]:
    """Lift the kill switch and any halt. Returns what was unresolved, as it now stands.

    The next start takes up each, unless it has been *hedged_by_hand*. Of several, *ids* says which.
    """
    contents, changed = read_journal(path), []
    if contents.halt.reason or hedged_by_hand:
        with Journal(path, contents.owner) as journal:
            unresolved = [trade for trade in read_journal(path).trades if trade.is_unresolved]
            closed = _chosen(unresolved, ids) if hedged_by_hand else ()
            changed = [_closed(t, now_ms) if t.id in closed else _reopened(t) for t in unresolved]
            journal.write([*changed, Halt(now_ms)])
    kill_switch(path).unlink(missing_ok=True)
    return changed


def _chosen(unresolved: Sequence[Trade], ids: Sequence[str]) -> Sequence[str]:
    """Never a guess: a trade that is wrongly closed is never hedged."""
    known = [trade.id for trade in unresolved]
    if not known:
        raise ConfigError("No trade is open or stranded, so none can have been hedged by hand.")
    if not set(ids) <= set(known) or (not ids and len(known) > 1):
        raise ConfigError(f"Give --trade for each that you have hedged, of: {', '.join(known)}.")
    return ids or known


def _closed(trade: Trade, now_ms: int) -> Trade:
    return replace(trade, state=State.HEDGED_BY_HAND, closed_ms=trade.closed_ms or now_ms)


def _reopened(trade: Trade) -> Trade:
    return replace(trade, state=State.OPEN, rounds=trade.rounds + (trade.state is State.STRANDED))
