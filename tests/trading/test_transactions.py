"""Building, checking and reading transactions, on recordings from mainnet."""

import base64
import hashlib
import json
import struct
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from solders.keypair import Keypair

from paceline.errors import ConfigError
from paceline.venues.jupiter import Quote, Swap
from paceline.venues.jupiter.building import (
    SWAP_PROGRAM,
    Built,
    Terms,
    UnsafeSwap,
    check_dry_run,
    read_build,
)
from paceline.venues.solana.chain import DryRun, Funds
from paceline.venues.solana.mints import MINTS, TOKEN_PROGRAM
from paceline.venues.solana.transactions import MAX_BYTES, Budget, Landed
from paceline.venues.solana.wallet import KEY_VARIABLE, Wallet, token_accounts
from tests.pools.accounts import RECORDED, needs_recordings

SOL, JUP, USDC = MINTS["SOL"], MINTS["JUP"], MINTS["USDC"]
WALLET, STRANGER = Wallet.for_rehearsal(), str(Keypair.from_seed(bytes(32)).pubkey())
TERMS = Terms(WALLET.address, Swap(SOL, JUP, 100_000), slippage_bps=250, max_tip=1000)
QUOTED = {"WithJito": 24_266, "WithoutJito": 24_256}


def recorded(name):
    return json.loads((RECORDED / name).read_text())


def receipt(name):
    result = recorded(f"rpc/swap_{name}.json")["result"]
    payer = result["transaction"]["message"]["accountKeys"][0]
    return msgspec.convert(result, Landed).receipt(payer)


def changes(found):
    return {mint[:4]: amount for mint, amount in found.tokens.items() if amount}


@needs_recordings
@pytest.mark.parametrize(
    ("name", "fee", "lamports", "tokens"),
    [
        ("sol_to_token", 57_500, -10_057_500, {"Es9v": 1_678_930}),
        ("token_to_sol", 707_891, 140_219_948, {"BKpS": -393_647_577_456}),
        ("token_to_token", 57_500, -57_500, {"2b1k": -1_000_000, "Es9v": 999_932}),
    ],
)
def test_a_recorded_swap_gives_its_amounts(name, fee, lamports, tokens):
    found = receipt(name)

    assert (found.succeeded, found.fee, found.lamports) == (True, fee, lamports)
    assert changes(found) == tokens


def reply(name="WithJito"):
    """Readdressed to our wallet. The recording lacks its tables' contents, so they are made up."""
    document = recorded(f"jupiter/swapInstructions{name}.json")
    theirs, text = document["setupInstructions"][0]["accounts"][0]["pubkey"], json.dumps(document)
    for mint in (SOL, JUP):
        text = text.replace(
            token_accounts(theirs, mint)[0], token_accounts(WALLET.address, mint)[0]
        )
    document = json.loads(text.replace(theirs, WALLET.address))
    addresses = [each["pubkey"] for each in document["swapInstruction"]["accounts"]]
    table = document["addressLookupTableAddresses"][0]
    return document | {"addressesByLookupTableAddress": {table: [*dict.fromkeys(addresses)]}}


def build(document, name="WithJito"):
    return read_build(Quote(TERMS.swap, QUOTED[name], 0, json.dumps(document).encode()), TERMS)


@needs_recordings
@pytest.mark.parametrize(
    ("name", "tip", "price"), [("WithJito", 1000, 0), ("WithoutJito", 0, 2981)]
)
def test_recorded_instructions_compile_and_sign_byte_for_byte(name, tip, price):
    built = build(reply(name), name)

    signed = WALLET.sign(built.draft.compile(Budget(300_000, 10)))

    assert signed.verify_with_results() == [True]
    assert len(bytes(signed)) <= MAX_BYTES
    assert base64.b64decode(reply(name)["swapInstruction"]["data"]) in bytes(signed)
    assert built[1:] == (QUOTED[name] - QUOTED[name] // 40, tip, price)


def data(raw):
    return base64.b64encode(raw).decode()


def route(amount_in=100_000, amount_out=24_266, slippage=250, fee=0, before=b""):
    head = bytes.fromhex("c1209b3341d69c81") + bytes(5) + before
    return data(head + struct.pack("<QQHB", amount_in, amount_out, slippage, fee))


@needs_recordings
@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("swapInstruction.programId", STRANGER, "not one of Jupiter's"),
        ("swapInstruction.data", data(bytes(40)), "not one of Jupiter's"),
        ("swapInstruction.data", route(amount_in=100_001), "other amounts"),
        ("swapInstruction.data", route(amount_out=1), "other amounts"),
        ("swapInstruction.data", route(fee=1), "or a fee"),
        ("swapInstruction.data", route(slippage=251), "251 bp of slippage"),
        ("swapInstruction.data", route(before=struct.pack("<QQHB", 100_000, 1, 0, 0)), "twice"),
        ("swapInstruction.data", route(before=struct.pack("<QQHB", 95_000, 1, 0, 0)), "twice"),
        ("swapInstruction.accounts.6.pubkey", STRANGER, "own token accounts"),
        ("swapInstruction.accounts.1.isSigner", True, "signer other"),
        ("swapInstruction.accounts.1.pubkey", "0", "cannot be read"),
        ("setupInstructions.0.accounts.2.pubkey", STRANGER, "for someone else"),
        ("setupInstructions.1.accounts.1.pubkey", STRANGER, "gives away 101000 lamports"),
        ("setupInstructions.1.data", data(struct.pack("<IQ", 2, 100_001)), "wraps 100001"),
        ("setupInstructions.1.data", data(b"\1\0\0\0" + bytes(32)), "no swap needs"),
        ("setupInstructions.2.data", data(b"\4" + bytes(8)), "more with a token account"),
        ("cleanupInstruction.accounts.1.pubkey", STRANGER, "more with a token account"),
        ("otherInstructions.0.programId", TOKEN_PROGRAM, "more with a token account"),
        ("otherInstructions.0.data", data(struct.pack("<IQ", 2, 1001)), "tip is at most 1000"),
        ("addressesByLookupTableAddress", None, "a transaction has 1232"),
        ("blockhashWithMetadata.blockhash.0", 256, "cannot be read"),
        ("swapInstruction", None, "cannot be read"),
    ],
)
def test_a_tampered_reply_is_refused(path, value, words):
    document = part = reply()
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        part = part[key]
    part[last] = value

    with pytest.raises(UnsafeSwap, match=words):
        build(document)


