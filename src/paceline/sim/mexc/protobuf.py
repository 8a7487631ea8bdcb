"""As much of Protocol Buffers as MEXC's pushes need: whole numbers, text and nested messages."""

from collections.abc import Mapping
from functools import lru_cache

_VARINT = 0
_LENGTH_DELIMITED = 2

Value = int | str | bytes | list[bytes]
Fields = Mapping[int, Value]


def encoded(fields: Fields) -> bytes:
    """A message from its fields by number. Pass a nested message already encoded.

    A list is a repeated field. As in proto3, a zero or an empty text is left out.
    """
    return b"".join(_field(number, value) for number, value in fields.items() if value)


def _field(number: int, value: Value) -> bytes:
    if isinstance(value, list):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(data)) + data


@lru_cache(maxsize=1024)
def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])
