"""Charts as SVG files. At the width of an A4 page their text is 10 pt."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import pandas as pd

from dtree_core.arrays import Floats
from dtree_core.evaluation.scores import Scores
from dtree_core.pruning.path import PruningPath
from dtree_core.render.catalogue import t
from dtree_core.render.drawing.colors import BACKGROUND_COLOR, LINE_COLOR, TEXT_COLOR
from dtree_core.render.drawing.graphviz_backend import FONT

from . import errors
from .axes import Axis, format_stroke
from .figures import BLUE, GREY

_WIDTH, _HEIGHT, _FONT_SIZE = 680, 310, 14
_LEFT, _RIGHT, _TOP, _BOTTOM = 78, 22, 34, 50
_MAX_POINT_COUNT, _MAX_BAR_COUNT, _MAX_NAME_LENGTH = 2_000, 15, 24

_Series = tuple[str, Floats, Floats, str]
"""The legend name, x values, y values and SVG stroke attributes of a line."""


def _render_svg(shapes: str, height: int = _HEIGHT) -> str:
    """Wrap `shapes` in a standalone SVG with a background, `_WIDTH` by `height` pixels."""
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" {size} font-family="{FONT}" font-size="{_FONT_SIZE}">'
        f'<rect width="100%" height="100%" fill="{BACKGROUND_COLOR}"/>{shapes}</svg>'
    )


def _render_text(x: float, y: float, text: str, anchor: str = "middle", is_rotated: bool = False) -> str:
    rotation = f' transform="rotate(-90 {x:.0f} {y:.0f})"' * is_rotated
    printable = "".join(character if character.isprintable() else " " for character in text)
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{TEXT_COLOR}"{rotation}>{escape(printable)}</text>'
    )


def _render_plot(x: Axis, y: Axis, lines: Sequence[_Series], points: tuple[Floats, Floats] | None = None) -> str:
    """Return an SVG chart of `lines` and scatter `points`, with a legend for the lines that have a name."""
    width, height = _WIDTH - _LEFT - _RIGHT, _HEIGHT - _TOP - _BOTTOM

    def format_pixels(xs: Floats, ys: Floats) -> list[str]:
        """Return the distinct points as "x y" strings, in pixels from the top left of the plot area."""
        pairs = zip(width * x.normalize(xs), height * (1 - y.normalize(ys)), strict=True)
        return list(dict.fromkeys(f"{pixel_x:.1f} {pixel_y:.1f}" for pixel_x, pixel_y in pairs))

    plot_area = "".join(
        f'<path d="M0 {height * (1 - fraction):.0f}H{width}" stroke="{LINE_COLOR}" opacity=".4"/>'
        for fraction, _ in y.compute_ticks()
    )
    if points:
        dots = "".join(f"M{point}h0" for point in format_pixels(*points))
        plot_area += f'<path d="{dots}" stroke="{BLUE}" stroke-width="6" stroke-linecap="round" opacity=".6"/>'
    plot_area += "".join(f'<path d="M{" ".join(format_pixels(xs, ys))}" {stroke}/>' for _, xs, ys, stroke in lines)
    # A nested svg element clips what lies outside the axes.
    shapes = f'<svg x="{_LEFT}" y="{_TOP}" width="{width}" height="{height}">{plot_area}</svg>'
    shapes += f'<path d="M{_LEFT} {_TOP}v{height}h{width}" fill="none" stroke="{LINE_COLOR}"/>'
    shapes += "".join(
        _render_text(_LEFT + width * fraction, _TOP + height + 18, label) for fraction, label in x.compute_ticks()
    )
    shapes += "".join(
        _render_text(_LEFT - 6, _TOP + height * (1 - fraction) + 5, label, "end")
        for fraction, label in y.compute_ticks()
    )
    shapes += _render_text(_LEFT + width / 2, _HEIGHT - 8, x.title)
    shapes += _render_text(16, _TOP + height / 2, y.title, is_rotated=True)
    for index, (name, _, _, stroke) in enumerate(series for series in lines if series[0]):
        left = _LEFT + index * width / max(len(lines), 2)
        shapes += f'<path d="M{left:.0f} 14h24" {stroke}/>{_render_text(left + 29, 19, name, "start")}'
    return _render_svg(shapes)


def render_error_chart(path: PruningPath, curves: Mapping[str, Floats], leaves: int) -> str:
    """Plot `curves` against the leaf count, with a vertical line at `leaves`."""
    data, leaf_counts = path.tree.schema, path.n_leaves.astype(float)
    y = errors.build_error_axis(data, curves)
    lines = [
        (errors.get_error_name(data, rows), leaf_counts, curve, format_stroke(*errors.LINE_STYLES[rows]))
        for rows, curve in curves.items()
    ]
    marker = "", np.full(2, float(leaves)), np.array([y.low, y.high]), format_stroke(GREY)
    return _render_plot(errors.build_leaf_count_axis(path), y, [*lines, marker])


def render_roc_chart(scores: Scores) -> str:
    """Plot the positive class's ROC curve and the chance diagonal, with the AUC in the legend."""
    curve, diagonal = scores.roc(), np.array([0.0, 1.0])
    name = t(
        "score.roc", outcome=scores.schema.classes[scores.positive_class][:_MAX_NAME_LENGTH], auc=f"{scores.auc:.3f}"
    )
    xs, ys = curve["false_positive_rate"].to_numpy(), curve["true_positive_rate"].to_numpy()
    x, y = (Axis(t(f"score.{key}"), 0, 1.005, "percent") for key in ("false_positive_rate", "true_positive_rate"))
    return _render_plot(
        x, y, [(name, xs, ys, format_stroke(BLUE)), (t("score.chance"), diagonal, diagonal, format_stroke(GREY, "4 4"))]
    )


def render_residual_chart(scores: Scores, target_index: int = 0) -> str:
    """Plot one target's residuals against its predictions, for at most `_MAX_POINT_COUNT` evenly spaced rows."""
    row_slice, target = slice(None, None, len(scores) // _MAX_POINT_COUNT + 1), scores.schema.targets[target_index]
    predicted = scores.predicted[target_index][row_slice]
    residual = scores.actual[target_index][row_slice] - predicted
    x, y = (
        Axis.from_values(t("predict.predicted", target=target), predicted),
        Axis.from_values(t("score.residual"), np.append(residual, 0)),
    )
    return _render_plot(
        x, y, [("", np.array([x.low, x.high]), np.zeros(2), format_stroke(GREY, "4 4"))], (predicted, residual)
    )


def render_importance_chart(importances: pd.Series[float]) -> str:
    """Plot the largest feature `importances` as horizontal bars."""
    largest, left, shapes = importances.nlargest(_MAX_BAR_COUNT), 260, ""
    for index, (name, importance) in enumerate(largest.items()):
        top, width = 8 + 18 * index, (_WIDTH - left - 60) * importance / (largest.max() or 1)
        label = str(name) if len(str(name)) <= _MAX_NAME_LENGTH else f"{str(name)[: _MAX_NAME_LENGTH - 8]}…"
        shapes += f'<rect x="{left}" y="{top}" width="{width:.1f}" height="15" fill="{BLUE}"/>'
        shapes += _render_text(left - 6, top + 12, label, "end")
        shapes += _render_text(left + width + 5, top + 12, f"{importance:.1%}", "start")
    height = 18 * len(largest) + 32
    return _render_svg(shapes + _render_text((left + _WIDTH) / 2, height - 8, t("score.importance_share")), height)
