"""Compute the scales and shapes of bar and line charts. All positions are in percent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fileslab.core.models import Cell
from fileslab.core.text import parse_float
from fileslab.query.requests import LinePoint, ResultPage

_TICK_COUNT = 4
_MAX_MAGNITUDE = 1e300


class Tick(NamedTuple):
    position: float
    label: str


class Scale(NamedTuple):
    low: float
    high: float
    ticks: Sequence[Tick]

    def locate(self, value: float) -> float:
        fraction = (_clamp(value) - self.low) / (self.high - self.low or 1)
        return round(100 * fraction, 2)


class Bar(NamedTuple):
    start: float
    length: float


class LineChart(NamedTuple):
    y_scale: Scale
    x_ticks: Sequence[Tick]
    lines: Sequence[Sequence[tuple[float, float]]]
    """The x and y of each point of each series, from the top left."""


def build_scale(page: ResultPage) -> Scale:
    """Return one scale for all series of `page`. It includes 0, and ends on round numbers."""
    low, high = min(_clamp(page.value_range[0]), 0), max(_clamp(page.value_range[1]), 0)
    rough_step = max((high - low) / _TICK_COUNT, 1 / _MAX_MAGNITUDE) if high > low else 1
    magnitude = 10.0 ** math.floor(math.log10(rough_step))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= rough_step)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    ticks = [
        Tick(round(100 * (index - first) / (last - first), 2), f"{index * step:,.12g}")
        for index in range(first, last + 1)
    ]
    return Scale(first * step, last * step, ticks)


def compute_bar(scale: Scale, cell: Cell) -> Bar:
    value = number if math.isfinite(number := parse_float(cell)) else 0
    start, end = sorted((scale.locate(0), scale.locate(value)))
    return Bar(start, round(end - start, 2))


def build_line_chart(page: ResultPage) -> LineChart:
    points = sorted((point for line in page.lines for point in line), key=lambda point: point.x)
    y_scale = build_scale(page)
    if not points:
        return LineChart(y_scale, [], [])
    x_scale = Scale(_clamp(points[0].x), _clamp(points[-1].x), [])
    middle = min(points, key=lambda point: abs(x_scale.locate(point.x) - 50))
    is_central = 35 <= x_scale.locate(middle.x) <= 65
    labelled: list[LinePoint] = [points[0], *([middle] if is_central else []), points[-1]]
    return LineChart(
        y_scale,
        [Tick(x_scale.locate(point.x), point.label or "NULL") for point in labelled],
        [
            [(x_scale.locate(point.x), 100 - y_scale.locate(point.y)) for point in line]
            for line in page.lines
        ],
    )


def _clamp(value: float) -> float:
    """Return `value` within a range in which differences do not overflow."""
    return max(min(value, _MAX_MAGNITUDE), -_MAX_MAGNITUDE)
