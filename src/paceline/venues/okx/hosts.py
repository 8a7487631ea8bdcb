"""OKX's demo, whose REST calls differ from production's only by a header."""

from typing import Final

from paceline.client.hosts import Testnet

TESTNET: Final = Testnet(
    rest={"okx": "https://www.okx.com"},
    streams=dict.fromkeys(("/ws/v5/public", "/ws/v5/private"), "wss://wspap.okx.com"),
)
