import asyncio
from typing import NamedTuple

import pytest

from paceline.clock import MILLISECOND
from paceline.net.quote_cache import NoQuote, QuoteCache
from tests.virtual import World


class Quote(NamedTuple):
    key: str
    fetched_ns: int


class Rig:
    def __init__(self, latency_s=0.1, capacity=8, **options):
        self.world, self.fetched, self.answer = World(), [], None
        self._latency_s, self._now_ns = latency_s, self.world.clock.uptime_ns
        self.cache = QuoteCache(
            self._fetch, self._now_ns, ttl_ns=300 * MILLISECOND, capacity=capacity, **options
        )

    async def _fetch(self, key):
        self.fetched.append(key)
        quote = Quote(key, self._now_ns())
        await asyncio.sleep(self._latency_s)
        if isinstance(self.answer, Exception):
            raise self.answer
        return quote if self.answer is None else self.answer

    def get(self, *keys):
        async def together():
            return await asyncio.gather(*map(self.cache.get, keys))

        return self.world.run(together())

    def read_after(self, seconds, key):
        async def later():
            await asyncio.sleep(seconds)
            return self.cache.read(key)

        return self.world.run(later())


def test_a_quote_is_warm_for_its_ttl_and_then_served_stale_while_it_is_fetched_again():
    rig = Rig()
    [first] = rig.get("a")

    assert rig.read_after(0.2, "a") is first
    assert (rig.fetched, rig.cache.states) == (["a"], {"miss": 1, "warm": 1})
    assert rig.read_after(0.001, "a") is rig.read_after(0.05, "a") is first
    assert rig.read_after(0.051, "a").fetched_ns == first.fetched_ns + 301 * MILLISECOND
    assert (rig.fetched, rig.cache.states) == (["a", "a"], {"miss": 1, "warm": 2, "stale": 2})


def test_get_waits_for_a_new_quote_sooner_than_give_a_stale_one():
    rig = Rig()
    [first] = rig.get("a")
    assert rig.get("a") == [first]
    rig.world.wait(0.201)
    assert rig.get("a") != [first]


def test_a_shorter_ttl_fetches_sooner_but_stale_means_what_it_did():
    rig = Rig()
    rig.cache.ttl_ns = 150 * MILLISECOND
    rig.get("a")
    rig.read_after(0.1, "a")
    rig.world.wait(1)

    assert (rig.fetched, rig.cache.states) == (["a", "a"], {"miss": 1, "warm": 1})


def test_a_reply_slower_than_the_ttl_is_stale_on_arrival():
    rig = Rig(latency_s=0.301)
    rig.get("a")
    assert rig.cache.states == {"stale": 1}


def test_nothing_is_revalidated_without_leave():
    rig = Rig(may_revalidate=lambda: False)
    rig.get("a")

    assert rig.read_after(1, "a")
    assert rig.cache.is_abandoned("a")


def test_ten_callers_share_one_fetch_and_cancelling_the_first_disturbs_no_other():
    rig = Rig()

    async def ten():
        callers = [asyncio.create_task(rig.cache.get("a")) for _ in range(10)]
        await asyncio.sleep(0.01)
        callers[0].cancel()
        return await asyncio.gather(*callers[1:])

    answers = rig.world.run(ten())

    assert [answer.key for answer in answers] == ["a"] * 9
    assert rig.fetched == ["a"]
    assert rig.world.run(rig.cache.refresh("a")).fetched_ns > answers[0].fetched_ns


def test_the_least_recently_used_goes_and_no_waiter_is_stranded():
    rig = Rig(capacity=2)

    assert [quote.key for quote in rig.get(*"abcde")] == [*"abcde"]
    assert len(rig.cache) == 2
    rig = Rig(capacity=2, latency_s=0.01)
    for key in "abac":
        rig.get(key)
    assert [key for key in "abc" if rig.cache.read(key)] == ["a", "c"]


def test_an_empty_result_is_neither_cached_nor_counted():
    rig = Rig()
    rig.answer = NoQuote.RATE_LIMIT

    assert rig.get("a", "a") == [NoQuote.RATE_LIMIT] * 2
    assert (len(rig.cache), rig.cache.states) == (0, {})
    rig.answer = None
    assert rig.get("a")[0].key == "a"


def test_a_fetch_that_raises_reaches_its_callers_and_the_next_one_works():
    rig = Rig()
    rig.answer = KeyError()
    with pytest.raises(KeyError):
        rig.get("a")
    rig.answer = None
    assert rig.get("a")[0].key == "a"


def test_prewarming_fills_it_and_counts_nothing():
    rig = Rig()
    rig.world.run(rig.cache.prewarm("ab"))
    rig.get("a", "b")

    assert (rig.fetched, rig.cache.states) == (["a", "b"], {"warm": 2})
