"""The front door: price a request, and hand out a permit for it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random, SystemRandom
from typing import Any, Final, TypeVar

from paceline.clock import DAY, SECOND, SYSTEM_CLOCK, Clock
from paceline.config import find_config, load_config, state_location
from paceline.errors import ConfigError, StateError
from paceline.governor import retry
from paceline.governor.catalog import Catalog, Client
from paceline.governor.context import surroundings
from paceline.governor.hold import Hold
from paceline.governor.parts import Parts
from paceline.governor.permit import Permit
from paceline.governor.stores import FileStore, Unreachable
from paceline.ledger import Lane
from paceline.rules import Params, Rulebook, take_apart

P = TypeVar("P", bound=Permit)

_NO_PARAMS: Final[Params] = {}


class Governor:
    """One bot's handle on the budget that all bots share. Use it from any thread or event loop.

    *state* and *config* default to `PACELINE_STATE` and `PACELINE_CONFIG`, and neither is needed.
    """

    def __init__(
        self,
        state: str | os.PathLike[str] | None = None,
        config: str | os.PathLike[str] | None = None,
        *,
        clock: Clock = SYSTEM_CLOCK,
        random: Random | None = None,
    ) -> None:
        config_file = Path(config) if config else find_config()
        settings = load_config(config_file)
        self.rulebook = Rulebook(settings, str(config_file))
        self._catalog = Catalog(self.rulebook, settings)
        self._random = random or SystemRandom()
        location = os.fspath(state or state_location())
        if "://" in location:
            raise ConfigError("PACELINE_STATE must be a folder: this version has no other store.")
        self._parts = Parts(FileStore(Path(location).expanduser().absolute(), clock), clock)

    def permit(
        self,
        venue: str,
        method: str,
        path: str,
        *,
        params: Params | str | bytes | None = None,
        account: str | None = None,
        lane: str | None = None,
        timeout: float | None = None,
        base_url: str | None = None,
    ) -> Permit:
        """Leave to send one request, for `with` or `async with`.

        Entering the block waits until every limit has room, or raises `Refused` if that would
        take over *timeout* seconds. *account* names the account, *lane* overrides the inferred
        lane, and *base_url* tells a testnet or a simulator from production.
        """
        return self.issue(Permit, venue, method, path, params, account, lane, timeout, base_url)

    def attempts(
        self,
        venue: str,
        method: str,
        path: str,
        *,
        params: Params | str | bytes | None = None,
        account: str | None = None,
        lane: str | None = None,
        timeout: float | None = None,
        base_url: str | None = None,
        retry_on: retry.Errors = OSError,
    ) -> Iterator[Permit]:
        """Permits for one request and its retries: enter each, send, and observe the reply.

        The loop ends when a reply is final, and raises `GaveUp` after the fifth failure. A read
        is also retried after an exception of a type in *retry_on*. A write is retried only if
        the venue refused it, and never once its outcome is unknown.
        """
        request = (venue, method, path, params, account, lane, timeout, base_url)
        return self.retry(request, retry.MAX_ATTEMPTS, retry_on)

    def hold(
        self,
        venue: str,
        method: str,
        path: str,
        *,
        count: int = 1,
        lease: float = 30,
        params: Params | str | bytes | None = None,
        account: str | None = None,
        lane: str | None = None,
        timeout: float | None = None,
        base_url: str | None = None,
    ) -> Hold:
        """Keep room for *count* such requests, for up to *lease* seconds, from all other bots."""
        if count < 1 or not 0 < lease <= DAY / SECOND:
            raise ConfigError("A hold needs a count of 1 or more, and a lease of up to a day.")
        one = self.issue(Permit, venue, method, path, params, account, lane, timeout, base_url)
        bill = self._catalog.multiple(one.bill, count, one.call)
        hold = Hold(self._parts, one.call, bill, max(1, round(lease * SECOND)))
        hold.timeout_ns = one.timeout_ns
        return hold

    def reset(self, venue: str) -> int:
        """Lift every pause of *venue*, and return how many there were. Usage stays as it is."""
        name = self.rulebook.venue(venue).name
        for _ in range(100):
            try:
                return self._parts.store.pardon(name)
            except Unreachable:
                time.sleep(0.02)
        raise StateError("The shared budget is locked by a stopped process. Resume or end it.")

    def issue(
        self,
        kind: type[P],
        venue: str,
        method: str,
        path: str,
        params: Any,
        account: str | None,
        lane: str | None,
        timeout: float | None,
        base_url: str | None,
        client: Client | None = None,
    ) -> P:
        """For adapters: `permit`, with what only they know about the client."""
        if params is None:
            params = _NO_PARAMS
        if type(params) is not dict or "?" in path or ":" in path:
            path, params, base_url = take_apart(path, params, base_url)
        parts = self._parts
        outer_lane, hold = surroundings.get()
        lane = lane or outer_lane
        call = self._catalog.find((venue, method, path, account, lane, base_url, client), params)
        if (
            parts.desk.unknown
            and not lane
            and call.bill.lane == Lane.STATUS
            and parts.desk.is_look_up(call, params, parts.now())
        ):
            request = (venue, method, path, account, "exit", base_url, client)
            call = self._catalog.find(request, params)
        permit = kind(parts, call, params)
        if timeout is not None:
            if not timeout >= 0:
                raise ConfigError(f"timeout must be zero or more seconds, not {timeout}.")
            permit.timeout_ns = round(min(timeout * SECOND, 365 * DAY))
        if hold and call.bill.lane <= hold.bill.lane:
            permit.hold, permit.is_plain = hold.ticket, False
        return permit

    def retry(
        self, request: tuple[Any, ...], most: int, retry_on: retry.Errors
    ) -> Iterator[Permit]:
        """For adapters: `attempts`, with *request* the arguments of `issue` after the first."""
        return retry.attempts(
            lambda: self.issue(retry.Attempt, *request),
            min(most, retry.MAX_ATTEMPTS),
            retry_on,
            self._random,
        )
