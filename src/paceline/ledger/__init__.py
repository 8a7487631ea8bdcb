"""Counters, and the all-or-nothing charge. Time is an argument, and there is no I/O.

The whole state is one array of 64-bit words (see `layout`), so that a store can map it into
many processes. The store provides the lock; the ledger provides recovery from a holder that
died halfway through.
"""

from paceline.ledger.counter import exit_allowance
from paceline.ledger.layout import DIRTY, KEY_BYTES, MAX_CHARGES, SIZE, Damaged, Full, OtherFormat
from paceline.ledger.ledger import Ledger
from paceline.ledger.model import (
    ABANDONED,
    UNSENT,
    Bill,
    Cause,
    Charge,
    Fate,
    Gauge,
    Lane,
    Outcome,
    Pause,
    Terms,
    Ticket,
    Turn,
    Wait,
    Window,
)
from paceline.ledger.pace import is_light

__all__ = [
    "ABANDONED",
    "DIRTY",
    "KEY_BYTES",
    "MAX_CHARGES",
    "SIZE",
    "UNSENT",
    "Bill",
    "Cause",
    "Charge",
    "Damaged",
    "Fate",
    "Full",
    "Gauge",
    "Lane",
    "Ledger",
    "OtherFormat",
    "Outcome",
    "Pause",
    "Terms",
    "Ticket",
    "Turn",
    "Wait",
    "Window",
    "exit_allowance",
    "is_light",
]
