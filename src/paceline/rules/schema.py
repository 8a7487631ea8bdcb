"""The form of a rules file, which is also the form of `[venues.NAME]` in `paceline.toml`."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Final, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from paceline.config import Ceilings, Table

MAX_UNITS: Final = 1_000_000_000
#: Stands for the first limit in the costs of whichever endpoint was called.
THIS_ENDPOINT: Final = "endpoint"
_CLIENT_IDS: Final = ("clientOrderId", "client_order_id", "clientOid", "clOrdId", "orderLinkId")

Units = Annotated[int, Meta(ge=0, le=MAX_UNITS)]
Capacity = Annotated[int, Meta(ge=1, le=MAX_UNITS)]
Seconds = Annotated[float, Meta(ge=0.01, le=31 * 86_400)]
Name = Annotated[str, Meta(pattern=r"^[a-z0-9_.-]{1,40}$")]
#: A limit may also be named after its endpoint.
LimitName = Annotated[str, Meta(pattern=r"^([a-z0-9_.-]{1,40}|[A-Z]+ /\S*)$")]
#: `name=value` pairs joined by `&`, all of which must hold. Values match in any letter case,
#: and `*` stands for any text.
Condition = Annotated[str, Meta(pattern=r"^[^=&]+=[^=&]+(&[^=&]+=[^=&]+)*$")]
LaneName = Literal["exit", "order", "status", "account", "market"]
Action = Literal["place", "cancel", "cancel_all"]


class Limit(Table, frozen=True):
    capacity: Capacity
    period_s: Seconds | None = None
    window: Literal["fixed", "rolling", "bucket", "cap"] = "rolling"
    scope: Literal["ip", "account", "connection"] = "ip"
    #: One counter for each value of these parameters. `@path` is the endpoint.
    per: tuple[str, ...] = ()
    #: A regular expression. Values that match it share the counter named by its first group.
    family: str = ""
    #: Whether each item of a batch is charged, or the request once.
    each: bool = False
    #: The requests, or the items of a batch, to which it applies.
    when: tuple[Condition, ...] = ()
    unless: tuple[Condition, ...] = ()
    #: Reply headers that state the usage, what remains, and the capacity. Two give the third.
    header: str = ""
    remaining_header: str = ""
    capacity_header: str = ""
    #: Its `rateLimitType`, or its field, in the reply of an endpoint that lists limits.
    listed: str = ""
    #: Its name in the venue's `tiers`, if not its own.
    tiered_as: str = ""
    ceilings: Ceilings = Ceilings()
    source: str = ""

    def __post_init__(self) -> None:
        if self.period_s is None and self.window != "cap":
            raise ValueError(f"a {self.window} window needs period_s")
        try:
            if self.family and not re.compile(self.family).groups:
                raise ValueError("family needs a group in parentheses")
        except re.error as error:
            raise ValueError(f"family is no regular expression: {error}") from None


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
    #: Whether it places an order in place of one that is live, and may keep its client id.
    replaces: bool = False
    #: Orders of different books are not reached by the same cancel.
    book: str = ""
    trust_headers: bool = True
    #: A list of instruments, without which a starting bot can do nothing.
    first: bool = False
    #: The field in which the reply states the venue's time in milliseconds.
    clock_field: str = ""
    #: Whether it may be repeated after a lost reply. By default, only GET and HEAD may.
    read: bool | None = None
    #: The endpoint that a batch of one is charged to.
    single: str = ""
    #: What its reply lists: capacities, or instruments with their `symbol_alias`.
    lists: Literal["limits", "aliases"] | None = None


class Group(Table, frozen=True):
    """Short for many endpoints that are alike."""

    lane: LaneName
    endpoints: tuple[str, ...]
    costs: dict[str, Any] = {}
    #: Each endpoint gets a limit of its own like this one, named after it.
    limit: dict[str, Any] = {}


class Area(Table, frozen=True):
    """All paths that start alike. The longest start that fits applies."""

    #: Where the proxy sends them.
    upstream: str = ""
    every_call: Costs = {}
    #: What an endpoint costs that is not listed, and what more if it may place an order.
    unknown: Costs = {}
    unknown_order: Costs = {}
    #: Units per unit of ccxt's own cost, which replaces `unknown` where ccxt makes the call.
    ccxt_scale: dict[str, Annotated[float, Meta(gt=0, le=1_000_000)]] = {}
    #: Another area whose endpoints stand in for those not listed here.
    like: str = ""


class StreamRule(Table, frozen=True):
    """All WebSockets whose paths start alike."""

    upstream: str = ""
    lane: LaneName = "market"
    dial: Costs = {}
    #: The cost of a frame that is none of the `ops`.
    message: Costs = {}
    #: Operations that are charged as the endpoints they stand for.
    ops: dict[str, str] = {}
    op_field: str = "op"
    params_field: str = "args"
    id_field: str = "id"


class ReplyRule(Table, frozen=True):
    """What a reply means. The first rule whose given conditions all hold applies."""

    verdict: Literal["limited", "overloaded", "unknown", "rejected"]
    status: tuple[int, ...] = ()
    code: tuple[str | int, ...] = ()
    body_has: tuple[str, ...] = ()
    body_lacks: tuple[str, ...] = ()
    #: The limit to pause, "endpoint" for the call's own, or "ip" for everything. The rule applies
    #: only to calls that charge it.
    stops: str = "ip"
    #: How long to pause if the reply does not say: to the end of a limit's window, or this long.
    until_end_of: str = ""
    pause_s: Seconds = 60
    #: The pause instead, if the refusal comes hard on the end of another.
    repeat_pause_s: Seconds | None = None
    #: A rejection that resending will not cure: balance, filters or permissions.
    futile: bool = False


class OrderFields(Table, frozen=True):
    """How orders are named in requests."""

    symbol: str = "symbol"
    #: The parameter that names the instrument instead, on a WebSocket.
    symbol_alias: str = ""
    #: The parameter that tells apart books which share a symbol.
    category: str = ""
    #: The parameter that holds a list of orders.
    batch: str = ""
    #: The parameters that hold an order's client id: in a create, and in a cancel.
    placed_as: tuple[str, ...] = (*_CLIENT_IDS, "newClientOrderId")
    named_by: tuple[str, ...] = (*_CLIENT_IDS, "origClientOrderId")
    #: Orders that reduce risk, and so take the exit lane.
    exit_when: tuple[Condition, ...] = ()
    #: Orders that execute or die on arrival, which no cancel-all would have caught.
    never_rest_when: tuple[Condition, ...] = ()


class VenueRules(Table, frozen=True):
    limits: dict[LimitName, Limit]
    areas: dict[str, Area]
    endpoints: dict[str, EndpointRule] = {}
    replies: dict[str, ReplyRule] = {}
    streams: dict[str, StreamRule] = {}
    orders: OrderFields = OrderFields()
    ceilings: Ceilings = Ceilings()
    #: Venues that the same clients reach, and which own some of the paths they call.
    siblings: tuple[str, ...] = ()
    #: Hosts with a budget of their own, by the name of that environment.
    test_hosts: dict[Name, tuple[str, ...]] = {}
    #: The request headers that hold the API key, and that select the environment "demo".
    key_header: str = ""
    demo_header: str = ""
    #: For JSON-RPC: the field of the body that stands in for the path.
    rpc_field: str = ""
    #: The fields of a reply that hold the venue's codes.
    code_fields: tuple[str, ...] = ("code",)
    #: Words in an error body after which the end of a ban follows, in epoch milliseconds.
    ban_ends_after: tuple[str, ...] = ()
    #: The header in which a refusal states its end, in epoch seconds.
    reset_header: str = ""
    #: Capacities by tier and limit, and the user's tier. Some venues call it a plan.
    tiers: dict[Name, dict[str, Capacity]] = {}
    tier: str = ""
    plan: str = ""
    #: The percentage of every limit that is left to programs which paceline does not govern.
    withhold: Annotated[float, Meta(ge=0, le=99)] = 0
    #: Header settings for every limit of an account that is not split by `per`.
    account_headers: dict[Literal["header", "remaining_header", "capacity_header"], str] = {}
    #: Replaces the config's `flight_s`.
    flight_s: Seconds | None = None
    #: The source of each limit that names none.
    source: str = ""
    #: Settings that only the proxy reads.
    proxy: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if 0 < self.withhold < 1:
            raise ValueError(f"withhold = {self.withhold:g} is ambiguous: write 25 for 25%")
        if self.tier and self.plan:
            raise ValueError("tier and plan are two names for one setting: give only one")

    @property
    def chosen_tier(self) -> str:
        return (self.tier or self.plan).lower().replace(" ", "")

    def completed(self, pinned: Collection[str]) -> Self:
        """With the venue's settings written into its limits. No tier changes a *pinned* one."""
        capacities = self.tiers.get(self.chosen_tier, {})
        limits = {}
        for name, limit in self.limits.items():
            changes: dict[str, Any] = {"source": limit.source or self.source}
            if name not in pinned:
                changes["capacity"] = capacities.get(limit.tiered_as or name, limit.capacity)
            if limit.scope == "account" and not limit.per:
                changes.update(self.account_headers.items())
            limits[name] = replace(limit, **changes)
        return replace(self, limits=limits)
