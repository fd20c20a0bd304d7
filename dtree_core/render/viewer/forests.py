"""A forest's error curves, votes and decision surface."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.model.prediction import compute_estimates, encode_cases, predict, predict_proba
from dtree_core.model.tree import Forest
from dtree_core.render.blocks import TableBlock, Text
from dtree_core.render.catalogue import t
from dtree_core.render.charts import errors
from dtree_core.render.charts.figures import (
    BLUE,
    GREEN,
    GREY,
    RED,
    Figure,
    build_figure,
    build_line_trace,
    build_scatter_trace,
    format_rgba,
)
from dtree_core.render.documents import predictions
from dtree_core.render.drawing.colors import assign_class_colors, interpolate_color
from dtree_core.render.viewer import plane

_GRID_SIZE = 80
_SYMBOLS = ("circle", "triangle-up", "diamond", "pentagon", "hexagon")


def build_forest_error_chart(
    data: Dataset, curves: Mapping[str, np.ndarray], single_tree_errors: Mapping[str, float]
) -> Figure:
    """Plot `curves` against the tree count, with a horizontal line for each of `single_tree_errors`."""
    tree_counts = np.arange(1, len(curves["out_of_bag"]) + 1)
    line_styles = {
        "out_of_bag": (BLUE, "solid"),
        "held_out": (RED, "solid"),
        "full": (GREY, "dot"),
        "pruned": (GREEN, "dash"),
    }
    traces = [
        build_line_trace(errors.get_error_name(data, rows), tree_counts, curve, *line_styles[rows])
        for rows, curve in curves.items()
    ]
    traces += [
        build_line_trace(t(f"forest.{name}"), [0, tree_counts[-1]], [error] * 2, *line_styles[name])
        for name, error in single_tree_errors.items()
    ]
    axis = {"rangemode": "tozero", "tickformat": "" if data.is_regression else ".0%"}
    return build_figure(traces, 440, t("forest.trees"), yaxis=axis, hovermode="x")


def build_forest_error_table(
    data: Dataset, curves: Mapping[str, np.ndarray], single_tree_errors: Mapping[str, float]
) -> TableBlock:
    errors_by_name = {t(f"forest.on_{rows}"): curve[-1] for rows, curve in curves.items()}
    errors_by_name |= {t(f"forest.{name}"): error for name, error in single_tree_errors.items()}
    header = ["", t("cost.squared_error" if data.is_regression else "cost.error")]
    return TableBlock(header, [[name, errors.format_error(data, error)] for name, error in errors_by_name.items()])


def describe_forest_error(
    data: Dataset, curves: Mapping[str, np.ndarray], single_tree_errors: Mapping[str, float]
) -> Text:
    """Compare the forest's error with each of `single_tree_errors`. Errors with the same formatted text are equal."""
    rows = "held_out" if "held_out" in curves else "out_of_bag"
    forest_error, format_value = float(curves[rows][-1]), errors.make_error_formatter(data)
    text = Text(f"forest.error_{rows}", error=format_value(forest_error))
    for name, error in single_tree_errors.items() if not np.isnan(forest_error) else ():
        outcome = (
            "equals"
            if format_value(forest_error) == format_value(error)
            else "beats"
            if forest_error < error
            else "trails"
        )
        text.append_sentence(f"forest.{outcome}_{name}", error=format_value(error))
    return text


def render_votes(forest: Forest, case: pd.DataFrame) -> tuple[str, np.ndarray]:
    """Return HTML with a clickable tile for each tree's prediction of `case`, and the mean of the trees' estimates."""
    data, tiles = forest.data, []
    matrix = encode_cases(forest, case)
    estimates = np.concatenate([compute_estimates(tree, matrix) for tree in forest.trees])
    for number, estimate in enumerate(estimates, 1):
        if data.is_regression:
            color = interpolate_color(estimate[0], estimates[:, 0].min(), estimates[:, 0].max())
        else:
            color = assign_class_colors(data)[estimate[data.class_slices[0]].argmax()]
        label = f"<small>{number}</small>{escape(predictions.format_estimate(data, estimate))}"
        tiles.append(
            f'<span data-pick="{number}" role="button" tabindex="0" style="background:{color}66">{label}</span>'
        )
    return f'<div class="dt-votes">{"".join(tiles)}</div>', estimates.mean(axis=0)


