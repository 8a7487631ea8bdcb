"""Trading ETH/USDT, and listening to the result, in each venue's terms."""

import base64
from decimal import Decimal

from paceline.sim import Frame
from tests.sim.orders import last, place
from tests.sim.streams import ask, protobuf_fields
from tests.simulated import digest

# What each venue calls a new order's client id, quantity and price
_TERMS = {
    "binance": ("newClientOrderId", "quantity", "price"),
    "okx": ("clOrdId", "sz", "px"),
    "bybit": ("orderLinkId", "qty", "price"),
    "mexc": ("newClientOrderId", "quantity", "price"),
}
_CANCELS = {"okx": "POST /api/v5/trade/cancel-order", "bybit": "POST /v5/order/cancel"}
_QUERIES = {"okx": "GET /api/v5/trade/order", "bybit": "GET /v5/order/realtime"}
_STATES = {
    **dict.fromkeys(("new", "live", "partially_filled", "partiallyfilled", "1", "3"), "open"),
    **dict.fromkeys(("canceled", "cancelled", "4"), "canceled"),
    **dict.fromkeys(("filled", "2"), "filled"),
}


def buy(world, venue, client_id, quantity=1, price=2000):
    return place(
        world, venue, zip(_TERMS[venue], (client_id, str(quantity), str(price)), strict=True)
    )


def _about(world, venue, route, client_id, **more):
    names = {
        "okx": {"instId": "ETH-USDT", "clOrdId": client_id},
        "bybit": {"category": "spot", "symbol": "ETHUSDT", "orderLinkId": client_id},
    }.get(venue, {"symbol": "ETHUSDT", "origClientOrderId": client_id})
    method, path = route.split()
    return world.send(method, f"/{venue}{path}", names | more)


def cancel(world, venue, client_id):
    keeps_id = {"newClientOrderId": client_id} if venue == "binance" else {}
    return _about(world, venue, _CANCELS.get(venue, "DELETE /api/v3/order"), client_id, **keeps_id)


def is_found(world, venue, client_id):
    reply = _about(world, venue, _QUERIES.get(venue, "GET /api/v3/order"), client_id)
    return f'"{client_id}"'.encode() in reply.body


def amend(world, venue, client_id, quantity, price=None):
    """The error code, if any."""
    route, changes = {
        "binance": (
            "PUT /api/v3/order/amend/keepPriority",
            {"newQty": quantity, "newClientOrderId": client_id},
        ),
        "okx": ("POST /api/v5/trade/amend-order", {"newSz": quantity, "newPx": price}),
        "bybit": ("POST /v5/order/amend", {"qty": quantity, "price": price}),
    }[venue]
    _about(world, venue, route, client_id, **changes)
    return last(world).code


def signed_params(world, params=(), sign=lambda payload: digest(payload).hex()):
    """For Binance's WebSocket API."""
    params = {**dict(params), "apiKey": "testkey", "timestamp": world.now_ms}
    payload = "&".join(f"{name}={params[name]}" for name in sorted(params))
    return params | {"signature": sign(payload)}


def okx_login(world, secret="testsecret"):
    stamp = str(world.now_ms // 1000)
    sign = base64.b64encode(digest(f"{stamp}GET/users/self/verify", secret)).decode()
    args = {"apiKey": "k", "passphrase": "p", "timestamp": stamp, "sign": sign}
    return Frame.of({"op": "login", "args": [args]})


def bybit_login(world, socket):
    expires = world.now_ms + 1000
    return ask(socket, op="auth", args=["k", expires, digest(f"GET/realtime{expires}").hex()])


def listen_key(world):
    return world.send("POST", "/mexc/api/v3/userDataStream").json()["listenKey"]


class Listener:
    """A logged-in connection that has subscribed to orders and fills."""

    def __init__(self, world, venue):
        self.world, self.venue, self.fill_sizes = world, venue, []
        if venue == "binance":
            self.socket = world.dial("/binance/ws-api/v3")
            method = "userDataStream.subscribe.signature"
            request = {"id": 1, "method": method, "params": signed_params(world)}
        elif venue == "okx":
            self.socket = world.dial("/okx/ws/v5/private")
            self.socket.receive(okx_login(world))
            request = {"op": "subscribe", "args": [{"channel": "orders", "instType": "SPOT"}]}
        elif venue == "bybit":
            self.socket = world.dial("/bybit/v5/private")
            bybit_login(world, self.socket)
            request = {"op": "subscribe", "args": ["order", "execution"]}
        else:
            self.socket = world.dial(f"/mexc/ws?listenKey={listen_key(world)}")
            channels = [f"spot@private.{name}.v3.api.pb" for name in ("orders", "deals")]
            request = {"method": "SUBSCRIPTION", "params": channels}
        self.answer = self.socket.receive(Frame.of(request))

    def updates(self, seconds=0):
        """The client id, the state and the filled quantity in each order event that has come."""
        self.world.wait(seconds)
        updates = []
        for frame in self.socket.poll():
            if frame.kind == "ping":
                self.socket.receive(Frame("pong", frame.data))
                continue
            update, fill_size = self._read(frame)
            if Decimal(fill_size):
                self.fill_sizes.append(Decimal(fill_size))
            if update:
                client_id, state, filled = update
                updates.append((client_id, _STATES[state.lower()], Decimal(filled)))
        return updates

    def _read(self, frame):
        if self.venue == "binance":
            event = frame.json()["event"]
            return (event["C"] or event["c"], event["X"], event["z"]), event["l"]
        if self.venue == "mexc":
            wrapper = protobuf_fields(frame.data)
            if 306 in wrapper:
                return None, protobuf_fields(wrapper[306][0])[2][0].decode()
            order = protobuf_fields(wrapper[304][0])
            return (order[2][0].decode(), str(order[15][0]), order[13][0].decode()), 0
        (item,) = frame.json()["data"]
        if self.venue == "okx":
            return (item["clOrdId"], item["state"], item["accFillSz"]), item["fillSz"]
        if "execId" in item:
            return None, item["execQty"]
        return (item["orderLinkId"], item["orderStatus"], item["cumExecQty"]), 0
