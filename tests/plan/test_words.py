"""A word costs what the ccxt method of that name really sends."""

import ccxt
import pytest

from paceline.plan.vocabulary import vocabulary
from paceline.rules import take_apart
from tests.plan.planning import RULES
from tests.simulated import CREDENTIALS

ORDER = ("limit", "buy", 1, 1)


class Sent(Exception):
    pass


def offline(name, market):
    """A ccxt object with one market, which raises each request instead of sending it."""
    exchange = getattr(ccxt, name.replace("-", ""))({**CREDENTIALS, "enableRateLimit": False})
    is_swap = market == "futures"
    symbol = "SOL/USDT:USDT" if is_swap else "SOL/USDT"
    fields = {
        "id": f"SOL-USDT{'-SWAP' * is_swap}" if name == "okx" else "SOLUSDT",
        "symbol": symbol,
        "base": "SOL",
        "quote": "USDT",
        "type": "swap" if is_swap else "spot",
        "precision": {"amount": 0.01, "price": 0.01},
        "info": {"orderTypes": ["LIMIT"]},
        "spot": not is_swap,
        "swap": is_swap,
        "contract": is_swap,
        "linear": is_swap or None,
    }
    exchange.set_markets([exchange.safe_market_structure(fields)])
    exchange.options.update(
        defaultType=fields["type"],
        enableUnifiedMargin=False,
        enableUnifiedAccount=True,
        leverageBrackets={symbol: []},
    )

    def fetch(url, method="GET", headers=None, body=None):
        raise Sent(method, *take_apart(url, body, None)[:2])

    exchange.fetch = fetch
    return exchange, symbol, fields["id"]


def priced(venue, method, path, params):
    endpoint = RULES.endpoint(venue, method, path).resolve(params)
    return endpoint.known, endpoint.name, endpoint.price(params)


@pytest.mark.parametrize(
    ("venue", "market"),
    [(name, market) for name, dialect in vocabulary().venues.items() for market in dialect.markets],
)
def test_every_word_is_priced_as_ccxts_request(venue, market):
    dialect, (exchange, symbol, spelt) = vocabulary().venues[venue], offline(venue, market)
    arguments = {
        "orders": (symbol, *ORDER),
        "amends": ("1", symbol, *ORDER),
        "cancels": ("1", symbol),
        "order_status": ("1", symbol, {"acknowledged": True}),
    }
    for word in dialect.words(market):
        request, method = dialect.request(word, market), vocabulary().words[word].ccxt
        if method:
            with pytest.raises(Sent) as sent:
                getattr(exchange, method)(*arguments.get(word, [symbol] * request.names_symbol))
            ours = priced(venue, request.method, *request.for_symbol(spelt))

            assert ours == (True, *priced(venue, *sent.value.args)[1:]), word
