"""Growing a tree: ID3, C4.5 and CART. The numbered comments are the steps of the book's algorithms."""

import numpy as np
import pandas as pd

from dtree_core.errors import DataError, check_number
from dtree_core.information import gain_ratio, gini, information_gain

from .rows import (
    NestedTree,
    argmax,
    build_count_table,
    count_classes,
    find_majority_class,
    is_numeric,
    list_binary_splits,
    prepare_rows,
    split_by_value,
)


def id3(rows: pd.DataFrame, target: str, epsilon: float = 0.0) -> NestedTree:
    """Grow a tree by ID3 (algorithm 5.2).

    Parameters
    ----------
    rows : DataFrame
        The training set D. Every column but the target is a feature, and every value, even a number, gets a branch.
    target : str
    epsilon : float
        The least information gain for a split.

    Returns
    -------
    dict or class

    Examples
    --------
    >>> textbook.id3(pd.read_csv("datasets/loan-en.csv"), "approved")
    {'owns_house': {'no': {'has_job': {'no': 'no', 'yes': 'yes'}}, 'yes': 'yes'}}
    """
    rows, epsilon = prepare_rows(rows, target), check_number("epsilon", epsilon, minimum=0)
    features = rows.columns.drop(target)

    # (1) If all rows have one class, the tree is a leaf of that class.
    # (2) If no feature is left, it is a leaf of the majority class.
    if rows[target].nunique() == 1 or features.empty:
        return find_majority_class(rows, target)

    # (3) Find the feature A_g with the greatest information gain.
    splits = {feature: split_by_value(rows, feature) for feature in features}
    gains = {feature: information_gain(build_count_table(splits[feature], target)) for feature in features}
    best_feature = argmax(gains)

    # (4) If its gain is less than ε, or is zero, the tree is a leaf of the majority class.
    if gains[best_feature] < epsilon or gains[best_feature] == 0:
        return find_majority_class(rows, target)

    # (5) Divide D into a subset D_i for each value of A_g.
    # (6) Grow a subtree on each D_i, without A_g.
    subsets = {value: subset.drop(columns=best_feature) for value, subset in splits[best_feature].items()}
    return {best_feature: {value: id3(subset, target, epsilon) for value, subset in subsets.items()}}


def c45(rows: pd.DataFrame, target: str, epsilon: float = 0.0) -> NestedTree:
    """Grow a tree by C4.5 (algorithm 5.3), which is ID3 with the gain ratio in place of the gain.

    Parameters
    ----------
    rows : DataFrame
        The training set D. A numeric feature is split in two, at the threshold with the greatest information gain.
    target : str
    epsilon : float
        The least gain ratio for a split.

    Returns
    -------
    dict or class

    Examples
    --------
    >>> textbook.c45(pd.DataFrame({"x": [1, 2, 4], "y": ["a", "a", "b"]}), "y")
    {'x': {'<= 3.0': 'a', '> 3.0': 'b'}}
    """
    rows, epsilon = prepare_rows(rows, target), check_number("epsilon", epsilon, minimum=0)
    features = [feature for feature in rows.columns.drop(target) if rows[feature].nunique() > 1]

    # (1) If all rows have one class, the tree is a leaf of that class.
    # (2) If no feature can divide the rows, it is a leaf of the majority class.
    if rows[target].nunique() == 1 or not features:
        return find_majority_class(rows, target)

    # (3) Find the feature A_g with the greatest gain ratio.
    splits = {}
    for feature in features:
        # A numeric feature has one candidate for each threshold, and is represented by that with the greatest gain.
        candidates = list_binary_splits(rows, feature) if is_numeric(rows[feature]) else [split_by_value(rows, feature)]
        gains = [information_gain(build_count_table(branches, target)) for branches in candidates]
        splits[feature] = candidates[argmax(dict(enumerate(gains)))]
    ratios = {feature: gain_ratio(build_count_table(splits[feature], target)) for feature in features}
    best_feature = argmax(ratios)

    # (4) If its gain ratio is less than ε, or is zero, the tree is a leaf of the majority class.
    if ratios[best_feature] < epsilon or ratios[best_feature] == 0:
        return find_majority_class(rows, target)

    # (5) Divide D into a subset D_i for each branch.
    # (6) Grow a subtree on each D_i. A numeric feature may be used again.
    return {best_feature: {branch: c45(subset, target, epsilon) for branch, subset in splits[best_feature].items()}}


def cart(rows: pd.DataFrame, target: str, regression: bool = False) -> NestedTree:
    """Grow a binary tree by CART: on the Gini index (algorithm 5.6), or on the squared error (algorithm 5.5).

    Parameters
    ----------
    rows : DataFrame
        The training set D.
    target : str
    regression : bool
        Whether the target is a number to estimate, and not a class.

    Returns
    -------
    dict, class or number

    Examples
    --------
    >>> textbook.cart(pd.DataFrame({"x": ["p", "q", "r"], "y": [1, 5, 1]}), "y", regression=True)
    {'x': {'= q': 5.0, '!= q': 1.0}}
    """
    rows = prepare_rows(rows, target)
    if regression and rows[target].cat.categories.dtype.kind not in "iuf":
        raise DataError("not_numeric", column=target)

    def compute_impurity(subset: pd.DataFrame) -> float:
        return float(np.var(subset[target].astype(float))) if regression else gini(count_classes(subset, target))

    # (1) List every split in two of every feature. Stop if there is none, or if all rows have the same target.
    splits = [(feature, split) for feature in rows.columns.drop(target) for split in list_binary_splits(rows, feature)]
    if rows[target].nunique() == 1 or not splits:
        return float(rows[target].astype(float).mean()) if regression else find_majority_class(rows, target)

    # (2) Choose the split whose two parts have the least impurity, each weighted by its share of the rows.
    split_impurities = [
        sum(len(subset) / len(rows) * compute_impurity(subset) for subset in split.values()) for _, split in splits
    ]
    # The decrease is relative, so that ties do not depend on the target's units.
    relative_decreases = [1 - value / compute_impurity(rows) for value in split_impurities]
    best_feature, split = splits[argmax(dict(enumerate(relative_decreases)))]

    # (3) Repeat on both parts.
    return {best_feature: {branch: cart(subset, target, regression) for branch, subset in split.items()}}
