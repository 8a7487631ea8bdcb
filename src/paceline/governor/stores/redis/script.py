"""The Lua script, put together from its modules, and the keys that it works on."""

from importlib.resources import files
from typing import Final

FORMAT: Final = 1
LEDGER_KEY: Final = f"paceline:v{FORMAT}:ledger"
#: Every version reads this key, so that two formats cannot each spend a whole budget.
FORMAT_KEY: Final = "paceline:format"

#: Each returns a table, and may use those before it.
_MODULES: Final = (
    "state",
    "timeline",
    "venue_clock",
    "history",
    "pace",
    "capacity",
    "counter",
    "record",
    "registry",
    "flights",
    "pauses",
    "ledger",
    "board",
    "seats",
    "recovery",
)


def _read(name: str) -> str:
    return files(__package__).joinpath("lua", f"{name}.lua").read_text(encoding="utf-8")


SOURCE: Final = "\n".join(
    [
        _read("quick"),
        _read("model"),
        *(f"local {name} = (function()\n{_read(name)}end)()" for name in _MODULES),
        _read("main"),
    ]
)
