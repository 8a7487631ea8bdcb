"""paceline's errors as ccxt's, so that the handlers which bots already have still work."""

from types import TracebackType

import ccxt

from paceline import errors


class Refused(errors.Refused, ccxt.DDoSProtection, ccxt.RateLimitExceeded):  # type: ignore[misc]
    """Both of ccxt's rate-limit errors, so that whichever a bot handles, it handles this."""


class Withdrawn(Refused, errors.Withdrawn):
    pass


class CostTooLarge(errors.CostTooLarge, ccxt.BadRequest):  # type: ignore[misc]
    pass


class AsCcxtErrors:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        match error:
            case errors.Withdrawn():
                raise Withdrawn(str(error)) from None
            case errors.Refused():
                raise Refused(str(error), error.retry_after, error.limit) from None
            case errors.CostTooLarge():
                raise CostTooLarge(str(error)) from None
            case errors.GaveUp(__cause__=Exception() as last):
                last.add_note(str(error))
                raise last from last.__cause__


def withdrawn_order(call: object) -> Exception:
    """For a cancel that need not be sent. ccxt has no other way to say that no order exists."""
    error: Exception = ccxt.OrderNotFound(
        f"{call} was not sent: the order was still queued, and is withdrawn."
    )
    return error