def _build_grid_axes(data: Dataset) -> np.ndarray:
    """Return the grid's coordinates along the two axes of the plot, shape (2, points per axis)."""
    _, low, high = plane.coordinates(data)
    return np.linspace(low[:, 0], high[:, 0], _GRID_SIZE if len(data.features) == 2 else _GRID_SIZE * 5).T


def predict_on_grid(forest: Forest, tree_count: int) -> np.ndarray:
    """Return the output of the first `tree_count` trees on a grid over the features, shape (points, classes or 1)."""
    data, partial_forest = forest.data, Forest(forest.trees[:tree_count])
    coordinates = np.meshgrid(*_build_grid_axes(data)[: len(data.features)])
    points = pd.DataFrame({name: values.ravel() for name, values in zip(data.features, coordinates, strict=True)})
    return pd.DataFrame(
        predict(partial_forest, points) if data.is_regression else predict_proba(partial_forest, points)
    ).to_numpy()


def build_surface_chart(data: Dataset, values: np.ndarray) -> Figure:
    """Plot `values`, a result of `predict_on_grid`, under a sample of the training rows."""
    (xs, ys), rows = _build_grid_axes(data), plane.some_rows(data)
    x, y = plane.coordinates(data)[0][:, rows]
    outcomes, names = data.outcomes[0, rows], (*data.features, *data.targets)
    if len(data.features) == 1:
        return build_figure(
            [build_scatter_trace("", x, y, BLUE), build_line_trace("", xs, values[:, 0], RED)],
            400,
            *names,
            showlegend=False,
        )
    heatmap = {"type": "heatmap", "x": xs, "y": ys, "showscale": False, "hoverinfo": "skip"}
    marker_outline: dict[str, Any] = {"line": {"color": format_rgba("#000000", 0.5), "width": 0.6}}
    if data.is_regression:
        scale = [[fraction, interpolate_color(fraction, 0, 1)] for fraction in (0, 0.25, 0.5, 0.75, 1)]
        minimum, maximum = outcomes.min(), outcomes.max()
        traces = [
            heatmap
            | {
                "z": values.reshape(_GRID_SIZE, _GRID_SIZE),
                "colorscale": scale,
                "zmin": minimum,
                "zmax": maximum,
                "opacity": 0.6,
            },
            build_scatter_trace("", x, y, outcomes, colorscale=scale, **marker_outline) | {"showlegend": False},
        ]
    else:
        traces = []
        for class_index, name in enumerate(data.classes):
            color, class_mask = assign_class_colors(data)[class_index], outcomes == class_index
            scale = [[fraction, format_rgba(color, 0.55 * fraction)] for fraction in (0, 1)]
            traces.append(
                heatmap
                | {
                    "z": values[:, class_index].reshape(_GRID_SIZE, _GRID_SIZE).round(2),
                    "colorscale": scale,
                    "zmin": 0,
                    "zmax": 1,
                }
            )
            traces.append(
                build_scatter_trace(
                    escape(name, quote=False),
                    x[class_mask],
                    y[class_mask],
                    color,
                    6,
                    symbol=_SYMBOLS[class_index % len(_SYMBOLS)],
                    **marker_outline,
                )
            )
    axis_style = {"showgrid": False, "zeroline": False}
    return build_figure(
        traces, 400, *names[:2], xaxis=axis_style | {"range": xs[[0, -1]]}, yaxis=axis_style | {"range": ys[[0, -1]]}
    )
