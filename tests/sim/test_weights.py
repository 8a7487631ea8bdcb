"""The simulator's price lists against independent tables, where those are at hand."""

import json
from pathlib import Path

import pytest

from paceline.sim.binance import futures_weights, spot_weights
from paceline.sim.binance.endpoints import Access
from paceline.sim.params import Params

TABLES = Path(__file__).resolve().parents[3] / "shared" / "venues"


def examples(rule):
    """Parameters and their weight, on both sides of every step in *rule*."""
    if not isinstance(rule, dict):
        yield {}, 1 if rule is None else rule
        return
    if rule["by"] == "param":
        yield {rule["param"]: "1"}, rule["present"]
        yield {}, rule["absent"]
        return
    if rule["omitted"] is not None:
        yield {}, rule["omitted"]
    if rule["by"] == "symbols":
        yield {"symbol": "A"}, rule["symbol"]
    highest = rule["tiers"][-1][0] if "tiers" in rule else None
    for size in range(1, 1 + (highest or 1100)):
        if "tiers" in rule:
            weight = next(weight for top, weight in rule["tiers"] if top is None or size <= top)
        else:
            weight = min(size * rule["each"], rule["cap"])
        yield {rule["by"]: str(size) if rule["by"] == "limit" else json.dumps(["A"] * size)}, weight


@pytest.mark.skipif(not TABLES.is_dir(), reason="the reference endpoint tables are not present")
@pytest.mark.parametrize(("market", "ours"), [("spot", spot_weights), ("usdm", futures_weights)])
def test_every_endpoint_is_priced_as_the_reference_prices_it(market, ours):
    table = json.loads((TABLES / f"binance_{market}_endpoints.json").read_text())["endpoints"]
    theirs = {f"{row['method']} {row['path']}": row for row in table}
    limits = {limit.name: limit for limit in ours.IP_LIMITS}

    assert {route for route in ours.ENDPOINTS if "/sapi/" not in route} == set(theirs)
    for route, row in theirs.items():
        endpoint = ours.ENDPOINTS[route]
        for params, weight in examples(row["weight"]):
            assert endpoint.weigh(Params(params)) == weight, (route, params)
        assert endpoint.orders == {f"orders_{span}": n for span, n in row["orders"].items()}, route
        assert endpoint.free_on_success == (row.get("weight_on_success") == 0), route
        assert (endpoint.access is Access.SIGNED) == row["signed"], route
        assert (endpoint.access is Access.PUBLIC) == (row["security"] == "NONE"), route
        assert {
            name: (limits[name].capacity, limits[name].period_ns // 10**9)
            for name in endpoint.also_counts
            if name != "raw_requests"
        } == {
            extra["id"]: (extra["limit"], extra["window_s"])
            for extra in row.get("extra_limits", ())
        }, route
