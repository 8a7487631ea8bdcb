"""The checks that every account passes before a field of it is read."""

from paceline.errors import PacelineError


class BadAccount(PacelineError, ValueError):
    """An account is not what it should be, so nothing is priced from it."""


def check_layout(data: bytes, name: str, size: int, discriminator: bytes = b"") -> None:
    if not isinstance(data, bytes | bytearray):
        raise BadAccount(f"Give the raw bytes of a {name} account, not {type(data).__name__}.")
    if not discriminator.startswith(data[: len(discriminator)]):
        raise BadAccount(
            f"This is not a {name} account: it starts with {data[:8].hex()}, "
            f"not {discriminator.hex()}."
        )
    if len(data) != size:
        fault = "truncated" if len(data) < size else "too long"
        raise BadAccount(f"The {name} account is {fault}: {len(data)} bytes, not {size}.")
