"""Pruning a tree by its cost C_α(T) = Σ N_t·H_t(T) + α|T|."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from dtree_core.errors import DataError, check_number, check_type
from dtree_core.information import entropy

from .rows import NestedTree, count_classes, find_majority_class, prepare_rows, select_branch_rows


def prune(tree: NestedTree, rows: pd.DataFrame, target: str, alpha: float) -> NestedTree:
    """Prune a classification tree from the bottom up (algorithm 5.4).

    This is the method "retraction" of `dt.prune`. Its default, "optimal", is CART's pruning (algorithm 5.7), which is
    in `dtree_core/pruning/cost_complexity.py`.

    Parameters
    ----------
    tree : dict
        As `id3`, `c45` or `cart` gives it.
    rows : DataFrame
        The rows that it was grown on.
    target : str
    alpha : float
        The penalty for each leaf.

    Returns
    -------
    dict or class

    Examples
    --------
    >>> loan = pd.read_csv("datasets/loan-en.csv")
    >>> textbook.prune(textbook.id3(loan, "approved"), loan, "approved", alpha=9)
    'yes'
    """
    rows, alpha = prepare_rows(rows, target), check_number("alpha", alpha, minimum=0)
    check_type("tree", tree, dict, str, Real, np.generic)
    if rows[target].cat.categories.dtype.kind == "f" and any(rows[target].cat.categories % 1):
        raise DataError("needs_classes", column=target)
    if not isinstance(tree, dict):
        return tree
    ((feature, subtrees),) = tree.items()
    subsets = {branch: select_branch_rows(rows, feature, branch) for branch in subtrees}

    # (1) The cost of a leaf t is N_t·H_t + α, where H_t is the entropy of its rows.
    def compute_leaf_cost(subset: pd.DataFrame) -> float:
        return len(subset) * entropy(count_classes(subset, target)) + alpha

    # (2) Work upwards from the leaves: prune the subtrees first.
    subtrees = {branch: prune(subtrees[branch], subsets[branch], target, alpha) for branch in subtrees}

    # (3) If the children are now all leaves, merge them into their parent unless that raises C_α.
    # The rest of the tree costs the same either way, so it can be left out of the comparison.
    if not any(isinstance(subtree, dict) for subtree in subtrees.values()):
        cost_before, cost_after = sum(map(compute_leaf_cost, subsets.values())), compute_leaf_cost(rows)
        if cost_after <= cost_before or math.isclose(cost_after, cost_before):
            return find_majority_class(rows, target)
    return {feature: subtrees}
