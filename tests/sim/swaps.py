"""Building, signing and sending swaps, as a client would."""

import base64
import json

from solders.address_lookup_table_account import AddressLookupTableAccount
from solders.compute_budget import set_compute_unit_limit
from solders.hash import Hash
from solders.instruction import AccountMeta, Instruction
from solders.message import MessageV0
from solders.pubkey import Pubkey
from solders.transaction import VersionedTransaction

from paceline.sim import Request
from tests.sim.onchain import KEYPAIR, NEWEST, WALLET, Chain

UNITS = 200_000
FEE = 5000 + UNITS * 50_000 // 10**6


def instruction(listed):
    accounts = [
        AccountMeta(Pubkey.from_string(each["pubkey"]), each["isSigner"], each["isWritable"])
        for each in listed["accounts"]
    ]
    program = Pubkey.from_string(listed["programId"])
    return Instruction(program, base64.b64decode(listed["data"]), accounts)


def signed(built, units=UNITS):
    listed = [*built["computeBudgetInstructions"], *built["setupInstructions"]]
    listed += [built["swapInstruction"], built["cleanupInstruction"], built["tipInstruction"]]
    tables = [
        AddressLookupTableAccount(Pubkey.from_string(table), list(map(Pubkey.from_string, keys)))
        for table, keys in built["addressesByLookupTableAddress"].items()
    ]
    steps = [set_compute_unit_limit(units), *map(instruction, filter(None, listed))]
    blockhash = Hash(bytes(built["blockhashWithMetadata"]["blockhash"]))
    message = MessageV0.try_compile(KEYPAIR.pubkey(), steps, tables, blockhash)
    return VersionedTransaction(message, [KEYPAIR])


def text_of(transaction):
    return base64.b64encode(bytes(transaction)).decode()


class Trader(Chain):
    """The books stand still unless `moving`, so that only swaps move the pools."""

    def __init__(self, seed=0, *, moving=False, **settings):
        super().__init__(seed, **{"jump_every_s": 16 * moving} | settings)
        if not moving:
            self.disturb("quiet", seconds=86_400)
            self.wait(15)
        self.ask("getBalance", WALLET)

    def build(self, symbol="RAY", side="buy", amount=10**9, **more):
        terms = self.terms(symbol, side, amount, taker=WALLET, **more)
        return self.quote(terms, "/swap/v2/build").json()

    def post(self, path, body):
        body = json.dumps(body).encode()
        return self.sim.handle(Request("POST", f"/jupiter{path}", {"x-api-key": "k"}, body))

    def send_swap(self, transaction, **config):
        config = {"encoding": "base64", "preflightCommitment": "confirmed", **config}
        return self.ask("sendTransaction", text_of(transaction), config)

    def simulate(self, transaction, **config):
        return self.ask("simulateTransaction", text_of(transaction), NEWEST | config)["value"]

    def status(self, signature, **config):
        return self.ask("getSignatureStatuses", [signature], config)["value"][0]

    def look_up(self, signature):
        config = {"commitment": "confirmed", "maxSupportedTransactionVersion": 0}
        return self.ask("getTransaction", signature, config)

    def balances(self):
        return self.dex.wallets()[WALLET]

    def changes(self, before):
        return {
            name: now - before[name] for name, now in self.balances().items() if now != before[name]
        }

    def states(self):
        return [each["state"] for each in self.dex.transactions()]
