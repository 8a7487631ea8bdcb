"""Named bots on virtual time, whose reporting the test drives."""

from contextlib import suppress

import paceline
from paceline.telemetry.status import status_of
from tests.virtual import DEPTH, World

SMALL = "[venues.binance.limits.weight]\ncapacity = 100\n"


class Fleet(World):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.governors = []

    def named(self, name, config=""):
        self.governors.append(self.bot(config).bot(name))
        return self.governors[-1]

    def report(self):
        for governor in self.governors:
            governor.telemetry.report()

    def live(self, seconds, work=lambda: None, step=1):
        """Let time pass, with *work* and a round of reports at each step."""
        for _ in range(seconds // step):
            work()
            self.wait(step)
            self.report()

    def status(self):
        self.report()
        telemetry = self.bot().telemetry
        reports = telemetry.reports().values()
        return status_of(telemetry.gauges(), reports, telemetry.owners, self.true_ns())


def call(bot, method="GET", path=DEPTH, *, times=1, venue="binance", reply=(200,), **options):
    """Send without waiting, and be answered with *reply*. Refusals are shrugged off."""
    for _ in range(times):
        with (
            suppress(paceline.Refused),
            bot.permit(venue, method, path, timeout=0, **options) as permit,
        ):
            permit.observe(*reply)
