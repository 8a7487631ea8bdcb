import re
from decimal import Decimal, localcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paceline import ConfigError, Instrument, InvalidOrder
from paceline.market.instrument import Instruments, as_decimal, plain, split_symbol

STEPS = st.sampled_from(["1E-8", "0.001", "0.01", "0.025", "0.1", "1", "1E+2"]).map(Decimal)


def pair(base="SOL", quote="USDT", step=Decimal("0.01"), **filters):
    return Instrument(base=base, quote=quote, venue_symbol=base, tick=step, step=step, **filters)


@pytest.mark.parametrize("symbol", ["SOL/USDT", "SOLUSDT", "sol-usdt", " Sol_usdt "])
def test_every_spelling_is_the_same_symbol(symbol):
    assert Instruments("venue", [pair()]).find(symbol) == pair()
    assert split_symbol(symbol) == ("SOL", "USDT")


def test_a_spelling_that_fits_two_pairs_is_not_guessed():
    listed = Instruments("venue", [pair("DOT", "USD"), pair("DO", "TUSD")])

    assert listed.find("do-tusd").base == "DO"
    with pytest.raises(ConfigError, match="could be DOT/USD or DO/TUSD"):
        listed.find("DOTUSD")
    with pytest.raises(ConfigError, match="lists no"):
        listed.find("D/OTUSD")


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.03, "0.03"), (0.1 + 0.2, "0.3"), (1e-8, "0.00000001"), (1.1 * 3, "3.3"), ("1E+2", "100")],
)
def test_a_number_is_written_as_it_was_meant(number, text):
    assert plain(as_decimal(number, "amount")) == text


@pytest.mark.parametrize("number", [0, -1, "x", "NaN", "sNaN", float("inf"), "1E+999", True, None])
def test_anything_else_is_refused(number):
    with pytest.raises(InvalidOrder, match="positive number"):
        as_decimal(number, "amount")


@given(st.floats(1e-9, 1e9), STEPS)
def test_rounding_gives_a_plain_multiple_that_is_never_worse(number, step):
    listed, meant = pair(step=step), as_decimal(number, "amount")

    with localcontext(prec=3):
        down, up = listed.round_amount(number), listed.round_price(number, "sell")
        listed.check("sell", up, up)

    assert meant - step < down == listed.round_price(number, "buy") <= meant <= up < meant + step
    assert re.fullmatch(r"\d+(\.\d*[1-9])?", plain(down))
    assert Decimal(plain(down)) % step == 0


def test_a_market_order_has_its_own_maximum_and_a_closed_side_takes_none():
    listed = pair(max_amount=Decimal(9), max_market_amount=Decimal(5), sides=("sell",))

    listed.check("sell", Decimal(6), Decimal(1))
    with pytest.raises(InvalidOrder, match="maximum, 5"):
        listed.check("sell", Decimal(6), None)
    with pytest.raises(InvalidOrder, match="no buy orders"):
        listed.check("buy", Decimal(1), Decimal(1))


def test_a_misspelt_side_is_not_rounded_as_a_sell():
    listed = Instrument(base="A", quote="B", venue_symbol="AB", tick=Decimal(1), step=Decimal(1))

    with pytest.raises(InvalidOrder, match="'BUY'"):
        listed.round_price("1.5", "BUY")
