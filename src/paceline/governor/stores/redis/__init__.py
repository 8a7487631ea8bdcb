"""The store for several hosts: the ledger as one hash in Redis, changed only by one Lua script.

To read the code, start at `RedisStore.reserve`, then `Session`, then `lua/main.lua`.
"""

from paceline.errors import MissingExtra

try:
    import hiredis  # noqa: F401
    import redis  # noqa: F401
except ImportError:
    raise MissingExtra(
        "A Redis store needs redis and hiredis. "
        "In your clone of paceline, run: pip install '.[redis]'"
    ) from None

from paceline.governor.stores.redis.store import RedisStore

__all__ = ["RedisStore"]
