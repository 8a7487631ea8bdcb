"""The path of a request through any venue: admit it, carry it out, and word the reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

from paceline.sim.broker import Broker
from paceline.sim.call import Call
from paceline.sim.counters import Counter, Limit
from paceline.sim.errors import Declined, Failure, Fault, Rejection, Wording
from paceline.sim.faults import Kind
from paceline.sim.gate import Charges, Gate, Refusal
from paceline.sim.messages import Reply
from paceline.sim.meters import Meters
from paceline.sim.params import Params
from paceline.sim.script import Script
from paceline.sim.tally import Tally
from paceline.sim.units import MILLISECOND, SECOND
from paceline.sim.world import World

HIDDEN = "hidden"
"""The name of the cap that `Settings.hidden_caps` adds."""

Handler = Callable[[Call], object]

_T = TypeVar("_T")


class Venue(ABC):
    name: ClassVar[str]
    wording: ClassVar[Wording]
    error_status: ClassVar[int] = 400
    ban_status: ClassVar[int | None] = None
    bans_repeaters: ClassVar[bool] = False
    limit_codes: ClassVar[tuple[int, ...]] = ()
    """Codes that mean a refusal even in a reply whose status does not."""
    main_limit: ClassVar[str | None] = None
    """The one that every caller on the IP draws on, if there is one."""
    unclear_answers: ClassVar[tuple[tuple[int, int], ...]] = ()
    """The statuses and codes that leave the outcome of a write unknown."""
    broker: Broker[Any] | None = None

    def __init__(
        self, world: World, limits: Iterable[Limit], endpoints: Mapping[str, Limit] | None = None
    ) -> None:
        cap = world.settings.hidden_caps.get(self.name)
        hidden = [Limit(HIDDEN, cap, SECOND)] if cap else []
        self.world = world
        self.tally = Tally()
        self.meters = Meters(
            [*limits, *hidden], endpoints or {}, world.settings.capacities(self.name)
        )
        self.gate = Gate(self.tally, bans_repeaters=self.bans_repeaters)
        self.handlers: dict[str, Handler] = {}
        self._hidden = [(self.meters.counter(HIDDEN), 1)] if cap else []

    @abstractmethod
    def admit(self, call: Call) -> None:
        """Read *call* and charge its limits. Raises `Declined` if it may go no further."""

    @abstractmethod
    def carry_out(self, call: Call) -> Reply:
        """Act on an admitted call. Raises `Declined` if it fails."""

    @abstractmethod
    def refusal(self, refusal: Refusal, call: Call) -> Rejection:
        """How the venue says that a limit was passed, or that the IP is banned."""

    @abstractmethod
    def error_reply(self, rejection: Rejection, call: Call) -> Reply: ...

    def finish(self, call: Call, reply: Reply) -> None:  # noqa: B027
        """Add what every reply carries, such as usage headers."""

    def paused_by(self, call: Call, code: int) -> Iterable[Counter]:
        """The counters that a scripted refusal of *call* closes."""
        return call.counters[-1:]

    def stock_message(self, code: int) -> str | None:
        known = (words.message for words in self.wording.values() if words.code == code)
        return next((message for message in known if "{" not in message), None)

    def state(self, now_ns: int) -> dict[str, Any]:
        """What the report shows beside the tally."""
        until_ns = self.gate.banned_until_ns
        banned_until_ms = until_ns // MILLISECOND if now_ns < until_ns else None
        return {"banned_until_ms": banned_until_ms, **self.meters.state(now_ns)}

    def handle(self, call: Call) -> Reply:
        """Count, answer and log a request."""
        reply = self.answer(call, self.admit, self.carry_out)
        self.record(call)
        return reply

    def answer(
        self, call: Call, admit: Callable[[Call], None], carry_out: Callable[[Call], Reply]
    ) -> Reply:
        script = None
        try:
            admit(call)
            script = self.world.scripts.take(call) or self._mishap(call)
            if script and script.status:
                if script.execute:
                    with suppress(Declined):
                        carry_out(call)
                reply = self._scripted(script, script.status, call)
            else:
                reply = carry_out(call)
        except Declined as error:
            reply = self.error_reply(self.worded(error, call), call)
        self.finish(call, reply)
        if script:
            self.tally.scripted += 1
            reply.headers.update(script.headers)
        reply.lost = self.world.happens(self.world.settings.lost_replies) or bool(
            script and script.lose
        )
        call.arrival.status, call.arrival.lost = reply.status, reply.lost
        return reply

    def record(self, call: Call) -> None:
        self.tally.add(call.arrival)
        self.world.log(call.arrival)
        self.meters.forget_idle_if_crowded(call.now_ns)

    def charge_ip(self, call: Call, charges: Charges = ()) -> None:
        """The first charge of every request, which is where a ban or a hidden cap stops it."""
        self.gate.charge(call, [*self._hidden, *charges])

    def charge_each(self, call: Call, charges: Callable[[Params], Charges]) -> None:
        """Charge the items of a batch in turn, so that its first may pass and its last fail."""
        for position, item in enumerate(call.items):
            try:
                self.gate.charge(call, charges(item))
            except Refusal as refusal:
                call.refused_items[position] = refusal

    def each(self, call: Call, act: Callable[[Call, Params], _T]) -> list[_T | Rejection]:
        """The outcome of every item of a batch."""
        outcomes: list[_T | Rejection] = []
        for position, item in enumerate(call.items):
            try:
                if position in call.refused_items:
                    raise call.refused_items[position]
                outcomes.append(act(call, item))
            except Declined as error:
                outcomes.append(self.worded(error, call))
        return outcomes

    def result(self, call: Call) -> object:
        if call.route not in self.handlers:
            raise Failure(Fault.NOT_SIMULATED, "a call to this endpoint")
        return self.handlers[call.route](call)

    def worded(self, error: Declined, call: Call) -> Rejection:
        """*error* in the venue's terms, noted in the log and the tally."""
        if isinstance(error, Refusal):
            error = self.refusal(error, call)
        elif isinstance(error, Failure):
            self.tally.bad_signatures += error.fault is Fault.BAD_SIGNATURE
            self.tally.bad_timestamps += error.fault in (Fault.TOO_OLD, Fault.TOO_NEW)
            error = self.rejection(error.fault, *error.subjects)
        assert isinstance(error, Rejection)
        call.arrival.code = error.code
        return error

    def rejection(self, fault: Fault, *subjects: str) -> Rejection:
        """A fault for which the venue has no words of its own is a bad parameter."""
        code, message, status = self.wording.get(fault) or self.wording[Fault.INVALID]
        subjects = subjects or (fault.name.lower(),)
        return Rejection(code, message.format(*subjects), status or self.error_status)

    def _mishap(self, call: Call) -> Script | None:
        world = self.world
        if world.faults:
            name = f"{call.route} {call.arrival.operation or ''}"
            for kind, status in ((Kind.STORM, 429), (Kind.OUTAGE, 503)):
                if world.faults.take(kind, self.name, name, call.now_ns):
                    return Script(status=status)
        writes_order = call.method in ("POST", "PUT", "DELETE") and "order" in call.path.lower()
        if writes_order and self.unclear_answers and world.happens(world.chaos.unclear_replies):
            status, code = world.rng.choice(self.unclear_answers)
            return Script(status=status, code=code, execute=world.happens(0.5))
        return None

    def _scripted(self, script: Script, status: int, call: Call) -> Reply:
        """Bring about what a scripted reply says, and return that reply."""
        refuses = status in (429, self.ban_status)
        fault = Fault.RATE_LIMIT if refuses else Fault.INTERNAL
        if status == self.ban_status and Fault.BANNED in self.wording:
            fault = Fault.BANNED
        code = script.code or self.wording[fault].code
        message = self.stock_message(code) or "This reply was scripted."
        if script.retry_after:
            until_ns = call.now_ns + script.retry_after * SECOND
            if status == self.ban_status:
                self.gate.banned_until_ns = until_ns
                message = str(self.refusal(Refusal(None, call.now_ns, until_ns), call))
            elif refuses or code in self.limit_codes:
                for counter in self.paused_by(call, code):
                    self.gate.pause(counter, call.now_ns, until_ns)
        rejection = Rejection(code, script.message or message, status, script.retry_after)
        reply = self.error_reply(self.worded(rejection, call), call)
        if script.body is not None:
            reply.body = script.body.encode()
        return reply
