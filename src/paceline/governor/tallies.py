"""Where one bot's permits are counted, and what befalls them is told."""

import weakref
from typing import Final

from paceline.errors import Refused
from paceline.governor.brake import STOP, Book, explain
from paceline.governor.catalog import MAX_CACHED, Call
from paceline.ledger import Lane, Pause
from paceline.telemetry import Meter, Tally, Telemetry, Topic
from paceline.telemetry.names import without_ids

_TRADING: Final = (Lane.EXIT, Lane.ORDER)


class Tallies(dict[Call, Tally]):
    """A bot appears in reports from its first request, until this object is garbage."""

    _meter: Meter | None = None

    def __init__(self, bot: str, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._bot = bot
        self._incidents = telemetry.incidents

    @property
    def meter(self) -> Meter:
        if self._meter is None:
            fresh = Meter(self._bot, self._telemetry.clock)
            if vars(self).setdefault("_meter", fresh) is fresh:  # Threads may race to be first.
                weakref.finalize(self, fresh.end).atexit = False
                self._telemetry.enrol(fresh)
        assert self._meter
        return self._meter

    def __missing__(self, call: Call) -> Tally:
        if len(self) >= MAX_CACHED:
            self.clear()
        endpoint = call.endpoint
        name = endpoint.name if endpoint.known else without_ids(endpoint.name)
        topic = Topic(endpoint.venue.name, call.owners.environment, name, str(call.bill.lane))
        tally = self[call] = self.meter.tally(topic, call.bill.charges)
        return tally

    def note_refused(self, call: Call, refusal: Refused) -> None:
        tally = self[call]
        tally.refused += 1
        if call.bill.lane in _TRADING:
            self._incidents.order_refused(self._bot, tally.topic, refusal.limit)

    def note_limited(self, call: Call, pause: Pause) -> None:
        tally = self[call]
        tally.limited += 1
        limit = call.bill.charges[pause.position].limit
        self._incidents.venue_refused(self._bot, tally.topic, limit, pause)

    def note_gave_up(self, call: Call, attempts: int, result: str) -> None:
        tally = self[call]
        tally.gave_up += 1
        self._incidents.gave_up(self._bot, tally.topic, attempts, result)

    def note_runaway(self, call: Call, book: Book) -> None:
        venue, _, _, symbol = book
        self.meter.flag(venue, symbol, STOP)
        self._incidents.runaway(self._bot, self[call].topic, explain(book))
