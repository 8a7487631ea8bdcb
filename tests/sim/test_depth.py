"""Depth streams and their faults, on virtual time."""

import msgspec
import pytest

from paceline.sim import BadSetting, Disturbance, Frame, Request, Socket
from tests.sim.streams import DEPTH_STREAMS, EXCHANGES, Follower, Gap, ask, read_depth
from tests.simulated import VirtualVenue


@pytest.fixture(params=EXCHANGES)
def follower(request):
    follower = Follower(VirtualVenue(), request.param)
    follower.follow(2)
    return follower


def disturb(follower, kind, **details):
    follower.world.sim.disturb(Disturbance(kind, follower.venue, "BTC/USDT", **details))


def test_a_followed_book_is_the_true_one_at_any_pace(follower):
    for seconds in [0.1] * 200 + [0.03, 0.35, 2, 9]:
        follower.follow(seconds=seconds)
        assert follower.top() == follower.truth()


@pytest.mark.parametrize(("venue", "depth"), [("okx", 400), ("bybit", 50)])
def test_a_stream_of_limited_depth_holds_exactly_that_many_levels(venue, depth):
    follower = Follower(VirtualVenue(), venue)

    follower.follow(100, seconds=0.3)
    follower.follow(seconds=3600)

    assert follower.top(5000) == follower.truth(depth)


def test_a_binance_event_fits_a_snapshot_taken_in_its_middle():
    slow = {"method": "SUBSCRIBE", "params": ["btcusdt@depth"]}
    follower = Follower(VirtualVenue(), "binance", slow)
    for _ in range(20):
        assert follower.frames(0.4) == []
        follower.fetch_snapshot()
        follower.follow(seconds=0.6)
        assert follower.top() == follower.truth()


def test_a_skipped_frame_is_a_gap(follower):
    disturb(follower, "skip")

    assert follower.frames() == []
    with pytest.raises(Gap):
        follower.follow()


def test_a_frame_can_come_twice(follower):
    disturb(follower, "duplicate")

    first, second = follower.frames()

    assert first == second
    assert len(follower.frames()) == 1


def test_a_frozen_topic_is_silent_on_a_live_connection_and_then_resumes(follower):
    disturb(follower, "freeze", seconds=3)

    assert (follower.frames(2.9), follower.socket.closed) == ([], False)
    follower.follow()
    assert follower.top() == follower.truth()


def test_a_delayed_topic_shows_the_past(follower):
    disturb(follower, "delay", seconds=60, delay_ms=5000)
    follower.follow()
    past = follower.truth()

    follower.follow(50)

    assert follower.top() == past != follower.truth()


def test_a_quiet_market_sends_nothing_and_keeps_its_sequence(follower):
    disturb(follower, "quiet", seconds=10)

    assert (follower.frames(10), follower.top()) == ([], follower.truth())
    follower.follow(3)
    assert follower.top() == follower.truth()


def test_okx_repeats_its_sequence_id_after_a_quiet_minute():
    follower = Follower(VirtualVenue(), "okx")
    follower.follow()
    disturb(follower, "quiet", seconds=100)
    for _ in range(2):
        assert follower.frames(20) == []
        follower.socket.receive(Frame("text", b"ping"))

    (frame,) = follower.frames(20)

    assert read_depth("okx", frame) == (follower.last_id, follower.last_id, [], [])
    assert frame.json()["data"][0]["checksum"] == 0


def test_bybit_repeats_an_unchanged_top_of_book_after_three_seconds():
    best = {"op": "subscribe", "args": ["orderbook.1.BTCUSDT"]}
    follower = Follower(VirtualVenue(), "bybit", best)
    (first,) = follower.frames()
    disturb(follower, "quiet", seconds=100)

    assert follower.frames(2.9) == []
    assert [frame.json()["data"] for frame in follower.frames()] == [first.json()["data"]]


