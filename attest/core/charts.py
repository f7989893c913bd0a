"""Charts, laid out here and drawn as inline SVG by templates/charts/. `{{ chart }}` renders one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string

Point = tuple[float, float]
WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 560, 220, 48, 12, 524, 192


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: str = "line"  # or "dashed" or "dots"


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    href: str = ""


def line_chart(
    title: str,
    series: Sequence[Series],
    x_text: Callable[[float], str] = "{:,g}".format,
    y_text: Callable[[float], str] = "{:,g}".format,
    x_label: str = "",
) -> str:
    """`title` is read out in place of the picture."""
    xs, ys = zip(*([point for one in series for point in one.points] or [(0, 0)]), strict=True)
    x_low, x_span, y_ticks = min(xs), max(xs) - min(xs) or 1, _ticks(min(ys), max(ys))

    def place(x: float, y: float) -> Point:
        down = (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0])
        return round(LEFT + (x - x_low) / x_span * (RIGHT - LEFT), 1), round(TOP + down * (BOTTOM - TOP), 1)

    context = {
        "title": title,
        "x_label": x_label,
        "box": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT},
        "series": [Series(one.name, [place(*point) for point in one.points], one.style) for one in series],
        "x_ticks": [(place(x, 0)[0], x_text(x)) for x in _ticks(x_low, x_low + x_span) if 0 <= x - x_low <= x_span],
        "y_ticks": [(place(0, y)[1], y_text(y)) for y in y_ticks],
    }
    return render_to_string("charts/line.html", context)


def bar_chart(bars: Sequence[Bar], full: float | None = None) -> str:
    """Horizontal bars. `full` is the value of a whole bar: by default the largest."""
    full = full or max((bar.value for bar in bars), default=0) or 1
    return render_to_string("charts/bars.html", {"bars": [(bar, round(100 * bar.value / full, 1)) for bar in bars]})


def _ticks(low: float, high: float) -> list[float]:
    """Round values that enclose the range, about five of them."""
    if high - low < 1e-9:
        low, high = low - 0.1, high + 0.1
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= (high - low) / 5)
    return [round(n * step, 9) for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
