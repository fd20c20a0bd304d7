"""The regions of a tree on two numeric features, or its step function on one, as shapes for the browser."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtree_core.arrays import Floats
from dtree_core.data.dataset import Dataset
from dtree_core.data.synthetic import SHAPES
from dtree_core.evaluation.losses import encode_labelled_cases
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.traversal import iter_level_visits
from dtree_core.model.tree import Tree
from dtree_core.render.catalogue import t
from dtree_core.render.charts.axes import Axis, render_axes
from dtree_core.render.drawing.cards import compute_node_color
from dtree_core.render.drawing.colors import assign_class_styles, get_palette_color

from .dots import Dots, dots


def compute_node_bounds(tree: Tree) -> Floats:
    """Return each node's lower and upper bounds, shape (nodes, features, 2). Features must be numeric."""
    splits = tree.splits.by_node
    bounds = np.tile([-np.inf, np.inf], (len(tree.parent), len(tree.schema.features), 1))
    for level in tree.levels[1:]:
        nodes, parent = np.arange(level.start, level.stop), tree.parent[level]
        bounds[level] = bounds[parent]
        bound_index = 1 - (nodes - tree.first_child[parent])  # "≤" sets the upper bound
        low, high = bounds[nodes, splits.feature[parent]].T
        bounds[nodes, splits.feature[parent], bound_index] = splits.threshold[parent].clip(low, high)
    return bounds


_MOST_NODES, _MOST_POINTS = 12_000, 1_500
_MARGIN = 0.04
_STEP_COLOR = "#d55e00"
_BOUNDARY_GRID = 150


@dataclass(frozen=True)
class Plane:
    """Coordinates run from 0 to 1."""

    html: str  # the axes and the key
    dots: Dots
    places: list[list[float]]  # of each dot
    boxes: list[list[object]]  # the states from and until which it is a leaf, left, right, bottom, top, colour, node
    test_points: list[list[object]]  # x, y, colour, style, and the ranges of states in which it is misclassified
    boundary: list[list[float]]  # points on the true one
    is_step_function: bool


def has_plane(data: Dataset) -> bool:
    fits = len(data.features) == 2 or (len(data.features) == 1 and data.is_regression)
    is_plain = data.numeric_features == data.features and not data.date_columns & set(data.features)
    return fits and is_plain and len(data.targets) == 1 and bool(np.isfinite(data.matrix).all(axis=0).any())


def coordinates(data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(2, rows) of values, and the (2, 1) lower and upper edges of the view."""
    values = data.matrix if len(data.features) == 2 else np.vstack([data.matrix, data.outcomes])
    low, high = np.nanmin(values, axis=1, keepdims=True), np.nanmax(values, axis=1, keepdims=True)
    margin = np.where(high > low, (high - low) * _MARGIN, np.maximum(np.abs(high), 1))
    return values, low - margin, high + margin


def some_rows(data: Dataset) -> np.ndarray:
    rows = np.flatnonzero(np.isfinite(data.matrix).all(axis=0))
    return rows[:: len(rows) // _MOST_POINTS + 1]


def plane_axes(data: Dataset) -> list[Axis]:
    _, low, high = coordinates(data)
    names = (*data.features, *data.targets)
    return [Axis(names[side], float(low[side, 0]), float(high[side, 0])) for side in (0, 1)]


def plane(
    subtrees: Subtrees, steps: np.ndarray, held_out: pd.DataFrame | None = None, shape: str | None = None
) -> Plane | None:
    """`shape` names the true boundary of generated points."""
    tree = subtrees.tree
    if not (tree.training and has_plane(data := tree.data)) or len(tree.parent) > _MOST_NODES:
        return None
    values, low, high = coordinates(data)
    is_step_function = len(data.features) == 1
    bounds = compute_node_bounds(tree)
    if is_step_function:
        bounds = np.hstack([bounds, tree.estimate[:, :, None].repeat(2, axis=2)])
    edges = ((bounds - low) / (high - low)).clip(0, 1).round(4).reshape(-1, 4).tolist()
    start, stop = (steps.searchsorted(at).tolist() for at in (subtrees.collapse_step, subtrees.removal_step))
    boxes: list[list[object]] = [
        [
            start[node],
            stop[node],
            *edges[node],
            _STEP_COLOR if is_step_function else compute_node_color(tree, node),
            node,
        ]
        for node in range(len(edges))
        if stop[node]
    ]
    rows = some_rows(data)
    tested = [] if held_out is None or data.is_regression else _test_points(tree, held_out, start, stop)
    boundary = _boundary(data, shape) if shape and not data.is_regression else []
    notes = [t("plane.test_points")] * bool(tested) + [t("plane.boundary")] * bool(boundary)
    return Plane(
        html=render_axes("<canvas></canvas>" * 3, *plane_axes(data)) + "".join(f"<small>{n}</small>" for n in notes),
        dots=dots(tree, rows),
        places=((values - low) / (high - low))[:, rows].round(4).T.tolist(),
        boxes=boxes,
        test_points=tested,
        boundary=boundary,
        is_step_function=is_step_function,
    )


def _test_points(tree: Tree, held_out: pd.DataFrame, start: list[int], stop: list[int]) -> list[list[object]]:
    matrix, outcomes = encode_labelled_cases(tree.schema, held_out)
    cases = np.flatnonzero(np.isfinite(matrix).all(axis=0) & (outcomes[0] >= 0))
    cases = cases[:: len(cases) // _MOST_POINTS + 1]
    wrong: dict[int, list[tuple[int, int]]] = {case: [] for case in cases.tolist()}
    for visits in iter_level_visits(tree, matrix, cases):
        missed = visits.take(tree.majority[visits.node, 0] != outcomes[0, visits.case])
        for case, node in zip(missed.case.tolist(), missed.node.tolist(), strict=True):
            wrong[case] += [(start[node], stop[node])] * (start[node] < stop[node])
    styles = np.array(assign_class_styles(tree.schema))[outcomes[0, cases]].tolist()
    xs, ys = (axis.normalize(matrix[side, cases]).round(4).tolist() for side, axis in enumerate(plane_axes(tree.data)))
    return [
        [x, y, get_palette_color(style), style, states]
        for x, y, style, states in zip(xs, ys, styles, wrong.values(), strict=True)
    ]


def _boundary(data: Dataset, shape: str) -> list[list[float]]:
    shares = np.linspace(0, 1, _BOUNDARY_GRID)
    xs, ys = np.meshgrid(*(axis.low + shares * (axis.high - axis.low) for axis in plane_axes(data)), indexing="ij")
    inside = SHAPES[shape](xs, ys)
    changes = (inside[:-1, :-1] != inside[1:, :-1]) | (inside[:-1, :-1] != inside[:-1, 1:])
    return list(((np.argwhere(changes) + 0.5) / (_BOUNDARY_GRID - 1)).round(3).tolist())
