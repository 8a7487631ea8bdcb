"""What can become of a request, other than success and `Refused`."""

from paceline.errors import PacelineError, Refused
from paceline.orders.model import Order


class Throttled(Refused):
    """The venue turned the request away, for our rate or its own load. Nothing was done."""


class Rejected(PacelineError):
    """The venue said no, and nothing was done. `code` is the venue's."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class NeverArrived(Rejected):
    """The order was lost on its way and has expired, so placing it again cannot double it."""


class OutcomeUnknown(PacelineError):
    """The request may have been carried out. `order` is what is known so far."""

    def __init__(self, message: str, order: Order | None = None) -> None:
        super().__init__(message)
        self.order = order