def routed(name, places):
    """Synthetic: the recording with another kind of route, and these accounts in these places."""
    document, terms = reply(), struct.pack("<QQH", 100_000, 24_266, 250)
    arguments = terms + bytes(8) if name.endswith("v2") else bytes(4) + terms + bytes(1)
    head = hashlib.sha256(f"global:{name}".encode()).digest()[:8] + bytes("shared" in name)
    document["swapInstruction"]["data"] = data(head + arguments)
    document["swapInstruction"]["accounts"] = [
        {"pubkey": places.get(n, SWAP_PROGRAM), "isSigner": False, "isWritable": n in places}
        for n in range(14)
    ]
    return document


@needs_recordings
@pytest.mark.parametrize(
    ("name", "source", "destinations"),
    [
        ("route", 2, (3, 4)),
        ("shared_accounts_route", 3, (6,)),
        ("route_v2", 1, (2, 7)),
        ("shared_accounts_route_v2", 2, (5,)),
    ],
)
def test_a_route_must_take_from_and_pay_to_our_accounts_not_just_name_them(
    name, source, destinations
):
    sol, jup, usdc = (token_accounts(WALLET.address, mint)[0] for mint in (SOL, JUP, USDC))
    honest = {source: sol, destinations[0]: jup, 12: sol, 13: jup}
    assert build(routed(name, honest)).min_out == 23_660

    for change in ({source: usdc}, *({place: STRANGER} for place in destinations)):
        with pytest.raises(UnsafeSwap, match="own token accounts"):
            build(routed(name, honest | change))


def dry_run(lamports=-6000, usdc=-100, jup=50, deposited=0):
    before = Funds(1, 10**9, 0, Counter({USDC: 1000}))
    after = Funds(1, 10**9 + lamports, deposited, Counter({USDC: 1000 + usdc, JUP: jup}))
    return check_dry_run(DryRun(1, before, after), Built(None, 50, 1000, 0), Swap(USDC, JUP, 100))


def test_a_dry_run_may_cost_the_input_the_fee_the_tip_and_rent_that_stays_ours():
    assert dry_run() == dry_run(lamports=-2_006_000, deposited=2_000_000) == 50


@pytest.mark.parametrize("worse", [{"lamports": -6001}, {"usdc": -101}, {"jup": 49}])
def test_a_dry_run_that_is_one_unit_worse_is_refused(worse):
    with pytest.raises(UnsafeSwap, match="in simulation"):
        dry_run(**worse)


def test_a_dry_run_that_does_not_spend_its_input_is_refused():
    """Something that is not watched must have paid for the output."""
    before = Funds(1, 10**9, 0, Counter({USDC: 10**6}))
    after = Funds(1, 10**9 - 5000, 0, Counter({USDC: 10**6, JUP: 50}))

    with pytest.raises(UnsafeSwap, match="does not spend"):
        check_dry_run(DryRun(1, before, after), Built(None, 50, 0, 0), Swap(USDC, JUP, 10**6))


def test_a_spiking_compute_price_is_capped():
    assert Budget.fitted(100_000, 82 * 10**9, 25_000).fee == 25_000
    assert Budget.fitted(100_000, 10, 25_000) == (120_001, 10)


@pytest.mark.parametrize("written", [str, lambda key: json.dumps(list(bytes(key)))])
def test_a_key_is_read_from_a_file_and_never_shown(written, monkeypatch):
    key = Keypair()
    monkeypatch.setenv(f"{KEY_VARIABLE}_FILE", "key")
    Path("key").write_text(written(key) + "\n")
    assert repr(Wallet.from_env()) == f"Wallet({key.pubkey()})"

    Path("key").write_text(written(key)[:-9] + "0]")
    with pytest.raises(ConfigError, match="must hold 64 bytes") as raised:
        Wallet.from_env()
    assert raised.value.__context__ is None
