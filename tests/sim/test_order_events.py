"""Private streams, amends and the seeded mishaps of trading, on virtual time."""

from collections import Counter
from decimal import Decimal

import pytest

from paceline.sim import BadSetting, Chaos, Frame, Socket
from tests.sim.orders import LIMIT_BUY, ORDERS, last, place
from tests.sim.private import Listener, amend, buy, cancel, is_found, listen_key, signed_params
from tests.sim.streams import EXCHANGES, ask
from tests.simulated import VirtualVenue, signed_request

AMENDING = ("binance", "okx", "bybit")


@pytest.fixture(params=EXCHANGES)
def venue(request):
    return request.param


@pytest.fixture
def world():
    return VirtualVenue()


def best(world, side):
    return tuple(map(Decimal, world.sim.book("ETH/USDT")[side][0]))


def test_a_stream_tells_an_orders_life_and_nothing_from_before(world, venue):
    buy(world, venue, "early")
    listener = Listener(world, venue)

    buy(world, venue, "a1")
    cancel(world, venue, "a1")

    assert listener.updates() == [("a1", "open", 0), ("a1", "canceled", 0)]


def test_another_account_hears_nothing(venue):
    world = VirtualVenue(accounts={"other": "hedger"})
    listener = Listener(world, venue)

    place(world, venue, key="other")

    assert (listener.updates(), world.sim.orders(venue)) == ([], [])
    assert len(world.sim.orders(venue, "hedger")) == 1


def test_a_large_order_rests_and_fills_in_parts_as_the_book_moves(world, venue):
    listener = Listener(world, venue)
    price, size = best(world, "asks")

    buy(world, venue, "a1", price=price, quantity=30 * size)
    updates = listener.updates()
    assert updates == [("a1", "open", 0), ("a1", "open", size)]
    for _ in range(3000):
        updates += listener.updates(0.1)
        if updates[-1][1] == "filled":
            break

    assert updates[-1] == ("a1", "filled", 30 * size)
    assert len(updates) > 3
    assert sum(listener.fill_sizes) == 30 * size == Decimal(world.sim.orders(venue)[0]["filled"])


def test_a_small_resting_order_can_be_made_to_fill_in_parts(world):
    world.sim.set_chaos(Chaos(partial_fills=1))
    listener, (price, size) = Listener(world, "okx"), best(world, "asks")

    buy(world, "okx", "a1", price=price, quantity=size + Decimal("0.0004"))
    listener.updates(20)

    assert listener.fill_sizes[1:] == [Decimal(n) for n in ("0.0002", "0.0001", "0.0001")]


def disturbed_updates(venue, **shares):
    world = VirtualVenue(seed=5)
    listener, updates = Listener(world, venue), []
    world.sim.set_chaos(Chaos(**shares))
    for number in range(40):
        buy(world, venue, f"n{number:02}")
        updates += listener.updates(0.2)
    return [client_id for client_id, _, _ in updates + listener.updates(2)]


def test_events_are_dropped_repeated_and_late_by_the_seed(venue):
    in_order = disturbed_updates(venue)
    late = disturbed_updates(venue, late_events=0.3)

    assert late == disturbed_updates(venue, late_events=0.3) != in_order == sorted(late)
    assert set() < set(disturbed_updates(venue, dropped_events=0.3)) < set(in_order)
    assert set(Counter(disturbed_updates(venue, duplicate_events=0.3)).values()) == {1, 2}


def test_an_unclear_reply_may_or_may_not_have_placed_the_order(world, venue):
    world.sim.set_chaos(Chaos(unclear_replies=1))
    for number in range(30):
        buy(world, venue, f"n{number}")
        world.wait(0.2)

    assert all(arrival.code for arrival in world.sim.arrivals())
    assert 0 < len(world.sim.orders(venue)) < 30
    assert world.sim.report()["violations"] == 0


def test_a_look_up_lags_but_a_cancel_does_not(world, venue):
    world.sim.set_chaos(Chaos(lookup_lag_ms=500))
    buy(world, venue, "a1")
    cancel(world, venue, "a1")
    world.wait(0.499)

    assert not is_found(world, venue, "a1")
    world.wait(0.001)
    assert is_found(world, venue, "a1")
    assert world.sim.orders(venue)[0]["state"] == "canceled"


@pytest.mark.parametrize("venue", AMENDING)
def test_an_amend_changes_an_open_order_only(world, venue):
    buy(world, venue, "a1")
    listener = Listener(world, venue)

    assert amend(world, venue, "a1", "0.5") is None
    assert amend(world, venue, "a1", "0.00001") is not None
    assert listener.updates() == [("a1", "open", 0)]
    assert world.sim.orders(venue)[0]["quantity"] == "0.5"
    cancel(world, venue, "a1")
    assert amend(world, venue, "a1", "0.4") in (-2013, 51503, 170213)


@pytest.mark.parametrize("venue", ["okx", "bybit"])
def test_an_amend_needs_funds_and_trades_if_it_crosses(world, venue):
    buy(world, venue, "a1")

    assert amend(world, venue, "a1", "1000") in (51008, 170131)
    assert amend(world, venue, "a1", "1", price="3500") is None
    assert world.sim.orders(venue)[0]["state"] == "filled"


