"""What an endpoint costs, and the ways in which a weight depends on parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from paceline.sim.errors import Failure
from paceline.sim.params import Params

Weight = int | Callable[[Params], int]


class Access(Enum):
    PUBLIC = auto()
    KEYED = auto()
    SIGNED = auto()


@dataclass(frozen=True)
class Endpoint:
    weight: Weight
    access: Access = Access.PUBLIC
    orders: Mapping[str, int] = field(default_factory=dict)
    """Units of the account's order limits, by limit name."""
    also_counts: tuple[str, ...] = ()
    """The IP's limits that count each call as one."""
    weighs_on: str = "weight"
    free_on_success: bool = False

    def weigh(self, params: Params) -> int:
        return self.weight if isinstance(self.weight, int) else self.weight(params)


def _tier(size: int, up_to: Mapping[int, int], beyond: int) -> int:
    return next((weight for bound, weight in up_to.items() if size <= bound), beyond)


def by_limit(up_to: Mapping[int, int], *, beyond: int, default: int) -> Weight:
    def weigh(params: Params) -> int:
        try:
            return _tier(params.integer("limit", default), up_to, beyond)
        except Failure:
            return beyond

    return weigh


def by_presence(name: str, *, given: int, omitted: int) -> Weight:
    return lambda params: given if name in params else omitted


def by_symbols(*, one: int, up_to: Mapping[int, int], every: int) -> Weight:
    """*one* for `symbol`, a tier for a list of `symbols`, and *every* for more or for neither."""

    def weigh(params: Params) -> int:
        if "symbols" in params:
            return _tier(params["symbols"].count(",") + 1, up_to, every)
        return one if "symbol" in params else every

    return weigh


def per_symbol(each: int, *, cap: int) -> Weight:
    tiers = {count: count * each for count in range(1, cap // each)}
    return by_symbols(one=each, up_to=tiers, every=cap)
