"""Which Redis to use. The URL may hold a password, so no message ever quotes it."""

import contextlib
import re
from typing import Any, Final
from urllib.parse import urlsplit

from redis.connection import Connection, parse_url
from redis.exceptions import (
    AskError,
    AuthenticationError,
    ClusterCrossSlotError,
    NoPermissionError,
    RedisError,
)

from paceline.errors import ConfigError

#: For connecting, which only the background thread does.
SOCKET_TIMEOUT_S: Final = 1.0

_OPTIONS: Final = re.compile(r"host|port|db|username|password|connection_class|ssl_\w+")
#: What retrying cannot cure, by its type or by Redis's words, and what can.
_MISTAKES: Final[tuple[tuple[tuple[type[Exception], ...], str, str], ...]] = (
    ((AuthenticationError,), "WRONGPASS", "Correct the user name or password in the URL."),
    ((NoPermissionError,), "NOPERM|can't run this command", "Let the user script paceline:*."),
    ((AskError, ClusterCrossSlotError), "cluster mode", "Use a Redis that is not a cluster."),
    ((), "DB index is out of range", "Correct the database number in the URL."),
    ((), "CERTIFICATE_VERIFY_FAILED", "Name its authority in the URL: ?ssl_ca_certs=FILE."),
)


class Address:
    def __init__(self, url: str) -> None:
        options = _parse(url)
        if options is None:
            raise ConfigError(
                "The Redis URL makes no sense. Write redis://[USER:PASSWORD@]HOST[:PORT][/DB], or "
                "rediss:// for TLS, whose ssl_ options may follow a question mark. "
                "Percent-encode any of / ? # @ [ ] in the password."
            )
        self._options = options
        self._name = f"{options['host']}:{options.get('port', 6379)}/{options.get('db', 0)}"

    def __str__(self) -> str:
        return self._name

    def connection(self) -> Connection:
        return _connection(self._options)

    def describe(self, error: BaseException) -> str:
        """What went wrong. A server may echo what it was sent."""
        text = str(error) or type(error).__name__
        for option in ("password", "ssl_password"):
            if secret := self._options.get(option):
                text = text.replace(secret, "***")
        return text.partition(", with args")[0].rstrip(". ")

    def mistake(self, error: Exception) -> str | None:
        """The message for an error that only the operator can cure."""
        for kinds, words, cure in _MISTAKES:
            if isinstance(error, kinds) or re.search(words, str(error)):
                return f"Cannot use Redis at {self}: {self.describe(error)}. {cure}"
        return None


def _parse(url: str) -> dict[str, Any] | None:
    # The errors quote parts of the URL, so none may stay attached to ours.
    with contextlib.suppress(ValueError, TypeError, RedisError):
        parts = urlsplit(url)
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        # Anything odd after the host is most likely the rest of a password.
        is_plain = re.fullmatch(r"(/\d*)?", parts.path) and "#" not in url
        if is_plain and parts.hostname and all(map(_OPTIONS.fullmatch, options)):
            if parts.scheme == "rediss" and options.get("ssl_cert_reqs") != "none":
                options.setdefault("ssl_check_hostname", True)
            _connection(options)
            return options if "@" not in parts.query else None
    return None


def _connection(options: dict[str, Any]) -> Connection:
    settings = dict(options)
    kind: type[Connection] = settings.pop("connection_class", Connection)
    return kind(
        protocol=2,
        socket_timeout=SOCKET_TIMEOUT_S,
        socket_connect_timeout=SOCKET_TIMEOUT_S,
        **settings,
    )
