"""For `paceline connect`: the URL on the proxy that leads to the same host as a client's own."""

from collections.abc import Mapping
from posixpath import normpath
from typing import Any
from urllib.parse import urlsplit

from paceline.adapters.ccxt_urls import rewritten
from paceline.config import Config
from paceline.proxy.answers import Rejected
from paceline.proxy.profiles import load_profiles
from paceline.proxy.routes import Router
from paceline.rules import Rulebook


class Target:
    """The proxy as one bot is to see it."""

    def __init__(
        self, rulebook: Rulebook, venue: str, root: str, bot: str | None, token: str | None
    ) -> None:
        self.venue = venue
        self.root = root
        self.bot = bot
        self.token = token
        #: What the user should know, besides the config.
        self.notes: list[str] = []
        # With no config: a client's usual host stands for whatever the user has put in its place.
        self._router = Router(Rulebook(Config()))
        hosts = load_profiles(rulebook)[venue].hosts
        self._names = {_origin(url): name for name, url in hosts.items()}

    def url(self, real: str, *, with_bot: bool = False, is_live: bool = True) -> str:
        """A host that the proxy does not know gets a URL that it refuses: never another host."""
        usual, origin = self._usual_origin(real), _origin(real)
        if origin == usual:
            via = ""
        elif origin in self._names:
            via = f"/via/{self._names[origin]}"
        elif usual is None and is_live:
            via = ""  # The client will add to this path, and the whole path decides.
        else:
            via = "/via/unlisted"
            self.notes.append(f"The proxy refuses calls meant for {real}: its host is not listed.")
        bot = f"/bot/{self.bot}" if with_bot and self.bot else ""
        return self._moved(real, self.root + bot + via)

    def urls(self, table: Any, hostname: str, *, is_live: bool) -> Any:
        """A ccxt table of URLs, in the same shape."""
        if isinstance(table, Mapping):
            return {k: self.urls(inner, hostname, is_live=is_live) for k, inner in table.items()}
        if not isinstance(table, str):
            return table
        return self.url(table.replace("{hostname}", hostname), is_live=is_live)

    def _moved(self, real: str, root: str) -> str:
        return str(rewritten({"url": real}, self.venue, root)["url"])

    def _usual_origin(self, real: str) -> tuple[str, str | None] | None:
        path = normpath(urlsplit(self._moved(real, "http://proxy")).path)
        try:
            is_stream = real.startswith("ws")
            route = self._router.stream(path) if is_stream else self._router.http("GET", path)[0]
        except Rejected:
            return None
        return _origin(route.base_url)


def _origin(url: str) -> tuple[str, str | None]:
    """Without the port, since venues serve the same streams on several."""
    parts = urlsplit(url)
    return parts.scheme, parts.hostname
