"""Replies ordered in advance, for failures that are hard to provoke."""

import re

import msgspec

from paceline.sim.call import Call
from paceline.sim.settings import BadSetting, require_venue

MAX_WAITING = 1000
_MAX_RETRY_AFTER_S = 30 * 86_400
_HEADER = re.compile(r"[A-Za-z0-9-]+: [ -~]*")


class Script(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """How to answer the next `count` requests that match and that the limits let in.

    `path` is the venue's own, such as `/api/v3/order`; a field left out matches anything.
    A refusal or a ban is enforced for its `retry_after` seconds. With `execute` the request takes
    effect first. With `lose` and no `status`, it takes effect and is never answered.
    """

    venue: str | None = None
    client: str | None = None
    method: str | None = None
    path: str | None = None
    count: int = 1
    status: int | None = None
    code: int | None = None
    message: str | None = None
    body: str | None = None
    headers: dict[str, str] = {}
    retry_after: int | None = None
    execute: bool = False
    lose: bool = False

    def __post_init__(self) -> None:
        if self.status is None and not self.lose:
            raise BadSetting("a script needs a status, or lose.")
        if self.status is not None and not (self.status == 200 or 400 <= self.status <= 599):
            raise BadSetting(f"a script's status is 200, or from 400 to 599, not {self.status}.")
        if self.count < 1:
            raise BadSetting(f"a script's count is at least 1, not {self.count}.")
        if not 0 <= (self.retry_after or 0) <= _MAX_RETRY_AFTER_S:
            raise BadSetting(f"retry_after is from 0 to {_MAX_RETRY_AFTER_S} seconds.")
        if self.path is not None and not self.path.startswith("/"):
            raise BadSetting("a script's path starts with a slash, as in /api/v3/order.")
        if self.venue is not None:
            require_venue(self.venue)
        if not all(_HEADER.fullmatch(f"{name}: {value}") for name, value in self.headers.items()):
            raise BadSetting("a script's headers are printable ASCII.")

    def matches(self, call: Call) -> bool:
        return (
            self.venue in (None, call.arrival.venue)
            and self.client in (None, call.arrival.client)
            and (self.method or call.method).upper() == call.method
            and self.path in (None, call.path)
        )


class Scripts:
    """The scripts not yet used up, oldest first."""

    def __init__(self) -> None:
        self._waiting: list[Script] = []

    def add(self, script: Script) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise BadSetting(f"{MAX_WAITING} scripts are waiting already.")
        self._waiting.append(msgspec.structs.replace(script))

    def take(self, call: Call) -> Script | None:
        for position, script in enumerate(self._waiting):
            if script.matches(call):
                script.count -= 1
                return script if script.count else self._waiting.pop(position)
        return None
