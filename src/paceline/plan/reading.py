"""From a plan file's content to a checked workload."""

from collections import Counter
from dataclasses import replace
from typing import Any, Final

from paceline.config import Config
from paceline.errors import choices
from paceline.plan.call_reading import read_calls
from paceline.plan.schema import BotTable, Factor, Place, PlanTable, SurgeTable
from paceline.plan.symbols import ANY_PAIR, parse_pair
from paceline.plan.times import seconds
from paceline.plan.vocabulary import vocabulary
from paceline.plan.workload import Bot, Surge, Workload
from paceline.rules import Rulebook

MAX_CALLS: Final = 300
MAX_NAMED: Final = 1000
#: Each call is priced once for every symbol that is named.
MAX_PRICES: Final = 10_000
_CCXT_VENUES: Final = {"binanceusdm": "binance-usdm"}


def read_workload(content: dict[str, Any], file: str, rules: Rulebook, config: Config) -> Workload:
    top = Place(file)
    table = top.read(content, PlanTable)
    _require_modest(table, top.at("bots"))
    bots = tuple(
        _read_bot(name, entry, rules, config, top.at("bots", name))
        for name, entry in table.bots.items()
    )
    with top.at("round_trip").blamed():
        round_trip_s = seconds(table.round_trip)
    notes = tuple(
        f"Account {name} is counted apart here. ccxt bots and the proxy do so only once "
        f"[accounts.{name}] in paceline.toml lists its key."
        for name in sorted({bot.account for bot in bots} - {"", *config.accounts})
    )
    return Workload(bots, _read_surge(table.surge, top.at("surge")), round_trip_s, notes)


def _require_modest(table: PlanTable, place: Place) -> None:
    calls = prices = 0
    named: set[str] = set()
    for bot in table.bots.values():
        own = sum(len(value) if isinstance(value, list) else 1 for value in bot.calls.values())
        calls += own
        symbols = bot.symbols if isinstance(bot.symbols, list) else []
        prices += own * max(1, len(symbols))
        named.update(symbols)
    if calls > MAX_CALLS:
        raise place.mistake(f"over {MAX_CALLS} calls. Give bots that are alike a count")
    if len(named) > MAX_NAMED:
        raise place.mistake(f"over {MAX_NAMED:,} symbols are named. Give their count")
    if prices > MAX_PRICES:
        raise place.mistake(f"calls times named symbols is over {MAX_PRICES:,}. Give their count")


def _read_surge(value: object, place: Place) -> Surge:
    if not isinstance(value, dict):
        factor = place.read(value, Factor)
        return Surge(factor, factor)
    table = place.read(value, SurgeTable)
    with place.at("lasts").blamed():
        return Surge(table.orders, table.polls, seconds(table.lasts))


def _read_bot(name: str, table: BotTable, rules: Rulebook, config: Config, place: Place) -> Bot:
    if not name.isprintable() or not 0 < len(name) <= 40:
        raise place.mistake("a bot's name has 1 to 40 printable characters")
    if not table.calls:
        raise place.at("calls").mistake('there is none. Add one, like ticker = "5s"')
    with place.at("venue").blamed():
        venue = rules.venue(_CCXT_VENUES.get(table.venue.strip().lower(), table.venue)).name
    venue, market, symbols = _read_market(venue, table, place)
    if repeated := [symbol for symbol, times in Counter(symbols).items() if times > 1]:
        raise place.at("symbols").mistake(f"{repeated[0]} is listed twice")
    bot = Bot(
        name=name,
        venue=venue,
        market=market,
        copies=table.count,
        symbol_count=table.symbols if isinstance(table.symbols, int) else len(symbols),
        symbols=symbols,
        account=(table.account or "").strip().lower(),
        egress=(table.egress or config.egress).strip().lower(),
    )
    calls = tuple(
        call
        for key, value in table.calls.items()
        for call in read_calls(key, value, bot, rules, place.at("calls", key))
    )
    if table.symbols is None and (needy := [call.name for call in calls if call.per_symbol]):
        raise place.at("symbols").mistake(f"{needy[0]} needs them. Give a count or a list")
    return replace(bot, calls=calls)


def _read_market(venue: str, table: BotTable, place: Place) -> tuple[str, str, tuple[str, ...]]:
    """The venue that serves the bot's market, that market, and the symbols as spelt there."""
    named = table.symbols if isinstance(table.symbols, list) else []
    dialect = vocabulary().venues.get(venue)
    if not dialect:
        if table.market is not None:
            raise place.at("market").mistake(f"{venue} has no markets to choose from")
        return venue, "", tuple(named) or (ANY_PAIR.base,)

    with place.at("symbols").blamed():
        pairs = [parse_pair(text) for text in named]
    futures = sum(pair.is_futures for pair in pairs)
    may_be_spot = table.market is None and "spot" in dialect.markets
    usual = "futures" if futures else next(iter(dialect.markets))
    market = usual if table.market is None else table.market.strip().lower()
    if market == "futures" and dialect.futures_venue:
        venue = dialect.futures_venue
        dialect = vocabulary().venues[venue]
    if market not in dialect.markets:
        hint = choices(market, dialect.markets)
        key = "symbols" if table.market is None else "market"
        raise place.at(key).mistake(f"there is no {market!r} market to plan on {venue}. {hint}")
    if futures and (market == "spot" or (may_be_spot and futures < len(pairs))):
        raise place.at("symbols").mistake("spot and futures are mixed. Give each a bot of its own")
    with place.at("symbols").blamed():
        suffix = dialect.markets[market].suffix
        return venue, market, tuple(p.spelt(dialect.joint, suffix) for p in pairs or [ANY_PAIR])
