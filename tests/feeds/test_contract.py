"""What every venue's books promise."""

import pytest

import paceline
from paceline import NoPrice
from tests.feeds.rig import BTC, SOL, VENUES, Rig
from tests.virtual import World


@pytest.fixture(params=VENUES)
def rig(request):
    """Two valid books. Whatever the test does, none is ever announced valid and wrong."""
    rig = Rig(request.param, [SOL, BTC])
    rig.ready(BTC)
    rig.book = rig.ready(SOL)
    rig.heard, wrong = [], []

    def audit(book):
        rig.heard.append((book.symbol, book.reason))
        if book.valid and not rig.is_true(book, 6):
            wrong.append(rig.world.now)

    rig.books.listen(audit)
    yield rig
    assert (wrong, rig.world.violations) == ([], 0)


def test_books_follow_the_venue_on_one_connection(rig):
    rig.world.wait(25)

    assert all(rig.is_true(book) for book in rig.books)
    assert {reason for _, reason in rig.heard} == {None}
    assert len(rig.heard) > 400
    assert len(rig.links.dialled_at) == 1


def test_a_missed_update_is_announced_at_once_and_repaired(rig):
    rig.disturb("skip", SOL)
    rig.world.wait(2)

    assert next(each for each in rig.heard if each[1] is not None) == (SOL, NoPrice.GAPPED)
    assert rig.is_true(rig.book)
    assert all(reason is None for symbol, reason in rig.heard if symbol == BTC)
    assert len(rig.links.dialled_at) == 1


@pytest.mark.parametrize(("fault", "count"), [("duplicate", 3), ("malformed", 12)])
def test_bad_frames_neither_end_the_feed_nor_corrupt_a_book(rig, fault, count):
    rig.disturb(fault, SOL, count=count)
    rig.world.wait(25)

    assert rig.is_true(rig.book)
    assert len(rig.links.dialled_at) == 1


def test_a_crossed_book_gives_no_price_until_it_is_sound(rig):
    rig.disturb("cross", SOL, seconds=1)
    rig.world.wait(0.5)
    assert rig.book.vwap("buy", 1) is NoPrice.CROSSED

    rig.world.wait(3)
    assert rig.is_true(rig.book)


def test_a_dropped_connection_ends_prices_in_the_same_instant(rig):
    rig.do(rig.links.cut)
    assert [book.top() for book in rig.books] == [NoPrice.DISCONNECTED] * 2
    assert rig.heard[-2:] == [(SOL, NoPrice.DISCONNECTED), (BTC, NoPrice.DISCONNECTED)]

    rig.world.wait(2)
    assert all(rig.is_true(book) for book in rig.books)


def test_an_announced_restart_is_survived(rig):
    rig.disturb("restart", seconds=1)
    rig.world.wait(4)

    assert len(rig.links.dialled_at) == 2
    assert rig.is_true(rig.book)


def test_a_frozen_topic_is_unusable_though_pings_are_answered(rig):
    rig.disturb("freeze", SOL, seconds=30)
    rig.world.wait(3)
    assert rig.book.vwap("sell", 1) is NoPrice.STALE

    assert None not in rig.reasons(rig.book, 26)
    assert rig.book.age_ms > 28_000
    assert rig.is_true(rig.books[BTC])
    assert len(rig.links.dialled_at) == 1
    assert rig.is_true(rig.ready())


def test_a_topic_that_is_five_seconds_late_is_unusable(rig):
    rig.disturb("delay", SOL, seconds=25, delay_ms=5000)
    rig.world.wait(3)

    assert None not in rig.reasons(rig.book, 20)
    assert rig.book.age_ms >= 5000
    assert rig.is_true(rig.ready())


def test_a_quiet_market_stays_valid_and_causes_no_redial(rig):
    rig.disturb("quiet", seconds=200)
    subscriptions = [text for text in rig.links.sent if "USDT" in text.upper()]
    rig.world.wait(130)

    assert set(rig.reasons(rig.book, 5)) == {reason for _, reason in rig.heard} == {None}
    assert [text for text in rig.links.sent if "USDT" in text.upper()] == subscriptions
    assert len(rig.links.dialled_at) == 1


def test_a_refused_subscription_is_surfaced_and_tried_again(rig):
    rig.disturb("refuse_subscription", "ETH")

    with pytest.raises(paceline.NoBook, match=r"gave no book for ETH/USDT: refused \(.+\)"):
        rig.ready("ETH/USDT")

    rig.world.wait(3)
    assert rig.is_true(rig.books["ETH/USDT"])


@pytest.mark.parametrize("venue", VENUES)
def test_an_unlisted_symbol_does_not_take_its_neighbours_down(venue):
    rig = Rig(venue, [SOL, "NOPE/USDT", BTC])
    rig.world.wait(10)

    assert [book.reason for book in rig.books] == [None, NoPrice.REFUSED, None]


@pytest.mark.parametrize("venue", VENUES)
def test_a_market_that_is_quiet_from_the_start_gives_a_price(venue):
    rig = Rig(venue)
    rig.disturb("quiet", seconds=60)

    assert rig.is_true(rig.ready(timeout=4))


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize("skew_ms", [-20_000, 20_000])
def test_lag_is_measured_by_the_venues_clock(venue, skew_ms):
    rig = Rig(venue, world=World(skew_ms=skew_ms), max_age=10)
    book = rig.ready()
    rig.world.wall_error_ns = 3600 * 10**9
    rig.world.wait(1)
    assert (book.valid, book.lag_ms < 60) == (True, True)

    rig.disturb("delay", seconds=9, delay_ms=1500)
    rig.world.wait(3)
    assert book.reason is NoPrice.LATE
    assert book.lag_ms == pytest.approx(1500, abs=110)
