"""Where a client's requests go: to production, to a testnet, or under one root URL."""

import re

from paceline.client.dialect import Dialect
from paceline.errors import ConfigError
from paceline.rules import Rulebook


class Hosts:
    def __init__(
        self, dialect: Dialect, rulebook: Rulebook, base_url: str | None, *, testnet: bool
    ) -> None:
        if base_url is not None and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", base_url):
            raise ConfigError("base_url is not a root URL. Give one like http://127.0.0.1:8800.")
        if testnet and not dialect.test_hosts:
            raise ConfigError(f"{dialect.name} has no testnet. Rehearse on `paceline sim`.")
        self._dialect = dialect
        self._rulebook = rulebook
        self.root = base_url and base_url.rstrip("/")
        self.is_testnet = testnet
        self.headers = dialect.test_headers if testnet else {}

    def rest(self, method: str, path: str) -> str:
        """What comes before *path*. Binance's futures have a host of their own."""
        venue = self._rulebook.endpoint(self._dialect.name, method, path).venue
        if self.root:
            return f"{self.root}/{venue.name}"
        if self.is_testnet:
            return self._dialect.test_hosts[venue.name]
        if upstream := venue.area(path).upstream:
            return upstream
        raise ConfigError(f"No host of {venue.name} is known to serve {path}.")

    def stream(self, path: str, test_host: str) -> str:
        if self.root:
            return f"{self.root}/{self._dialect.name}"
        rule = self._rulebook.stream_rule(self._dialect.name, path)
        assert rule
        return test_host if self.is_testnet else rule.upstream
