"""Where the ledger lives, and how one process at a time gets at it."""

import re
from pathlib import Path

from paceline.clock import Clock
from paceline.errors import ConfigError
from paceline.governor.stores.base import Store, Unreachable
from paceline.governor.stores.file import FileStore

__all__ = ["FileStore", "Store", "Unreachable", "open_store"]


def open_store(location: str, clock: Clock) -> Store:
    if location.lower().startswith(("redis://", "rediss://")):
        from paceline.governor.stores.redis import RedisStore  # Only its users pay for it.

        return RedisStore(location, clock)
    if "://" in location or re.fullmatch(r"[^/]+:\d{2,5}(/\d*)?", location):
        raise ConfigError("PACELINE_STATE must be a folder, or a URL like redis://HOST:PORT.")
    return FileStore(Path(location).expanduser().absolute(), clock)
