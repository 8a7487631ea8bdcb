"""One TOML file a venue. Prices a request and reads a reply; it never sends or waits."""

from paceline.rules.book import Rulebook, parse_lane
from paceline.rules.costs import Params
from paceline.rules.orders import OrderFacts
from paceline.rules.replies import Headers, ReplyReader, Verdict
from paceline.rules.requests import take_apart
from paceline.rules.schema import Action
from paceline.rules.venue import Endpoint, Price, Venue

__all__ = [
    "Action",
    "Endpoint",
    "Headers",
    "OrderFacts",
    "Params",
    "Price",
    "ReplyReader",
    "Rulebook",
    "Venue",
    "Verdict",
    "parse_lane",
    "take_apart",
]
