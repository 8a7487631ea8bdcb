"""A `Status` as tables that fit 80 columns. Every name goes in as `Text`, and so is no markup."""

import io
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from paceline.telemetry.counters import cause, duration, place
from paceline.telemetry.names import printable
from paceline.telemetry.status import BotStatus, CounterStatus, Spending, Status

BAR_CELLS: Final = 20
_BUSY: Final = 0.7
#: Each column after the first, with its width. Negative aligns left.
_LIMIT_COLUMNS: Final = {
    "USAGE, LANE CEILINGS": -BAR_CELLS,
    "USED": 11,
    "PEAK": 4,
    "VENUE": 5,
    "OTHER": 5,
}
_SPENDING_COLUMNS: Final = {
    "SPENDS": -15,
    "CALLS": 5,
    "QUEUED": 6,
    "REPLY": 5,
    "UNSENT": 6,
    "429s": 4,
}


def open_console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal may lack a character of a name.
    return Console()


def render(status: Status, lines: int | None) -> RenderableType:
    """As much as fits in *lines*, or else everything."""
    if not (status.counters or status.pauses or status.bots):
        return Text("No bot has used this budget yet. Is PACELINE_STATE the same as the bots'?")
    environments = {row.environment for row in status.counters}
    view = _View(status, is_mixed=len(environments) > 1)
    # A cut counter matters even while it is idle.
    counters = [c for c in status.counters if not lines or c.peak or _is_cut(c)]
    notices = list(_notices(status))
    sizes = [len(counters), len(status.bots), len(status.lanes), len(status.endpoints)]
    if lines:
        most = max(2, lines // 5)
        if len(notices) > most:
            notices[most - 1 :] = [_line(f"and {len(notices) - most + 1} more like these", "red")]
        sizes = _share_out(lines - 1 - len(notices) - 2 * sum(map(bool, sizes)), sizes)
    limits, bots, lanes, endpoints = sizes
    tables = (
        view.limits(_varied(counters, limits)),
        view.bots(bots),
        view.lanes(lanes),
        view.endpoints(endpoints),
    )
    spaced = (part for table in tables if table.row_count for part in (Text(), table))
    return Group(_title(status, environments), *notices, *spaced)


def _title(status: Status, environments: set[str]) -> Text:
    running = sum(bot.state == "running" for bot in status.bots)
    waiting = sum(bot.waiting for bot in status.bots)
    title = _line("paceline", "bold")
    if len(environments) == 1 and "production" not in environments:
        title.append(f" on {min(environments)}", "not bold")
    return title.append(f"   bots running: {running}   requests waiting: {waiting:,}", "not bold")


def _notices(status: Status) -> Iterator[Text]:
    for pause in status.pauses:
        what = "" if pause.limit == "ip" else f" {_brief(pause.limit)} {pause.counter}".rstrip()
        yield _line(
            f"{'BANNED' if pause.is_ban else 'PAUSED'}  {duration(pause.left_s)} left, after "
            f"{cause(pause.status, pause.code)}: {place(pause.venue, pause.environment)}{what}",
            "bold red",
        )
    for bot in status.bots:
        for flag in bot.flags:
            yield _line(
                f"FLAGGED {duration(flag.left_s)} left, after rejected orders: "
                f"{bot.name} on {flag.venue} {flag.symbol}",
                "bold yellow",
            )


def _share_out(lines: int, wanted: Sequence[int]) -> list[int]:
    """A line each in turn, so that what a short table leaves goes to the long ones."""
    given = [0] * len(wanted)
    for _ in range(lines):
        if unfilled := [index for index, want in enumerate(wanted) if given[index] < want]:
            given[min(unfilled, key=given.__getitem__)] += 1
    return given


def _varied(counters: Sequence[CounterStatus], most: int) -> list[CounterStatus]:
    """The fullest counter of each limit, before a second one of any."""
    seen, ranks = Counter[tuple[str, ...]](), []
    for counter in counters:
        limit = counter.venue, counter.environment, counter.owner, counter.limit
        ranks.append(seen[limit])
        seen[limit] += 1
    chosen = sorted(range(len(counters)), key=ranks.__getitem__)[:most]
    return [counters[index] for index in sorted(chosen)]


class _View:
    def __init__(self, status: Status, *, is_mixed: bool) -> None:
        self._status = status
        self._is_mixed = is_mixed
        self._has_one_venue = len({row.venue for row in status.endpoints}) == 1

    def limits(self, counters: Sequence[CounterStatus]) -> Table:
        table = _table("LIMIT", len(counters), len(self._status.counters), _LIMIT_COLUMNS)
        for counter in counters:
            owner = "" if counter.owner == "shared" else f"@{counter.owner[:8]}"
            names = (self._place(counter.venue, counter.environment), _brief(counter.limit), owner)
            name = _line("cut " if _is_cut(counter) else "", "yellow")
            table.add_row(
                Text.assemble(name, _line(" ".join(filter(None, (*names, counter.counter))))),
                _Bar(counter),
                f"{_short(counter.used)}/{_short(counter.capacity)}",
                _percent(counter.peak / counter.capacity),
                "-" if counter.reported is None else _short(counter.reported),
                _warning(counter.unexplained),
            )
        return table

    def bots(self, most: int) -> Table:
        bots = self._status.bots
        namesakes = Counter(bot.name for bot in bots)
        rows = [(_bot_label(bot, namesakes[bot.name] > 1), bot.recent) for bot in bots]
        return _spending_table("BOT, LAST MINUTE", rows, most)

    def lanes(self, most: int) -> Table:
        rows = [(_line(lane), spending) for lane, spending in self._status.lanes.items()]
        return _spending_table("LANE", rows, most)

    def endpoints(self, most: int) -> Table:
        rows, endpoints = [], self._status.endpoints
        namesakes = Counter((row.venue, row.environment, row.endpoint) for row in endpoints)
        for row in endpoints:
            where = self._place(row.venue, row.environment)
            label = _line(f"{'' if self._has_one_venue else f'{where} '}{row.endpoint}")
            if namesakes[row.venue, row.environment, row.endpoint] > 1:
                label.append(f" {row.lane}", "dim")
            rows.append((label, row.recent))
        return _spending_table("ENDPOINT", rows, most)

    def _place(self, venue: str, environment: str) -> str:
        return place(venue, environment) if self._is_mixed else venue


class _Bar:
    """Usage, with a tick wherever a lane's ceiling falls."""

    def __init__(self, counter: CounterStatus) -> None:
        self._counter = counter

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        counter = self._counter
        full, empty, tick = "#.|" if options.ascii_only else "━─┃"
        fraction = counter.used / counter.capacity
        ceilings = [units for units in counter.ceilings.values() if units < counter.capacity]
        ticks = {units * BAR_CELLS // counter.capacity for units in ceilings}
        is_stopping = counter.used >= min(counter.ceilings.values())
        colour = "red" if is_stopping else "yellow" if fraction > _BUSY else "green"
        bar = Text()
        for cell in range(BAR_CELLS):
            is_used = cell + 0.5 < fraction * BAR_CELLS
            mark = tick if cell in ticks else full if is_used else empty
            bar.append(mark, colour if is_used else "dim")
        yield bar


def _bot_label(bot: BotStatus, has_namesake: bool) -> Text:
    label = _line(bot.name)
    if has_namesake:
        label.append(f" pid {bot.pid}", "dim")
    if bot.state != "running":
        label.append(f" {bot.state}", "dim")
    elif bot.waiting:
        label.append(f" {bot.waiting:,} waiting", "dim")
    return label


def _spending_table(title: str, rows: Sequence[tuple[Text, Spending]], most: int) -> Table:
    table = _table(title, most, len(rows), _SPENDING_COLUMNS)
    for label, spending in rows[:most]:
        limit, share = next(iter(spending.shares.items()), ("", 0))
        table.add_row(
            label,
            _line(f"{_percent(share):>4} {_brief(limit.partition(' ')[2])}" if limit else ""),
            _short(spending.calls),
            _time(spending.queued_ms),
            _time(spending.reply_ms),
            _warning(spending.refused),
            _warning(spending.venue_refusals),
        )
    return table


def _table(title: str, shown: int, total: int, columns: dict[str, int]) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, expand=True)
    heading = title if shown == total else f"{title} ({shown} of {total:,})"
    table.add_column(heading, no_wrap=True, ratio=1)
    for name, width in columns.items():
        table.add_column(
            name, no_wrap=True, width=abs(width), justify="left" if width < 0 else "right"
        )
    return table


def _brief(limit: str) -> str:
    """A limit that is named for its endpoint goes by the end of the path."""
    return limit.rpartition("/")[2]


def _is_cut(counter: CounterStatus) -> bool:
    return counter.capacity < counter.stated_capacity


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")


def _warning(count: int) -> Text:
    return Text(_short(count), "yellow" if count else "dim")


def _percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.01 else f"{fraction:.0%}"


def _short(count: int) -> str:
    for suffix, size in (("G", 10**9), ("M", 10**6), ("k", 1000)):
        if count >= 100 * size:
            return f"{count // size}{suffix}"
    return str(count)


def _time(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "-"
    if milliseconds < 999:
        return f"{milliseconds:.0f}ms"
    return f"{milliseconds / 1000:.{1 if milliseconds < 99_000 else 0}f}s"
