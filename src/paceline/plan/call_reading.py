"""From a line under a bot's `calls` to the calls that it stands for."""

import re
from collections.abc import Iterator
from typing import Final

from paceline.errors import choices
from paceline.plan.schema import CallTable, Place
from paceline.plan.times import per_second
from paceline.plan.vocabulary import vocabulary
from paceline.plan.workload import SYMBOL, Bot, Call, Request, is_trading
from paceline.rules import Rulebook
from paceline.rules.costs import from_json

_PLACEHOLDER: Final = re.compile(r"\{\w*\}")


def read_calls(key: str, value: object, bot: Bot, rules: Rulebook, place: Place) -> Iterator[Call]:
    """A list gives one call in several ways, such as candles of two lengths."""
    if value == []:
        raise place.mistake("the list is empty")
    for entry in value if isinstance(value, list) else [value]:
        is_table = isinstance(entry, dict)
        table = place.read(entry if is_table else {"every": entry}, CallTable)
        read = _raw_request if "/" in key else _word_request
        name, word, request = read(key, table, bot, place)
        with place.blamed():
            rate = _rate(table)
            path, params = request.for_symbol(bot.symbols[0])
            endpoint = rules.endpoint(bot.venue, request.method, path).resolve(params)
        if not word and (dialect := vocabulary().venues.get(endpoint.venue.name)):
            word = dialect.word_for(endpoint.name, names_symbol=request.names_symbol)
        if table.per is None:
            per_symbol = request.names_symbol and not is_trading(endpoint.price(params).lane)
        elif (per := table.per.strip().lower()) in ("symbol", "bot"):
            per_symbol = per == "symbol"
        else:
            raise place.at("per").mistake(f"unknown {per!r}. {choices(per, ('symbol', 'bot'))}")
        yield Call(name, request, rate, per_symbol, table.batch or 1, word)


def _rate(table: CallTable) -> float:
    if (table.every is None) == (table.rate is None):
        raise ValueError('give either every = "5s" or rate = "2/s"')
    return per_second(table.rate if table.every is None else table.every)


def _word_request(key: str, table: CallTable, bot: Bot, place: Place) -> tuple[str, str, Request]:
    dialect = vocabulary().venues.get(bot.venue)
    if not dialect:
        raise place.mistake(f'{bot.venue} has no plain words. Name an endpoint, like "GET /path"')
    word, known = vocabulary().find(key), dialect.words(bot.market)
    if not word:
        raise place.mistake(f'unknown call. {choices(key, known)} Or name an endpoint: "GET /path"')
    if word not in known:
        raise place.mistake(f"{bot.venue} {bot.market} has no such call. Valid: {', '.join(known)}")
    sized_by, most = vocabulary().words[word].sized_by, dialect.calls[word].most
    _allow_only(table, place, sized_by, "batch" if most > 1 else "")
    size, batch = table.depth or table.limit, table.batch or 1
    if batch > most:
        raise place.at("batch").mistake(f"a batch on {bot.venue} holds at most {most}")
    name = f"{word} ({sized_by} {size})" if size else word
    return name, word, dialect.request(word, bot.market, size, batch)


def _raw_request(key: str, table: CallTable, bot: Bot, place: Place) -> tuple[str, str, Request]:
    _allow_only(table, place, "body")
    if len(key.split()) != 2:
        raise place.mistake('write a method and a path, like "GET /path?symbol={symbol}"')
    method, target = key.split()
    request = Request(method, target, table.body or "")
    for placeholder in _PLACEHOLDER.findall(key + request.body):
        if placeholder not in (SYMBOL, "{}"):
            raise place.mistake(f"unknown {placeholder:.40}. {choices(placeholder, [SYMBOL])}")
    if request.body.lstrip().startswith(("{", "[")) and from_json(request.body) is None:
        raise place.at("body").mistake("this is not valid JSON")
    return f"{method} {target}", "", request


def _allow_only(table: CallTable, place: Place, *options: str) -> None:
    valid = ", ".join(filter(None, ("every", "rate", "per", *options)))
    for option in ("depth", "limit", "batch", "body"):
        if getattr(table, option) is not None and option not in options:
            raise place.at(option).mistake(f"this call has no {option} here. Valid: {valid}")
