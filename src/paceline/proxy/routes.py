"""From `[/bot/NAME][/via/HOST]/VENUE/PATH` to the one configured URL that it may go to."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, NamedTuple
from urllib.parse import unquote, urlsplit

from paceline.errors import ConfigError, choices
from paceline.proxy.answers import Rejected
from paceline.proxy.profiles import Profile, load_profiles
from paceline.rules import Endpoint, Rulebook, Venue

_ADDRESS: Final = re.compile(r"(?:/bot/([^/]*))?(?:/via/([^/]*))?/([^/]*)(.*)", re.DOTALL)
#: What a server might resolve to another path than the one we priced.
_AMBIGUOUS: Final = re.compile(r"/\.\.?(/|$)|//|[\\?#]")


class Route(NamedTuple):
    bot: str | None
    venue: str
    path: str
    profile: Profile
    #: The upstream, and the same with the path as the client wrote it.
    base_url: str
    url: str
    #: A query that is part of the upstream, such as an RPC provider's key.
    fixed_query: str

    def url_with(self, query: str) -> str:
        query = f"{query}&{self.fixed_query}".strip("&") if self.fixed_query else query
        return f"{self.url}?{query}" if query else self.url


class Router:
    """With any *overrides*, given as `VENUE=URL`, no other upstream is ever used."""

    def __init__(self, rulebook: Rulebook, overrides: Iterable[str] = ()) -> None:
        self._rulebook = rulebook
        self.profiles = load_profiles(rulebook)
        self._overrides = dict(map(self._parse_override, overrides))
        self.http = lru_cache(maxsize=4096)(self._http)

    def stream(self, raw_path: str) -> Route:
        bot, via, venue, path = self._split(raw_path)
        rule = self._rulebook.stream_rule(venue.name, unquote(path) or "/")
        if rule is None:
            raise Rejected(404, f"paceline knows no stream of {venue.name} at this path.")
        return self._route(bot, via, venue, path, rule.upstream, is_stream=True)

    def _http(self, method: str, raw_path: str) -> tuple[Route, Endpoint]:
        bot, via, venue, path = self._split(raw_path)
        endpoint = self._rulebook.endpoint(venue.name, method, unquote(path))
        usual = endpoint.venue.area(unquote(path) or "/").upstream
        return self._route(bot, via, endpoint.venue, path, usual, is_stream=False), endpoint

    def _split(self, raw_path: str) -> tuple[str | None, str | None, Venue, str]:
        match = _ADDRESS.fullmatch(raw_path)
        if not match or _AMBIGUOUS.search(unquote(match[4])):
            raise Rejected(400, "The path must be /VENUE/PATH, with no empty or dot segment.")
        bot, via, name, path = match.groups()
        if name not in self.profiles:
            raise Rejected(404, f"The path must start with a venue. {choices(name, self.profiles)}")
        return bot, via, self._rulebook.venue(name), path

    def _route(
        self,
        bot: str | None,
        via: str | None,
        venue: Venue,
        path: str,
        usual: str,
        *,
        is_stream: bool,
    ) -> Route:
        name, profile = venue.name, self.profiles[venue.name]
        upstream = usual if via is None else profile.hosts.get(via)
        if via is not None and not (upstream and _is_stream(upstream) == is_stream):
            raise Rejected(403, f"That host is not listed in [venues.{name}.proxy.hosts].")
        if self._overrides:
            if via and via.startswith(("test", "demo")):
                # The override may be production, which a testnet's order must never reach.
                raise Rejected(403, "With --upstream, a venue's test hosts are not served.")
            upstream = self._override(venue, is_stream)
        if not upstream:
            raise Rejected(404, f"{name} has no upstream for this path. Give it one in the config.")
        base_url, _, query = upstream.partition("?")
        base_url = base_url.rstrip("/")
        return Route(bot, name, unquote(path) or "/", profile, base_url, base_url + path, query)

    def _override(self, venue: Venue, is_stream: bool) -> str:
        # Siblings follow, since one client calls both: a rehearsal must not leak half its calls.
        for name in (venue.name, *venue.rules.siblings):
            if url := self._overrides.get((name, is_stream)):
                return url
            if is_stream and (url := self._overrides.get((name, False))):
                return url.replace("http", "ws", 1)
        raise Rejected(404, f"This proxy was started with --upstream, but none for {venue.name}.")

    def _parse_override(self, text: str) -> tuple[tuple[str, bool], str]:
        name, _, url = text.partition("=")
        if not (re.fullmatch(r"(https?|wss?)://[^/?@#\s]+([/?][^#\s]*)?", url) and _parses(url)):
            raise ConfigError(
                "--upstream takes a venue and an http, https, ws or wss URL with no user name, "
                "as in binance=http://127.0.0.1:8800/binance."
            )
        return (self._rulebook.venue(name).name, _is_stream(url)), url


def _is_stream(url: str) -> bool:
    return url.startswith("ws")


def _parses(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
