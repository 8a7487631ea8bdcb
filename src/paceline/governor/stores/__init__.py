"""Where the ledger lives, and how one process at a time gets at it."""

from paceline.governor.stores.base import Store, Unreachable
from paceline.governor.stores.file import FileStore

__all__ = ["FileStore", "Store", "Unreachable"]
