import pytest

import dtree_core as dt
from tests.support.tables import load_sample


def compute_impurity_decrease(node):
    children_cost = sum(child.weight * child.impurity for child in node.children)
    root = node.tree.root
    return round((node.weight * node.impurity - children_cost) / (root.weight * root.impurity), 10)


def expand_best_first(tree, max_leaf_count):
    """Return the leaves after repeatedly taking the best available split of `tree`, until one exceeds the limit."""
    leaves = [tree.root]
    while splittable := [node for node in leaves if not node.is_leaf]:
        best = max(splittable, key=lambda node: (compute_impurity_decrease(node), -node.id))
        expanded = [node for node in leaves if node != best] + best.children
        if len(expanded) > max_leaf_count:
            break
        leaves = expanded
    return leaves


def describe_leaves(leaves):
    return {leaf.branch_path: (leaf.conditions, leaf.prediction, leaf.n_samples) for leaf in leaves}


@pytest.mark.parametrize(
    ("name", "algorithm"), [("titanic", "id3"), ("mpg", "cart"), ("votes", "j48"), ("points", "cart")]
)
def test_leaf_limit_keeps_best_splits_of_unlimited_tree(name, algorithm):
    data = dt.load(dt.make_points()) if name == "points" else load_sample(name)
    unlimited = dt.grow(data, algorithm)
    for limit in (1, 2, 3, 8, 21):
        limited = dt.grow(data, algorithm, max_leaf_nodes=limit)
        assert describe_leaves(limited.leaves) == describe_leaves(expand_best_first(unlimited, limit))
    # Growth stops early, instead of building the unlimited tree and pruning it.
    assert len(dt.grow(data, algorithm, max_leaf_nodes=4).parent) < len(unlimited.parent) / 2
