"""A plain reader of each venue's depth stream, written from the venues' rules."""

from decimal import Decimal

from paceline.sim import Frame

EXCHANGES = ("binance", "okx", "bybit", "mexc")
DEPTH_STREAMS = {
    "binance": ("/binance/ws", {"method": "SUBSCRIBE", "params": ["btcusdt@depth@100ms"]}),
    "okx": (
        "/okx/ws/v5/public",
        {"op": "subscribe", "args": [{"channel": "books", "instId": "BTC-USDT"}]},
    ),
    "bybit": ("/bybit/v5/public/spot", {"op": "subscribe", "args": ["orderbook.50.BTCUSDT"]}),
    "mexc": (
        "/mexc/ws",
        {"method": "SUBSCRIPTION", "params": ["spot@public.aggre.depth.v3.api.pb@100ms@BTCUSDT"]},
    ),
}


class Gap(Exception):
    pass


def ask(socket, **message):
    return socket.receive(Frame.of(message))[0].json()


def protobuf_fields(data):
    """A message's values by field number, each in a list."""
    stream, fields = iter(data), {}

    def varint():
        number = 0
        for place, byte in enumerate(stream):
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return number
        return None

    while tag := varint():
        value = varint()
        if tag & 7 == 2:
            value = bytes([next(stream) for _ in range(value)])
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def read_depth(venue, frame):
    """The id that the frame follows (None for a snapshot), its last id, its bids and its asks."""
    if venue == "mexc":
        body = protobuf_fields(protobuf_fields(frame.data)[313][0])
        asks, bids = (
            [(level[1][0].decode(), level[2][0].decode()) for level in map(protobuf_fields, side)]
            for side in (body.get(1, []), body.get(2, []))
        )
        return int(body[4][0]) - 1, int(body[5][0]), bids, asks
    message = frame.json()
    if venue == "binance":
        return message["U"] - 1, message["u"], message["b"], message["a"]
    if venue == "okx":
        (data,) = message["data"]
        previous = None if message["action"] == "snapshot" else data["prevSeqId"]
        return previous, data["seqId"], data["bids"], data["asks"]
    data = message["data"]
    return None if message["type"] == "snapshot" else data["u"] - 1, data["u"], data["b"], data["a"]


class Follower:
    """Keeps a local BTC/USDT book on virtual time."""

    def __init__(self, world, venue, request=None):
        path, usual_request = DEPTH_STREAMS[venue]
        self.world, self.venue, self.socket = world, venue, world.dial(path)
        self.acknowledgement = ask(self.socket, **(request or usual_request))
        self.sides, self.last_id = ({}, {}), None
        if venue in ("binance", "mexc"):
            self.fetch_snapshot()

    def fetch_snapshot(self):
        query = {"symbol": "BTCUSDT", "limit": 1000}
        book = self.world.send("GET", f"/{self.venue}/api/v3/depth", query).json()
        self.apply(None, book["lastUpdateId"], book["bids"], book["asks"])

    def apply(self, previous, last, *sides):
        if previous is None:
            self.sides = {}, {}
        elif previous > self.last_id:
            raise Gap
        for held, levels in zip(self.sides, sides, strict=True):
            for price, size, *_ in levels:
                held[Decimal(price)] = Decimal(size)
                if not Decimal(size):
                    del held[Decimal(price)]
        self.last_id = last

    def frames(self, seconds=0.1):
        self.world.wait(seconds)
        return [frame for frame in self.socket.poll() if frame.kind != "ping"]

    def follow(self, steps=1, seconds=0.1):
        for _ in range(steps):
            for frame in self.frames(seconds):
                self.apply(*read_depth(self.venue, frame))

    def top(self, depth=50):
        bids, asks = self.sides
        return sorted(bids.items(), reverse=True)[:depth], sorted(asks.items())[:depth]

    def truth(self, depth=50):
        book = self.world.sim.book("BTC/USDT", depth)
        return tuple([tuple(map(Decimal, row)) for row in book[side]] for side in ("bids", "asks"))
