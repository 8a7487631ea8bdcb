"""What the operator is told when Redis fails: one line for an outage, however long it lasts."""

import logging

from paceline.governor.stores.redis.address import Address
from paceline.governor.stores.redis.channel import OtherFormat
from paceline.governor.stores.redis.script import FORMAT, FORMAT_KEY

log = logging.getLogger("paceline")


class Troubles:
    def __init__(self, address: Address) -> None:
        #: Why the session cannot join, if only the operator can change that.
        self.mistake: str | None = None
        self._address = address
        self._has_joined = False
        self._cause = self._complaint = ""

    @property
    def fatal(self) -> str | None:
        """A mistake to raise. A bot that has been trading stays up, so that its exits can go."""
        return None if self._has_joined else self.mistake

    def began(self, error: BaseException) -> None:
        """Most breaks are mended at the first try, so nothing is said yet."""
        self._cause = self._address.describe(error)

    def failed(self, error: Exception) -> None:
        self.mistake = self._mistake(error)
        if not self._complaint or self.mistake not in (None, self._complaint):
            self._complaint = self.mistake or (
                f"Redis at {self._address} is out of reach ({self._address.describe(error)}). "
                "Exits go on within a small allowance, and all other requests wait."
            )
            if not self.fatal:
                log.error("%s", self._complaint)

    def joined(self, *, is_lost: bool) -> None:
        self._has_joined = True
        if is_lost:
            log.error(
                "Redis at %s has restarted or lost data. The budget counts as spent for a minute "
                "from then; exits go on.",
                self._address,
            )

    def ended(self) -> None:
        if self._complaint:
            log.warning("Redis at %s answers again.", self._address)
        elif self._cause:
            log.info("Reconnected to Redis at %s (%s).", self._address, self._cause)
        self._cause, self._complaint, self.mistake = "", "", None

    def _mistake(self, error: Exception) -> str | None:
        if not isinstance(error, OtherFormat):
            return self._address.mistake(error)
        return (
            f"Redis at {self._address} holds a budget in format {error}, and this paceline reads "
            f"{FORMAT}. Run the same version of paceline in every bot. When no bot of the other "
            f"version is left, delete the key {FORMAT_KEY}."
        )
