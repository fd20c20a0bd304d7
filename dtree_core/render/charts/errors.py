"""Training and test errors: their names, formats, curves, and the axes and line styles of their charts."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from dtree_core.arrays import Floats
from dtree_core.data.schema import Schema
from dtree_core.evaluation.losses import error_curve
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.tree import Tree
from dtree_core.pruning.path import PruningPath
from dtree_core.render.catalogue import t
from dtree_core.render.latex import format_compact

from .axes import Axis
from .figures import BLUE, GREEN, RED

LINE_STYLES = {"training": (BLUE, "5 4"), "held_out": (RED, "none"), "cross_validated": (GREEN, "9 3 2 3")}
"""The colour and stroke-dasharray of each error curve."""
_MAX_LINEAR_AXIS_LEAF_COUNT = 20


def format_error(data: Schema, error: float) -> str:
    """Format `error` as a mean squared error or as a percentage, and NaN as "–"."""
    if np.isnan(error):
        return "–"
    return format_compact(error, 4) if data.is_regression else f"{error:.1%}"


def make_error_formatter(data: Schema) -> Callable[[float], str]:
    """Return `format_error` bound to `data`."""
    return partial(format_error, data)


def get_error_name(data: Schema, rows: str) -> str:
    """Return the translated name of the error on `rows`: "training", "held_out", "cross_validated" or "out_of_bag"."""
    return t(f"{'mse' if data.is_regression else 'rate'}.{rows}")


def compute_error_curves(subtrees: Subtrees, held_out: pd.DataFrame | None) -> dict[str, np.ndarray]:
    """Return each subtree's error, under "training" and "held_out" where those rows are available."""
    curves = {"training": error_curve(subtrees, subtrees.tree.data)} if subtrees.tree.training else {}
    return curves if held_out is None else curves | {"held_out": error_curve(subtrees, held_out)}


def format_tree_errors(tree: Tree, held_out: pd.DataFrame | None) -> dict[str, str]:
    """Return the formatted errors of `tree`, keyed by their translated names."""
    curves = compute_error_curves(Subtrees.from_single_tree(tree), held_out)
    return {get_error_name(tree.data, rows): format_error(tree.data, curve[0]) for rows, curve in curves.items()}


def build_leaf_count_axis(path: PruningPath) -> Axis:
    """Return an axis from 1 to the unpruned tree's leaf count, which is logarithmic for a large tree."""
    max_leaf_count = int(path.n_leaves[0])
    if max_leaf_count > _MAX_LINEAR_AXIS_LEAF_COUNT:
        return Axis(t("curve.leaves_log"), 1, max_leaf_count, "log")
    return Axis(t("figure.leaves"), 1, max(max_leaf_count, 2), "count")


def build_error_axis(data: Schema, curves: Mapping[str, Floats]) -> Axis:
    """Return a y axis over `compute_error_range(curves)`: mean squared error for regression, otherwise a percentage."""
    low, high = compute_error_range(curves)
    return Axis(t("curve.mse"), low, high) if data.is_regression else Axis(t("curve.rate"), low, high, "percent")


def compute_error_range(curves: Mapping[str, Floats]) -> tuple[float, float]:
    """Return the limits of the error axis for `curves`, of which the first is the training error.

    The smallest trees' errors can be many times the others' and would flatten the minimum, so they may be clipped.
    """
    all_errors = np.nan_to_num(list(curves.values()))
    low, high = float(all_errors.min()), float(all_errors.max())
    if len(curves) > 1:
        test_errors = all_errors[1:]
        min_upper_limit = max(1.15 * test_errors[:, 0].max(), 1.8 * test_errors.min(axis=1).max())
        high = min(high, max(float(min_upper_limit), high / 6, 1.1 * float(np.median(test_errors))))
    return low, high + 0.06 * (high - low) if high > low else low + 1
