"""All venues' rules: the built-in files with the user's config laid over them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

from paceline.config import Config, read_toml
from paceline.errors import ConfigError, choices
from paceline.ledger import Lane
from paceline.rules.endpoint import DIAL, SEND, Endpoint
from paceline.rules.guesses import Intent
from paceline.rules.loading import load_venue
from paceline.rules.schema import StreamRule
from paceline.rules.venue import Venue

MAX_PATH: Final = 2048
_FOLDER: Final = Path(__file__).parent
BUILT_IN: Final = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))
#: ccxt's ids for the venues that have built-in rules. Paths lead on to a venue's siblings.
CCXT_IDS: Final = {
    **dict.fromkeys(("binance", "binanceusdm", "binancecoinm"), "binance"),
    **dict.fromkeys(("okx", "myokx", "okxus"), "okx"),
    **dict.fromkeys(("bybit", "bybiteu", "bybitid"), "bybit"),
    "mexc": "mexc",
}


def parse_lane(name: str) -> Lane:
    try:
        return Lane[name.upper()]
    except (KeyError, AttributeError):
        raise ConfigError(f"Unknown lane {name!r}. {choices(str(name), map(str, Lane))}") from None


def _has_only_ccxt_rules(name: str) -> bool:
    """Whether the installed ccxt has such a venue. Importing it to ask would take a second."""
    package = find_spec("ccxt")
    folders = (package and package.submodule_search_locations) or ()
    is_plausible = name.isalnum() and name not in CCXT_IDS
    return is_plausible and any(Path(folder, f"{name}.py").exists() for folder in folders)


class Rulebook:
    def __init__(self, config: Config, config_file: str = "paceline.toml") -> None:
        self._config = config
        self._file = config_file
        self._venues: dict[str, Venue] = {}
        # What the user wrote is checked now, so that no mistake waits for its first request.
        for name, changes in config.venues.items():
            if name in BUILT_IN or "areas" in changes:
                self._load(name, read_toml(_FOLDER / f"{name}.toml") if name in BUILT_IN else {})
            elif not _has_only_ccxt_rules(name):
                raise ConfigError(
                    f"{config_file}: unknown venue {name!r}. {choices(name, BUILT_IN)} "
                    "A venue of your own needs limits and areas."
                )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*BUILT_IN, *self._venues)))

    def venue(self, name: str) -> Venue:
        name = name.strip().lower()
        if name in self._venues:
            return self._venues[name]
        if name not in BUILT_IN:
            raise ConfigError(f"Unknown venue {name!r}. {choices(name, self.names)}")
        return self._load(name, read_toml(_FOLDER / f"{name}.toml"))

    def budget_name(self, name: str) -> str:
        """The name under which a venue's counters are kept, even one known only through ccxt."""
        name = name.strip().lower()
        return name if _has_only_ccxt_rules(name) else self.venue(name).name

    def define(self, name: str, table: dict[str, Any]) -> Venue:
        """Give a venue rules, in the form of a file's content, unless it has some already."""
        return self.venue(name) if name in self.names else self._load(name, table)

    def endpoint(self, name: str, method: str, path: str, intent: Intent = "public") -> Endpoint:
        """An endpoint of the venue *name*, or of the sibling that owns its path."""
        if not (method.isascii() and method.isalpha()):
            raise ConfigError("The method must be a word such as GET or POST.")
        if len(path) > MAX_PATH or not path.isprintable():
            raise ConfigError(f"A path must be printable, and at most {MAX_PATH} characters.")
        method, path = method.upper(), "/" + path.strip("/ ")
        venue = self.venue(name)
        if not (venue.owns(path) or method in (DIAL, SEND)):
            venue = next((v for v in map(self.venue, venue.rules.siblings) if v.owns(path)), venue)
        return venue.endpoint(method, path, intent)

    def stream_rule(self, name: str, path: str) -> StreamRule | None:
        return self.venue(name).stream(path.partition("?")[0])[1]

    def _load(self, name: str, table: dict[str, Any]) -> Venue:
        venue = self._venues[name] = load_venue(name, table, self._config, self._file)
        return venue
