"""For bench/proxy.py: a venue that does no work, and a hop that does nothing but forward.

`python -m bench.proxy_peers` is the venue, and with that venue's URL as its argument, the hop.
"""

import asyncio
import os
import socket
import sys
import threading
from email.utils import formatdate

import httptools
import uvicorn
import uvloop
from pyreqwest.client import ClientBuilder

BODY = b'{"symbol":"BTCUSDT","orderId":28,"clientOrderId":"a1","transactTime":1507725176595}'


class Venue(asyncio.Protocol):
    """Answers at once, but never a request with `hold` in its URL."""

    reply = b""

    def connection_made(self, transport):
        self.transport, self.parser = transport, httptools.HttpRequestParser(self)

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_url(self, url):
        self.url = url

    def on_message_complete(self):
        if b"hold" not in self.url:
            self.transport.write(self.reply)


async def serve_venue(listener):
    await asyncio.get_running_loop().create_server(Venue, sock=listener)
    while True:
        Venue.reply = (
            f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n"
            f"Date: {formatdate(usegmt=True)}\r\nX-MBX-USED-WEIGHT-1M: 1\r\n\r\n"
        ).encode() + BODY
        await asyncio.sleep(0.1)


def serve_hop(listener, upstream):
    client = ClientBuilder().follow_redirects(False).no_proxy().build()

    async def hop(scope, receive, send):
        body = (await receive())["body"]
        url = f"{upstream}{scope['path']}?{scope['query_string'].decode()}"
        headers = [(k.decode(), v.decode()) for k, v in scope["headers"] if k != b"host"]
        request = client.request(scope["method"], url).headers(headers).body_bytes(body)
        reply = await request.build().send()
        content = (await reply.bytes()).to_bytes()
        headers = [(k.encode(), v.encode()) for k, v in reply.headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    quiet = {"lifespan": "off", "log_level": "error", "access_log": False}
    plain = {"proxy_headers": False, "server_header": False, "date_header": False}
    uvicorn.Server(uvicorn.Config(hop, ws="none", **quiet, **plain)).run([listener])


def exit_with_parent():
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    if len(sys.argv) > 1:
        serve_hop(listener, sys.argv[1])
    else:
        uvloop.run(serve_venue(listener))
