"""pybit, python-binance and python-okx each trade and read a stream, over real sockets."""

import asyncio
import json
import queue

import pytest
import websockets
from binance import AsyncClient, BinanceSocketManager
from binance.ws.reconnecting_websocket import ReconnectingWebsocket
from okx.Trade import TradeAPI
from okx.websocket.WsPrivateAsync import WsPrivateAsync
from pybit import unified_trading

from tests.sim.orders import BYBIT_BUY, OKX_BUY
from tests.simulated import simulator

PATIENCE_S = 60


@pytest.fixture(scope="module")
def sim():
    # pybit notes a subscription only after sending it, so an instant answer would confuse it.
    with simulator("--delay-ms=40") as process:
        yield process
        assert (process.errors(), process.report()["violations"]) == ("", 0)


def socket_root(sim):
    return sim.url.replace("http", "ws", 1)


def test_pybit(sim, monkeypatch):
    monkeypatch.setattr(unified_trading, "PRIVATE_WSS", f"{socket_root(sim)}/bybit/v5/private")
    keys, messages = {"api_key": "testkey", "api_secret": "testsecret"}, queue.Queue()
    session = unified_trading.HTTP(**keys)
    session.endpoint = f"{sim.url}/bybit"
    stream = unified_trading.WebSocket("private", testnet=False, private_auth_expire=30, **keys)
    try:
        stream.order_stream(messages.put)
        while not any(arrival["operation"] == "subscribe" for arrival in sim.arrivals()):
            assert stream.is_connected()
        ids = session.place_order(**BYBIT_BUY)["result"]
        order = {"category": "spot", "symbol": "ETHUSDT", "orderId": ids["orderId"]}
        session.amend_batch_order(category="spot", request=[order | {"price": "2001"}])
        session.cancel_order(**order)
        updates = [messages.get(timeout=PATIENCE_S)["data"][0] for _ in range(3)]
    finally:
        stream.exit()

    assert [(update["orderStatus"], update["price"]) for update in updates] == [
        ("New", "2000"),
        ("New", "2001"),
        ("Cancelled", "2001"),
    ]


def test_python_binance(sim, monkeypatch):
    # The SDK closes a stream only once a read has timed out, which takes 10 s by default.
    monkeypatch.setattr(ReconnectingWebsocket, "TIMEOUT", 2)

    class Client(AsyncClient):
        API_URL = f"{sim.url}/binance/api"
        WS_API_URL = f"{socket_root(sim)}/binance/ws-api/v3"

    class Sockets(BinanceSocketManager):
        STREAM_URL = f"{socket_root(sim)}/binance/"

    async def trade():
        client = Client("testkey", "testsecret")
        sockets = Sockets(client)
        try:
            async with asyncio.timeout(PATIENCE_S), sockets.user_socket() as reports:
                order = await client.order_market_buy(symbol="ETHUSDT", quantity="0.01")
                events = [await reports.recv() for _ in range(2)]
                async with sockets.depth_socket("ETHUSDT", interval=100) as depth:
                    return order, events, [await depth.recv() for _ in range(2)]
        finally:
            await client.close_connection()

    order, events, (first, second) = asyncio.run(trade())

    assert [(event["i"], event["X"]) for event in events] == [
        (order["orderId"], "NEW"),
        (order["orderId"], "FILLED"),
    ]
    assert second["U"] == first["u"] + 1


def test_python_okx(sim, monkeypatch):
    # The SDK always asks for TLS, which the simulator does not speak.
    connect = websockets.connect
    monkeypatch.setattr(websockets, "connect", lambda url, ssl: connect(url, proxy=None))

    async def trade():
        messages = asyncio.Queue()
        stream = WsPrivateAsync("k", "p", "testsecret", f"{socket_root(sim)}/okx/ws/v5/private")
        async with asyncio.timeout(PATIENCE_S):
            await stream.start()
            await stream.login()
            topic = {"channel": "orders", "instType": "SPOT"}
            await stream.send("subscribe", [topic], lambda m: messages.put_nowait(json.loads(m)))
            while (await messages.get())["event"] != "channel-conn-count":
                pass
            with TradeAPI("k", "testsecret", "p", flag="0", domain=f"{sim.url}/okx") as api:
                order = api.place_order(**OKX_BUY)["data"][0]
                change = {
                    "instId": "ETH-USDT",
                    "ordId": order["ordId"],
                    "newSz": "2",
                    "reqId": "r1",
                }
                api.amend_multiple_orders([change])
            updates = [(await messages.get())["data"][0] for _ in range(2)]
            await stream.stop()
        return order, updates

    order, updates = asyncio.run(trade())

    assert [(update["ordId"], update["sz"], update["reqId"]) for update in updates] == [
        (order["ordId"], "1", ""),
        (order["ordId"], "2", "r1"),
    ]
