"""A plan as one JSON document."""

from typing import Any

from paceline.plan.budget import Tally
from paceline.plan.planner import Plan
from paceline.plan.savings import Saving
from paceline.plan.workload import AS_MEASURED, Bot


def as_document(plan: Plan) -> dict[str, Any]:
    surge = plan.workload.surge
    return {
        "fits": plan.fits,
        "fits_at_rest": plan.fits_at_rest,
        "surge": {"orders": surge.orders, "polls": surge.polls, "lasts_s": surge.lasts_s},
        "binding": _identity(plan.tallies[0]) if plan.tallies else None,
        "counters": [_counter(each) for each in plan.tallies],
        "bots": [
            {
                "name": bot.name,
                "venue": bot.venue,
                "count": bot.copies,
                "measured": bot.is_measured,
                "symbols": _symbols(bot, bot.symbol_count),
                "most_bots": most_copies,
                "most_symbols": _symbols(bot, most_symbols),
            }
            for bot, most_symbols, most_copies in plan.headroom
        ],
        "savings": [_saving(each) for each in plan.savings],
        "notes": plan.notes,
    }


def _symbols(bot: Bot, count: int | None) -> float | None:
    """For a running bot, as a multiple of those that it has."""
    return count / AS_MEASURED if count and bot.is_measured else count


def _identity(tally: Tally) -> dict[str, str]:
    venue, limit, owner, part = tally.key
    scope = tally.rule.scope
    return {"venue": venue.name, "limit": limit, "scope": scope, "owner": owner, "part": part}


def _counter(tally: Tally) -> dict[str, Any]:
    capacity = tally.terms.capacity
    return {
        **_identity(tally),
        "capacity": capacity,
        "period_s": tally.period_s,
        "lane": str(tally.lane),
        "ceiling": round(tally.ceiling, 6),
        "at_rest": round(tally.at_rest, 6),
        "in_surge": round(tally.in_surge, 6),
        "share_at_rest": round(tally.at_rest / capacity, 6),
        "share_in_surge": round(tally.in_surge / capacity, 6),
        "fits": tally.fits,
        "too_large": [{"bot": spend.bot.name, "call": spend.call} for spend in tally.too_large],
        "spenders": [
            {"bot": bot, "call": call, "in_surge": round(usage, 6)}
            for (bot, call), usage in tally.spenders()
        ],
    }


def _saving(saving: Saving) -> dict[str, Any]:
    return {
        "bot": saving.bot,
        "call": saving.call,
        "kind": saving.kind,
        "advice": saving.advice,
        "counter": _identity(saving.before),
        "before": round(saving.before.in_surge, 6),
        "after": round(saving.after, 6),
        "plan_fits": saving.plan_fits,
    }
