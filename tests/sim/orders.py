"""One resting order, and one public call, in each venue's terms."""

LIMIT_BUY = {"symbol": "ETHUSDT", "side": "BUY", "type": "LIMIT", "quantity": "1", "price": "2000"}
OKX_BUY = {
    "instId": "ETH-USDT",
    "tdMode": "cash",
    "side": "buy",
    "ordType": "limit",
    "sz": "1",
    "px": "2000",
}
BYBIT_BUY = {
    "category": "spot",
    "symbol": "ETHUSDT",
    "side": "Buy",
    "orderType": "Limit",
    "qty": "1",
    "price": "2000",
}
ORDERS = {
    "binance": ("/binance/api/v3/order", LIMIT_BUY | {"timeInForce": "GTC"}),
    "binance-usdm": ("/binance-usdm/fapi/v1/order", LIMIT_BUY | {"timeInForce": "GTC"}),
    "okx": ("/okx/api/v5/trade/order", OKX_BUY),
    "bybit": ("/bybit/v5/order/create", BYBIT_BUY),
    "mexc": ("/mexc/api/v3/order", LIMIT_BUY),
}
QUOTE = {
    "inputMint": "So11111111111111111111111111111111111111112",
    "outputMint": "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
    "amount": 10**9,
}
_CLOCKS = {
    "binance": "/api/v3/time",
    "binance-usdm": "/fapi/v1/time",
    "okx": "/api/v5/public/time",
    "bybit": "/v5/market/time",
    "mexc": "/api/v3/time",
}


def place(world, venue, changes=(), **options):
    path, order = ORDERS[venue]
    return world.send("POST", path, order | dict(changes), **options)


def read(world, venue):
    """A light call that succeeds unless it is refused."""
    if venue == "solana":
        return world.rpc({"id": 1, "method": "getSlot"})
    if venue == "defillama":
        return world.send("GET", "/defillama/v2/chains")
    if venue == "jupiter":
        return world.quote(QUOTE)
    return world.send("GET", f"/{venue}{_CLOCKS[venue]}")


def last(world):
    return world.sim.arrivals()[-1]
