"""The life of an order, as one table.

News comes by reply, by stream and by look-up: late, twice, and in any order. So a state gives way
only to a better-informed one, and whatever order the news comes in, the result is the same.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final


class State(StrEnum):
    PENDING = "pending"  # queued, or sent and not yet answered
    UNKNOWN = "unknown"  # sent with no clear answer: it may be live
    UNSENT = "unsent"  # refused here or for its rate, or withdrawn
    ABSENT = "absent"  # it never arrived, and is now too old to be accepted
    REJECTED = "rejected"
    ACCEPTED = "accepted"  # the venue has it, and has not said how far it got
    OPEN = "open"  # on the book, perhaps partly filled
    CANCELED = "canceled"  # ended by anyone or by its time in force, perhaps partly filled
    FILLED = "filled"


_AT_VENUE: Final = frozenset({State.ACCEPTED, State.OPEN, State.CANCELED, State.FILLED})

MOVES: Final[Mapping[State, frozenset[State]]] = {
    State.PENDING: _AT_VENUE | {State.UNKNOWN, State.UNSENT, State.REJECTED},
    State.UNKNOWN: _AT_VENUE | {State.ABSENT},
    # If the venue shows an order under this id after all, its word outranks our conclusion.
    State.UNSENT: _AT_VENUE,
    State.ABSENT: _AT_VENUE,
    State.REJECTED: _AT_VENUE,
    State.ACCEPTED: frozenset({State.OPEN, State.CANCELED, State.FILLED}),
    State.OPEN: frozenset({State.CANCELED, State.FILLED}),
    State.CANCELED: frozenset({State.FILLED}),  # A fill that raced the cancel.
    State.FILLED: frozenset(),
}

IN_DOUBT: Final = frozenset({State.PENDING, State.UNKNOWN})
NEVER_PLACED: Final = frozenset({State.UNSENT, State.ABSENT, State.REJECTED})
FINAL: Final = NEVER_PLACED | {State.CANCELED, State.FILLED}


def after(state: State, news: State) -> State:
    return news if news in MOVES[state] else state
