"""Compare two trees, and build the modified tables of the experiments that produce such pairs."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import Ints
from dtree_core.data.dataset import Dataset
from dtree_core.data.sampling import assign_folds
from dtree_core.errors import DataError, check_type
from dtree_core.growth.edits import Edits
from dtree_core.model.splits import Question
from dtree_core.model.training import ALGORITHMS
from dtree_core.model.tree import Tree, condition

from .node import explain


def first_difference(one: Tree, other: Tree, by_rows: bool = False) -> tuple[int, int] | None:
    """Find the topmost node at which two trees split or predict differently. Branches that no row takes are ignored.

    Parameters
    ----------
    one, other : Tree
    by_rows : bool
        Whether two thresholds on one feature are the same if they divide the rows alike.

    Returns
    -------
    tuple of two ints, or None
        The id of the node in each tree; None if the trees are the same.

    Examples
    --------
    >>> loan = dt.load("datasets/loan-en.csv")
    >>> dt.first_difference(dt.grow(loan), dt.grow(loan, max_depth=1))
    (1, 1)
    """
    check_type("one", one, Tree)
    check_type("other", other, Tree)
    queue = deque([(0, 0)])
    while queue:
        pair = queue.popleft()
        branches, other_branches = (
            _map_branches_to_children(one, pair[0], by_rows),
            _map_branches_to_children(other, pair[1], by_rows),
        )
        if branches.keys() != other_branches.keys() or (
            not branches and one.node(pair[0]).prediction != other.node(pair[1]).prediction
        ):
            return pair
        queue.extend((branches[key], other_branches[key]) for key in branches)
    return None


def _map_branches_to_children(tree: Tree, node: int, by_rows: bool) -> dict[object, int]:
    """Return each non-empty child of `node`, keyed by a form of its condition that is comparable between trees.

    With `by_rows`, a numeric condition is keyed by the child's row count instead of the threshold.
    """
    branches: dict[object, int] = {}
    for child in tree.get_children(node):
        if not tree.statistics.weight[child]:
            continue
        branch_condition = condition(tree, child)
        key: object = branch_condition.operator, branch_condition.values
        if branch_condition.is_negated:
            key = frozenset(_list_node_categories(tree, node, branch_condition.feature)) - set(branch_condition.values)
        elif branch_condition.operator in "=∈":
            key = frozenset(branch_condition.values)
        elif by_rows:
            key = branch_condition.operator, round(float(tree.statistics.count[child]), 6)
        branches[branch_condition.feature, key] = child
    return branches


def _list_node_categories(tree: Tree, node: int, feature: str) -> Iterable[str]:
    """Return the values of `feature` among the rows at `node`, or all its values if `tree` has no training data."""
    if not tree.training:
        return map(numbers.format_label, tree.schema.categories[feature])
    return map(numbers.format_label, tree.data.frame[feature].iloc[explain(tree, node).rows].dropna().unique())


def with_id_column(data: Dataset, name: str) -> Dataset:
    """Return `data` with a new first feature, `name`, that has a different category in every row."""
    return _prepend_feature(data, name, np.arange(len(data)), [str(row + 1) for row in data.frame.index])


def rescale_feature(data: Dataset, feature: str, factor: float) -> Dataset:
    """Return `data` with the numeric column `feature` multiplied by `factor`.

    Raise DataError if it holds categories or dates.
    """
    if not data.is_numeric(feature) or feature in data.date_columns:
        raise DataError("not_numeric", column=feature)
    return replace(data, frame=data.frame.assign(**{feature: data.frame[feature] * factor}))


def drop_random_rows(data: Dataset, count: int, seed: int = 0) -> Dataset:
    """Return `data` without `count` randomly chosen rows. Raise DataError if no row would remain."""
    if count >= len(data):
        raise DataError("too_few_rows", least=count + 1, count=len(data))
    return data.take(np.sort(np.random.default_rng(seed).permutation(len(data))[count:]))


def with_xor_pair(data: Dataset, seed: int = 0) -> Dataset:
    """Prepend two binary features whose XOR marks the first class, and which alone have almost no gain.

    The result is a copy of `data` with the features "a" and "b". Raise DataError for regression.
    """
    if data.is_regression:
        raise DataError("needs_classes", column=data.targets[0])
    random_bit = assign_folds(data, 2, seed)
    return _prepend_feature(
        _prepend_feature(data, "b", random_bit ^ (data.outcomes[0] == 0), ["F", "T"]), "a", random_bit, ["F", "T"]
    )


def build_xor_edits(data: Dataset, algorithm: str) -> Edits:
    """Return edits that split on the first feature of `with_xor_pair`, and then on the second."""
    # A binary split specifies its value, because a leaf size limit can leave the search without a candidate.
    value = None if ALGORITHMS[algorithm].categories == "each" else "F"
    a, b = (Question(feature, value=value) for feature in data.features[:2])
    return {(): a, (0,): b, (1,): b}


def _prepend_feature(data: Dataset, name: str, codes: Ints, values: list[str]) -> Dataset:
    """Return `data` with a new first categorical feature. Primes are appended to `name` until it is unique."""
    while name in data.frame:
        name += "′"
    column = pd.Series(pd.Categorical.from_codes(codes.tolist(), pd.Index(values)), data.frame.index, name=name)
    return replace(data, frame=pd.concat([column, data.frame], axis=1), features=(name, *data.features))
