"""Keys that sign with Ed25519 or RSA."""

import base64
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from paceline.sim import BadSetting, Request
from tests.sim.orders import ORDERS
from tests.sim.private import signed_params
from tests.sim.streams import ask
from tests.simulated import VirtualVenue

KEYS = {
    "ed25519": (ed25519.Ed25519PrivateKey.generate(), ()),
    "rsa": (rsa.generate_private_key(65537, 2048), (padding.PKCS1v15(), hashes.SHA256())),
}


def world_and_signer(kind):
    world, (key, scheme) = VirtualVenue(), KEYS[kind]
    pem = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    world.sim.add_key("testkey", pem.decode())
    return world, lambda payload: base64.b64encode(key.sign(payload.encode(), *scheme)).decode()


@pytest.mark.parametrize("kind", KEYS)
def test_binance_takes_either_kind_and_then_not_the_secret(kind):
    world, sign = world_and_signer(kind)
    query = f"timestamp={world.now_ms}"

    def status(signed):
        target = f"/binance/api/v3/account?{query}&signature={quote(sign(signed), safe='')}"
        return world.sim.handle(Request("GET", target, {"X-MBX-APIKEY": "testkey"})).status

    assert (status(query), status(query + "0")) == (200, 400)
    assert world.signed("GET", "/api/v3/account").json()["code"] == -1022


@pytest.mark.parametrize(("kind", "code"), [("rsa", 0), ("ed25519", 10003)])
def test_bybit_takes_only_rsa(kind, code):
    world, sign = world_and_signer(kind)
    headers = {
        "X-BAPI-API-KEY": "testkey",
        "X-BAPI-TIMESTAMP": str(world.now_ms),
        "X-BAPI-SIGN": sign(f"{world.now_ms}testkeycategory=spot"),
    }

    reply = world.sim.handle(Request("GET", "/bybit/v5/order/realtime?category=spot", headers))

    assert reply.json()["retCode"] == code


@pytest.mark.parametrize(("kind", "status"), [("ed25519", 200), ("rsa", 401)])
def test_only_an_ed25519_logon_spares_the_signatures_until_logout(kind, status):
    world, sign = world_and_signer(kind)
    socket = world.dial("/binance/ws-api/v3")
    order = {"method": "order.place", "params": ORDERS["binance"][1] | {"timestamp": world.now_ms}}

    logon = ask(socket, method="session.logon", params=signed_params(world, sign=sign))
    replies = [logon, ask(socket, method="userDataStream.subscribe"), ask(socket, **order)]
    ask(socket, method="session.logout")

    assert [reply["status"] for reply in replies] == [status] * 3
    assert ask(socket, **order)["status"] == 401


def test_a_key_that_is_not_pem_is_refused():
    with pytest.raises(BadSetting, match="PEM"):
        VirtualVenue().sim.add_key("testkey", "nonsense")
