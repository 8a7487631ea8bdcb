"""The node's account bytes, and its subscriptions."""

import math

import pytest
from solders.address_lookup_table_account import AddressLookupTable
from solders.pubkey import Pubkey
from solders.token.state import Mint, TokenAccount

from paceline.sim import Frame, Socket
from tests.sim.onchain import NEWEST, SLOT_S, USDC, WALLET, Chain, call, data_of, number

WHIRLPOOLS = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"


def key_at(data, offset):
    return str(Pubkey(data[offset : offset + 32]))


def tick_array(world, pool, start):
    seeds = [b"tick_array", bytes(Pubkey.from_string(pool)), b"%d" % start]
    return world.account(str(Pubkey.find_program_address(seeds, Pubkey.from_string(WHIRLPOOLS))[0]))


def nets_of(data, spacing):
    is_fixed = data[:8].hex() == "4561bdbe6e0742bb"
    start, offset, nets = number(data, 8, 4, signed=True), 12 if is_fixed else 60, {}
    for index in range(88):
        if data[offset]:
            nets[start + index * spacing] = number(data, offset + 1, 16, signed=True)
        offset += 113 if is_fixed or data[offset] else 1
    assert len(data) == offset + 32 * is_fixed
    return nets


@pytest.mark.parametrize(
    ("symbol", "kind"),
    [("SOL", "4561bdbe6e0742bb"), ("ORCA", "4561bdbe6e0742bb"), ("JUP", "11d8f68ee1c7da38")],
)
def test_a_whirlpools_bytes_account_for_a_swap_across_its_ticks(symbol, kind):
    world = Chain()
    token = world.tokens[symbol]
    pool = data_of(world.account(token["pool"]))
    spacing, tick = number(pool, 41, 2), number(pool, 81, 4, signed=True)
    width = 88 * spacing
    arrays = [tick_array(world, token["pool"], (tick // width + n) * width) for n in range(3)]
    nets = {t: n for a in filter(None, arrays) for t, n in nets_of(data_of(a), spacing).items()}

    root, liquidity = number(pool, 65, 16) / 2**64, number(pool, 49, 16)
    paid = got = 0
    for crossed in sorted(each for each in nets if each > tick)[:3]:
        target = math.sqrt(1.0001**crossed)
        paid, got = paid + liquidity * (target - root), got + liquidity * (1 / root - 1 / target)
        root, liquidity = target, liquidity + nets[crossed]

    gross = round(paid / (1 - number(pool, 45, 2) / 10**6))
    assert world.dex.swap(symbol, "buy", gross)["amount_out"] == pytest.approx(got, rel=1e-8)
    assert (len(pool), pool[:8].hex(), data_of(arrays[0])[:8].hex()) == (
        653,
        "3f95d10ce1806309",
        kind,
    )
    assert (key_at(pool, 101), key_at(pool, 181)) == (token["mint"], USDC)
    assert tick_array(world, token["pool"], (tick // width + 20) * width) is None


def test_a_raydium_pools_bytes_give_jupiters_quote_to_the_unit():
    world = Chain()
    pool = data_of(world.account(world.tokens["RAY"]["pool"]))
    vaults = (TokenAccount.from_bytes(data_of(world.account(key_at(pool, n)))) for n in (336, 368))
    coin, cash = (v.amount - number(pool, n, 8) for v, n in zip(vaults, (192, 200), strict=True))

    net = 10**9 - math.ceil(10**9 * number(pool, 176, 8) / number(pool, 184, 8))

    quote = world.quote(world.terms("RAY", "sell", 10**9)).json()
    assert int(quote["outAmount"]) == net * cash // (coin + net)
    assert (len(pool), key_at(pool, 400)) == (752, world.tokens["RAY"]["mint"])


def test_a_mint_can_be_given_a_freeze_authority_or_a_transfer_fee():
    world = Chain()
    world.disturb("freeze_authority", match="JUP", seconds=60)
    world.disturb("transfer_fee", match="ORCA", bp=150, seconds=60)

    sol, jup, orca = (world.account(world.tokens[name]["mint"]) for name in ("SOL", "JUP", "ORCA"))

    plain, freezable = Mint.from_bytes(data_of(sol)), Mint.from_bytes(data_of(jup))
    assert (plain.decimals, plain.freeze_authority) == (9, None)
    assert (freezable.decimals, bool(freezable.freeze_authority)) == (6, True)
    extended = data_of(orca)
    assert orca["owner"].startswith("Tokenz")
    assert [number(extended, offset, 2) for offset in (166, 168, 276)] == [1, 108, 150]


def test_the_lookup_table_that_jupiter_names_is_on_the_chain():
    world = Chain()
    built = world.quote(world.terms("SOL", "buy", 10**8, taker=WALLET), "/swap/v2/build").json()

    [(address, contents)] = built["addressesByLookupTableAddress"].items()

    table = AddressLookupTable.deserialize(data_of(world.account(address)))
    assert list(map(str, table.addresses)) == contents


def test_a_wallet_is_funded_when_it_is_first_named():
    world = Chain()

    found = world.ask("getTokenAccountsByOwner", WALLET, {"mint": USDC}, NEWEST)["value"]

    account = TokenAccount.from_bytes(data_of(found[0]["account"]))
    assert (len(found), str(account.owner), account.amount) == (1, WALLET, 200_000 * 10**6)
    balance = world.ask("getTokenAccountBalance", found[0]["pubkey"])["value"]
    assert balance["uiAmountString"] == "200000"
    assert world.dex.wallets()[WALLET]["USDC"] == account.amount


def test_a_weaker_commitment_shows_a_newer_pool():
    world = Chain()
    pool = world.tokens["SOL"]["pool"]
    world.wait(20)

    for commitment, slots in (("processed", 0), ("confirmed", 1), ("finalized", 32)):
        then = world.dex.pool("SOL", world.now_ms - 400 * slots)
        assert (
            number(data_of(world.account(pool, commitment=commitment)), 65, 16)
            == then["sqrt_price"]
        )


@pytest.mark.parametrize(
    ("params", "code"),
    [
        (([USDC] * 101, NEWEST), -32602),
        ((["z" * 44], NEWEST), -32602),
        (([USDC], NEWEST | {"minContextSlot": 2**50}), -32016),
        (([USDC],), -32601),
    ],
)
def test_a_bad_read_is_refused(params, code):
    assert Chain().ask("getMultipleAccounts", *params)["code"] == code


def test_accounts_are_pushed_only_when_they_change_and_vaults_apart():
    world = Chain()
    ray = world.tokens["RAY"]
    socket, (pool_id, base_id, quote_id, mint_id) = world.subscribed(
        ray["pool"], *ray["vaults"], USDC
    )

    heard = world.listen(socket, 70)

    pools, bases, quotes, mints = (
        [each for each in heard if each["subscription"] == wanted]
        for wanted in (pool_id, base_id, quote_id, mint_id)
    )
    assert 0 == len(mints) < len(pools) < len(bases) < 70 / SLOT_S
    for base, quote in zip(bases, quotes, strict=True):
        assert base["result"]["context"] == quote["result"]["context"]
        assert base["heard_ms"] < quote["heard_ms"]
        truth = world.dex.pool("RAY", base["heard_ms"])
        assert number(data_of(base["result"]["value"]), 64, 8) == truth["base"]


def test_a_stalled_node_falls_silent_and_then_catches_up():
    world = Chain()
    socket, _ = world.subscribed(None)
    slots = [each["result"]["slot"] for each in world.listen(socket, 2)]
    assert slots == list(range(slots[0], slots[0] + 5))

    world.disturb("stall_slots", seconds=10)

    assert world.listen(socket, 9) == []
    assert world.ask("getSlot", NEWEST) == slots[-1]
    assert world.listen(socket, 2)[-1]["result"]["slot"] == world.dex.pool("SOL")["slot"]


def test_a_subscription_can_be_ended_once_and_a_connection_dropped():
    world = Chain()
    socket, (first, again) = world.subscribed(None, None)

    answers = [socket.receive(Frame.of(call("slotUnsubscribe", first)))[0].json() for _ in "12"]

    assert (again, answers[0]["result"], answers[1]["error"]["code"]) == (first, True, -32602)
    assert world.listen(socket, 1) == []
    world.disturb("drop", venue="solana")
    assert [frame.code for frame in socket.poll()] == [1006]


def test_the_node_holds_forty_connections():
    world, held = Chain(), []
    for _ in range(41):
        world.wait(1)
        held.append(world.dial("/solana"))

    assert isinstance(held[39], Socket)
    assert (held[40].status, world.sim.report()["violations"]) == (429, 1)


def test_damaged_data_is_pushed_for_the_named_account_and_then_mended():
    world = Chain()
    sol, ray = world.tokens["SOL"]["pool"], world.tokens["RAY"]["pool"]
    socket, _ = world.subscribed(ray)
    world.disturb("truncate", match="RAY/pool", seconds=1)
    world.disturb("wrong_owner", match="SOL/pool", seconds=1)

    assert world.account(sol)["owner"] != WHIRLPOOLS
    assert [len(data_of(n["result"]["value"])) for n in world.listen(socket, 2)][:1] == [376]
    assert (world.account(sol)["owner"], world.account(ray)["space"]) == (WHIRLPOOLS, 752)


def test_an_adaptive_fee_pool_says_so_and_charges_more_than_its_stated_rate():
    world = Chain()
    world.disturb("adaptive_fee", match="ORCA", bp=15, seconds=60)
    world.wait(SLOT_S)

    pool = data_of(world.account(world.tokens["ORCA"]["pool"]))

    assert number(pool, 43, 2) != number(pool, 41, 2)
    assert (number(pool, 45, 2), world.dex.swap("ORCA", "buy", 10**6)["fee"]) == (2000, 3500)
