"""Binance's testnet. Production's hosts are in its rules."""

from typing import Final

from paceline.client.hosts import Testnet

TESTNET: Final = Testnet(
    rest={
        "binance": "https://testnet.binance.vision",
        "binance-usdm": "https://testnet.binancefuture.com",
    },
    streams={
        "/stream": "wss://stream.testnet.binance.vision",
        "/ws-api/v3": "wss://ws-api.testnet.binance.vision",
    },
)
