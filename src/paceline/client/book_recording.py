"""Recordings: one raw frame or REST snapshot a line, with binary frames in base64."""

import asyncio
import gzip
import zlib
from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Final, NamedTuple, Self

from paceline.client.books import NoBook
from paceline.client.feed_format import UNREADABLE, Format, format_of
from paceline.errors import ConfigError, choices
from paceline.market.book import Depth, NoPrice
from paceline.market.sequencer import Sequencer, Tolerance, Update

MAX_LINE_BYTES: Final = 2 << 20
#: A file with nothing of use in so many lines is not a recording of this venue.
_MOST_LINES_BEFORE_FIRST: Final = 10_000
_GZIP_MAGIC: Final = b"\x1f\x8b"


class Replayed(NamedTuple):
    topic: str
    #: The last levels that were in sequence, whether the book is valid or not.
    levels: Depth
    reason: NoPrice | None
    updates: int
    gaps: int
    #: Lines that were not this book's: acknowledgements, other topics, damaged frames.
    skipped: int
    #: What is wrong with the first line that names the topic and cannot be read.
    damage: str | None


class Recorder:
    """Give `write` to `Books` as *on_frame*, inside `with`. It never overwrites a file."""

    def __init__(self, file: Path) -> None:
        self.frames = 0
        #: Set when a write fails. Leaving the block then raises.
        self.has_failed = asyncio.Event()
        self._file = file
        self._error: OSError | None = None

    def __enter__(self) -> Self:
        with _explained("write", self._file):
            opener = gzip.open if self._file.suffix == ".gz" else open
            self._stream = opener(self._file, "xb")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with _explained("write", self._file):
            self._stream.close()
            if kind is NoBook or not self.frames:
                self._file.unlink()
            if self._error:
                raise self._error

    def write(self, frame: bytes) -> None:
        is_text = frame.startswith(b"{") and b"\n" not in frame
        try:
            self._stream.write((frame if is_text else b64encode(frame)) + b"\n")
            self.frames += 1
        except OSError as error:
            self._error = error
            self.has_failed.set()


def replay(
    venue: str, file: Path, snapshot: Path | None = None, topic: str | None = None, levels: int = 10
) -> Replayed:
    """The final book. The age of the frames is ignored."""
    player = _Player(venue, format_of(venue), file, topic)
    if snapshot:
        player.load(snapshot)
    with _opened(file) as stream:
        player.play(_lines(stream, file))
    return player.result(levels)


class _Player:
    def __init__(self, venue: str, wire: Format, file: Path, topic: str | None) -> None:
        self._venue, self._wire, self._file, self._wanted = venue, wire, file, topic
        self._sequencer = Sequencer(
            "", lambda: 0, Tolerance(1, 1), fetches_snapshots=wire.fetches_snapshots
        )
        self._sequencer.expect_snapshot()
        self._topics: dict[str, None] = {}
        self._has_snapshot_line = False
        self._damage: str | None = None
        #: Of the lines that were not understood, the likeliest to have been meant as a frame.
        self._longest_unread = (0, "")
        self._updates = self._snapshots = self._gaps = self._skipped = 0

    def load(self, file: Path) -> None:
        if not self._wire.fetches_snapshots:
            raise ConfigError(f"{self._venue}'s stream has its own snapshots: drop --snapshot.")
        with _opened(file) as stream:
            body = stream.read(MAX_LINE_BYTES).removeprefix(BOM_UTF8)
        try:
            self._take_snapshot(body)
        except UNREADABLE as error:
            raise ConfigError(f"{file} is not a {self._venue} depth snapshot: {error}") from None

    def play(self, lines: Iterable[tuple[int, bytes]]) -> None:
        for number, line in lines:
            was_in_step = self._sequencer.id is not None
            self._take(_as_frame(line), number)
            self._gaps += was_in_step and self._sequencer.id is None
            if self._skipped > _MOST_LINES_BEFORE_FIRST and not self._topics:
                break

    def result(self, levels: int) -> Replayed:
        sequencer, file, complaint = self._sequencer, self._file, self._longest_unread[1]
        if self._topics and not self._updates:
            nearest = choices(self._wanted or "", self._topics)
            raise ConfigError(f"{file} has no topic {self._wanted!r}. {nearest}")
        if not self._updates and not self._has_snapshot_line:
            raise ConfigError(
                f"{file} has no {self._venue} order-book frames. "
                f"It should have one raw frame a line, in UTF-8. {complaint}".rstrip()
            )
        if not self._snapshots:
            hint = "Give one with --snapshot." if self._wire.fetches_snapshots else complaint
            raise ConfigError(f"{file} has updates, but no snapshot to start from. {hint}".rstrip())
        # A snapshot that no update follows is still the whole book.
        reason = None if sequencer.book.reason is NoPrice.SYNCING else sequencer.book.reason
        depth = Depth(sequencer.bids.best(levels), sequencer.asks.best(levels))
        counts = (self._updates, self._gaps, self._skipped)
        return Replayed(self._topic, depth, reason, *counts, self._damage)

    @property
    def _topic(self) -> str:
        return self._wanted or next(iter(self._topics), "")

    def _take(self, frame: bytes, number: int) -> None:
        try:
            update = self._wire.read_update(frame)
        except UNREADABLE as error:
            self._take_other(frame, f"Line {number} is not an update: {error}.")
        else:
            self._take_update(update)

    def _take_update(self, update: Update) -> None:
        self._topics[update.topic] = None
        if update.topic == self._topic:
            self._updates += 1
            self._snapshots += update.follows is None
            self._sequencer.take(update, now_ns=0, lag_ns=0)
        elif self._wanted:
            self._skipped += 1
        else:
            names = " and ".join(self._topics)
            raise ConfigError(f"{self._file} has both {names}. Choose one with --topic.")

    def _take_other(self, frame: bytes, complaint: str) -> None:
        with suppress(*UNREADABLE):
            if self._wire.fetches_snapshots:
                self._take_snapshot(frame)
                self._has_snapshot_line = True
                return
        self._skipped += 1
        with suppress(*UNREADABLE):
            if self._wire.read_notice(frame) is not None:
                return
        if self._topic and self._topic.encode() in frame:
            self._sequencer.doubt()  # It may have been an update. The next one will tell.
            self._damage = self._damage or complaint
        self._longest_unread = max(self._longest_unread, (len(frame), complaint))

    def _take_snapshot(self, body: bytes) -> None:
        self._sequencer.load(*self._wire.read_depth(body), asked_for=None)
        self._sequencer.expect_snapshot()
        self._snapshots += 1


@contextmanager
def _explained(verb: str, file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(f"Cannot {verb} {file}: {cause}.") from None


@contextmanager
def _opened(file: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    with _explained("read", file), file.open("rb") as raw:
        yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw


def _lines(stream: IO[bytes] | gzip.GzipFile, file: Path) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), b""), start=1):
        if len(line) == MAX_LINE_BYTES:
            raise ConfigError(f"Line {number} of {file} is over 2 MB, so it is not a frame.")
        if line := line.removeprefix(BOM_UTF8).strip():
            yield number, line


def _as_frame(line: bytes) -> bytes:
    try:
        return line if line.startswith(b"{") else b64decode(line, validate=True)
    except ValueError:
        return line
