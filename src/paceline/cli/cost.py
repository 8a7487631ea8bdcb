"""`paceline cost`: the price of one call, by the rules that the governor uses."""

import json
from typing import Annotated

import typer

from paceline.errors import ConfigError, choices


def cost(
    venue: Annotated[str, typer.Argument(help="Such as binance or binance-usdm.")],
    method: Annotated[str, typer.Argument(help="Such as GET.")],
    path: Annotated[str, typer.Argument(help="Such as /api/v3/depth.")],
    params: Annotated[
        list[str] | None, typer.Argument(help="Such as limit=500, or one JSON body.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show what a call costs, and in which lane it goes."""
    from paceline.config import find_config, load_config
    from paceline.rules import Rulebook, take_apart

    params = params or []
    is_body = len(params) == 1 and params[0].startswith(("{", "["))
    if not is_body and any("=" not in pair for pair in params):
        raise ConfigError("Write each parameter as NAME=VALUE, such as limit=500, or give JSON.")
    given = params[0] if is_body else [pair.split("=", 1) for pair in params]
    path, values, _ = take_apart(path, given, None)
    file = find_config()
    endpoint = Rulebook(load_config(file), str(file)).endpoint(venue, method, path).resolve(values)
    owner, price = endpoint.venue, endpoint.price(values)
    if as_json:
        document = {
            "venue": owner.name,
            "endpoint": endpoint.name,
            "known": endpoint.known,
            "lane": str(price.lane),
            "costs": price.costs,
            "refunded_on_success": endpoint.rule.refunds,
        }
        print(json.dumps(document))
        return

    print(f"{owner.name} {endpoint.name} goes in the {price.lane} lane and costs:")
    width = max(map(len, price.costs), default=0)
    for name, units in price.costs.items():
        limit, ceiling = owner.rules.limits[name], owner.terms(name).ceilings[price.lane]
        span = f"per {limit.period_s:,g} s" if limit.period_s else "at once"
        if name in endpoint.rule.refunds:
            note = "refunded on success"
        else:
            note = f"room for {ceiling // units:,} such calls" if units else "free until spent"
        scope = " and ".join((limit.scope, *(part.lstrip("@") for part in limit.per)))
        print(f"  {units:>5,} {name:<{width}} of {limit.capacity:,} {span} per {scope}; {note}")
    if not endpoint.known and endpoint.ccxt_cost is not None:
        print("This endpoint is not in the venue's tables, so the cost is ccxt's.")
    elif not endpoint.known:
        nearest = choices(endpoint.name, owner.rules.endpoints)
        print(f"This endpoint is not in the tables, so the cost is a cautious guess. {nearest}")
