"""Reading a request's parameters, and rejecting bad ones as Binance does."""

import re
from decimal import Decimal
from typing import Self
from urllib.parse import unquote_plus

import msgspec

from paceline.sim.binance import rejections
from paceline.sim.binance.rejections import Rejection
from paceline.sim.messages import Call

_INTEGER = re.compile(r"[0-9]{1,18}")
_DECIMAL = re.compile(r"[0-9]{1,12}(\.[0-9]{1,20})?")
_DECIMAL_PLACES = 8


class Params(dict[str, str]):
    """The query's parameters over the body's. An empty value counts as none."""

    has_duplicates = False

    @classmethod
    def of(cls, call: Call) -> Self:
        params = cls()
        if call.body and call.method != "GET":
            params._read(call.body.decode(errors="replace"))
        params._read(call.query)
        return params

    def _read(self, form: str) -> None:
        seen = set()
        for pair in form.split("&"):
            name, _, value = pair.partition("=")
            if value:
                self.has_duplicates |= name in seen
                seen.add(name)
                self[name] = unquote_plus(value)

    def text(self, name: str, pattern: re.Pattern[str] | None = None) -> str:
        if name not in self:
            raise rejections.missing(name)
        if pattern and not pattern.fullmatch(self[name]):
            raise rejections.illegal(name, pattern.pattern)
        return self[name]

    def integer(self, name: str, default: int | None = None) -> int:
        if default is not None and name not in self:
            return default
        return int(self.text(name, _INTEGER))

    def decimal(self, name: str) -> Decimal:
        text = self.text(name, _DECIMAL)
        if len(text.partition(".")[2].rstrip("0")) > _DECIMAL_PLACES:
            raise Rejection(-1111, f"Parameter '{name}' has too much precision.")
        return Decimal(text)

    def limit(self, *, default: int, most: int) -> int:
        limit = self.integer("limit", default)
        if not limit:
            raise rejections.invalid("limit")
        return min(limit, most)

    def names(self, name: str) -> list[str]:
        """A parameter that holds a JSON list of strings."""
        try:
            return msgspec.json.decode(self.text(name), type=list[str])
        except (msgspec.MsgspecError, UnicodeError):
            raise rejections.invalid(name) from None
