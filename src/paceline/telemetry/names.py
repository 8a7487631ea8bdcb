"""Names of bots and endpoints, fit to be shown and to be labels."""

import hashlib
import os
import re
import sys
from pathlib import PurePath
from typing import Final

from paceline.errors import ConfigError

BOT_VARIABLE: Final = "PACELINE_BOT"
MAX_NAME: Final = 64
#: Stands for whatever is past a bound on the number of names.
OTHER: Final = "(other)"

_WORD: Final = re.compile(r"|[vV]?\d|[A-Za-z_.{}-]{1,28}\d?|24hr")


def bot_name(chosen: str | None = None) -> str:
    """The name given, or else that in the environment, or else one made from the script's."""
    source, name = "A bot's name", chosen
    if name is None:
        source, name = BOT_VARIABLE, os.environ.get(BOT_VARIABLE, "").strip() or _default_name()
    if not (isinstance(name, str) and 0 < len(name.strip()) <= MAX_NAME and name.isprintable()):
        raise ConfigError(f"{source} must be 1 to {MAX_NAME} printable characters.")
    return name.strip()


def without_ids(endpoint: str) -> str:
    """A path that is not in the rules may hold an order's id, or a key."""
    method, _, path = endpoint.partition(" ")
    segments = (part if _WORD.fullmatch(part) else "*" for part in path.split("/"))
    return f"{method} {'/'.join(segments)}"[:100]


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def _default_name() -> str:
    """The same after a restart, but not for another folder or other arguments."""
    script = PurePath(sys.argv[0] if sys.argv else "")
    stem = script.parent.name if script.stem == "__main__" else script.stem
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    digest = hashlib.sha256(ascii((folder, sys.argv)).encode()).hexdigest()[:4]
    return f"{printable(stem)[:24] if stem.strip('-c') else 'python'}-{digest}"
