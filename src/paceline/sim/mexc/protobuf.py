"""As much of Protocol Buffers as MEXC's pushes need: whole numbers, text and nested messages."""

from collections.abc import Mapping

_VARINT = 0
_LENGTH_DELIMITED = 2


def encoded(fields: Mapping[int, int | str | bytes]) -> bytes:
    """A message from its fields by number. Pass a nested message already encoded."""
    return b"".join(_field(number, value) for number, value in fields.items())


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])
