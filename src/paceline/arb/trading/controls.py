"""What a person can do about a halt."""

from pathlib import Path

from msgspec.structs import replace

from paceline.arb.trading.journal import Halt, Journal, kill_switch, read_journal
from paceline.arb.trading.trade import State, Trade


def resume(path: Path, now_ms: int, *, hedged_by_hand: bool = False) -> list[Trade]:
    """Lift the kill switch and any halt. Returns the stranded trades, as they now stand.

    Each gets another round at the next start, unless it has been *hedged_by_hand*.
    """
    contents, changed = read_journal(path), []
    if contents.halt.reason:
        with Journal(path, contents.owner) as journal:
            for trade in read_journal(path).trades:
                if trade.state is State.STRANDED and hedged_by_hand:
                    changed.append(replace(trade, state=State.HEDGED_BY_HAND))
                elif trade.state is State.STRANDED:
                    changed.append(replace(trade, state=State.OPEN, rounds=trade.rounds + 1))
            journal.write([*changed, Halt(now_ms)])
    kill_switch(path).unlink(missing_ok=True)
    return changed
