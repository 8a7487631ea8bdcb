"""How long each token has been watched. A new one is not traded until it has been, long enough."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from paceline.arb.tokens import Token

log = logging.getLogger("paceline.arb")

_Watched = dict[str, Annotated[float, msgspec.Meta(ge=0)]]


class Probation:
    """Only time spent watching counts, by mint. Losing *file* starts the watch again."""

    def __init__(self, needed_s: float, file: Path | None) -> None:
        self._needed_s = needed_s
        self._file = file
        self._watched_s = self._read()
        self._is_saved = True

    def left_s(self, token: Token) -> float:
        return max(0.0, self._needed_s - self._watched_s.get(token.mint, 0))

    def note_watched(self, tokens: Iterable[Token], seconds: float) -> None:
        for token in filter(self.left_s, tokens):
            self._watched_s[token.mint] = self._watched_s.get(token.mint, 0) + seconds
            self._is_saved = False

    def save(self) -> None:
        if self._is_saved or self._file is None:
            return
        # Another engine may be watching other tokens.
        for mint, seconds in self._read().items():
            self._watched_s[mint] = max(seconds, self._watched_s.get(mint, 0))
        draft = self._file.with_suffix(f".{os.getpid()}")
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(msgspec.json.encode(self._watched_s))
            draft.replace(self._file)
            self._is_saved = True
        except OSError as error:
            log.warning("Cannot save the tokens' watch to %s: %s.", self._file, error.strerror)

    def _read(self) -> dict[str, float]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_Watched) if self._file else {}
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError, UnicodeError):
            log.warning("Cannot read %s, so every token's watch starts again.", self._file)
            return {}
