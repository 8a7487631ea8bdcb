"""Other ways for a bot to get what one of its calls gets."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from paceline.ledger import Lane
from paceline.plan.pricing import priced
from paceline.plan.times import spoken
from paceline.plan.vocabulary import Dialect, vocabulary
from paceline.plan.workload import Bot, Call, is_trading
from paceline.rules import Rulebook
from paceline.rules.costs import units_of
from paceline.rules.schema import CostRule


class Alternative(NamedTuple):
    kind: str
    advice: str
    calls: tuple[Call, ...]


def alternatives(rules: Rulebook, bot: Bot, call: Call) -> Iterator[Alternative]:
    dialect = vocabulary().venues.get(bot.venue)
    if dialect and call.word in dialect.calls:
        # Of a running bot we know neither the interval of a poll nor the size of a batch.
        if not call.observed:
            yield from _bulk(dialect, bot, call)
            yield from _batch(dialect, bot, call)
        yield from _stream(dialect, bot, call)
    if call.word or not call.observed:
        yield from _smaller(rules, bot, call)


def slower(call: Call, lane: Lane, times: float) -> Alternative:
    """The call at no more than *times* its rate, as a round figure."""
    if call.observed:
        share = _two_digits(times, math.floor)
        rate, advice = call.rate * share, f"make only {100 * share:g}% of these calls"
    elif is_trading(lane):
        rate = _two_digits(call.rate * times, math.floor)
        advice = f"send {rate:g} a second, not {call.rate:.3g}"
    else:
        interval = _two_digits(1 / (call.rate * times), math.ceil)
        rate, advice = 1 / interval, f"poll every {spoken(interval)}, not {spoken(1 / call.rate)}"
    return Alternative("slower", advice, (replace(call, rate=rate),))


def _two_digits(value: float, rounding: Callable[[float], int]) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return round(rounding(round(value / step, 9)) * step, 12)


def _bulk(dialect: Dialect, bot: Bot, call: Call) -> Iterator[Alternative]:
    words = vocabulary().words
    for word in words[call.word].instead:
        if word in dialect.calls:
            gives = f" ({words[word].gives})" if words[word].gives else ""
            request = dialect.request(word, bot.market)
            bulk = Call(word, request, call.rate, per_symbol=False, word=word)
            yield Alternative("bulk", f"one {word} call for all symbols{gives}", (bulk,))


def _batch(dialect: Dialect, bot: Bot, call: Call) -> Iterator[Alternative]:
    if (most := dialect.calls[call.word].most) > call.batch:
        request = call.request.sent_to(dialect.calls[call.word].batch)
        batched = replace(call, request=request, batch=most)
        yield Alternative("batch", f"send them in batches of {most}", (batched,))
        if dialect.batches_add_room and call.batch == 1:
            halves = tuple(replace(each, rate=call.rate / 2) for each in (call, batched))
            yield Alternative("batch", f"send half of them in batches of {most}", halves)


def _stream(dialect: Dialect, bot: Bot, call: Call) -> Iterator[Alternative]:
    if method := vocabulary().words[call.word].stream:
        most = dialect.streams_per_connection
        one_each = call.request.names_symbol and not vocabulary().words[call.word].private
        connections = math.ceil(bot.symbol_count / most) if most and one_each else 1
        over = f", over {connections} connections" if connections > 1 else ""
        yield Alternative("stream", f"stream it ({method} in ccxt.pro){over}", ())


def _smaller(rules: Rulebook, bot: Bot, call: Call) -> Iterator[Alternative]:
    """The largest size in the next cheaper tier."""
    endpoint, _ = priced(rules, bot, call, bot.symbols[0])
    _, params = call.request.for_symbol(bot.symbols[0])
    for limit, cost in endpoint.rule.costs.items():
        if isinstance(cost, CostRule) and not cost.count:
            now = (
                round(call.observed.costs.get(limit, 0))
                if call.observed
                else units_of(cost, params)
            )
            if size := max((size for size, units in cost.up_to if units < now), default=0):
                word = vocabulary().words.get(call.word)
                smaller = replace(
                    call, request=call.request.with_param(cost.by, size), observed=None
                )
                name = (word and word.sized_by) or cost.by
                yield Alternative("tier", f"ask for {name} {size}", (smaller,))
