"""Every class that ccxt has, offline."""

import ccxt
import ccxt.pro
import pytest
from ccxt.base.types import Entry

import paceline
from paceline.rules import CCXT_IDS


def permits(exchange):
    hooks = exchange.fetch2.__self__
    entries = {
        entry
        for kind in type(exchange).__mro__
        for entry in vars(kind).values()
        if isinstance(entry, Entry)
    }
    for entry in entries:
        (permit,) = hooks._permits(entry.path, entry.api, entry.method, {}, (entry.config,), {})
        yield permit


def test_every_endpoint_of_every_class_is_priced():
    governor, count = paceline.Governor(), 0
    for name in ccxt.exchanges:
        for permit in permits(paceline.govern(getattr(ccxt, name)(), governor)):
            costs = [charge.units for charge in permit.bill.charges]
            assert any(costs) or "/futures/" in str(permit.call), permit.call
            count += 1

    assert count > 10_000


def test_every_pro_class_can_be_governed():
    governor = paceline.Governor()
    for name in ccxt.pro.exchanges:
        exchange = paceline.govern(getattr(ccxt.pro, name)(), governor)
        assert exchange.fetch2.__self__.venue.name in governor.rulebook.names


@pytest.mark.parametrize(("name", "least"), [("okx", 450), ("bybit", 250), ("mexc", 70)])
def test_ccxts_paths_are_those_of_the_built_in_rules(name, least):
    calls = [permit.call for permit in permits(paceline.govern(getattr(ccxt, name)()))]

    assert {call.endpoint.venue.name for call in calls} == {CCXT_IDS[name]}
    assert sum(call.endpoint.known for call in calls) >= least


@pytest.mark.parametrize("name", ["binance", "mexc"])
def test_callers_without_ccxt_pay_about_what_ccxt_would(name):
    for permit in permits(paceline.govern(getattr(ccxt, name)())):
        endpoint = permit.call.endpoint
        costs = endpoint.price({}).costs
        for charge in permit.bill.charges[1:]:
            assert costs[charge.limit] >= charge.units, endpoint.name
        if endpoint.name.endswith("/order") and not endpoint.known:
            assert endpoint.ccxt_cost is not None, endpoint.name
