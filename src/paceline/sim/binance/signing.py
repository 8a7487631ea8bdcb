"""Checking who signed a request, and when."""

import hmac
import re

from paceline.sim.binance import rejections
from paceline.sim.binance.params import Params
from paceline.sim.binance.rejections import BAD_SIGNATURE, BAD_TIMESTAMP, Rejection
from paceline.sim.messages import Call
from paceline.sim.units import MILLISECOND

_TRAILING_SIGNATURE = re.compile(r"(^|&)signature=[^&]*$")
_DEFAULT_RECV_WINDOW_MS = 5000
_MAX_RECV_WINDOW_MS = 60_000
_MAX_LEAD_MS = 1000


def require_api_key(call: Call) -> None:
    """Any key will do."""
    if not call.headers.get("x-mbx-apikey"):
        raise Rejection(-2014, "API-key format invalid.", 401)


def check_signature(call: Call, params: Params, secret: bytes) -> None:
    """The signature covers the query and then the body, percent-encoded and just as sent."""
    given = params.text("signature").lower()
    body = "" if call.method == "GET" else call.body.decode("latin-1")
    payload = _TRAILING_SIGNATURE.sub("", call.query) + _TRAILING_SIGNATURE.sub("", body)
    if not (payload.isascii() and given.isascii()):
        raise rejections.stock(BAD_SIGNATURE)
    if not hmac.compare_digest(given, hmac.digest(secret, payload.encode(), "sha256").hex()):
        raise rejections.stock(BAD_SIGNATURE)


def check_timestamp(params: Params, now_ns: int) -> None:
    age_ms = now_ns // MILLISECOND - params.integer("timestamp")
    window_ms = params.decimal("recvWindow") if "recvWindow" in params else _DEFAULT_RECV_WINDOW_MS
    if window_ms > _MAX_RECV_WINDOW_MS:
        raise rejections.invalid("recvWindow")
    if age_ms <= -_MAX_LEAD_MS:
        raise Rejection(
            BAD_TIMESTAMP, "Timestamp for this request was 1000ms ahead of the server's time."
        )
    if age_ms > window_ms:
        raise rejections.stock(BAD_TIMESTAMP)
