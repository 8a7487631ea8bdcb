"""API keys: where they come from, and signing with them. They are never shown."""

import base64
import hmac
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from paceline.errors import ConfigError

KeyKind = Literal["HMAC", "Ed25519", "RSA"]


class Credentials:
    """*secret* is an HMAC secret, or an Ed25519 or RSA private key in PEM form.

    *passphrase* is OKX's, or else that of an encrypted private key.
    """

    __slots__ = ("_secret", "_sign", "key", "kind", "passphrase")

    def __init__(self, key: str, secret: str, passphrase: str = "") -> None:
        self.key = _checked(key, "API key")
        self.passphrase = passphrase and _checked(passphrase, "passphrase")
        self.kind: KeyKind = "HMAC"
        self._sign: Callable[[bytes], bytes]
        if isinstance(secret, str) and "-----BEGIN" in secret:
            self._secret = secret
            self.kind, self._sign = _private_key(secret, self.passphrase)
        else:
            self._secret = _checked(secret, "secret")
            self._sign = _hmac(self._secret)

    @classmethod
    def from_env(cls, venue: str) -> Self | None:
        """From `PACELINE_<VENUE>_KEY`, `_SECRET` and `_PASSPHRASE`, or None if they are not set.

        With `_FILE` after its name, a variable gives the path of a file that holds the value.
        """
        prefix = variable_prefix(venue)
        key, secret, passphrase = (read_secret(prefix + n) for n in ("KEY", "SECRET", "PASSPHRASE"))
        if bool(key) != bool(secret):
            raise ConfigError(f"Set both {prefix}KEY and {prefix}SECRET, or neither.")
        return cls(key, secret, passphrase) if key else None

    def sign(self, payload: bytes) -> str:
        """The usual form: hex for HMAC, and base64 for a private key."""
        return self._sign(payload).hex() if self.kind == "HMAC" else self.sign_base64(payload)

    def sign_base64(self, payload: bytes) -> str:
        return base64.b64encode(self._sign(payload)).decode()

    def redact(self, text: str) -> str:
        """A venue's error may quote the request."""
        for secret in filter(None, (self._secret, self.key, self.passphrase)):
            text = text.replace(secret, "***")
        return text

    def __repr__(self) -> str:
        return f"Credentials({self.kind})"


def variable_prefix(venue: str) -> str:
    return f"PACELINE_{venue.upper()}_"


def read_secret(variable: str) -> str:
    if not (path := os.environ.get(f"{variable}_FILE")):
        return os.environ.get(variable, "")
    try:
        return Path(path).expanduser().read_text()
    except (OSError, ValueError) as error:
        cause = type(error).__name__
    # The path is left out, in case the secret itself was put there.
    raise ConfigError(f"The file that {variable}_FILE names cannot be read ({cause}).")


def _checked(value: object, what: str) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if not (text and text.isascii() and text.isprintable()):
        raise ConfigError(f"The {what} must be one line of ASCII text.")
    return text


def _hmac(secret: str) -> Callable[[bytes], bytes]:
    keyed = hmac.new(secret.encode(), digestmod="sha256")

    def sign(payload: bytes) -> bytes:
        mac = keyed.copy()  # Cheaper than keying it again.
        mac.update(payload)
        return mac.digest()

    return sign


def _private_key(pem: str, password: str) -> tuple[KeyKind, Callable[[bytes], bytes]]:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa

    try:
        key = serialization.load_pem_private_key(pem.encode(), password.encode() or None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ConfigError("The private key is not valid PEM, or its passphrase is wrong.") from None
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "Ed25519", key.sign
    if isinstance(key, rsa.RSAPrivateKey):
        return "RSA", lambda payload: key.sign(payload, padding.PKCS1v15(), hashes.SHA256())
    raise ConfigError("The private key must be Ed25519 or RSA.")