def test_a_crossed_book_keeps_its_sequence_and_heals(follower):
    disturb(follower, "cross", seconds=5)
    for _ in range(49):
        follower.follow()
        bids, asks = follower.top()
        assert bids[0][0] > asks[0][0]

    follower.follow()

    assert follower.top() == follower.truth()


def test_junk_comes_between_sound_frames(follower):
    disturb(follower, "malformed")
    disturb(follower, "oversized", size=100_000)

    malformed, oversized, sound = follower.frames()

    with pytest.raises((msgspec.DecodeError, StopIteration)):
        read_depth(follower.venue, malformed)
    assert len(oversized.data) == 100_000
    follower.apply(*read_depth(follower.venue, sound))
    assert follower.top() == follower.truth()


def test_a_fault_spares_other_topics(follower):
    follower.world.sim.disturb(Disturbance("skip", match="ETHUSDT"))
    follower.world.sim.disturb(Disturbance("skip", venue="binance-usdm"))

    assert len(follower.frames()) == 1


def test_connections_are_dropped_and_handshakes_refused_for_a_time(follower):
    world, path = follower.world, DEPTH_STREAMS[follower.venue][0]
    world.sim.disturb(Disturbance("drop"))
    world.sim.disturb(Disturbance("refuse_dials", seconds=120))

    assert [(frame.kind, frame.code) for frame in follower.frames(119)] == [("close", 1006)]
    assert world.dial(path).status == 503
    world.wait(1)
    assert isinstance(world.dial(path), Socket)
    assert world.sim.report()["violations"] == 0


@pytest.mark.parametrize(("venue", "words"), [("binance", b"serverShutdown"), ("okx", b"64008")])
def test_a_restart_is_announced(venue, words):
    follower = Follower(VirtualVenue(), venue)
    follower.world.sim.disturb(Disturbance("restart", seconds=5))

    assert words in follower.frames()[0].data
    assert follower.frames(5)[-1].kind == "close"


@pytest.mark.parametrize("venue", EXCHANGES)
def test_a_refused_subscription_is_silent_and_may_be_tried_again(venue):
    world = VirtualVenue()
    world.sim.disturb(Disturbance("refuse_subscription"))
    follower = Follower(world, venue)

    assert follower.frames() == []
    assert ask(follower.socket, **DEPTH_STREAMS[venue][1]) != follower.acknowledgement
    assert follower.frames() != []


def test_bybit_refuses_an_unknown_depth_and_a_topic_that_is_held():
    socket = Follower(VirtualVenue(), "bybit").socket

    replies = [ask(socket, op="subscribe", args=[f"orderbook.{n}.BTCUSDT"]) for n in (500, 50)]

    assert [reply["ret_msg"].split(",")[0] for reply in replies] == [
        "error:handler not found",
        "error:already subscribed",
    ]


def test_the_true_book_of_the_past_outlasts_a_quiet_spell():
    world = VirtualVenue()
    then = world.sim.book("ETH-USDT")
    world.wait(5)
    world.sim.disturb(Disturbance("quiet", seconds=60))
    world.wait(30)
    world.sim.calm()
    held = world.sim.book("ETHUSDT")["update_id"]
    world.wait(0.1)

    assert world.sim.book("ETHUSDT", at_ms=then["time_ms"]) == then
    assert world.sim.book("ETHUSDT")["update_id"] == held + 3


def test_one_request_can_be_stalled_on_its_way():
    sim, order = VirtualVenue().sim, Request("POST", "/okx/api/v5/trade/order")
    sim.disturb(Disturbance("stall", "okx", "trade/order", delay_ms=10_000))

    assert [sim.transit_ns(request) for request in (None, order, order)] == [0, 10**10, 0]


@pytest.mark.parametrize(
    "details", [{"kind": "melt"}, {"kind": "freeze"}, {"kind": "skip", "count": 0}]
)
def test_a_senseless_fault_is_refused(details):
    with pytest.raises(BadSetting):
        Disturbance(**details)
