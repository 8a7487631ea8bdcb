"""The form of a rules file, which is also the form of `[venues.NAME]` in `paceline.toml`."""

from typing import Annotated, Literal

from msgspec import Meta

from paceline.config import Ceilings, Table

Units = Annotated[int, Meta(ge=0, le=1_000_000_000)]
Seconds = Annotated[float, Meta(ge=0.01, le=31 * 86_400)]
Name = Annotated[str, Meta(pattern=r"^[a-z0-9_.-]{1,40}$")]
#: `name=value` pairs joined by `&`, all of which must hold. Values match in any letter case.
Condition = Annotated[str, Meta(pattern=r"^[^=&]+=[^=&]+(&[^=&]+=[^=&]+)*$")]
LaneName = Literal["exit", "order", "status", "account", "market"]
Action = Literal["place", "cancel", "cancel_all"]


class Limit(Table, frozen=True):
    capacity: Annotated[int, Meta(ge=1, le=1_000_000_000)]
    period_s: Seconds | None = None
    window: Literal["fixed", "rolling", "bucket", "cap"] = "rolling"
    scope: Literal["ip", "account"] = "ip"
    #: The reply header that states this counter's usage.
    header: str = ""
    ceilings: Ceilings = Ceilings()
    source: str = ""

    def __post_init__(self) -> None:
        if self.period_s is None and self.window != "cap":
            raise ValueError(f"a {self.window} window needs period_s")


class CostRule(Table, frozen=True):
    """A cost that depends on the parameter *by*."""

    by: str
    absent: "Units | CostRule"
    #: The cost if the parameter is given and neither of the next two applies.
    present: Units
    #: Pairs of (highest value, cost), rising.
    up_to: tuple[tuple[int, Units], ...] = ()
    #: A cost for each item, with `present` as the most.
    each: Units = 0
    #: Whether the parameter is a list, and its length is the value.
    count: bool = False


Costs = dict[str, Units | CostRule]


class EndpointRule(Table, frozen=True):
    lane: LaneName
    costs: Costs = {}
    #: Limits that the venue does not charge when the call succeeds.
    refunds: tuple[str, ...] = ()
    action: Action | None = None
    #: Orders of different books are not reached by the same cancel.
    book: str = ""
    trust_headers: bool = True
    #: A list of instruments, without which a starting bot can do nothing.
    first: bool = False
    #: The field in which the reply states the venue's time in milliseconds.
    clock_field: str = ""


class Area(Table, frozen=True):
    """All paths that share a first segment."""

    every_call: Costs = {}
    #: What an endpoint costs that is not listed, and what more if it may place an order.
    unknown: Costs = {}
    unknown_order: Costs = {}
    #: Units per unit of ccxt's own cost, which replaces `unknown` where ccxt makes the call.
    ccxt_scale: dict[str, Annotated[float, Meta(gt=0, le=1_000_000)]] = {}
    #: Another area whose endpoints stand in for those not listed here.
    like: str = ""


class ReplyRule(Table, frozen=True):
    """What a reply means. The first rule whose given conditions all hold applies."""

    verdict: Literal["limited", "overloaded", "unknown", "rejected"]
    status: tuple[int, ...] = ()
    code: tuple[str | int, ...] = ()
    body_has: tuple[str, ...] = ()
    body_lacks: tuple[str, ...] = ()
    #: The limit to pause, or "ip" for everything. The rule applies only to calls that charge it.
    stops: str = "ip"
    #: How long to pause if the reply does not say: to the end of a limit's window, or this long.
    until_end_of: str = ""
    pause_s: Seconds = 60


class OrderFields(Table, frozen=True):
    """How orders are named in requests."""

    symbol: str = "symbol"
    #: The parameter that holds a list of orders.
    batch: str = ""
    placed_as: tuple[str, ...] = ()
    named_by: tuple[str, ...] = ()
    #: Orders that reduce risk, and so take the exit lane.
    exit_when: tuple[Condition, ...] = ()
    #: Orders that execute or die on arrival, which no cancel-all would have caught.
    never_rest_when: tuple[Condition, ...] = ()


class VenueRules(Table, frozen=True):
    limits: dict[Name, Limit]
    areas: dict[str, Area]
    endpoints: dict[str, EndpointRule] = {}
    replies: dict[str, ReplyRule] = {}
    orders: OrderFields = OrderFields()
    ceilings: Ceilings = Ceilings()
    #: Venues that the same clients reach, and which own some of the paths they call.
    siblings: tuple[str, ...] = ()
    #: Hosts with a budget of their own, by the name of that environment.
    test_hosts: dict[Name, tuple[str, ...]] = {}
    #: The field of an error body that holds the venue's code.
    code_field: str = "code"
    #: Words in an error body after which the end of a ban follows, in epoch milliseconds.
    ban_ends_after: str = ""
