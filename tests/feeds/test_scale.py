"""Many books and many bots, inside the venues' limits."""

import json

import pytest

from paceline import NoPrice
from tests.feeds.rig import SOL, VENUES, Rig, listed
from tests.virtual import ORDER, World


def many(venue, count, **options):
    """Quiet markets, so that the time goes on subscribing and not on updates."""
    rig = Rig(venue, listed(count), World(pairs=count), poll_s=0.5, **options)
    rig.disturb("quiet", seconds=3600)
    return rig


def all_ready(rig, timeout=300):
    return all(rig.ready(book.symbol, timeout).valid for book in rig.books)


def test_two_hundred_deep_snapshots_spread_out_and_never_delay_a_cancel():
    rig = many("binance", 200)
    world = rig.world

    for _ in ("cold start", "after a drop"):
        started = world.now
        world.wait(20)
        with rig.governor.permit("binance", "DELETE", ORDER, base_url="http://127.0.0.1:1") as p:
            assert p.queued_ns == 0
        assert all_ready(rig)
        snapshots = world.arrivals(started, weight=50)
        assert len(snapshots) == 200
        assert len({arrival.time_ns // (60 * 10**9) for arrival in snapshots}) > 1
        rig.do(rig.links.cut)

    assert world.violations == 0


def test_three_hundred_streams_added_one_by_one_are_never_closed_for_too_many_messages():
    rig = Rig("binance", (), World(pairs=300), poll_s=0.5, depth=100)
    rig.disturb("quiet", seconds=3600)
    for symbol in listed(300):
        rig.do(rig.books.add, symbol)
        rig.world.wait(0.02)
    assert all_ready(rig)

    rig.do(rig.links.cut)

    assert all_ready(rig)
    assert (len(rig.links.dialled_at), rig.world.violations) == (4, 0)


def test_bybit_resubscribes_in_tens_and_surfaces_a_refusal():
    symbols = listed(30)
    rig = Rig("bybit", (), World(pairs=30), poll_s=0.5)
    for symbol in symbols:
        rig.ready(symbol)
    rig.links.sent.clear()
    rig.disturb("refuse_subscription", symbols[17], count=1000)

    rig.do(rig.links.cut)
    rig.world.wait(3)

    assert max(len(json.loads(text)["args"]) for text in rig.links.sent) == 10
    troubled = {book.symbol: book.reason for book in rig.books if not book.valid}
    assert (troubled, rig.world.violations) == ({symbols[17]: NoPrice.REFUSED}, 0)


@pytest.mark.parametrize(("venue", "connections"), [*zip(VENUES, (1, 1, 3, 3), strict=True)])
def test_many_quiet_books_stay_valid_for_a_few_calls(venue, connections):
    rig = many(venue, 70, depth=100)
    assert all_ready(rig)
    rig.world.wait(5)
    lapses, calls = [], len(rig.http.urls)
    rig.books.listen(lambda book: book.valid or lapses.append(book.symbol))

    rig.world.wait(60)

    assert (lapses, rig.world.violations, len(rig.links.open)) == ([], 0, connections)
    assert len(rig.http.urls) - calls < 75


def test_twenty_bots_shut_out_for_two_minutes_come_back_apart_and_under_the_cap():
    world = World()
    rigs = [Rig("binance", world=world, seed=seed, poll_s=1, depth=100) for seed in range(20)]
    rigs[0].disturb("quiet", seconds=3600)
    world.wait(5)
    rigs[0].disturb("refuse_dials", seconds=120)
    for rig in rigs:
        rig.do(rig.links.cut)

    world.wait(160)

    assert all(rig.books[SOL].valid for rig in rigs)
    assert len({round(rig.links.dialled_at[-1]) for rig in rigs}) > 10
    assert sum(len(rig.links.dialled_at) for rig in rigs) < 300
    assert world.violations == 0
