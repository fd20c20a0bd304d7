"""A tree as indented text, in the format of Weka's J48."""

import numpy as np

from dtree_core.errors import check_type
from dtree_core.model.traversal import order_depth_first
from dtree_core.model.tree import Tree, condition

_ASCII_OPERATORS = {"≤": "<=", "≠": "!=", "∈": "in", "∉": "not in"}
_ERROR_WEIGHT_TOLERANCE = 1e-6
_MAX_INDENT_COUNT = 30
"""Deeper indentation is unreadable, and would make the text length quadratic in the tree's depth."""


def to_text(tree: Tree, max_lines: int | None = None) -> str:
    """Write a tree as Weka does, with a line for each branch.

    A leaf's line ends in its prediction, its weight and, after a slash, the weight that it gets wrong. A line that
    would have over 30 indents has 30, and then its depth in brackets.

    Parameters
    ----------
    tree : Tree
    max_lines : int, optional

    Returns
    -------
    str

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.to_text(tree).splitlines()[-1]
    'owns_house = yes: yes (6.0)'
    """
    check_type("tree", tree, Tree)
    if not tree.is_inner[0]:
        return _format_leaf(tree, 0) + "\n"
    lines = []
    for node in order_depth_first(tree)[1:][:max_lines].tolist():
        branch, depth = condition(tree, node), int(tree.node_depth[node])
        comparison = _ASCII_OPERATORS.get(branch.operator, branch.operator) + branch.predicate[1:]
        indent = "|   " * min(depth - 1, _MAX_INDENT_COUNT) + (f"[{depth}] " if depth - 1 > _MAX_INDENT_COUNT else "")
        line = f"{indent}{branch.feature} {comparison}{'' if tree.is_inner[node] else _format_leaf(tree, node)}"
        lines.append(" ".join(line.splitlines()))
    return "\n".join(lines) + "\n"


def _format_leaf(tree: Tree, node: int) -> str:
    """Return the suffix ": prediction (weight/misclassified weight)" of a leaf's line. A zero error is omitted."""
    weight, error_weight = float(tree.statistics.weight[node]), 0.0
    if not tree.schema.is_regression:
        error_weight = weight - float(np.mean(tree.statistics.value[node, tree.majority[node]]))
    weights = [weight, error_weight] if error_weight > _ERROR_WEIGHT_TOLERANCE else [weight]
    return f": {tree.node(node).prediction} ({'/'.join(str(round(value, 2)) for value in weights)})"
