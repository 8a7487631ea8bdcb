"""The form of a plan file, and the place in it where a mistake stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Final, NamedTuple, TypeVar

from msgspec import Meta, field

from paceline.config import Table, convert
from paceline.errors import ConfigError

MAX_SYMBOLS: Final = 5000
MAX_COPIES: Final = 1000

T = TypeVar("T")
Factor = Annotated[float, Meta(ge=1, le=1000)]
Size = Annotated[int, Meta(ge=1, le=10_000)]
#: Shorter than any API key, which has no place in a plan.
Label = Annotated[str, Meta(pattern=r"^\s*[\w.-]{1,31}\s*$")]
Text = Annotated[str, Meta(max_length=60)]


class CallTable(Table, frozen=True):
    every: Any = None
    rate: Any = None
    per: Text | None = None
    depth: Size | None = None
    limit: Size | None = None
    batch: Size | None = None
    body: Annotated[str, Meta(max_length=4096)] | None = None


class BotTable(Table, frozen=True):
    venue: Text
    calls: dict[str, Any]
    market: Text | None = None
    count: Annotated[int, Meta(ge=1, le=MAX_COPIES)] = 1
    symbols: (
        Annotated[int, Meta(ge=1, le=MAX_SYMBOLS)]
        | Annotated[list[Text], Meta(min_length=1, max_length=MAX_SYMBOLS)]
        | None
    ) = None
    account: Label | None = None
    egress: Label | None = None


class SurgeTable(Table, frozen=True):
    orders: Factor = 1
    polls: Factor = 1
    lasts: Any = "1h"


class PlanTable(Table, frozen=True):
    bots: dict[str, BotTable] = field(default_factory=dict)
    surge: Any = 1
    round_trip: Any = "0s"


class Place(NamedTuple):
    file: str
    keys: tuple[str, ...] = ()

    def at(self, *keys: str) -> "Place":
        shown = (key if key.isprintable() else ascii(key) for key in keys)
        return Place(self.file, (*self.keys, *(key[:80] for key in shown)))

    def mistake(self, message: str) -> ConfigError:
        ending = "" if message.rstrip().endswith((".", "?")) else "."
        return ConfigError(f"{self.file}: {'.'.join(self.keys)}: {message.rstrip()}{ending}")

    def read(self, value: object, kind: type[T]) -> T:
        return convert(value, kind, self.file, *self.keys)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.mistake(str(error)) from None
