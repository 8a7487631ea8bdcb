"""Noticing a state folder that nothing outside this container can see."""

import logging
import os
import re
from functools import cache
from pathlib import Path
from typing import Final

log = logging.getLogger("paceline")

_MARKER_FILES: Final = (".dockerenv", "run/.containerenv")
_MARKER_VARIABLES: Final = ("container", "KUBERNETES_SERVICE_HOST")


@cache
def warn_if_private(path: Path, root: Path = Path("/")) -> None:
    """Warn, once for each *path*, if this is a container and *path* is on no shared mount."""
    if _is_container(root) and _is_private(Path(os.path.realpath(path)), root):
        log.warning(
            "This bot runs in a container, and its state folder %s is not on a shared mount. "
            "Its budget is its own: bots outside the container cannot see it, and a new container "
            "forgets it. Mount one volume there in every container, set PACELINE_STATE to a "
            "redis:// URL, or send every bot through one `paceline proxy`.",
            path,
        )


def _is_container(root: Path) -> bool:
    return any(map(os.environ.get, _MARKER_VARIABLES)) or any(
        os.path.exists(root / name) for name in _MARKER_FILES
    )


def _is_private(path: Path, root: Path) -> bool:
    try:
        table = (root / "proc/self/mountinfo").read_text(errors="surrogateescape")
    except OSError:
        return False
    is_private, deepest = True, 0
    for line in table.splitlines():
        fields, _, kind = line.partition(" - ")
        source, target = map(_unescape, fields.split(" ")[3:5])
        depth = len(Path(target).parts)
        # Of two mounts on one folder, the later hides the earlier.
        if path.is_relative_to(target) and depth >= deepest:
            # A whole tmpfs was made for this container. A part of one was bound in from outside.
            is_private = target == "/" or (kind.startswith("tmpfs ") and source == "/")
            deepest = depth
    return is_private


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
