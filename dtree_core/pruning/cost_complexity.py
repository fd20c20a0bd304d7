"""Pruning by a threshold: optimal cost-complexity pruning, and two methods that only merge sibling leaves."""

import numpy as np

from dtree_core.arrays import Floats, divide_or_zero, sum_by_index
from dtree_core.model.tree import Tree

from .path import PathMethod


def compute_optimal_alphas(tree: Tree, decrease: Floats) -> Floats:
    """Return each node's maximum cost saving per added leaf over all its subtrees. Above that α, a leaf is cheaper.

    `decrease` (nodes,) is the decrease in cost at each split. From the bottom up, splits that are pruned at the same α
    are pooled into blocks. A node absorbs the blocks below it that save more per leaf than it does, because they are
    pruned no later than the node. The other blocks pass to its parent unchanged.
    """
    added_leaves = tree.splits.by_node.n_branches - 1.0
    alpha = np.zeros(len(decrease))
    block_node, block_saving, block_size = np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(0)
    for level in reversed(tree.levels):
        nodes = level.start + np.flatnonzero(tree.is_inner[level])
        parent_index = nodes.searchsorted(tree.parent[block_node])
        saving_per_leaf = block_saving / block_size
        pooled_blocks = np.flatnonzero(saving_per_leaf > (decrease[nodes] / added_leaves[nodes])[parent_index])
        while True:
            pooled_saving = decrease[nodes] + sum_by_index(
                parent_index[pooled_blocks], block_saving[pooled_blocks], len(nodes)
            )
            pooled_size = added_leaves[nodes] + sum_by_index(
                parent_index[pooled_blocks], block_size[pooled_blocks], len(nodes)
            )
            alpha[nodes] = pooled_saving / pooled_size
            is_still_pooled = saving_per_leaf[pooled_blocks] > alpha[nodes][parent_index[pooled_blocks]]
            if is_still_pooled.all():
                break
            pooled_blocks = pooled_blocks[is_still_pooled]
        block_node = np.append(np.delete(nodes[parent_index], pooled_blocks), nodes)
        block_saving, block_size = (
            np.append(np.delete(block_saving, pooled_blocks), pooled_saving),
            np.append(np.delete(block_size, pooled_blocks), pooled_size),
        )
    return alpha


OPTIMAL = PathMethod("optimal", compute_optimal_alphas, is_optimal=True, alternative_method="retraction")


def compute_retraction_alphas(tree: Tree, decrease: Floats) -> Floats:
    """Return the α at which Li Hang's procedure merges each node's children: when that does not increase C_α."""
    return _propagate_maximum_up(tree, divide_or_zero(decrease, tree.splits.by_node.n_branches - 1))


def compute_merge_thresholds(tree: Tree, decrease: Floats) -> Floats:
    """Return the threshold above which each node's children are merged, from the increase in impurity."""
    return _propagate_maximum_up(tree, divide_or_zero(decrease, tree.statistics.weight))


def _propagate_maximum_up(tree: Tree, thresholds: Floats) -> Floats:
    """Return the maximum of `thresholds` over each node's subtree: a node merges only after its descendants."""
    maxima = thresholds.copy()
    for level in reversed(tree.levels[1:]):
        np.maximum.at(maxima, tree.parent[level], maxima[level].copy())
    return maxima


RETRACTION = PathMethod("retraction", compute_retraction_alphas, alternative_method="optimal")
MERGE = PathMethod("merge", compute_merge_thresholds, is_penalty=False)
