"""Each venue's requests, written apart from the planner's words so that they can check them."""

import json

# Far below the market, so that orders rest and can be cancelled.
PRICES = {"BTC": "50000", "ETH": "2500", "BNB": "500", "SOL": "125", "LTC": "100"}


class Binance:
    name = "binance"
    batches = (1,)
    depths = (5, 100, 101, 500, 1000)

    def __init__(self):
        self.polls = {
            "ticker": ("/api/v3/ticker/24hr", True),
            "tickers": ("/api/v3/ticker/24hr", False),
            "bids_asks": ("/api/v3/ticker/bookTicker", False),
            "order_book": ("/api/v3/depth", True),
            "candles": ("/api/v3/klines", True),
            "trades": ("/api/v3/aggTrades", True),
            "balance": ("/api/v3/account", False),
            "open_orders": ("/api/v3/openOrders", True),
            "all_open_orders": ("/api/v3/openOrders", False),
            "order_status": ("/api/v3/order", True),
            "my_trades": ("/api/v3/myTrades", True),
        }

    def about(self, base):
        return {"symbol": f"{base}USDT"} if base else {}

    def size(self, word, size):
        return {"limit": size}

    def order(self, base, tag):
        terms = {"side": "BUY", "type": "LIMIT", "timeInForce": "GTC", "quantity": "0.1"}
        return {**self.about(base), **terms, "price": PRICES[base], "newClientOrderId": tag}

    def place(self, base, tags):
        return [("POST", "/api/v3/order", self.order(base, tag)) for tag in tags]

    def cancel(self, base, tags):
        named = ({**self.about(base), "origClientOrderId": tag} for tag in tags)
        return [("DELETE", "/api/v3/order", params) for params in named]


class Mexc(Binance):
    name = "mexc"
    batches = (1, 4)

    def __init__(self):
        super().__init__()
        del self.polls["all_open_orders"]

    def place(self, base, tags):
        if len(tags) == 1:
            return super().place(base, tags)
        orders = json.dumps([self.order(base, tag) for tag in tags])
        return [("POST", "/api/v3/batchOrders", {"batchOrders": orders})]


class BinanceUsdm(Binance):
    name = "binance-usdm"
    batches = (1, 2, 5)
    depths = (5, 50, 100, 500, 1000)

    def __init__(self):
        super().__init__()
        self.polls = {
            word: (path.replace("/api/v3", "/fapi/v1"), each)
            for word, (path, each) in self.polls.items()
        } | {
            "balance": ("/fapi/v3/account", False),
            "positions": ("/fapi/v3/positionRisk", False),
            "my_trades": ("/fapi/v1/userTrades", True),
            "funding_rate": ("/fapi/v1/premiumIndex", True),
            "funding_rates": ("/fapi/v1/premiumIndex", False),
        }

    def place(self, base, tags):
        orders = [self.order(base, tag) for tag in tags]
        if len(tags) == 1:
            return [("POST", "/fapi/v1/order", orders[0])]
        return [("POST", "/fapi/v1/batchOrders", {"batchOrders": json.dumps(orders)})]

    def cancel(self, base, tags):
        if len(tags) == 1:
            return [("DELETE", "/fapi/v1/order", self.about(base) | {"origClientOrderId": tags[0]})]
        named = {"origClientOrderIdList": json.dumps(tags)}
        return [("DELETE", "/fapi/v1/batchOrders", self.about(base) | named)]


class Okx:
    name = "okx"
    batches = (1, 2, 6)
    depths = (5, 400)

    def __init__(self):
        self.polls = {
            "ticker": ("/api/v5/market/ticker", True),
            "tickers": ("/api/v5/market/tickers", False),
            "order_book": ("/api/v5/market/books", True),
            "candles": ("/api/v5/market/candles", True),
            "trades": ("/api/v5/market/trades", True),
            "balance": ("/api/v5/account/balance", False),
            "open_orders": ("/api/v5/trade/orders-pending", True),
            "all_open_orders": ("/api/v5/trade/orders-pending", False),
            "order_status": ("/api/v5/trade/order", True),
            "my_trades": ("/api/v5/trade/fills-history", True),
        }

    def about(self, base):
        return {"instId": f"{base}-USDT"} if base else {"instType": "SPOT"}

    def size(self, word, size):
        return {"sz" if word == "order_book" else "limit": size}

    def place(self, base, tags):
        terms = {"tdMode": "cash", "side": "buy", "ordType": "limit", "sz": "0.1"}
        return self._post("order", "batch-orders", base, tags, terms | {"px": PRICES[base]})

    def cancel(self, base, tags):
        return self._post("cancel-order", "cancel-batch-orders", base, tags, {})

    def _post(self, single, batch, base, tags, terms):
        items = [{**self.about(base), **terms, "clOrdId": tag} for tag in tags]
        path, body = (single, items[0]) if len(items) == 1 else (batch, items)
        return [("POST", f"/api/v5/trade/{path}", body)]


class Bybit:
    name = "bybit"
    batches = (1, 2, 6)
    depths = (1, 50, 200)

    def __init__(self):
        self.polls = {
            "ticker": ("/v5/market/tickers", True),
            "tickers": ("/v5/market/tickers", False),
            "order_book": ("/v5/market/orderbook", True),
            "candles": ("/v5/market/kline", True),
            "trades": ("/v5/market/recent-trade", True),
            "balance": ("/v5/account/wallet-balance", False),
            "open_orders": ("/v5/order/realtime", True),
            "all_open_orders": ("/v5/order/realtime", False),
            "my_trades": ("/v5/execution/list", True),
        }

    def about(self, base):
        return {"category": "spot"} | ({"symbol": f"{base}USDT"} if base else {})

    def size(self, word, size):
        return {"limit": size}

    def place(self, base, tags):
        terms = {"side": "Buy", "orderType": "Limit", "qty": "0.1", "price": PRICES[base]}
        return self._post("/v5/order/create", base, tags, terms)

    def cancel(self, base, tags):
        return self._post("/v5/order/cancel", base, tags, {})

    def _post(self, path, base, tags, terms):
        items = [{**self.about(base), **terms, "orderLinkId": tag} for tag in tags]
        if len(items) == 1:
            return [("POST", path, items[0])]
        return [("POST", f"{path}-batch", {"category": "spot", "request": items})]


WIRES = (Binance(), BinanceUsdm(), Okx(), Bybit(), Mexc())
