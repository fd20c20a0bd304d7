"""Counting and dividing the rows of a DataFrame, for the textbook's algorithms."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.errors import DataError, check_type

NestedTree = Any
"""`{feature: {branch: subtree}}`, or at a leaf the prediction."""
Branches = dict[Any, pd.DataFrame]
"""The rows D_i of each branch of one split."""


def prepare_rows(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """Validate `rows`, and order each column's categories by first appearance, which breaks ties at every node."""
    check_type("rows", rows, pd.DataFrame)
    if target not in rows.columns:
        raise DataError("unknown_column", column=target)
    if rows.empty:
        raise DataError("no_rows")
    if (has_missing := rows.isna().any()).any():
        raise DataError("missing_values", column=has_missing.idxmax())
    categorical_columns = [
        name for name in rows if rows[name].dtype != "category" and (name == target or not is_numeric(rows[name]))
    ]
    return rows.astype({name: pd.CategoricalDtype(rows[name].unique()) for name in categorical_columns})


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def count_classes(rows: pd.DataFrame, target: str) -> list[int]:
    """Return |C_k|, the number of rows of each class."""
    return rows[target].value_counts(sort=False).tolist()


def build_count_table(branches: Branches, target: str) -> list[list[int]]:
    """Return |D_ik|, with a row for each branch and a column for each class."""
    return [count_classes(rows, target) for rows in branches.values()]


def find_majority_class(rows: pd.DataFrame, target: str) -> Any:
    return rows[target].cat.categories.tolist()[int(np.argmax(count_classes(rows, target)))]


def argmax(scores: Mapping[Any, float]) -> Any:
    """Return the key with the greatest score. Of scores that differ only by rounding errors, the first wins."""
    maximum = max(scores.values())
    return next(key for key, score in scores.items() if math.isclose(score, maximum, rel_tol=1e-10, abs_tol=1e-12))


def split_by_value(rows: pd.DataFrame, feature: Any) -> Branches:
    """Split `rows` into one branch for each value of `feature` that occurs in them."""
    return {value: rows[rows[feature] == value] for value in rows[feature].sort_values().unique().tolist()}


def list_binary_splits(rows: pd.DataFrame, feature: Any) -> list[Branches]:
    """Return every split in two: at each midpoint between adjacent numbers, or of each category from the others."""
    column, values = rows[feature], rows[feature].sort_values().unique().tolist()
    if is_numeric(column):
        thresholds = [float(f"{(low + high) / 2:.15g}") for low, high in pairwise(values)]
        return [{f"<= {t}": rows[column <= t], f"> {t}": rows[column > t]} for t in thresholds]
    return [{f"= {a}": rows[column == a], f"!= {a}": rows[column != a]} for a in values if len(values) > 1]


def select_branch_rows(rows: pd.DataFrame, feature: Any, branch: Any) -> pd.DataFrame:
    """Return the rows of `branch`, a key as `split_by_value` or `list_binary_splits` writes it."""
    for branches in (split_by_value(rows, feature), *list_binary_splits(rows, feature)):
        if branch in branches:
            return branches[branch]
    raise DataError("bad_edit", column=feature)
