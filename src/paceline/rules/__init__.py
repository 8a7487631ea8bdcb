"""One TOML file a venue. Prices a request and reads a reply; it never sends or waits."""

from paceline.rules.book import CCXT_IDS, Rulebook, parse_lane
from paceline.rules.costs import Params
from paceline.rules.endpoint import DIAL, SEND, Cost, Endpoint, Price
from paceline.rules.guesses import Intent
from paceline.rules.orders import OrderFacts
from paceline.rules.replies import Headers, Reading, ReplyReader, Verdict, as_text, by_lower_name
from paceline.rules.requests import as_params, take_apart
from paceline.rules.schema import Action, StreamRule
from paceline.rules.venue import Venue

__all__ = [
    "CCXT_IDS",
    "DIAL",
    "SEND",
    "Action",
    "Cost",
    "Endpoint",
    "Headers",
    "Intent",
    "OrderFacts",
    "Params",
    "Price",
    "Reading",
    "ReplyReader",
    "Rulebook",
    "StreamRule",
    "Venue",
    "Verdict",
    "as_params",
    "as_text",
    "by_lower_name",
    "parse_lane",
    "take_apart",
]
