"""Traverse a tree: order its nodes, and route cases from the root to their terminal nodes."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dtree_core.arrays import ArrayRecord, Bools, Floats, Ints, Segments, find_indices, sum_by_index
from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import check_choice

from .splits import MISSING, NO_BRANCH, divide_entries

if TYPE_CHECKING:
    from .tree import Tree


GROWTH_ORDERS = ("depth", "level", "best")
_PRIORITY_DECIMALS = 10


def order_depth_first(tree: Tree) -> Ints:
    """Return the ids of the tree's nodes in depth-first preorder, the order of the textbooks' recursion."""
    subtree_sizes = tree.sum_over_subtrees(tree.is_present.astype(float))
    preorder_indices = np.zeros(len(subtree_sizes))
    for level in tree.levels[1:]:
        siblings = Segments.from_sorted_keys(tree.parent[level])
        # A node follows its parent and the subtrees of its earlier siblings.
        earlier_sibling_sizes = siblings.compute_running_sums(subtree_sizes[level]) - subtree_sizes[level]
        preorder_indices[level] = preorder_indices[tree.parent[level]] + 1 + earlier_sibling_sizes
    nodes = np.flatnonzero(tree.is_present)
    return nodes[preorder_indices[nodes].argsort()]


def compute_growth_order(tree: Tree, order: str = "depth") -> Ints:
    """Return the ids of the tree's nodes in the `order` "depth" (preorder), "level" or "best" (best split first).

    In the order "best", a leaf directly follows the split that creates it.
    """
    nodes = np.flatnonzero(tree.is_present)
    if check_choice("order", order, GROWTH_ORDERS) != "best":
        return order_depth_first(tree) if order == "depth" else nodes
    inner_nodes = order_best_first(tree)
    sort_keys = np.zeros(len(tree.parent))
    sort_keys[inner_nodes] = np.arange(len(inner_nodes))
    sort_keys = np.where(tree.is_inner, sort_keys, sort_keys[tree.parent] + 0.5)
    return nodes[sort_keys[nodes].argsort(kind="stable")]


def order_best_first(tree: Tree) -> Ints:
    """Return the inner node ids in best-first order: the largest decrease in N_t·H_t among the available splits.

    A split is available once its parent is listed. Of tied splits, the lowest id is first.
    """
    cost = tree.statistics.weight * tree.statistics.impurity
    decrease = tree.compute_cost_decrease(cost) / (cost[0] or 1)
    priorities, is_inner = np.round(-decrease, _PRIORITY_DECIMALS).tolist(), tree.is_inner.tolist()
    order, heap = [], [(0.0, 0)] if is_inner[0] else []
    while heap:
        _, node = heapq.heappop(heap)
        order.append(node)
        for child in tree.get_children(node):
            if is_inner[child]:
                heapq.heappush(heap, (priorities[child], child))
    return np.array(order, dtype=np.int64)


_MAX_BATCH_VISIT_COUNT = 2_000_000
_BATCH_GROWTH_FACTOR, _LEVELS_PER_COMPACTION, _FIRST_COMPACTION_FRACTION = 4, 3, 0.25


@dataclass(frozen=True, eq=False)
class Visits(ArrayRecord):
    """Parallel arrays of (case, node) pairs. A case with a missing value visits several nodes of one level."""

    case: Ints  # the case's column in the feature matrix
    node: Ints
    part: Floats  # the fraction of the case that reaches the node
    ends: Bools  # whether the case stops here: at a leaf, or at a split with no branch for its category


def iter_level_visits(tree: Tree, matrix: Floats, cases: Ints) -> Iterator[Visits]:
    """Yield the visits of each level, from the root. `cases` are column indices into `matrix`, (features, cases)."""
    nodes: Ints = np.zeros(len(cases), dtype=np.int64)
    fractions: Floats = np.ones(len(cases))
    while len(cases):
        run_checkpoint()
        is_terminal = ~tree.is_inner[nodes]
        visits = Visits(cases, nodes, fractions, is_terminal)
        inner_indices = np.flatnonzero(~is_terminal)
        if len(inner_indices) < len(cases):
            cases, nodes, fractions = cases[inner_indices], nodes[inner_indices], fractions[inner_indices]
        branches = tree.splits.route_rows(nodes, cases, matrix)
        if branches.min(initial=0) >= 0:
            nodes = tree.first_child[nodes] + branches
        else:
            is_terminal[inner_indices[branches == NO_BRANCH]] = True
            known, missing = find_indices(branches >= 0), find_indices(branches == MISSING)
            first_children, child_counts = tree.first_child[nodes], tree.splits.by_node.n_branches[nodes[missing]]
            sources, children = divide_entries(first_children[missing], child_counts, tree.branch_fractions)
            source_indices = np.concatenate([known, missing[sources]])
            nodes = np.concatenate([(first_children + branches)[known], children])
            cases, fractions = cases[source_indices], fractions[source_indices]
            fractions[len(known) :] *= tree.branch_fractions[children]
        yield visits


def find_terminal_nodes(tree: Tree, matrix: Floats, cases: Ints) -> Ints:
    """Return the node at which each of `cases` stops. They index the columns of `matrix` and have no missing values.

    Removing finished cases from the arrays costs as much as descending a level, so they loop on their node until the
    next compaction. The first compaction is at the depth where `_FIRST_COMPACTION_FRACTION` of the training weight has
    reached a leaf.
    """
    node_ids = np.arange(len(tree.parent))
    # A leaf has no split and is its own first child, so a case that reaches it stays there.
    splits = tree.splits.take(np.where(tree.is_inner, node_ids, -1))
    first_children = np.where(tree.is_inner, tree.first_child, node_ids)
    terminal_nodes = np.zeros(len(cases), dtype=np.int64)
    active_indices = np.arange(len(cases))
    nodes = np.zeros(len(cases), dtype=np.int64)
    finished_weight_by_depth = sum_by_index(tree.node_depth, tree.statistics.weight * tree.is_leaf, 0).cumsum()
    compaction_weight = _FIRST_COMPACTION_FRACTION * finished_weight_by_depth[-1]
    level_count = max(1, int(finished_weight_by_depth.searchsorted(compaction_weight)))
    while len(nodes):
        for _ in range(level_count):
            run_checkpoint()
            branches, previous_nodes = splits.route_rows(nodes, cases, matrix, are_complete=True), nodes
            nodes = first_children.take(nodes, mode="wrap")
            nodes += branches
            if len(splits.routes.branch):
                np.copyto(nodes, previous_nodes, where=branches < 0)
        terminal_nodes[active_indices], level_count = nodes, _LEVELS_PER_COMPACTION
        unfinished = np.flatnonzero(tree.is_inner.take(nodes, mode="wrap") & (nodes != previous_nodes))
        active_indices, cases, nodes = active_indices.take(unfinished), cases.take(unfinished), nodes.take(unfinished)
    return terminal_nodes


def has_missing(matrix: Floats) -> Bools:
    """Return a mask of shape (cases,) of the columns of `matrix`, shape (features, cases), that contain NaN."""
    return np.asarray(np.isnan(matrix).any(axis=0))


def iter_batch_visits(tree: Tree, matrix: Floats, cases: Ints) -> Iterator[Visits]:
    """Yield the visits of all levels for successive batches of `cases`, which may have missing values.

    One case can visit every node, so the first batch is small and later ones grow within `_MAX_BATCH_VISIT_COUNT`.
    """
    batch_size = max(1, _MAX_BATCH_VISIT_COUNT // tree.n_nodes)
    while len(cases):
        visits = Visits.join(list(iter_level_visits(tree, matrix, cases[:batch_size])))
        yield visits
        cases = cases[batch_size:]
        size_at_visit_limit = batch_size * _MAX_BATCH_VISIT_COUNT // len(visits.case)
        batch_size = max(1, min(batch_size * _BATCH_GROWTH_FACTOR, size_at_visit_limit))
