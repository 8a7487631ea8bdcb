"""WebSocket limits and protocols, on virtual time and then on a real connection."""

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from paceline.sim import Frame, Script, Socket
from tests.sim.orders import BYBIT_BUY, OKX_BUY, ORDERS, last, place
from tests.sim.private import bybit_login, okx_login, signed_params
from tests.sim.streams import ask
from tests.simulated import VirtualVenue, simulator

TICKER = "spot@public.aggre.bookTicker.v3.api.pb@100ms@{}USDT"


def binance_order(world, socket, venue="binance"):
    return ask(socket, id=7, method="order.place", params=signed_params(world, ORDERS[venue][1]))


@pytest.mark.parametrize(
    ("path", "allowed", "window_s", "status"),
    [
        ("/binance/ws", 300, 300, 429),
        ("/binance-usdm/market/ws", 300, 300, 429),
        ("/okx/ws/v5/public", 3, 1, 429),
        ("/bybit/v5/public/spot", 500, 300, 403),
        ("/mexc/ws", 100, 1, 429),
    ],
)
def test_dials_are_limited_for_the_ip(path, allowed, window_s, status):
    world = VirtualVenue()
    assert all(isinstance(world.dial(path), Socket) for _ in range(allowed))

    assert world.dial(path).status == status
    world.wait(window_s)
    assert isinstance(world.dial(path), Socket)
    report = world.sim.report()
    assert (report["violations"], report["socket_violations"]) == (1, 1)


@pytest.mark.parametrize(
    ("path", "allowed"), [("/binance/ws", 5), ("/binance-usdm/public/ws", 10), ("/mexc/ws", 100)]
)
def test_one_frame_too_many_in_a_rolling_second_closes_with_1008(path, allowed):
    world = VirtualVenue()
    socket, neighbour = world.dial(path), world.dial(path)
    for wait_s in (0.9, 1):
        world.wait(wait_s)
        assert [socket.receive(Frame("pong")) for _ in range(allowed)] == [[]] * allowed
    world.wait(0.999)

    (closing,) = socket.receive(Frame("pong"))

    assert (closing.kind, closing.code, socket.closed) == ("close", 1008, True)
    assert neighbour.receive(Frame("pong")) == []
    assert world.sim.report()["violations"] == 1


def test_binance_streams_push_once_a_second_until_unsubscribed():
    world = VirtualVenue()
    socket = world.dial("/binance/stream?streams=btcusdt@ticker")
    assert ask(socket, method="SUBSCRIBE", params=["ethusdt@bookTicker"], id=1) == {
        "result": None,
        "id": 1,
    }

    assert [frame.json()["data"]["s"] for frame in socket.poll()] == ["BTCUSDT", "ETHUSDT"]
    assert socket.poll() == []
    ask(socket, method="UNSUBSCRIBE", params=["btcusdt@ticker"], id=2)
    world.wait(1)
    assert [frame.json()["stream"] for frame in socket.poll()] == ["ethusdt@bookTicker"]
    crowd = [f"coin{number}@ticker" for number in range(1024)]
    assert socket.receive(Frame.of({"method": "SUBSCRIBE", "params": crowd}))[0].code == 1008


def test_futures_streams_need_a_route():
    world = VirtualVenue()

    assert world.dial("/binance-usdm/ws/btcusdt@ticker").status == 404
    assert world.dial("/binance-usdm/public/ws/btcusdt@ticker").poll() == []
    assert world.dial("/binance-usdm/market/ws/btcusdt@ticker").poll()[0].json()["s"] == "BTCUSDT"


@pytest.mark.parametrize("echoes", [True, False])
def test_binance_keeps_only_a_client_that_echoes_its_pings(echoes):
    world = VirtualVenue()
    socket = world.dial("/binance/ws")
    for _ in range(4):
        world.wait(20)
        (frame,) = socket.poll()
        socket.receive(Frame("pong", frame.data if echoes else b""))

    assert frame.kind == ("ping" if echoes else "close")


@pytest.mark.parametrize(
    ("path", "idle_s"),
    [
        ("/okx/ws/v5/public", 30),
        ("/mexc/ws", 30),
        ("/bybit/v5/private", 600),
        ("/bybit/v5/trade?max_active_time=45s", 45),
    ],
)
def test_an_idle_connection_is_cut(path, idle_s):
    world = VirtualVenue()
    socket = world.dial(path)
    world.wait(idle_s - 1)
    assert socket.poll() == []
    world.wait(1)

    assert [frame.kind for frame in socket.poll()] == ["close"]


@pytest.mark.parametrize(
    ("venue", "path", "weight"), [("binance", "ws-api/v3", 2), ("binance-usdm", "ws-fapi/v1", 5)]
)
def test_binance_socket_orders_share_the_counters_of_rest(venue, path, weight):
    world = VirtualVenue(limits={f"{venue}.orders_10s": 2})
    socket = world.dial(f"/{venue}/{path}")
    place(world, venue)

    accepted, refused = (binance_order(world, socket, venue) for _ in range(2))

    assert [limit["count"] for limit in accepted["rateLimits"]] == [weight, 2, 2]
    assert (refused["id"], refused["status"], refused["error"]["code"]) == (7, 429, -1015)
    assert refused["error"]["data"]["retryAfter"] == world.now_ms + 10_000


