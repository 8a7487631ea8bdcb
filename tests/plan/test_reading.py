import pytest

from paceline.errors import ConfigError
from paceline.plan.times import per_second
from tests.plan.planning import bot, planned

TICKER = 'ticker = "5s"'


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("500ms", 2),
        (" Every 2 MIN", 1 / 120),
        ("every second", 1),
        ("3 / 10s", 0.3),
        ("6 a minute", 0.1),
    ],
)
def test_intervals_and_rates(text, rate):
    assert per_second(text) == pytest.approx(rate)


def test_spelling_and_letter_case_change_nothing():
    plain = bot("binance", 'order_book = "5s"', symbols=["SOL/USDT"])
    typed = "[BOTS.A]\nVenue = ' Binance'\nSYMBOLS = ['solusdt']\nCalls.'Order Book' = '5 S'"

    assert planned(typed) == planned(plain)


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        ("surje = 2", "surje", "'surge'"),
        ("[surge]\norder = 2", "surge.order", "'orders'"),
        ("surge = nan", "surge", ">= 1"),
        ("round_trip = 50", "round_trip", '"100ms"'),
        (bot("binanse", TICKER), "bots.a.venue", "'binance'"),
        (bot("binance", TICKER, symbol=3), "bots.a.symbol", "'symbols'"),
        (bot("binance", TICKER), "bots.a.symbols", "count or a list"),
        (bot("binance", TICKER, symbols=10**9), "bots.a.symbols", "5000"),
        (bot("binance", TICKER, symbols=[".*/USDT"]), "bots.a.symbols", "no symbol"),
        (bot("binance", TICKER, symbols=["SOL/USDT", "SOLUSDT"]), "bots.a.symbols", "twice"),
        (bot("okx", TICKER, symbols=["SOLXYZ"]), "bots.a.symbols", "BASE/QUOTE"),
        (bot("okx", TICKER, symbols=["A/USDT", "B/USDT:USDT"]), "bots.a.symbols", "mixed"),
        (bot("okx", TICKER, market="future"), "bots.a.market", "'futures'"),
        (bot("mexc", TICKER, symbols=["SOL/USDT:USDT"]), "bots.a.symbols", "spot"),
        (bot("binance", ""), "bots.a.calls", "none"),
        (bot("binance", 'tiker = "5s"'), "bots.a.calls.tiker", "'ticker'"),
        (bot("binance", 'positions = "5s"'), "bots.a.calls.positions", "no such call"),
        (bot("binance", "orders = 5"), "bots.a.calls.orders", '"2/s"'),
        (bot("binance", 'orders = "1,5/s"'), "bots.a.calls.orders", '"2/s"'),
        (bot("binance", 'orders = "0s"'), "bots.a.calls.orders", "zero"),
        (bot("binance", 'orders = "5 mn"'), "bots.a.calls.orders", "'min'"),
        (bot("binance", 'orders = { rat = "1/s" }'), "bots.a.calls.orders.rat", "'rate'"),
        (bot("binance", 'orders = { rate = "1/s", every = "1s" }'), "calls.orders", "either"),
        (bot("binance", 'orders = { rate = "1/s", per = "symbl" }'), "orders.per", "'symbol'"),
        (bot("binance", 'orders = { rate = "1/s", batch = 2 }'), "orders.batch", "no batch"),
        (bot("okx", 'orders = { rate = "1/s", batch = 21 }'), "orders.batch", "at most 20"),
        (bot("okx", 'order_book = { every = "1s", limit = 5 }'), "order_book.limit", "depth"),
        (bot("okx", '"/api/v5/x" = "1s"'), "calls./api/v5/x", "GET /path"),
        (bot("okx", '"GET /x?a={symbols}" = "1s"'), "calls.GET /x", "'{symbol}'"),
        (bot("okx", '"POST /x" = { every = "1s", body = "{a" }'), "/x.body", "JSON"),
        (bot("jupiter", TICKER), "bots.a.calls.ticker", "GET /path"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(text, key, hint):
    with pytest.raises(ConfigError) as caught:
        planned(text)

    message = str(caught.value)
    assert message.startswith("plan.toml: ")
    assert key in message
    assert hint in message


def test_an_api_key_given_as_the_account_is_not_repeated():
    with pytest.raises(ConfigError, match=r"bots\.a\.account") as caught:
        planned(bot("binance", 'balance = "5s"', account="k" * 64))

    assert "kkk" not in str(caught.value)


@pytest.mark.parametrize(
    ("bots", "symbols", "words"),
    [(301, 1, "over 300 calls"), (1, 1001, "over 1,000 symbols"), (11, 1000, "over 10,000")],
)
def test_too_much_to_price_is_refused(bots, symbols, words):
    names = [f"C{n}/USDT" for n in range(symbols)]

    with pytest.raises(ConfigError, match=words):
        planned("".join(bot("okx", TICKER, f"b{n}", symbols=names) for n in range(bots)))
