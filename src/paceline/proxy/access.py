"""Who may use the proxy. It holds no keys, but it lends its IP and its budget."""

import hmac
import ipaddress
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Final

from paceline.errors import ConfigError
from paceline.proxy.answers import Rejected
from paceline.proxy.asgi import Headers

TOKEN_VARIABLE: Final = "PACELINE_TOKEN"
TOKEN_HEADER: Final = "X-Paceline-Token"


def load_token(file: Path | None) -> str | None:
    try:
        token = file.read_text(errors="replace") if file else os.environ.get(TOKEN_VARIABLE)
    except OSError as error:
        raise ConfigError(f"Cannot read the token file {file}: {error.strerror}.") from None
    if not (file or token):
        return None
    if not (match := re.fullmatch(r"\s*([\w.~+/=-]{16,256})\s*", token or "", re.ASCII)):
        raise ConfigError(
            f"The token in {file or TOKEN_VARIABLE} must be 16 to 256 letters, digits or any of "
            "._~+/=-. To make one: openssl rand -hex 24"
        )
    return match[1]


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_access(headers: Headers, token: str | None) -> None:
    host = headers.get("host", "")
    # Some WebSocket libraries send an Origin too, made from the address that they dial.
    is_foreign = "origin" in headers and headers["origin"].partition("://")[2] != host
    if is_foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise Rejected(403, "Requests made by web pages are refused.")
    if token:
        if not hmac.compare_digest(headers.get("x-paceline-token", "").encode(), token.encode()):
            raise Rejected(401, f"This proxy needs its token in the header {TOKEN_HEADER}.")
    elif not is_loopback(_without_port(host)):
        # A web page can make its own host name resolve to loopback, and is then not cross-site.
        raise Rejected(403, "Without a token, call this proxy as 127.0.0.1, [::1] or localhost.")


def with_bearer_token(headers: Headers) -> Headers:
    """For the proxy's own pages. Older Prometheus versions can send a token in no other way."""
    return {"x-paceline-token": headers.get("authorization", "").removeprefix("Bearer "), **headers}


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
