"""Spot orders on the wire: reading a new one, and writing orders and trades."""

import re
from decimal import Decimal

from paceline.sim.account import Execution, Order, State, Trade
from paceline.sim.binance import rejections
from paceline.sim.binance.formats import Document, number, symbol
from paceline.sim.binance.params import Params
from paceline.sim.binance.rejections import Rejection
from paceline.sim.market import Market
from paceline.sim.units import MILLISECOND

TYPES = ("LIMIT", "LIMIT_MAKER", "MARKET")

_STOP_TYPES = ("STOP_LOSS", "STOP_LOSS_LIMIT", "TAKE_PROFIT", "TAKE_PROFIT_LIMIT")
_EXECUTIONS = {"GTC": Execution.REST, "IOC": Execution.EXPIRE, "FOK": Execution.ALL_OR_NOTHING}
_TIMES_IN_FORCE = {execution: name for name, execution in _EXECUTIONS.items()}
_CLIENT_ID = re.compile(r"[a-zA-Z0-9_-]{1,36}")


def read(params: Params, market: Market, order_id: int, now_ns: int) -> Order:
    side, kind = params.text("side"), params.text("type")
    if side not in ("BUY", "SELL"):
        raise rejections.stock(-1117)
    if kind in _STOP_TYPES:
        raise rejections.not_simulated("a stop or take-profit order")
    if kind not in TYPES:
        raise rejections.stock(-1116)
    buying, at_market = side == "BUY", kind == "MARKET"
    if at_market and "price" in params:
        raise Rejection(-1106, "Parameter 'price' sent when not required.")
    return Order(
        id=order_id,
        client_id=new_client_id(params, f"sim-{order_id}"),
        market=market,
        buying=buying,
        quantity=(
            _market_quantity(params, market, buying, now_ns)
            if at_market
            else params.decimal("quantity")
        ),
        price=None if at_market else params.decimal("price"),
        execution=_execution(params, kind),
        placed_ns=now_ns,
        updated_ns=now_ns,
    )


def new_client_id(params: Params, default: str) -> str:
    return params.text("newClientOrderId", _CLIENT_ID) if "newClientOrderId" in params else default


def reply_type(params: Params) -> str:
    default = "ACK" if params["type"] == "LIMIT_MAKER" else "FULL"
    chosen = params.get("newOrderRespType", default)
    if chosen not in ("ACK", "RESULT", "FULL"):
        raise rejections.invalid("newOrderRespType")
    return chosen


def _execution(params: Params, kind: str) -> Execution:
    if kind != "LIMIT":
        if "timeInForce" in params:
            raise Rejection(-1114, "TimeInForce parameter sent when not required.")
        return Execution.EXPIRE if kind == "MARKET" else Execution.MAKER_ONLY
    if params.text("timeInForce") not in _EXECUTIONS:
        raise rejections.stock(-1115)
    return _EXECUTIONS[params["timeInForce"]]


def _market_quantity(params: Params, market: Market, buying: bool, now_ns: int) -> Decimal:
    if "quantity" in params:
        return params.decimal("quantity")
    if "quoteOrderQty" not in params:
        raise rejections.missing_both("quantity", "quoteOrderQty")
    value, quantity = params.decimal("quoteOrderQty"), Decimal(0)
    for price, size in market.asks(now_ns) if buying else market.bids(now_ns):
        quantity += min(size, value / price)
        value -= price * size
        if value <= 0:
            break
    return quantity // market.instrument.step * market.instrument.step


def placed(order: Order, trades: list[Trade], detail: str) -> Document:
    document = _identity(order) | {"transactTime": order.placed_ns // MILLISECOND}
    if detail != "ACK":
        document |= _progress(order)
    if detail == "FULL":
        document["fills"] = [_fill(trade) | {"tradeId": trade.id} for trade in trades]
    return document


def queried(order: Order) -> Document:
    return {
        **_identity(order),
        **_progress(order),
        "time": order.placed_ns // MILLISECOND,
        "updateTime": order.updated_ns // MILLISECOND,
        "isWorking": True,
    }


def canceled(order: Order, cancel_id: str) -> Document:
    return {
        **_identity(order),
        **_progress(order),
        "origClientOrderId": order.client_id,
        "clientOrderId": cancel_id,
        "transactTime": order.updated_ns // MILLISECOND,
    }


def traded(trade: Trade) -> Document:
    return {
        "symbol": symbol(trade.order.market.instrument),
        "id": trade.id,
        "orderId": trade.order.id,
        "orderListId": -1,
        **_fill(trade),
        "quoteQty": number(trade.price * trade.size),
        "time": trade.time_ns // MILLISECOND,
        "isBuyer": trade.order.buying,
        "isMaker": trade.maker,
        "isBestMatch": True,
    }


def _identity(order: Order) -> Document:
    return {
        "symbol": symbol(order.market.instrument),
        "orderId": order.id,
        "orderListId": -1,
        "clientOrderId": order.client_id,
    }


def _progress(order: Order) -> Document:
    if order.price is None:
        kind, time_in_force = "MARKET", "GTC"
    elif order.execution is Execution.MAKER_ONLY:
        kind, time_in_force = "LIMIT_MAKER", "GTC"
    else:
        kind, time_in_force = "LIMIT", _TIMES_IN_FORCE[order.execution]
    open_status = "PARTIALLY_FILLED" if order.filled else "NEW"
    return {
        "price": number(order.price or 0),
        "origQty": number(order.quantity),
        "executedQty": number(order.filled),
        "cummulativeQuoteQty": number(order.filled_value),
        "status": open_status if order.state is State.OPEN else order.state.name,
        "timeInForce": time_in_force,
        "type": kind,
        "side": "BUY" if order.buying else "SELL",
    }


def _fill(trade: Trade) -> Document:
    return {
        "price": number(trade.price),
        "qty": number(trade.size),
        "commission": number(trade.fee),
        "commissionAsset": trade.order.receives,
    }
