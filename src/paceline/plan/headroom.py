"""How far one bot can grow, under the surge, while the others stay as they are."""

import math
from collections import defaultdict
from typing import NamedTuple

from paceline.plan.budget import TOLERANCE, Tally
from paceline.plan.workload import Bot


class Headroom(NamedTuple):
    bot: Bot
    #: None if no limit bounds it, and 0 if no number fits.
    most_symbols: int | None
    most_copies: int | None


class _Use(NamedTuple):
    """One bot's usage of a counter, by how it grows with the bot's symbols."""

    tally: Tally
    growing: float
    fixed: float
    thinning: float

    @property
    def own(self) -> float:
        return self.growing + self.fixed + self.thinning

    @property
    def others(self) -> float:
        return self.tally.in_surge - self.own

    @property
    def room(self) -> float:
        # Half, so that a bot which takes all of it still fits after rounding.
        return self.tally.ceiling * (1 + TOLERANCE / 2) - self.others

    def fits_with(self, times: float) -> bool:
        own = self.growing * times + self.fixed + self.thinning / times
        return self.tally.has_room_for(self.others + own)


def headroom(bots: tuple[Bot, ...], tallies: list[Tally]) -> list[Headroom]:
    uses: dict[Bot, list[_Use]] = defaultdict(list)
    for tally in tallies:
        by_bot: dict[Bot, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for spend in tally.spends:
            by_bot[spend.bot][spend.growth] += tally.surging(spend)
        for bot, by_growth in by_bot.items():
            uses[bot].append(_Use(tally, by_growth[1], by_growth[0], by_growth[-1]))
    return [
        Headroom(bot, _most_symbols(bot, uses[bot]), _most_copies(bot, uses[bot])) for bot in bots
    ]


def _most_symbols(bot: Bot, uses: list[_Use]) -> int | None:
    times = min(((u.room - u.fixed) / u.growing for u in uses if u.growing), default=None)
    if times is None:
        return None if all(use.fits_with(1 / TOLERANCE) for use in uses) else 0
    most = math.floor(bot.symbol_count * times)
    # Fewer symbols would not help a counter that is still full: they concentrate the orders.
    return most if most > 0 and all(use.fits_with(most / bot.symbol_count) for use in uses) else 0


def _most_copies(bot: Bot, uses: list[_Use]) -> int | None:
    if any(spend.bot is bot for use in uses for spend in use.tally.too_large):
        return 0
    times = min((use.room / use.own for use in uses if use.own), default=None)
    return None if times is None else max(0, math.floor(bot.copies * times))
