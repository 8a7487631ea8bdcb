"""A ledger in plain memory or in Redis, and short ways to write bills for it."""

from paceline.clock import DAY, SECOND
from paceline.ledger import SIZE, Bill, Charge, Lane, Ledger, Terms, Window
from tests.stores.virtual_redis import RedisLedger

MIDNIGHT = 20_000 * DAY
GATE = Charge("venue/gate", "ip", Terms(Window.ROLLING, 60 * SECOND, 1, (1,) * 5), 0)


def at(seconds):
    return MIDNIGHT + round(seconds * SECOND)


def new_ledger(owner=1):
    ledger = Ledger(memoryview(bytearray(SIZE)).cast("q"), owner)
    ledger.format(uptime=0, wall=MIDNIGHT)
    return ledger


def new_redis_ledger():
    return RedisLedger(MIDNIGHT)


def peer(ledger, owner):
    """Another process's view of the same state."""
    return Ledger(ledger.words, owner) if isinstance(ledger, Ledger) else ledger.peer(owner)


def limit(name, window, capacity, period_s=60, *, ceilings=None, reported=False):
    terms = Terms(window, period_s * SECOND, capacity, ceilings or (capacity,) * 5, reported)
    return lambda units=1, refundable=False: Charge(f"venue/{name}", name, terms, units, refundable)


def bill(*charges, lane=Lane.ORDER):
    return Bill(lane, (GATE, *charges), 30 * SECOND)
