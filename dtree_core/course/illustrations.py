"""The lessons' illustrations, as HTML."""

from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby

import numpy as np

from dtree_core.arrays import Floats
from dtree_core.data.dataset import Dataset
from dtree_core.render.charts import axes
from dtree_core.render.charts.axes import Axis
from dtree_core.render.charts.figures import BLUE, RED
from dtree_core.render.drawing.colors import assign_class_colors, get_palette_color
from dtree_core.render.latex import format_result
from dtree_core.render.viewer.plane import plane_axes

_SHADE_COUNT = 4


def render_jar(blue_count: int, size: int) -> str:
    """Return a jar of `size` balls. A click on a ball opens the frame with its colour toggled: frame k has k blue
    balls.
    """
    balls = (
        f'<i class="ball style-{int(ball < blue_count)}" style="--color:{get_palette_color(ball < blue_count)}" '
        f'data-frame="{blue_count - 1 if ball < blue_count else blue_count + 1}"></i>'
        for ball in range(size)
    )
    return f'<div class="jar">{"".join(balls)}</div>'


def render_bootstrap_sample(counts: Sequence[int], colors: Sequence[str]) -> str:
    """Return a stack of numbered balls for each row, with one ball for each time that it was sampled."""
    piles = (
        f'<i class="ball" style="--color:{color}">{row}</i>' * count or f'<i class="ball absent">{row}</i>'
        for row, (count, color) in enumerate(zip(counts, colors, strict=True), 1)
    )
    return f'<div class="piles">{"".join(f"<span>{pile}</span>" for pile in piles)}</div>'


def render_function_plot(
    x: Axis, y: Axis, function: Callable[[float], float], marked_x: float, low: float | None = None
) -> str:
    """Plot `function` from `low`, by default the start of `x`, and mark its value at `marked_x`."""
    xs = np.linspace(x.low if low is None else low, x.high, 121)
    line = axes.format_path(x.normalize(xs), y.normalize([function(value) for value in xs.tolist()]))
    left, bottom = x.normalize(marked_x), y.normalize(function(marked_x))
    point = f'<b class="choice best" style="--x:{left:.2%};bottom:{bottom:.2%}"></b>'
    return axes.render_axes(
        axes.render_unit_svg(f'<path d="{line}" fill="none" stroke="{BLUE}" stroke-width="3"/>') + point, x, y
    )


def render_column_chart(
    names: Sequence[str], widths: Floats, heights: Floats, x: Axis, y: Axis, levels: Sequence[tuple[str, float]] = ()
) -> str:
    """Return adjacent bars of different widths, crossed by a horizontal line for each (HTML label, y) in `levels`."""
    bars = "".join(
        f'<div class="column" style="left:{left:.2%};width:{width:.2%};height:{height:.2%}">'
        f"<span>{escape(name)}</span></div>"
        for name, left, width, height in zip(
            names, x.normalize(widths.cumsum() - widths), x.normalize(widths), y.normalize(heights), strict=True
        )
    )
    lines = "".join(
        f'<div class="level" style="bottom:{y.normalize(level):.2%};--color:{color}">{name}</div>'
        for (name, level), color in zip(levels, ("var(--text)", RED), strict=False)
    )
    return axes.render_axes(bars + lines, x, y)


def render_cost_bars(rows: Sequence[tuple[str, float, float]], max_cost: float, legend_labels: Sequence[str]) -> str:
    """Return a stacked bar for each (name, C(T), α|T|) in `rows`. A cost of `max_cost` fills the width."""
    bars = "".join(
        f'<b>{escape(name)}</b><div><i style="width:{fit / max_cost:.2%}"></i>'
        f'<i style="width:{penalty / max_cost:.2%}"></i><span>{format_result(fit + penalty)}</span></div>'
        for name, fit, penalty in rows
    )
    return f'<div class="costs">{bars}<p>{"".join(f"<i></i>{name}" for name in legend_labels)}</p></div>'


def render_probability_surface(data: Dataset, probabilities: Floats) -> str:
    """Shade the plane by `probabilities` of the second class: a square grid whose first row is the bottom one."""
    colors, size, shapes = assign_class_colors(data), len(probabilities), ""
    for grid_row, shades in enumerate(np.round((2 * probabilities - 1) * _SHADE_COUNT).astype(int).tolist()):
        left = 0
        for shade, run in groupby(shades):
            width = len(list(run))
            fill = f'fill="{colors[shade > 0]}" opacity="{0.6 * abs(shade) / _SHADE_COUNT:g}"'
            shapes += f'<path d="M{left} {grid_row}h{width}v1h-{width}" {fill}/>'
            left += width
    x, y = plane_axes(data)
    for outcome, color in enumerate(colors):
        points = data.matrix[:, data.outcomes[0] == outcome]
        marks = "".join(
            f"M{size * point_x:.1f} {size * point_y:.1f}h0"
            for point_x, point_y in zip(x.normalize(points[0]), y.normalize(points[1]), strict=True)
        )
        line_cap = f'stroke-linecap="{("round", "square")[outcome]}"'
        shapes += f'<path d="{marks}" stroke="#0009" stroke-width="7" {line_cap}/>'
        shapes += f'<path d="{marks}" stroke="{color}" stroke-width="5" {line_cap}/>'
    plot = axes.render_unit_svg(f"<g transform=scale({1 / size})>{shapes}</g>")
    return f'<div class="square">{axes.render_axes(plot, x, y)}</div>'
