"""Binance's error replies. The codes and texts are those of errors.md in its spot API docs."""

from paceline.sim.messages import Reply


class Rejection(Exception):
    def __init__(
        self, code: int, message: str, status: int = 400, retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retry_after = retry_after

    def reply(self) -> Reply:
        reply = Reply.of({"code": self.code, "msg": str(self)}, self.status)
        if self.retry_after is not None:
            reply.headers["Retry-After"] = str(self.retry_after)
        return reply


TOO_MANY_REQUESTS = -1003
TOO_MANY_ORDERS = -1015
BAD_TIMESTAMP = -1021
BAD_SIGNATURE = -1022

STOCK_MESSAGES = {
    -1000: "An unknown error occurred while processing the request.",
    -1001: "Internal error; unable to process your request. Please try again.",
    TOO_MANY_REQUESTS: "Too many requests queued.",
    -1006: "An unexpected response was received from the message bus. Execution status unknown.",
    -1007: "Timeout waiting for response from backend server. "
    "Send status unknown; execution status unknown.",
    -1008: "Server is currently overloaded with other requests. Please try again in a few minutes.",
    TOO_MANY_ORDERS: "Too many new orders.",
    BAD_TIMESTAMP: "Timestamp for this request is outside of the recvWindow.",
    BAD_SIGNATURE: "Signature for this request is not valid.",
    -1115: "Invalid timeInForce.",
    -1116: "Invalid orderType.",
    -1117: "Invalid side.",
    -1120: "Invalid interval.",
    -1121: "Invalid symbol.",
    -2011: "Unknown order sent.",
    -2013: "Order does not exist.",
}


def stock(code: int) -> Rejection:
    return Rejection(code, STOCK_MESSAGES[code])


def missing(name: str) -> Rejection:
    return Rejection(
        -1102, f"Mandatory parameter '{name}' was not sent, was empty/null, or malformed."
    )


def missing_both(first: str, second: str) -> Rejection:
    return Rejection(
        -1102, f"Param '{first}' or '{second}' must be sent, but both were empty/null!"
    )


def illegal(name: str, pattern: str) -> Rejection:
    return Rejection(
        -1100, f"Illegal characters found in parameter '{name}'; legal range is '{pattern}'."
    )


def invalid(name: str) -> Rejection:
    return Rejection(-1130, f"Data sent for parameter '{name}' is not valid.")


def filter_failure(name: str) -> Rejection:
    return Rejection(-1013, f"Filter failure: {name}")


def not_simulated(what: str) -> Rejection:
    return Rejection(-1020, f"The simulator counts {what} but does not carry it out.")
