"""A wallet's key: where it comes from, and signing with it. It is never shown."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from typing import Final, Self

import msgspec
from solders.keypair import Keypair
from solders.message import MessageV0
from solders.transaction import VersionedTransaction

from paceline.client.credentials import read_secret
from paceline.errors import ConfigError
from paceline.venues.solana.addresses import derived_address, to_key
from paceline.venues.solana.mints import TOKEN_2022_PROGRAM, TOKEN_PROGRAM

KEY_VARIABLE: Final = "PACELINE_SOLANA_KEY"
ASSOCIATED_TOKEN_PROGRAM: Final = "ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL"


class Wallet:
    __slots__ = ("_keypair", "address")

    def __init__(self, keypair: Keypair) -> None:
        self._keypair = keypair
        self.address = str(keypair.pubkey())

    @classmethod
    def from_env(cls) -> Self | None:
        """In base58, or as the JSON list that `solana-keygen` writes."""
        if not (text := read_secret(KEY_VARIABLE).strip()):
            return None
        # The parsers' own errors quote what they were given.
        with suppress(ValueError, msgspec.DecodeError):
            if text.startswith("["):
                return cls(Keypair.from_bytes(bytes(msgspec.json.decode(text, type=list[int]))))
            return cls(Keypair.from_base58_string(text))
        raise ConfigError(f"{KEY_VARIABLE} must hold 64 bytes, in base58 or as a JSON list.")

    @classmethod
    def for_rehearsal(cls) -> Self:
        """Always the same one. Anyone can work out its key, so it must never hold real funds."""
        return cls(Keypair.from_seed(hashlib.sha256(b"paceline rehearsal").digest()))

    def sign(self, message: MessageV0) -> VersionedTransaction:
        return VersionedTransaction(message, [self._keypair])

    def __repr__(self) -> str:
        return f"Wallet({self.address})"


@lru_cache(maxsize=4096)
def token_accounts(owner: str, mint: str) -> tuple[str, ...]:
    """The associated account under each token program. Only the mint's own can exist."""
    return tuple(
        derived_address(ASSOCIATED_TOKEN_PROGRAM, to_key(owner), to_key(program), to_key(mint))
        for program in (TOKEN_PROGRAM, TOKEN_2022_PROGRAM)
    )
