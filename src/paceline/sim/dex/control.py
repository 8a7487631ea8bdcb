"""The control calls under `/_sim/dex/`, each of which reads the truth."""

from urllib.parse import parse_qsl

import msgspec

from paceline.sim.dex.truth import Truth
from paceline.sim.settings import BadSetting


class _Nothing(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Pool(_Nothing):
    symbol: str
    at_ms: int | None = None


class _Swap(_Nothing):
    symbol: str
    side: str
    amount: int
    at_ms: int | None = None
    exact_in: bool = True


class _Span(_Nothing):
    from_ms: int
    to_ms: int | None = None
    symbol: str | None = None


_QUERIES: dict[str, type[_Nothing]] = {
    "tokens": _Nothing,
    "pool": _Pool,
    "swap": _Swap,
    "opportunities": _Span,
    "wallets": _Nothing,
    "transactions": _Nothing,
}


def read(truth: Truth, name: str, query: str) -> object:
    if name not in _QUERIES:
        raise BadSetting(f"the calls under dex/ are {', '.join(_QUERIES)}.")
    arguments = msgspec.convert(dict(parse_qsl(query)), _QUERIES[name], strict=False)
    return getattr(truth, name)(**msgspec.structs.asdict(arguments))
