"""A nested sequence of subtrees of one tree, largest first. Pruning traverses it forwards, and growth backwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtree_core.arrays import Floats, Ints, sum_by_index

from .tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Subtrees:
    """`n_steps` nested subtrees of `tree`. A step is an index into this sequence."""

    tree: Tree
    collapse_step: Ints  # (nodes,): the first step at which a node is not inner; 0 for a leaf, at most its parent's
    n_steps: int

    @classmethod
    def from_collapse_steps(cls, tree: Tree, collapse_step: Ints, n_steps: int) -> Subtrees:
        """Build the sequence from each node's `collapse_step`, lowered to the minimum on its path from the root."""
        return Subtrees(tree, tree.compute_path_minima(collapse_step * tree.is_inner), n_steps)

    @classmethod
    def from_single_tree(cls, tree: Tree) -> Subtrees:
        """Build the sequence that contains only `tree`."""
        return Subtrees(tree, tree.is_inner.astype(np.int64), 1)

    @classmethod
    def from_growth_order(cls, tree: Tree, order: Ints) -> Subtrees:
        """Build the sequence whose subtree len(order) − k is `tree` after the first k nodes of `order` are decided."""
        collapse_step = np.zeros(len(tree.parent), dtype=np.int64)
        collapse_step[order] = len(order) - np.arange(len(order))
        return Subtrees.from_collapse_steps(tree, collapse_step, len(order) + 1)

    def __len__(self) -> int:
        return self.n_steps

    def build_subtree(self, step: int) -> Tree:
        """Build the tree at index `step` of the sequence."""
        return self.tree.collapse_nodes(self.collapse_step <= step)

    @cached_property
    def removal_step(self) -> Ints:
        """The first step whose subtree no longer contains each node, shape (nodes,)."""
        return np.append(self.n_steps, self.collapse_step[self.tree.parent[1:]])

    @cached_property
    def n_leaves(self) -> Ints:
        """The leaf count of each subtree, shape (steps,)."""
        return self.sum_over_leaves(np.ones(len(self.collapse_step))).round().astype(np.int64)

    def sum_over_leaves(self, values: Floats) -> Floats:
        """Sum `values`, shape (nodes,), over the leaves of each subtree. The result has shape (steps,)."""
        return self.sum_over_step_ranges(self.collapse_step, self.removal_step, values)

    def sum_over_step_ranges(self, start: Ints, stop: Ints, values: Floats) -> Floats:
        """Return for each step the sum of the non-negative `values[i]` with `start[i]` ≤ step < `stop[i]`."""
        active_values = values * (start < stop)
        changes = sum_by_index(start, active_values, self.n_steps + 1) - sum_by_index(
            stop, active_values, self.n_steps + 1
        )
        return np.maximum(np.cumsum(changes)[:-1], 0)