def test_okx_cancels_on_a_failed_amend_if_asked(world):
    buy(world, "okx", "a1")
    change = {"instId": "ETH-USDT", "clOrdId": "a1", "newSz": "1000", "cxlOnFail": True}

    world.send("POST", "/okx/api/v5/trade/amend-order", change)

    assert world.sim.orders("okx")[0]["state"] == "canceled"


def test_binance_only_reduces_and_renames_unless_told_not_to(world):
    buy(world, "binance", "a1")
    path, order = "/api/v3/order/amend/keepPriority", {"symbol": "ETHUSDT"}

    assert amend(world, "binance", "a1", "2") == amend(world, "binance", "a1", "1") == -2038
    reply = world.signed("PUT", path, **order, origClientOrderId="a1", newQty="0.5").json()
    assert reply["amendedOrder"]["origClientOrderId"] == "a1"
    assert not is_found(world, "binance", "a1")


@pytest.mark.parametrize(
    ("target", "mode", "quantity", "status", "results", "states"),
    [
        ("a1", "STOP_ON_FAILURE", 1, 200, "SUCCESS SUCCESS", "canceled open"),
        ("a1", "STOP_ON_FAILURE", 1000, 409, "SUCCESS FAILURE", "canceled"),
        ("no", "STOP_ON_FAILURE", 1, 400, "FAILURE NOT_ATTEMPTED", "open"),
        ("no", "ALLOW_FAILURE", 1, 409, "FAILURE SUCCESS", "open open"),
    ],
)
def test_cancel_replace_reports_each_leg(world, target, mode, quantity, status, results, states):
    buy(world, "binance", "a1")
    order = LIMIT_BUY | {"timeInForce": "GTC", "quantity": quantity, "cancelReplaceMode": mode}

    reply = world.signed(
        "POST", "/api/v3/order/cancelReplace", **order, cancelOrigClientOrderId=target
    )

    legs = reply.json().get("data") or reply.json()
    assert (reply.status, f"{legs['cancelResult']} {legs['newOrderResult']}") == (status, results)
    assert [order["state"] for order in world.sim.orders("binance")] == states.split()


def test_binance_holds_one_subscription_for_an_account_until_it_is_ended(world):
    listener, method = Listener(world, "binance"), "userDataStream.subscribe.signature"

    again = ask(listener.socket, method=method, params=signed_params(world))
    ended = ask(listener.socket, method="userDataStream.unsubscribe")
    unsigned = ask(listener.socket, method="userDataStream.subscribe", params={"apiKey": "k"})
    buy(world, "binance", "a1")

    assert (again["error"]["code"], ended["status"], unsigned["status"]) == (-2035, 200, 401)
    assert listener.updates() == []


def test_okx_acknowledges_one_connection_too_many_and_then_refuses_it():
    world = VirtualVenue(limits={"okx.ws_channel_connections": 1})
    first, second = Listener(world, "okx"), Listener(world, "okx")

    buy(world, "okx", "a1")

    events = [frame.json()["event"] for frame in second.answer]
    assert events == ["subscribe", "channel-conn-count-error"]
    assert (len(first.updates()), second.updates()) == (1, [])


def test_a_mexc_listen_key_takes_five_connections_and_lasts_an_hour_from_its_renewal(world):
    key = listen_key(world)
    path = f"/mexc/ws?listenKey={key}"
    sockets = [world.dial(path) for _ in range(6)]
    assert [isinstance(socket, Socket) for socket in sockets] == [True] * 5 + [False]
    for socket in sockets[:5]:
        socket.close()

    world.wait(1800)
    world.send("PUT", "/mexc/api/v3/userDataStream", {"listenKey": key})
    world.wait(3599)
    socket = world.dial(path)
    assert socket.poll() == []
    world.wait(1)

    for refused in (socket, world.dial(path)):
        notice, closing = refused.poll()
        assert (notice.data, closing.kind) == (b"Invalid listen key", "close")


def test_mexc_refuses_a_private_channel_without_a_listen_key(world):
    request = {"method": "SUBSCRIPTION", "params": ["spot@private.orders.v3.api.pb"]}

    (reply,) = world.dial("/mexc/ws").receive(Frame.of(request))

    assert reply.json()["msg"].startswith("Not Subscribed")


def test_a_share_above_one_is_refused():
    with pytest.raises(BadSetting, match="late_events"):
        Chaos(late_events=2)


@pytest.mark.parametrize(
    ("venue", "code"), [("binance", -1021), ("bybit", 10002), ("mexc", 700003)]
)
def test_an_order_that_arrives_after_its_window_is_not_placed(world, venue, code):
    request = signed_request("POST", *ORDERS[venue], at_ms=world.now_ms)
    world.wait(5.001)

    world.sim.handle(request)

    assert (last(world).code, world.sim.orders(venue)) == (code, [])


def test_an_okx_amend_that_arrives_after_its_deadline_changes_nothing(world):
    buy(world, "okx", "a1")
    change = {"instId": "ETH-USDT", "clOrdId": "a1", "newSz": "2"}
    request = signed_request("POST", "/okx/api/v5/trade/amend-order", change, at_ms=world.now_ms)
    request.headers["expTime"] = str(world.now_ms + 1000)
    world.wait(10)

    world.sim.handle(request)

    assert (last(world).code, world.sim.orders("okx")[0]["quantity"]) == (50036, "1")
