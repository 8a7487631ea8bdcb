"""A plan as text, 80 columns wide."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final

from paceline.plan.budget import Tally
from paceline.plan.headroom import Headroom
from paceline.plan.planner import Plan
from paceline.plan.savings import Saving
from paceline.plan.symbols import is_any
from paceline.plan.times import spoken
from paceline.plan.workload import AS_MEASURED

WIDTH: Final = 80
MOST_SPENDERS: Final = 5
_COUNTER_WIDTHS: Final = (17, 8, 7, 9, 6)


def as_text(plan: Plan) -> str:
    sections = (_verdict, _counters, _spenders, _room, _savings, _notes)
    return "\n\n".join(filter(None, ("\n".join(section(plan)) for section in sections)))


def _verdict(plan: Plan) -> Iterator[str]:
    if not plan.tallies:
        yield "Fits. Nothing here charges any limit."
        return
    binding, surge = plan.tallies[0], plan.workload.surge
    if plan.fits:
        verdict = "Fits."
    else:
        verdict = "Fits at rest, but not under the surge." if plan.fits_at_rest else "Does not fit."
    yield verdict
    name = f"{binding.key.venue.name} {_name(binding)}"
    if binding.too_large:
        spend = binding.too_large[0]
        yield from _wrapped(
            f"{spend.bot.name}'s {spend.call} can never be sent: one request costs "
            f"{spend.units:,} of {name}, and the {spend.lane} lane may use "
            f"{binding.terms.ceilings[spend.lane]:,}."
        )
    else:
        yield from _wrapped(
            f"What binds is {name}: {_units(binding.in_surge)} {_span(binding)}"
            f"{' under the surge' if surge.is_stated else ''}, where the {binding.lane} lane may "
            f"use {_units(binding.ceiling)}."
        )
    if surge.is_stated:
        factors = f"orders x{surge.orders:g} and polls x{surge.polls:g}"
        yield f"The surge: {factors}, for {spoken(surge.lasts_s)}."


def _counters(plan: Plan) -> Iterator[str]:
    by_venue: dict[str, dict[tuple[str, str], list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for tally in plan.tallies:
        by_venue[tally.key.venue.name][tally.key.limit, tally.key.owner].append(tally)
    has_surge = plan.workload.surge.is_stated
    for position, (venue, limits) in enumerate(by_venue.items()):
        if position:
            yield ""
        headings = ("limit", "at rest", "surge" if has_surge else "", "ceiling", "")
        yield from _row(venue, headings, _COUNTER_WIDTHS)
        for fullest, *others in limits.values():
            capacity = fullest.terms.capacity
            name = _name(fullest) + (f", fullest of {len(others) + 1}" if others else "")
            cells = (
                f"{capacity:,}/{spoken(fullest.period_s)}"
                if fullest.rule.period_s
                else f"{capacity:,}",
                _percent(fullest.at_rest / capacity),
                _percent(fullest.in_surge / capacity) if has_surge else "",
                _percent(fullest.ceiling / capacity),
                "" if fullest.fits else "OVER",
            )
            yield from _row(f"  {name}", cells, _COUNTER_WIDTHS)


def _spenders(plan: Plan) -> Iterator[str]:
    for tally in plan.tallies[:1]:
        yield from _wrapped(f"Who spends {tally.key.venue.name} {_name(tally)}")
        for (bot, call), usage in tally.spenders()[:MOST_SPENDERS]:
            cells = (_units(usage), _percent(usage / tally.terms.capacity), "")
            yield from _row(f"  {bot}: {call}", cells, (12, 9, 6))


def _room(plan: Plan) -> Iterator[str]:
    if plan.headroom:
        yield "The most that fits, changing one thing at a time"
    for each in plan.headroom:
        yield from _wrapped(f"{each.bot.name}: {_room_of(each)}", "  ")


def _room_of(room: Headroom) -> str:
    def most(number: int | None, now: int, noun: str) -> str:
        amount = "any number of" if number is None else f"{number:,}"
        return f"{amount} {noun}{'s' * (number != 1)} (now {now:,})"

    bots = most(room.most_copies, room.bot.copies, "bot")
    if not any(call.per_symbol or call.request.names_symbol for call in room.bot.calls):
        return bots
    if room.bot.is_measured and room.most_symbols is not None:
        times, planned = (n / AS_MEASURED for n in (room.most_symbols, room.bot.symbol_count))
        return f"{times:,g} times its symbols (planned: {planned:g}); {bots}"
    return f"{most(room.most_symbols, room.bot.symbol_count, 'symbol')}; {bots}"


def _savings(plan: Plan) -> Iterator[str]:
    if plan.savings:
        yield "Savings, each on its own"
    for (bot, call, before), savings in groupby(plan.savings, lambda s: (s.bot, s.call, s.before)):
        usage = f"{_name(before)} at {_units(before.in_surge)} {_span(before)}"
        yield from _wrapped(f"{bot}: {call}, with {usage}", "  ")
        for saving in savings:
            yield from _wrapped(f"- {saving.advice}: {_effect(saving, plan)}", "    ")


def _effect(saving: Saving, plan: Plan) -> str:
    before = saving.before
    share = _percent(saving.after / before.terms.capacity)
    effect = f"saves {_units(before.in_surge - saving.after)}, leaves {share}"
    if other := saving.next_fullest:
        effect += f" and {_name(other)} at {_percent(other.in_surge / other.terms.capacity)}"
    return effect + ("; the plan fits" if saving.plan_fits and not plan.fits else "")


def _notes(plan: Plan) -> Iterator[str]:
    if plan.notes:
        yield "Notes"
    for note in plan.notes:
        yield from _wrapped(note, "  ")


def _name(tally: Tally) -> str:
    _, limit, owner, part = tally.key
    details = ", ".join(filter(None, (owner, "each symbol" if is_any(part) else part)))
    return f"{limit} ({details})" if details else limit


def _span(tally: Tally) -> str:
    return f"per {spoken(tally.period_s)}" if tally.rule.period_s else "at once"


def _units(units: float) -> str:
    return f"{units:,.0f}" if abs(units) >= 100 else f"{round(units, 2):.3g}"


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:,.0%}"


def _row(name: str, cells: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    """A name that is too long for its column gets a line of its own."""
    padded = (f" {cell:>{width - 1}}" for cell, width in zip(cells, widths, strict=True))
    figures = "".join(padded).lstrip()
    if len(name) + len(figures) >= WIDTH:
        yield from _wrapped(name.strip(), "  ")
        name = ""
    yield (name + figures.rjust(WIDTH - len(name))).rstrip()


def _wrapped(text: str, indent: str = "") -> list[str]:
    hanging = indent and indent + "  "
    return textwrap.wrap(
        text, WIDTH, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False
    )
