"""Against Orca's own quote library, and accounts recorded from mainnet."""

import json
from base64 import b64decode

import pytest

from paceline.pools import BadAccount, Whirlpool
from paceline.pools.tick_arrays import TickArray
from paceline.pools.ticks import MAX_TICK, MIN_TICK, sqrt_price_at
from tests.pools.accounts import RECORDED, needs_recordings, tick_array, whirlpool

pytestmark = needs_recordings


def vectors(name):
    return json.loads((RECORDED / "whirlpool_vectors.json").read_text())[name]


def dumps(folder, pattern):
    files = sorted((RECORDED / folder).glob(pattern))
    return [b64decode(json.loads(file.read_text())["account"]["data"][0]) for file in files]


def test_tick_prices_match():
    expected = {tick: int(root) for tick, root in vectors("tick_to_sqrt_price")}
    assert {tick: sqrt_price_at(tick) for tick in expected} == expected


@pytest.mark.parametrize("dynamic", [False, True])
def test_all_sixty_swaps_match_to_the_unit(dynamic):
    cases = vectors("cases")
    assert len(cases) == 60
    for case in cases:
        state = {name: int(value) for name, value in case["pool"].items()}
        spacing, nets = state["tick_spacing"], {tick: int(net) for tick, net in case["ticks"]}
        tick, liquidity = state["tick_current_index"], state["liquidity"]
        pool = Whirlpool.from_accounts(
            whirlpool(tick, liquidity, spacing, state["fee_rate"], state["sqrt_price"]),
            [tick_array(at, nets, spacing, dynamic=dynamic) for at in case["tick_array_starts"]],
        )

        quote = pool.quote(int(case["amount"]), a_to_b=case["a_to_b"], exact_in=case["exact_in"])

        assert quote._asdict() == {k: int(v) for k, v in case["expected"].items()}, case["id"]


@pytest.mark.parametrize(
    ("pair", "liquidity", "sqrt_price", "tick", "initialized"),
    [
        ("sol_usdc", 179999872843830, 3706015876595606636, -32101, 272),
        ("samo_usdc", 168533204400010, 71983179958362884, -110930, 120),
    ],
)
def test_recorded_pools_decode(pair, liquidity, sqrt_price, tick, initialized):
    [data] = dumps(f"whirlpool_{pair}", "*_whirlpool.*")

    pool = Whirlpool.from_accounts(data, dumps(f"whirlpool_{pair}", "*_ta_*"))

    assert pool.account[:6] == (64, 64, 2000, liquidity, sqrt_price, tick)
    assert len([*pool.ticks.crossings(MIN_TICK, MAX_TICK, falling=False)]) == initialized


def test_arrays_of_two_recorded_pools_do_not_mix():
    [data] = dumps("whirlpool_sol_usdc", "*_whirlpool.*")
    with pytest.raises(BadAccount, match="belongs to another pool"):
        Whirlpool.from_accounts(data, dumps(".", "whirlpool_s*/*_ta_*"))


def test_recorded_dynamic_array_decodes():
    file = RECORDED / "whirlpool_misc" / "dynamic_tick_array_account0.json"
    array = TickArray.decode(b64decode(json.loads(file.read_text())["data"]))
    assert (array.start, array.nets) == (45056, ((32, 74989308705),))
