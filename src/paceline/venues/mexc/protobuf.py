"""As much of Protocol Buffers as reading MEXC's pushes takes. Bad bytes raise `ValueError`."""

from typing import Final, NamedTuple

_VARINT: Final = 0
_LENGTH_DELIMITED: Final = 2
#: By wire type. No push has such a field today, but one that is added must be skipped.
_FIXED_WIDTHS: Final = {1: 8, 5: 4}


class Message:
    """Fields by number. One that is absent reads as empty or zero, as in proto3."""

    __slots__ = ("_chunks", "_integers")

    def __init__(self, data: bytes) -> None:
        self._integers: dict[int, int] = {}
        self._chunks: dict[int, list[bytes]] = {}
        at, end = 0, len(data)
        while at < end:
            key, at = _varint(data, at)
            number, wire_type = key >> 3, key & 7
            if wire_type == _VARINT:
                self._integers[number], at = _varint(data, at)
            elif wire_type == _LENGTH_DELIMITED:
                length, at = _varint(data, at)
                self._chunks.setdefault(number, []).append(data[at : at + length])
                at += length
            elif wire_type in _FIXED_WIDTHS:
                at += _FIXED_WIDTHS[wire_type]
            else:
                raise ValueError(f"Wire type {wire_type} is not protobuf.")
        if at > end:
            raise ValueError("The protobuf message is cut short.")

    def __contains__(self, number: int) -> bool:
        return number in self._chunks or number in self._integers

    def integer(self, number: int) -> int:
        return self._integers.get(number, 0)

    def text(self, number: int) -> str:
        return self._last(number).decode()

    def nested(self, number: int) -> "Message":
        return Message(self._last(number))

    def repeated(self, number: int) -> list["Message"]:
        return [Message(chunk) for chunk in self._chunks.get(number, ())]

    def _last(self, number: int) -> bytes:
        return self._chunks[number][-1] if number in self._chunks else b""


class Push(NamedTuple):
    """The wrapper of every binary frame, public or private."""

    channel: str
    symbol: str
    sent_ms: int
    #: Each channel has its body in a field of its own: `push.fields.nested(304)` is an order.
    fields: Message


def read_push(frame: bytes) -> Push:
    wrapper = Message(frame)
    return Push(wrapper.text(1), wrapper.text(3), wrapper.integer(6), wrapper)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts at *at*, and where it ends."""
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("A protobuf number is cut short or too long.")
