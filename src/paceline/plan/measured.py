"""Running bots as a workload: what they spent in the last minute, with more symbols if asked."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Final

from paceline.clock import SECOND
from paceline.errors import ConfigError
from paceline.ledger import Gauge
from paceline.plan.symbols import ANY_PAIR
from paceline.plan.vocabulary import vocabulary
from paceline.plan.workload import AS_MEASURED, Bot, Call, Observed, Request, Workload
from paceline.rules import Rulebook, Venue, parse_lane
from paceline.telemetry import Usage
from paceline.telemetry.counters import locate

#: A bot measured for less than this is still making the calls with which it starts.
SETTLED_S: Final = 55
#: Only a window this short has had many turns in the time measured.
_SHORT: Final = 10 * SECOND

#: By venue and limit.
Shares = dict[tuple[str, str], float]


def with_measured(
    workload: Workload,
    usage: list[Usage],
    gauges: list[Gauge],
    rules: Rulebook,
    *,
    egress: str,
    times_symbols: float,
) -> Workload:
    if not usage:
        raise ConfigError(
            "No running bot has made a call in the last minute. Start your bots first, "
            "with the same PACELINE_STATE as this command."
        )
    environments = _environments(usage)
    kept = [u for u in usage if u.venue in rules.names and u.environment == environments[u.venue]]
    if not kept:
        raise ConfigError(
            f"The running bots use only venues with no rules file: {', '.join(environments)}."
        )
    shares = _shares_of_fullest(kept, gauges, environments)
    by_bot: dict[tuple[str, str], list[Usage]] = defaultdict(list)
    for row in kept:
        by_bot[row.bot, row.venue].append(row)
    venues_of = Counter(name for name, _ in by_bot)
    bots = (
        Bot(
            name=f"{name} on {venue}" if venues_of[name] > 1 else name,
            venue=venue,
            market="",
            copies=1,
            symbol_count=round(AS_MEASURED * times_symbols),
            symbols=(ANY_PAIR.base,),
            account="",
            egress=egress.lower(),
            calls=tuple(_calls(rules.venue(venue), rows, shares)),
        )
        for (name, venue), rows in by_bot.items()
    )
    notes = (*workload.notes, *_notes(usage, environments, rules))
    return replace(workload, bots=(*bots, *workload.bots), notes=notes)


def _environments(usage: list[Usage]) -> dict[str, str]:
    """Each has a budget of its own, so one a venue is planned: production, or else the busiest."""
    calls: dict[tuple[str, str], float] = defaultdict(float)
    for row in usage:
        calls[row.venue, row.environment] += row.calls_per_s
    return dict(sorted(calls, key=lambda place: (place[1] == "production", calls[place])))


def _shares_of_fullest(
    usage: list[Usage], gauges: list[Gauge], environments: dict[str, str]
) -> Shares:
    """Bots report a limit's sum over instruments and accounts. No one counter exceeds its peak."""
    peaks: dict[tuple[str, str], list[float]] = defaultdict(list)
    for gauge in gauges:
        limit, _ = locate(gauge.key, {})
        if limit.environment == environments.get(limit.venue) and gauge.period_ns <= _SHORT:
            peaks[limit.venue, limit.limit].append(gauge.peak * SECOND / gauge.period_ns)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for row in usage:
        for name, units in row.units_per_s.items():
            totals[row.venue, name] += units
    return {
        key: max(peaks[key]) / total
        for key, total in totals.items()
        if len(peaks[key]) > 1 and 0 < max(peaks[key]) < total
    }


def _calls(venue: Venue, rows: list[Usage], shares: Shares) -> Iterator[Call]:
    by_call: dict[tuple[str, str], list[Usage]] = defaultdict(list)
    for row in rows:
        by_call[row.endpoint, row.lane].append(row)
    for (endpoint, lane), alike in by_call.items():
        rate = sum(row.calls_per_s for row in alike)
        costs: dict[str, float] = defaultdict(float)
        for row in alike:
            for limit in filter(venue.rules.limits.__contains__, row.units_per_s):
                costs[limit] += row.units_per_s[limit] / rate
        word, grows = _recognise(venue, endpoint, costs)
        method, _, path = endpoint.partition(" ")
        on_fullest = {name: n * shares.get((venue.name, name), 1) for name, n in costs.items()}
        yield Call(
            endpoint,
            Request(method, path),
            rate / AS_MEASURED if grows else rate,
            per_symbol=grows,
            word=word,
            observed=Observed(parse_lane(lane), on_fullest),
        )


def _recognise(venue: Venue, endpoint: str, costs: dict[str, float]) -> tuple[str, bool]:
    """The call's word, and whether it grows with the symbols. When in doubt, it does."""
    dialect = vocabulary().venues.get(venue.name)
    if not dialect:
        return "", True
    each, bulk = (dialect.word_for(endpoint, names_symbol=named) for named in (True, False))
    if each and bulk:
        # One endpoint serves both, and only the price can tell them apart.
        method, path = endpoint.split()
        listed = venue.endpoint(method, path)
        for_one, for_all = (listed.price(p).costs for p in ({venue.rules.orders.symbol: "X"}, {}))
        if for_one != for_all and all(math.isclose(n, for_all.get(k, 0)) for k, n in costs.items()):
            return bulk, False
    return (bulk, False) if bulk and not each else (each, True)


def _notes(usage: list[Usage], environments: dict[str, str], rules: Rulebook) -> Iterable[str]:
    for row in usage:
        if row.venue not in rules.names:
            yield f"{row.venue} has no rules file, and is left out."
        elif row.environment != environments[row.venue]:
            yield f"Calls to {row.venue} ({row.environment}) have another budget, and are left out."
        elif row.seconds < SETTLED_S:
            yield f"{row.bot} was measured for only {row.seconds:.0f} s, its start included."
