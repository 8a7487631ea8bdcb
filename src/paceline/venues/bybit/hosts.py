"""Bybit's testnet. Production's hosts are in its rules."""

from typing import Final

from paceline.client.hosts import Testnet

TESTNET: Final = Testnet(
    rest={"bybit": "https://api-testnet.bybit.com"},
    streams=dict.fromkeys(("/v5/public/spot", "/v5/private"), "wss://stream-testnet.bybit.com"),
)
