"""Charts as inline SVG. Their size does not grow with the number of trades."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Final

Label = Callable[[float], str]

_WIDTH, _HEIGHT = 480, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 84, 468, 12, 192
_MOST_POINTS: Final = 400
_BINS: Final = 30
_EMPTY: Final = '<p class="empty">No trades yet.</p>'


def curve(points: Sequence[tuple[float, float]], x_label: Label, y_label: Label) -> str:
    if not points:
        return _EMPTY
    points = [*points[:: len(points) // _MOST_POINTS + 1], points[-1]]
    xs, ys = zip(*points, strict=True)
    frame = _Frame((min(xs), max(xs)), (min(0, *ys), max(0, *ys)))
    path = " ".join(f"{frame.x(x):.1f},{frame.y(y):.1f}" for x, y in points)
    return _svg(frame.axes(x_label, y_label) + f'<polyline points="{path}"/>')


def histogram(values: Sequence[float], label: Label) -> str:
    """The lowest and the highest hundredth join the end bins."""
    if not values:
        return _EMPTY
    ordered, tail = sorted(values), len(values) // 100
    low, high = ordered[tail], ordered[-1 - tail]
    width = (high - low or 1) / _BINS
    counts = Counter(min(max(int((value - low) / width), 0), _BINS - 1) for value in values)
    tallest = max(counts.values())
    frame = _Frame((low, low + width * _BINS), (0, tallest + tallest % 2))
    columns = (
        _rect(
            frame.x(low + n * width),
            frame.y(count),
            (_RIGHT - _LEFT) / _BINS - 1,
            _BOTTOM - frame.y(count),
        )
        for n, count in counts.items()
    )
    return _svg(frame.axes(label, "{:,.0f}".format) + "".join(columns))


def bars(values: Mapping[str, float], label: Label) -> str:
    if not (longest := max(map(abs, values.values()), default=0)):
        return _EMPTY
    step, parts = _HEIGHT / len(values), []
    for n, (name, value) in enumerate(values.items()):
        length, middle = abs(value) / longest * (_WIDTH - 200), (n + 0.5) * step
        parts += [
            _text(104, middle + 4, name, "end"),
            _rect(112, middle - 11, length, 22),
            _text(118 + length, middle + 4, label(value), "start"),
        ]
    return _svg("".join(parts))


class _Frame:
    def __init__(self, xs: tuple[float, float], ys: tuple[float, float]) -> None:
        self._xs, self._ys = xs, ys

    def x(self, value: float) -> float:
        return _LEFT + _share(value, *self._xs) * (_RIGHT - _LEFT)

    def y(self, value: float) -> float:
        return _BOTTOM - _share(value, *self._ys) * (_BOTTOM - _TOP)

    def axes(self, x_label: Label, y_label: Label) -> str:
        parts = [
            _text(_LEFT, _BOTTOM + 18, x_label(self._xs[0]), "start"),
            _text((_LEFT + _RIGHT) / 2, _BOTTOM + 18, x_label(sum(self._xs) / 2), "middle"),
            _text(_RIGHT, _BOTTOM + 18, x_label(self._xs[1]), "end"),
        ]
        for value in (*self._ys, sum(self._ys) / 2):
            y = self.y(value)
            parts.append(f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y:.1f}" y2="{y:.1f}"/>')
            parts.append(_text(_LEFT - 8, y + 4, y_label(value), "end"))
        return "".join(parts)


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low or 1)


def _svg(inside: str) -> str:
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{inside}</svg>'


def _rect(x: float, y: float, width: float, height: float) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
