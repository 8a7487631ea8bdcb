"""What each call spends of each counter, by the governor's own rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from paceline.ledger import Lane
from paceline.plan.symbols import ANY_PAIR
from paceline.plan.workload import AS_MEASURED, Bot, Call, Observed
from paceline.rules import Endpoint, Price, Rulebook, Venue, as_params


class CounterKey(NamedTuple):
    venue: Venue
    limit: str
    #: The account or the egress, whichever the limit is kept for. Empty for the shared one.
    owner: str
    #: The instrument or the like, if the limit has a counter for each.
    part: str


@dataclass(frozen=True)
class Spend:
    """One call's use of one counter, by all copies of a bot."""

    key: CounterKey
    bot: Bot
    call: str
    lane: Lane
    #: What one request needs at once.
    units: int
    units_per_s: float
    #: It grows as the bot's number of symbols to this power: 1, 0 or -1.
    growth: int = 0


def priced(rules: Rulebook, bot: Bot, call: Call, symbol: str) -> tuple[Endpoint, Price]:
    path, params = call.request.for_symbol(symbol)
    if call.batch > 1:
        params = {**params, **as_params([params] * call.batch)}
    endpoint = rules.endpoint(bot.venue, call.request.method, path).resolve(params)
    return endpoint, endpoint.price(params)


def spends_of(rules: Rulebook, bot: Bot, call: Call) -> list[Spend]:
    if call.observed:
        return list(_as_observed(rules.venue(bot.venue), bot, call, call.observed))
    merged: dict[tuple[CounterKey, Lane], Spend] = {}
    for spend in _by_symbol(rules, bot, call):
        if earlier := merged.get(place := (spend.key, spend.lane)):
            merged[place] = replace(spend, units_per_s=earlier.units_per_s + spend.units_per_s)
        else:
            merged[place] = spend
    return list(merged.values())


def _by_symbol(rules: Rulebook, bot: Bot, call: Call) -> Iterator[Spend]:
    symbols = bot.symbols if call.request.names_symbol else bot.symbols[:1]
    requests_per_s = _requests_per_s(bot, call)
    for symbol in symbols:
        endpoint, price = priced(rules, bot, call, symbol)
        venue = endpoint.venue
        for name, units, part in price.parts:
            if not (units and requests_per_s) or name in endpoint.rule.refunds:
                continue
            limit = venue.rules.limits[name]
            by_symbol = call.request.names_symbol and (
                venue.rules.orders.symbol in limit.per or symbol.lower() in part.split(",")
            )
            yield Spend(
                _key(venue, name, bot, part),
                bot,
                call.name,
                price.lane,
                units,
                units * requests_per_s / (bot.symbol_count if by_symbol else len(symbols)),
                growth=call.per_symbol - by_symbol,
            )


def _as_observed(venue: Venue, bot: Bot, call: Call, observed: Observed) -> Iterator[Spend]:
    for name, units in observed.costs.items():
        per = venue.rules.limits[name].per
        part = call.name.lower() if per == ("@path",) else ANY_PAIR.base if per else ""
        units_per_s = units * _requests_per_s(bot, call)
        # More symbols bring more such counters, and make none of them fuller.
        by_symbol = call.per_symbol and venue.rules.orders.symbol in per
        if by_symbol:
            units_per_s *= AS_MEASURED / bot.symbol_count
        if units:
            key, growth = _key(venue, name, bot, part), call.per_symbol - by_symbol
            yield Spend(key, bot, call.name, observed.lane, 1, units_per_s, growth)


def _requests_per_s(bot: Bot, call: Call) -> float:
    return bot.copies * call.rate / call.batch * (bot.symbol_count if call.per_symbol else 1)


def _key(venue: Venue, limit: str, bot: Bot, part: str) -> CounterKey:
    owner = bot.egress if venue.rules.limits[limit].scope == "ip" else bot.account
    return CounterKey(venue, limit, owner, part)
