"""Import a fitted scikit-learn tree by replaying its splits, so that it can be explained."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.data.dataset import Dataset, build_xy_dataset, to_feature_frame
from dtree_core.errors import DataError
from dtree_core.model.splits import Question
from dtree_core.model.tree import Tree

from .builder import grow_from_config
from .config import build_config
from .edits import derive_node_seed

_SUPPORTED_CRITERIA = ("gini", "entropy", "log_loss", "squared_error")
_VALUE_TOLERANCE = 1e-9
_COPIED_LIMITS = ("min_samples_leaf", "min_weight_fraction_leaf")


def from_sklearn(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Tree:
    """Turn a fitted scikit-learn tree into one that can be drawn, explained and pruned.

    scikit-learn rounds values to 32 bits before it compares them. Each threshold is moved to where that rounding
    changes sides, so the predictions are the same for every complete row.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        With one target, no `monotonic_cst`, and the criterion "gini", "entropy", "log_loss" or "squared_error".
    X, y, sample_weight
        What it was fitted on; for a forest's member, with its bootstrap counts as the weights.
        `X` must have no missing values.

    Returns
    -------
    Tree

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[0], [1], [2]], ["a", "a", "b"]
    >>> dt.from_sklearn(DecisionTreeClassifier().fit(X, y), X, y).n_leaves
    2
    """
    if not hasattr(getattr(model, "tree_", None), "children_left"):
        expected = "fitted DecisionTreeClassifier | DecisionTreeRegressor"
        raise DataError("bad_argument", argument="model", expected=expected, given=type(model).__name__)
    frame, sklearn_tree = _read_features(model, X), model.tree_
    _check_representable(model, bool(frame.isna().any(axis=None)))
    data = _build_dataset(model, frame, y)
    options = {name: getattr(model, name, None) or None for name in (*_COPIED_LIMITS, "class_weight")}
    config = build_config(data, "cart", options | {"criterion": model.criterion, "sample_weight": sample_weight})

    edits: dict[int, Question | None] = {}
    node_by_seed, stack = {}, [(0, tuple[int, ...]())]
    while stack:
        node, path = stack.pop()
        node_by_seed[seed := derive_node_seed(config, path)] = node
        if sklearn_tree.children_left[node] >= 0:
            edits[seed] = Question(
                data.features[sklearn_tree.feature[node]], _convert_float32_threshold(sklearn_tree.threshold[node])
            )
            stack += [(sklearn_tree.children_left[node], (*path, 0)), (sklearn_tree.children_right[node], (*path, 1))]
        else:
            edits[seed] = None
    try:
        tree = grow_from_config(replace(config, edits=edits, finish=False, is_imported=True))
    except DataError:
        raise DataError("other_rows") from None
    nodes = [node_by_seed[seed] for seed in tree.node_seeds.tolist()]
    values = sklearn_tree.value[nodes, 0]
    if not (
        np.allclose(tree.statistics.weight, sklearn_tree.weighted_n_node_samples[nodes], atol=0)
        and np.allclose(tree.estimate, values, rtol=0, atol=_VALUE_TOLERANCE * np.abs(values).max())
    ):
        raise DataError("other_rows")
    return tree


def _read_features(model: Any, X: Any) -> pd.DataFrame:
    """Return X, dense or sparse, as floats, with its columns in the order in which `model` was fitted on them.

    The columns are reordered only if their names match. Raise DataError if X is not numeric or has another width.
    """
    try:
        frame = to_feature_frame(X.toarray() if hasattr(X, "toarray") else X).astype(float)
    except TypeError, ValueError:
        raise DataError("other_rows") from None
    if frame.shape[1] != model.n_features_in_:
        raise DataError("other_rows")
    names = list(getattr(model, "feature_names_in_", ()))
    return frame[names] if set(names) == set(frame.columns) else frame


def _build_dataset(model: Any, frame: pd.DataFrame, y: Any) -> Dataset:
    """Build the Dataset of `frame` and `y`. Raise DataError if `model` cannot have been fitted on `y`."""
    try:
        if not hasattr(model, "classes_"):
            return build_xy_dataset(frame, y, None)
        labels = np.unique(y).tolist()
    except TypeError, ValueError:
        raise DataError("other_rows") from None
    # A forest fits its members on the indices of the sorted labels.
    if model.classes_.tolist() not in (labels, list(range(len(labels)))):
        raise DataError("other_rows")
    return build_xy_dataset(frame, y, labels)


def _check_representable(model: Any, has_missing: bool) -> None:
    """Raise DataError if `model` or its training data use a scikit-learn feature that a `Tree` cannot reproduce."""
    unsupported = {
        f"criterion={model.criterion!r}": model.criterion not in _SUPPORTED_CRITERIA,
        "several targets": model.n_outputs_ > 1,
        "monotonic_cst": getattr(model, "monotonic_cst", None) is not None,
        "categorical_features": getattr(model, "categorical_features", None) is not None,
        "missing values in X": has_missing,
    }
    if description := next((name for name, applies in unsupported.items() if applies), None):
        raise DataError("not_representable", what=description)


def _convert_float32_threshold(threshold: float) -> float:
    """Return the largest float64 that is at most `threshold` after rounding to float32."""
    below = np.float32(threshold)
    below = below if float(below) <= threshold else np.nextafter(below, np.float32(-np.inf))
    midpoint = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return midpoint if np.float32(midpoint) == below else float(np.nextafter(midpoint, -np.inf))
