"""MEXC has no testnet. Production's hosts are in its rules."""

from typing import Final

TESTNET: Final = None