def test_a_socket_order_can_take_effect_and_never_be_answered():
    world = VirtualVenue()
    socket = world.dial("/binance/ws-api/v3")
    world.sim.script(Script(path="/api/v3/order", lose=True))

    with pytest.raises(IndexError):
        binance_order(world, socket)

    assert (last(world).operation, world.report("binance")["orders"]) == ("order.place", 1)


def test_okx_socket_orders_need_a_login_and_an_instrument_code_and_share_the_counter():
    world = VirtualVenue(limits={"okx.POST:trade/order": 2})
    socket, coded = world.dial("/okx/ws/v5/private"), [OKX_BUY | {"instIdCode": 2}]
    assert ask(socket, op="order", args=coded)["code"] == "60011"
    assert socket.receive(okx_login(world))[0].json()["code"] == "0"
    place(world, "okx")

    replies = [ask(socket, id="a", op="order", args=args) for args in ([OKX_BUY], coded, coded)]

    assert [reply["data"][0]["sCode"] for reply in replies] == ["50014", "0", "50011"]


def test_a_failed_okx_login_closes_the_connection():
    world = VirtualVenue()

    error, closing = world.dial("/okx/ws/v5/private").receive(okx_login(world, "wrong"))

    assert (error.json()["code"], closing.code) == ("60009", 4001)
    assert world.report("okx")["bad_signatures"] == 1


def test_okx_allows_480_requests_an_hour_and_any_number_of_pings():
    socket = VirtualVenue().dial("/okx/ws/v5/public")
    topic = {"channel": "tickers", "instId": "BTC-USDT"}
    assert ask(socket, op="subscribe", args=[topic | {"instId": "NO-PE"}])["code"] == "60018"

    replies = [ask(socket, op="subscribe", args=[topic]) for _ in range(480)]

    assert [reply.get("arg") for reply in replies[:-1]] == [topic] * 479
    assert replies[-1]["code"] == "60014"
    assert socket.receive(Frame("text", b"ping")) == [Frame("text", b"pong")]


def test_bybit_spot_takes_ten_topics_at_a_time():
    world = VirtualVenue(pairs=30)
    socket = world.dial("/bybit/v5/public/spot")
    topics = [f"tickers.COIN{number}USDT" for number in range(10, 21)]

    refused = ask(socket, op="subscribe", req_id="r", args=topics)

    assert (refused["success"], refused["ret_msg"], refused["req_id"]) == (
        False,
        "args size >10",
        "r",
    )
    assert (socket.poll(), last(world).refused_by) == ([], "ws_spot_args")
    assert ask(socket, op="subscribe", args=topics[:10])["success"]
    assert len(socket.poll()) == 10
    assert ask(socket, op="ping")["ret_msg"] == "pong"


def test_bybit_caps_open_market_connections():
    world, path = VirtualVenue(limits={"bybit.ws_connections": 1}), "/bybit/v5/public/spot"
    first = world.dial(path)

    assert world.dial(path).status == 403
    first.close()
    assert isinstance(world.dial(path), Socket)


def test_bybit_socket_orders_share_the_counter_and_carry_its_headers():
    world = VirtualVenue(limits={"bybit.POST:order/create:spot": 2})
    socket = world.dial("/bybit/v5/trade")
    order = {
        "op": "order.create",
        "header": {"X-BAPI-TIMESTAMP": world.now_ms},
        "args": [BYBIT_BUY],
    }
    assert ask(socket, **order)["retCode"] == 10003
    assert bybit_login(world, socket)["retCode"] == 0
    place(world, "bybit")

    replies = [ask(socket, reqId=request_id, **order) for request_id in "aab"]

    assert [reply["retCode"] for reply in replies] == [0, 20006, 10006]
    assert replies[0]["header"]["X-Bapi-Limit-Status"] == "0"


def test_mexc_holds_thirty_subscriptions_and_refuses_with_code_0():
    world = VirtualVenue(pairs=40)
    socket = world.dial("/mexc/ws")
    channels = [TICKER.format(f"COIN{number}") for number in range(10, 41)]

    replies = [ask(socket, method="SUBSCRIPTION", params=[channel]) for channel in channels]

    assert [reply["msg"] for reply in replies[:30]] == channels[:30]
    assert (replies[30]["code"], replies[30]["msg"][:14]) == (0, "Not Subscribed")
    assert [frame.kind for frame in socket.poll()] == ["binary"] * 30
    assert world.report("mexc")["violations"] == 1


def test_a_real_connection_keeps_order_under_jitter_and_its_pongs_are_counted():
    with simulator("--jitter-ms=0-30", "--limit=binance.ws_dials=2") as sim:
        root = sim.url.replace("http", "ws")
        with connect(f"{root}/bybit/v5/public/spot", proxy=None) as socket:
            for number in range(20):
                socket.send(['{"op": "ping", ', f'"req_id": "#{number}#"}}'])
            assert [socket.recv(30).split("#")[1] for _ in range(20)] == list(map(str, range(20)))
        with connect(f"{root}/binance/ws", proxy=None) as socket:
            for _ in range(6):
                socket.pong()
            with pytest.raises(ConnectionClosed, match="1008"):
                socket.recv(30)
        with connect(f"{root}/binance/ws", proxy=None) as socket:
            socket.send("x" * 70_000)
            with pytest.raises(ConnectionClosed):
                socket.recv(30)
        with pytest.raises(InvalidStatus) as refusal:
            connect(f"{root}/binance/ws", proxy=None)

        assert refusal.value.response.status_code == 429
        assert int(refusal.value.response.headers["Retry-After"]) <= 300
        assert (sim.report()["socket_violations"], sim.errors()) == (2, "")
