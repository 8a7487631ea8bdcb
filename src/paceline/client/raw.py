"""A caller's own parameters, put in the form that goes on the wire."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from paceline.client.dialect import Fields, Json
from paceline.errors import ConfigError
from paceline.market.instrument import exactly, plain


def for_body(value: Any) -> Json:
    """Fractions become plain decimal text, and a field that is None is left out."""
    if isinstance(value, Mapping):
        return {str(name): for_body(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [for_body(each) for each in value]
    if isinstance(value, float | Decimal):
        return plain(exactly(value))
    if not isinstance(value, str | int):
        raise ConfigError(f"A parameter cannot be a {type(value).__name__}.")
    return value


def for_query(params: Any) -> Fields:
    """Whatever is not text is written as JSON."""
    if not isinstance(params, Mapping):
        raise ConfigError("These params go in a query, so they must be a mapping.")
    return {
        name: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, value in for_body(params).items()
    }
