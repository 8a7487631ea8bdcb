"""One topic on one connection: its feed, and the faults that befall its frames."""

from collections import deque
from functools import partial

from paceline.sim.faults import Disturbances, Kind
from paceline.sim.feeds import DepthFeed, Feed
from paceline.sim.messages import Frame


class Subscription:
    """Without a *feed*, the topic is held and counted but stays silent."""

    def __init__(self, venue: str, topic: str, feed: Feed | None, faults: Disturbances) -> None:
        self._feed = feed
        self._faults = faults
        self._take = partial(faults.take, venue=venue, name=topic)
        self._held: deque[tuple[int, Frame]] = deque()

    def frames(self, now_ns: int) -> list[Frame]:
        feed, take = self._feed, self._take
        if feed is None:
            return []
        if isinstance(feed, DepthFeed):
            feed.crossed = bool(self._faults and take(Kind.CROSS, now_ns=now_ns))
        if not (self._faults or self._held):
            return feed(now_ns)
        if take(Kind.FREEZE, now_ns=now_ns):
            return []
        delay = take(Kind.DELAY, now_ns=now_ns)
        due_ns = now_ns + (delay.delay_ns if delay else 0)
        for frame in feed(now_ns):
            self._held.extend((due_ns, each) for each in self._disturbed(frame, now_ns))
        due = []
        while self._held and self._held[0][0] <= now_ns:
            due.append(self._held.popleft()[1])
        return due

    def _disturbed(self, frame: Frame, now_ns: int) -> list[Frame]:
        frames = []
        if self._take(Kind.MALFORMED, now_ns=now_ns):
            frames.append(_cut_short(frame))
        if fault := self._take(Kind.OVERSIZED, now_ns=now_ns):
            frames.append(Frame(frame.kind, b'{"padding":"'.ljust(fault.size - 2, b"x") + b'"}'))
        if not self._take(Kind.SKIP, now_ns=now_ns):
            frames += [frame] * (2 if self._take(Kind.DUPLICATE, now_ns=now_ns) else 1)
        return frames


def _cut_short(frame: Frame) -> Frame:
    # The last byte always lies inside a JSON object or a protobuf field, so no prefix is whole.
    return Frame(frame.kind, frame.data[:-1])
