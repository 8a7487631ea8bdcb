"""A virtual world with shorthands for the Solana side."""

import base64
import json

from solders.keypair import Keypair

from paceline.sim import Disturbance, Frame, Request, control
from tests.simulated import VirtualVenue

USDC = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"
KEYPAIR = Keypair.from_seed(bytes(range(32)))
WALLET = str(KEYPAIR.pubkey())
NEWEST = {"commitment": "processed", "encoding": "base64"}
SLOT_S = 0.4


def call(method, *params):
    return {"jsonrpc": "2.0", "id": method, "method": method, "params": params}


def data_of(account):
    return base64.b64decode(account["data"][0])


def number(data, offset, size, *, signed=False):
    return int.from_bytes(data[offset : offset + size], "little", signed=signed)


class Chain(VirtualVenue):
    def __init__(self, seed=0, **settings):
        roomy = dict.fromkeys(("solana.requests", "solana.method", "jupiter.requests"), 10**6)
        super().__init__(seed, **{"limits": roomy} | settings)
        self.dex = self.sim.dex
        self.tokens = {token["symbol"]: token for token in self.dex.tokens()}

    def disturb(self, kind, **terms):
        self.sim.disturb(Disturbance(kind, **terms))

    def control(self, name, body=None):
        method, body = ("GET", b"") if body is None else ("POST", json.dumps(body).encode())
        return control.answer(self.sim, Request(method, f"/_sim/{name}", body=body))

    def ask(self, method, *params):
        """The result of a call, or its error."""
        answer = self.rpc(call(method, *params)).json()
        return answer["result"] if "result" in answer else answer["error"]

    def account(self, address, **config):
        return self.ask("getAccountInfo", address, NEWEST | config)["value"]

    def terms(self, symbol, side, amount, **more):
        mints = (self.tokens[symbol]["mint"], USDC)[:: 1 if side == "sell" else -1]
        return {"inputMint": mints[0], "outputMint": mints[1], "amount": amount, **more}

    def subscribed(self, *addresses, **config):
        """A socket, and the id of each address's subscription. None stands for the slots."""
        socket = self.dial("/solana")
        calls = [
            call("accountSubscribe", address, NEWEST | config) if address else call("slotSubscribe")
            for address in addresses
        ]
        return socket, [socket.receive(Frame.of(each))[0].json()["result"] for each in calls]

    def listen(self, socket, seconds, step_s=0.01):
        """The `params` of each notification, with the `heard_ms` at which it came."""
        heard = []
        for _ in range(round(seconds / step_s)):
            self.wait(step_s)
            heard += [frame.json()["params"] | {"heard_ms": self.now_ms} for frame in socket.poll()]
        return heard
