"""OKX's errors. Most come inside HTTP 200."""

from paceline.sim.errors import NOT_SIMULATED, Fault, Wording, Words

RATE_LIMIT = 50011
SUBACCOUNT_LIMIT = 50061

WORDING: Wording = {
    Fault.MISSING: Words(50014, "Parameter {0} can not be empty.", 400),
    Fault.INVALID: Words(51000, "Parameter {0} error", 400),
    Fault.UNKNOWN_SYMBOL: Words(51001, "Instrument ID does not exist."),
    Fault.NO_KEY: Words(50103, "Request header OK-ACCESS-KEY can not be empty.", 401),
    Fault.BAD_SIGNATURE: Words(50113, "Invalid Sign", 401),
    Fault.TOO_OLD: Words(50102, "Timestamp request expired", 401),
    Fault.TOO_NEW: Words(50102, "Timestamp request expired", 401),
    Fault.PRICE_STEP: Words(51000, "Parameter px error"),
    Fault.PRICE_BAND: Words(51006, "Order price is not within the price limit."),
    Fault.SIZE_STEP: Words(51121, "Order quantity must be a multiple of the lot size."),
    Fault.VALUE_TOO_LARGE: Words(51000, "Parameter sz error"),
    Fault.TOO_MANY_OPEN: Words(51025, "Order count exceeds the limit."),
    Fault.DUPLICATE_ID: Words(51016, "Duplicated clOrdId"),
    Fault.NO_FUNDS: Words(51008, "Order failed. Insufficient balance in account."),
    Fault.NO_SUCH_ORDER: Words(51603, "Order does not exist."),
    Fault.NOT_OPEN: Words(51400, "The order has been filled, canceled or does not exist."),
    Fault.NOT_AMENDABLE: Words(51503, "The order has been filled, canceled or does not exist."),
    Fault.RATE_LIMIT: Words(RATE_LIMIT, "Too Many Requests", 429),
    Fault.INTERNAL: Words(50026, "System error. Try again later.", 500),
    Fault.NOT_SIMULATED: Words(51000, NOT_SIMULATED, 400),
}
