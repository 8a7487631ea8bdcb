"""Changes to one call that would lighten a plan, each priced like the plan itself."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from paceline.plan.alternatives import Alternative, alternatives, slower
from paceline.plan.budget import Tally, tally
from paceline.plan.pricing import Spend, spends_of
from paceline.plan.workload import Bot, Call, Workload
from paceline.rules import Rulebook

MOST_CALLS: Final = 5
#: Less than this share of a ceiling is not worth changing a bot for.
LEAST_GAIN: Final = 0.03


class Costed(NamedTuple):
    bot: Bot
    call: Call
    spends: list[Spend]


class Saving(NamedTuple):
    bot: str
    call: str
    kind: str
    advice: str
    #: The fullest counter that the call charges.
    before: Tally
    #: That counter's usage under the surge, after the change.
    after: float
    #: The fullest of the counters that it concerns then, if that is another.
    next_fullest: Tally | None
    plan_fits: bool


def find_savings(
    rules: Rulebook, workload: Workload, calls: list[Costed], tallies: list[Tally]
) -> list[Saving]:
    by_key = {each.key: each for each in tallies}

    def urgency(costed: Costed) -> tuple[bool, float]:
        charged = [(by_key[spend.key], spend) for spend in costed.spends]
        return max((not t.fits, t.load * t.surging(spend) / t.ceiling) for t, spend in charged)

    found: list[Saving] = []
    for costed in sorted((c for c in calls if c.spends), key=urgency, reverse=True)[:MOST_CALLS]:
        bot, call, spends = costed
        rest = [spend for other in calls if other is not costed for spend in other.spends]
        full = [(by_key[spend.key], spend) for spend in spends if not by_key[spend.key].fits]
        for option in (*alternatives(rules, bot, call), *_slowed_to_fit(costed, full)):
            instead = [spend for each in option.calls for spend in spends_of(rules, bot, each)]
            after = tally([*rest, *instead], workload)
            found += _weigh(costed, option, instead, tallies, after)
    return found


def _slowed_to_fit(costed: Costed, full: list[tuple[Tally, Spend]]) -> Iterator[Alternative]:
    times = min((1 - (t.in_surge - t.ceiling) / t.surging(s) for t, s in full), default=0)
    if 0.001 < times < 1:
        yield slower(costed.call, costed.spends[0].lane, times)


def _weigh(
    costed: Costed, option: Alternative, instead: list[Spend], was: list[Tally], then: list[Tally]
) -> Iterator[Saving]:
    old_keys = {spend.key for spend in costed.spends}
    keys = old_keys | {spend.key for spend in instead}
    before = next(each for each in was if each.key in old_keys)
    fullest = next((each for each in then if each.key in keys), None)
    next_fullest = fullest if fullest and fullest.key != before.key else None
    if next_fullest and not next_fullest.fits and next_fullest.key not in old_keys:
        return  # It only moves the trouble.
    mends = not before.fits and (not fullest or fullest.fits)
    if mends or before.load - (fullest.load if fullest else 0) >= LEAST_GAIN:
        yield Saving(
            costed.bot.name,
            costed.call.name,
            option.kind,
            option.advice,
            before,
            next((each.in_surge for each in then if each.key == before.key), 0),
            next_fullest,
            all(each.fits for each in then),
        )
