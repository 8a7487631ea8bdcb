"""Checking who signed a request, and when. Any key will do, with the simulator's one secret."""

import base64
import hmac
import re

from paceline.sim.call import Call
from paceline.sim.errors import Failure, Fault

_TRAILING_SIGNATURE = re.compile(rb"(^|&)signature=[^&]*$")
_MAX_LEAD_MS = 1000


def take_key(call: Call, header: str) -> None:
    call.api_key = call.api_key or call.headers.get(header, "")
    if not call.api_key:
        raise Failure(Fault.NO_KEY)


def check_hex(signature: str, payload: bytes, secret: str) -> None:
    _compare(signature, hmac.digest(secret.encode(), payload, "sha256").hex().encode())


def check_base64(signature: str, payload: bytes, secret: str) -> None:
    _compare(signature, base64.b64encode(hmac.digest(secret.encode(), payload, "sha256")))


def as_sent(text: str) -> bytes:
    """The bytes of a target or a header, which HTTP servers read as Latin-1."""
    return text.encode("latin-1", errors="replace")


def form_payload(call: Call) -> bytes:
    """What Binance and MEXC sign: the query and then the body, percent-encoded and as sent."""
    parts = (as_sent(call.query), b"" if call.method == "GET" else call.body)
    payload = b"".join(_TRAILING_SIGNATURE.sub(b"", part) for part in parts)
    if not (payload.isascii() and call.query.isascii()):
        raise Failure(Fault.BAD_SIGNATURE)
    return payload


def check_age(age_ms: float, window_ms: float, lead_ms: int = _MAX_LEAD_MS) -> None:
    if age_ms <= -lead_ms:
        raise Failure(Fault.TOO_NEW)
    if age_ms > window_ms:
        raise Failure(Fault.TOO_OLD)


def _compare(given: str, expected: bytes) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), expected):
        raise Failure(Fault.BAD_SIGNATURE)
