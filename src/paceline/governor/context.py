"""What the caller's surrounding `with` blocks say about its requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from paceline.rules import parse_lane

if TYPE_CHECKING:
    from paceline.governor.hold import Hold


class Surroundings(NamedTuple):
    lane: str | None = None
    hold: "Hold | None" = None


surroundings: ContextVar[Surroundings] = ContextVar("paceline", default=Surroundings())  # noqa: B039


@contextmanager
def lane(name: str) -> Iterator[None]:
    """Send the requests made in this block, through ccxt too, in the lane *name*."""
    token = surroundings.set(surroundings.get()._replace(lane=str(parse_lane(name))))
    try:
        yield
    finally:
        surroundings.reset(token)
