"""What a plan's figures leave unsaid."""

import math
from collections.abc import Iterator

from paceline.errors import choices
from paceline.ledger import Window
from paceline.plan.budget import Tally
from paceline.plan.pricing import priced
from paceline.plan.savings import Costed
from paceline.plan.times import spoken
from paceline.rules import Rulebook


def notes_on(rules: Rulebook, calls: list[Costed], tallies: list[Tally]) -> Iterator[str]:
    by_key = {each.key: each for each in tallies}
    for costed in filter(lambda costed: not costed.call.observed, calls):
        yield from _guessed(rules, costed)
        yield from _queued(costed, [by_key[spend.key] for spend in costed.spends])


def _guessed(rules: Rulebook, costed: Costed) -> Iterator[str]:
    endpoint, _ = priced(rules, costed.bot, costed.call, costed.bot.symbols[0])
    if not endpoint.known:
        nearest = choices(endpoint.name, endpoint.venue.rules.endpoints)
        yield (
            f"{costed.bot.name}: {endpoint.name} is not in the tables, so its cost is a cautious "
            f"guess. {nearest}"
        ).strip()


def _queued(costed: Costed, charged: list[Tally]) -> Iterator[str]:
    """A poll of many symbols can fit on average, and still be too much to send at once."""
    bot, call, spends = costed
    rounds = [
        (windows * tally.period_s, windows, tally.period_s)
        for spend, tally in zip(spends, charged, strict=True)
        if spend.growth > 0 and tally.fits and tally.terms.window is not Window.CAP
        if (windows := math.ceil(spend.units * bot.symbol_count / call.batch / tally.ceiling)) > 1
    ]
    if rounds:
        _, windows, period_s = max(rounds)
        yield (
            f"{bot.name}: one round of {call.name} over {bot.symbol_count:,} symbols cannot go at "
            f"once. The governor spreads it over {windows} windows of {spoken(period_s)}."
        )
