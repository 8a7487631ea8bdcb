"""What can go wrong with a request: in general terms, and in one venue's words."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple


class Fault(Enum):
    # Parameters
    MISSING = auto()
    MALFORMED = auto()
    INVALID = auto()
    TOO_PRECISE = auto()
    UNKNOWN_SYMBOL = auto()
    # Credentials
    NO_KEY = auto()
    BAD_SIGNATURE = auto()
    TOO_OLD = auto()
    TOO_NEW = auto()
    # Orders
    PRICE_STEP = auto()
    PRICE_BAND = auto()
    SIZE_STEP = auto()
    VALUE_TOO_SMALL = auto()
    VALUE_TOO_LARGE = auto()
    TOO_MANY_OPEN = auto()
    DUPLICATE_ID = auto()
    NO_FUNDS = auto()
    WOULD_TAKE = auto()
    NOT_REDUCING = auto()
    NO_SUCH_ORDER = auto()
    NOT_OPEN = auto()
    NOT_AMENDABLE = auto()
    # The venue
    RATE_LIMIT = auto()
    BANNED = auto()
    INTERNAL = auto()
    NOT_SIMULATED = auto()


class Declined(Exception):
    """A request, or one item of a batch, was not carried out."""


class Failure(Declined):
    """A fault that shared code found. *subjects* fill the blanks in the venue's message."""

    def __init__(self, fault: Fault, *subjects: str) -> None:
        self.fault = fault
        self.subjects = subjects


class Rejection(Declined):
    """An error in a venue's own terms."""

    def __init__(
        self, code: int, message: str, status: int = 400, retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retry_after = retry_after
        self.details: object = None


class Words(NamedTuple):
    """How a venue puts a fault. Without a `status`, it uses its usual one for errors."""

    code: int
    message: str
    status: int | None = None


Wording = Mapping[Fault, Words]

NOT_SIMULATED = "The simulator counts {0} but does not carry it out."
