"""Symbols in ccxt's spelling or a venue's: `SOL/USDT`, `SOLUSDT`, `SOL/USDT:USDT`."""

import re
from typing import Final, NamedTuple

_ASSET: Final = r"[^\W_]{1,30}"
_PAIR: Final = re.compile(
    rf"({_ASSET})(?:[/_-]({_ASSET}))?(:{_ASSET})?((?:[_-][\w.]{{1,12}}?){{0,3}})"
)
_JOINED: Final = re.compile(r"(.+?)(USDT|USDC|USD|EUR|TRY|BRL|BTC|ETH)")


class Pair(NamedTuple):
    base: str
    #: Empty if the symbol was written in one piece that we cannot split.
    quote: str
    is_futures: bool = False
    #: What follows the pair in the name of a dated contract or an option.
    terms: str = ""

    def spelt(self, joint: str, perpetual_suffix: str) -> str:
        if joint and not self.quote:
            raise ValueError(f"cannot tell the assets of {self.base}. Write it as BASE/QUOTE")
        return f"{self.base}{joint}{self.quote}{self.terms or perpetual_suffix}"


#: Stands for symbols of which only the number is known.
ANY_PAIR: Final = Pair("*", "*")


def is_any(name: str) -> bool:
    return ANY_PAIR.base in name


def may_be(unnamed: str, name: str) -> bool:
    """`*-*` may be `sol-usdt` but not `sol-usdt-swap`, and `*` may be anything."""
    return unnamed == ANY_PAIR.base or unnamed.count("-") == name.count("-")


def parse_pair(text: str) -> Pair:
    match = _PAIR.fullmatch(text.strip().upper())
    if not match:
        raise ValueError(f'{text!r:.40} is no symbol. Write one like "SOL/USDT", or give a count')
    base, quote, settle, terms = match.groups("")
    if not quote and (joined := _JOINED.fullmatch(base)):
        base, quote = joined.groups()
    return Pair(base, quote, bool(settle or terms), terms.removesuffix("-SWAP"))
