"""Bybit's errors, which come inside HTTP 200."""

from paceline.sim.errors import NOT_SIMULATED, Fault, Wording, Words

RATE_LIMIT = 10006
SOCKET_IP_LIMIT = 10403

_TIMESTAMP = "invalid request, please check your server timestamp or recv_window param."

WORDING: Wording = {
    Fault.MISSING: Words(10001, "params error: {0} is required"),
    Fault.INVALID: Words(10001, "params error: {0} invalid"),
    Fault.UNKNOWN_SYMBOL: Words(170121, "Invalid symbol."),
    Fault.NO_KEY: Words(10003, "API key is invalid.", 401),
    Fault.BAD_SIGNATURE: Words(10004, "error sign!"),
    Fault.TOO_OLD: Words(10002, _TIMESTAMP),
    Fault.TOO_NEW: Words(10002, _TIMESTAMP),
    Fault.PRICE_STEP: Words(170134, "Order price decimal too long."),
    Fault.PRICE_BAND: Words(170132, "Order price is outside the allowed range."),
    Fault.SIZE_STEP: Words(170137, "Order volume decimal too long"),
    Fault.VALUE_TOO_SMALL: Words(170140, "Order value is below the minimum."),
    Fault.VALUE_TOO_LARGE: Words(170124, "Order amount too large."),
    Fault.TOO_MANY_OPEN: Words(170810, "Too many open orders."),
    Fault.DUPLICATE_ID: Words(170141, "Duplicate clientOrderId"),
    Fault.NO_FUNDS: Words(170131, "Insufficient balance."),
    Fault.NOT_OPEN: Words(170213, "Order does not exist."),
    Fault.NOT_AMENDABLE: Words(170213, "Order does not exist."),
    Fault.RATE_LIMIT: Words(RATE_LIMIT, "Too many visits. Exceeded the API Rate Limit."),
    Fault.BANNED: Words(SOCKET_IP_LIMIT, "access too frequent", 403),
    Fault.INTERNAL: Words(10016, "Internal server error."),
    Fault.NOT_SIMULATED: Words(10017, NOT_SIMULATED),
}
