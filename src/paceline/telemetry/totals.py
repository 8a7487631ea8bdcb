"""Sums of the bots' counts that only ever grow, whichever bots come and go."""

from collections.abc import Mapping
from typing import Final

from paceline.clock import DAY
from paceline.telemetry.names import OTHER
from paceline.telemetry.reports import Counts, Report, Topic, growth

#: Past this many pairs of bot and topic, further ones are summed by venue and lane alone.
MAX_ROWS: Final = 5000
#: A row that no bot has reported for this long is dropped, which ends its series.
RETENTION: Final = DAY

Row = tuple[str, Topic]


class Totals:
    """Bots that started before *since_ns* count from the first `update`.

    Otherwise an exporter that restarts would seem to Prometheus to count their whole past again.
    """

    def __init__(self, since_ns: int) -> None:
        self.rows: dict[Row, Counts] = {}
        self._since_ns = since_ns
        self._seen_at: dict[Row, int] = {}
        self._counted: dict[str, Report] = {}

    def update(self, reports: Mapping[str, Report], now_ns: int) -> None:
        for run, report in reports.items():
            last = self._counted.get(run, report if report.started_ns < self._since_ns else None)
            self._counted[run] = report
            news = growth(dict(last.totals) if last else {}, dict(report.totals))
            for topic, counts in report.totals:
                row = self._row(report.bot, topic)
                self._seen_at[row] = now_ns
                if row not in self.rows:
                    self.rows[row] = counts.plus(counts, -1)  # Its series start at zero.
                if topic in news:
                    self.rows[row] = self.rows[row].plus(news[topic])
        self._forget(reports, now_ns)

    def _row(self, bot: str, topic: Topic) -> Row:
        if (bot, topic) in self.rows or len(self.rows) < MAX_ROWS:
            return bot, topic
        return OTHER, topic._replace(endpoint=OTHER)

    def _forget(self, reports: Mapping[str, Report], now_ns: int) -> None:
        # A bot that has only fallen silent may come back, and must not be counted twice.
        self._counted = {
            run: report
            for run, report in self._counted.items()
            if run in reports or not (report.has_ended or now_ns - report.written_ns > RETENTION)
        }
        for row in [row for row, at in self._seen_at.items() if now_ns - at > RETENTION]:
            del self.rows[row], self._seen_at[row]
