"""From a workload to the answer."""

from dataclasses import dataclass

from paceline.plan.budget import Tally, tally
from paceline.plan.headroom import Headroom, headroom
from paceline.plan.notes import notes_on
from paceline.plan.pricing import spends_of
from paceline.plan.savings import Costed, Saving, find_savings
from paceline.plan.workload import Workload
from paceline.rules import Rulebook


@dataclass(frozen=True)
class Plan:
    workload: Workload
    #: The one that binds comes first.
    tallies: list[Tally]
    headroom: list[Headroom]
    savings: list[Saving]
    notes: list[str]

    @property
    def fits(self) -> bool:
        return all(each.fits for each in self.tallies)

    @property
    def fits_at_rest(self) -> bool:
        return all(each.has_room_for(each.at_rest) for each in self.tallies)


def make_plan(rules: Rulebook, workload: Workload) -> Plan:
    calls = [
        Costed(bot, call, spends_of(rules, bot, call))
        for bot in workload.bots
        for call in bot.calls
    ]
    tallies = tally((spend for costed in calls for spend in costed.spends), workload)
    return Plan(
        workload,
        tallies,
        headroom(workload.bots, tallies),
        find_savings(rules, workload, calls, tallies),
        list(dict.fromkeys((*workload.notes, *notes_on(rules, calls, tallies)))),
    )
