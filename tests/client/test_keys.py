import asyncio
import logging
import traceback

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

import paceline
from paceline import ConfigError, Credentials, State
from paceline.client.venue_time import VenueTime
from paceline.clock import MILLISECOND, Clock
from tests.client.rig import SOL, Rig, scenario, take, until

MAKERS = {
    "Ed25519": ed25519.Ed25519PrivateKey.generate,
    "RSA": lambda: rsa.generate_private_key(65537, 2048),
}


def key_pair(kind, password=b""):
    key = MAKERS[kind]()
    lock = pem.BestAvailableEncryption(password) if password else pem.NoEncryption()
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, lock)
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


@pytest.mark.parametrize(
    ("venue", "kind"), [("binance", "Ed25519"), ("binance", "RSA"), ("bybit", "RSA")]
)
def test_a_private_key_in_a_file_signs_orders_and_the_stream(venue, kind, tmp_path, monkeypatch):
    rig, (private, public) = Rig(venue), key_pair(kind, b"open sesame")
    rig.sim.add_key("asymmetric", public)
    (tmp_path / "key.pem").write_text(private)
    prefix = f"PACELINE_{venue.upper()}_"
    monkeypatch.setenv(prefix + "KEY", "asymmetric\n")
    monkeypatch.setenv(prefix + "SECRET_FILE", "~/key.pem")
    monkeypatch.setenv(prefix + "PASSPHRASE", "open sesame")

    async def trade():
        async with rig.client(None) as client:
            await until(lambda: client.is_streaming)
            return await client.settled(await take(client))

    assert rig.world.run(trade()).state is State.FILLED
    rig.assert_clean()


def test_keys_that_cannot_work_are_named_without_being_shown(monkeypatch):
    def error_of(attempt):
        with pytest.raises(ConfigError) as caught:
            attempt()
        assert "hunter2" not in str(caught.value)
        return str(caught.value)

    edwards, plain = Credentials("k", key_pair("Ed25519")[0]), Credentials("k", "hunter2")
    assert "no Ed25519 keys" in error_of(lambda: Rig("bybit").client(edwards))
    assert "PACELINE_OKX_PASSPHRASE" in error_of(lambda: Rig("okx").client(plain))
    assert "not valid PEM" in error_of(lambda: Credentials("k", "-----BEGIN hunter2"))
    assert "one line" in error_of(lambda: Credentials("hunter2\nx", "s"))
    monkeypatch.setenv("PACELINE_MEXC_KEY", "hunter2")
    assert "Set both" in error_of(lambda: Credentials.from_env("mexc"))
    monkeypatch.setenv("PACELINE_MEXC_SECRET_FILE", "hunter2")
    assert "cannot be read" in error_of(lambda: Credentials.from_env("mexc"))


@scenario("okx", credentials=None)
async def test_public_data_needs_no_keys_and_the_rest_says_which(rig, client):
    assert (await client.ticker(SOL)).last
    for call in (take(client), client.balances(), client.open_orders(SOL)):
        with pytest.raises(ConfigError, match="Set PACELINE_OKX_KEY"):
            await call


@scenario(stream=True)
async def test_no_secret_reaches_an_error_a_log_or_the_state(rig, client, caplog):
    caplog.set_level(logging.DEBUG)
    secrets = ("testkey", "testsecret", "testphrase")
    rig.script(status=400, code=1234, message="bad signature over " + " ".join(secrets))
    with pytest.raises(paceline.Rejected) as caught:
        await take(client)
    rig.script(lose=True)
    await take(client)
    rig.links.cut()
    await asyncio.sleep(3)

    shown = f"{traceback.format_exception(caught.value)} {caplog.text} {vars(client)}"
    stored = b"".join(f.read_bytes() for f in rig.world.state.rglob("*") if f.is_file())
    assert "bad signature over" in shown
    assert not [secret for secret in secrets if secret in shown or secret.encode() in stored]


def test_a_slow_reply_does_not_spoil_the_clock_and_a_step_of_it_is_followed():
    now = 10**12
    time = VenueTime(Clock(lambda: now, lambda: 0))

    time.learn(5000, now - 10 * MILLISECOND, now)
    time.learn(1000, now - 8000 * MILLISECOND, now)
    assert time.now_ms() == 5000
    assert (now + time.offset_ns) // MILLISECOND == 5005
    time.learn(2000, now - 10 * MILLISECOND, now)
    assert time.now_ms() == 2000
