"""The Solana side over real connections."""

import json
from urllib.parse import urlencode
from urllib.request import urlopen

from websockets.sync.client import connect

from tests.sim.onchain import NEWEST, USDC, WALLET, call
from tests.sim.swaps import signed, text_of
from tests.simulated import simulator


def fetch(url, body=None):
    with urlopen(url, json.dumps(body).encode() if body else None, timeout=30) as reply:
        return json.load(reply)


def test_a_swap_sent_over_http_is_heard_of_on_the_websocket():
    with simulator("--tokens=6", "--jump-every-s=0", "--jupiter-latency-ms=10") as sim:
        token = fetch(f"{sim.url}/_sim/dex/tokens")[-1]
        terms = {"inputMint": USDC, "outputMint": token["mint"], "amount": 10**8, "taker": WALLET}
        opening = fetch(f"{sim.url}/solana", call("getBalance", WALLET))["result"]["value"]
        with connect(f"{sim.url.replace('http', 'ws')}/solana", proxy=None) as socket:
            socket.send(json.dumps(call("accountSubscribe", WALLET, NEWEST)))
            socket.recv(30)
            swap = text_of(signed(fetch(f"{sim.url}/jupiter/swap/v2/build?{urlencode(terms)}")))
            config = {"encoding": "base64", "preflightCommitment": "processed"}
            fetch(f"{sim.url}/solana", call("sendTransaction", swap, config))

            heard = json.loads(socket.recv(30))["params"]["result"]

        [sent] = fetch(f"{sim.url}/_sim/dex/transactions")
    assert (token["symbol"], sent["state"]) == ("TOK006", "landed")
    assert (heard["context"]["slot"], heard["value"]["lamports"]) == (
        sent["slot"],
        opening - sent["fee"],
    )
