"""Rules for endpoints that a venue's file does not list."""

from typing import Literal

from paceline.rules.schema import Area, EndpointRule

#: What the caller knows of a request. The first two say only whether it is signed.
Intent = Literal[
    "public", "private", "data", "query", "place", "amend", "cancel", "cancel_all", "close"
]


def guess(area: Area, method: str, path: str, intent: Intent) -> EndpointRule:
    book = ""
    if intent in ("public", "private"):
        intent = _from_name(method, path.lower(), is_signed=intent == "private")
        book = path.lower().rpartition("/")[0]
    order_costs = area.unknown | area.unknown_order
    match intent:
        case "public" | "data":
            return EndpointRule("market", area.unknown, read=True)
        case "private":
            return EndpointRule("account", area.unknown)
        case "query":
            return EndpointRule("status", area.unknown, read=True)
        case "place":
            return EndpointRule("order", order_costs, action=intent, book=book, read=False)
        case "amend":
            return EndpointRule("order", order_costs, read=False)
        case "close":
            return EndpointRule("exit", order_costs, read=False)
    return EndpointRule("exit", area.unknown, action=intent, book=book, read=False)


def _from_name(method: str, words: str, *, is_signed: bool) -> Intent:
    about_orders = "order" in words
    if method in ("GET", "HEAD"):
        return "public" if not is_signed else "query" if about_orders else "private"
    if not about_orders:
        return "private"
    if method == "DELETE" or ("cancel" in words and "replace" not in words):
        return "cancel_all" if words.endswith(("openorders", "all")) else "cancel"
    return "place" if method == "POST" else "amend"
