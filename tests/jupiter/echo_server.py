"""An ASGI app that quotes like Jupiter, and says how it was reached."""

import json
from urllib.parse import parse_qsl


async def app(scope, receive, send):
    query = dict(parse_qsl(scope["query_string"].decode()))
    pair = {name: query.get(name) for name in ("inputMint", "outputMint")}
    quote = {
        **pair,
        "inAmount": query.get("amount"),
        "outAmount": "7",
        "swapMode": "ExactIn",
        "routePlan": [{"swapInfo": pair}],
        "reached": [scope["http_version"], scope["client"][1]],
    }
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": json.dumps(quote).encode()})
