"""A few bots that share one IP, one account and one simulator of their own."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from paceline.demo import outcome, workload
from paceline.demo.outcome import Outcome
from paceline.demo.processes import Child, SimulatorProcess
from paceline.demo.workload import Assignment, Limiter


class Fleet:
    """Call `spawn`, `open_venue` and `start`, in that order.

    Its processes and its folder go when *cleanup* closes.
    """

    simulator: SimulatorProcess

    def __init__(
        self, name: str, limiter: Limiter, cleanup: ExitStack, *, polling: bool = True
    ) -> None:
        self.name = name
        self._limiter = limiter
        self._cleanup = cleanup
        self._polling = polling
        self._bots: list[Child] = []
        self._spares: list[Child] = []
        self._assignments: list[Assignment] = []
        self._orders_created = 0
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="paceline-demo-")))
        config = folder / "paceline.toml"
        config.touch()
        self._env = {
            "PACELINE_STATE": str(folder / "state"),
            "PACELINE_CONFIG": str(config),
            "PACELINE_WEBHOOK": "",  # A demo must page nobody.
        }

    def spawn(self, bots: int, *, spares: int = 0) -> None:
        """Start the processes, and wait until they have imported ccxt, which is heavy."""
        children = [
            self._cleanup.enter_context(
                Child(f"bot {number} ({self.name})", "paceline.demo.bot", env=self._env)
            )
            for number in range(1, bots + spares + 1)
        ]
        for child in children:
            child.read_line()
        self._bots, self._spares = children[:bots], children[bots:]

    def open_venue(self, flags: Sequence[str]) -> None:
        simulator = SimulatorProcess(*flags, name=f"the simulator ({self.name})")
        self.simulator = self._cleanup.enter_context(simulator)

    def start(self, start_ns: int, end_ns: int) -> None:
        """The bots load their markets now, and work between the two true epoch times."""
        count = len(self._bots)
        for index, bot in enumerate(self._bots):
            assignment = Assignment(
                name=f"bot{index + 1}",
                url=self.simulator.url,
                limiter=self._limiter,
                start_ns=start_ns,
                end_ns=end_ns,
                pollers=workload.share(index, count) if self._polling else [],
                order_every_s=count / workload.ORDERS_PER_SECOND,
                first_order_s=index / workload.ORDERS_PER_SECOND,
            )
            self._assignments.append(assignment)
            bot.write_line(msgspec.json.encode(assignment))

    def kill_and_replace(self) -> None:
        """SIGKILL the first bot, and give its work to a spare that has never made a request."""
        self._bots[0].kill()
        self._count_orders()
        self._bots[0] = self._spares.pop()
        self._bots[0].write_line(msgspec.json.encode(self._assignments[0]))

    def check(self) -> None:
        """Raise if any process has died."""
        for child in (self.simulator, *self._bots):
            child.check()
        self._count_orders()

    def finish(self) -> Outcome:
        self.check()
        for bot in self._bots:
            bot.kill()
        self._count_orders()
        return outcome.measure(
            self.simulator.report(),
            self.simulator.arrivals(),
            pollers=[poller for assignment in self._assignments for poller in assignment.pollers],
            orders_created=self._orders_created,
            start_ns=self._assignments[0].start_ns,
            end_ns=self._assignments[0].end_ns,
        )

    def _count_orders(self) -> None:
        self._orders_created += sum(len(bot.read_waiting()) for bot in self._bots)
