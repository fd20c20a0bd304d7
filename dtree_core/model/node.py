"""A read-only view of one node."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from dtree_core import numbers
from dtree_core.arrays import Floats

from .splits import Condition, build_branch_condition
from .training import StopReason

if TYPE_CHECKING:
    from .tree import Tree


@dataclass(frozen=True, repr=False)
class Node:
    """A view of one node. `Tree.root`, `Tree.node` and iteration over a tree give these.

    Examples
    --------
    >>> root = dt.grow(dt.load("datasets/loan-en.csv")).root
    >>> root.feature, root.n_samples, root.class_weights
    ('owns_house', 15.0, {'no': 6.0, 'yes': 9.0})
    >>> [str(child.condition) for child in root.children]
    ['owns_house = no', 'owns_house = yes']
    """

    tree: Tree
    id: int  # Nodes are numbered level by level from 0, and keep their numbers when a tree is pruned.

    def __repr__(self) -> str:
        summary = f"predicts {self.prediction}" if self.is_leaf else f"splits on {self.feature}"
        return f"<Node {self.id}: {summary}>"

    # Position in the tree

    @property
    def is_leaf(self) -> bool:
        return not self.tree.is_inner[self.id]

    @property
    def depth(self) -> int:
        return int(self.tree.node_depth[self.id])

    @property
    def parent(self) -> Node | None:
        return Node(self.tree, int(self.tree.parent[self.id])) if self.id else None

    @property
    def children(self) -> list[Node]:
        return [Node(self.tree, child) for child in self.tree.get_children(self.id)]

    @property
    def path(self) -> list[Node]:
        """The nodes from the root to this one, both included."""
        return [Node(self.tree, node) for node in self.tree.find_path(self.id)]

    @property
    def branch_path(self) -> tuple[int, ...]:
        """The index of each branch taken from the root. Unlike `id`, it does not depend on other subtrees."""
        pairs = pairwise(self.tree.find_path(self.id))
        return tuple(child - int(self.tree.first_child[parent]) for parent, child in pairs)

    # The node's split, and the branch that leads to it

    @property
    def feature(self) -> str | None:
        """The name of the feature that the node splits on; None at a leaf."""
        return None if self.is_leaf else self.tree.schema.features[self.tree.splits.by_node.feature[self.id]]

    @property
    def threshold(self) -> float | None:
        """The threshold of a numeric split, and otherwise None. Values up to and including it go to the first child."""
        threshold = float(self.tree.splits.by_node.threshold[self.id])
        return None if self.is_leaf or math.isnan(threshold) else threshold

    @property
    def condition(self) -> Condition | None:
        """The condition on the branch from the parent to this node; None at the root."""
        if not (parent := self.parent):
            return None
        branch = self.id - int(self.tree.first_child[parent.id])
        return build_branch_condition(self.tree.schema, self.tree.splits, parent.id, branch)

    @property
    def conditions(self) -> list[Condition]:
        """The conditions on the path from the root to this node."""
        return [condition for node in self.path if (condition := node.condition)]

    @property
    def stop_reason(self) -> str | None:
        """The reason why the node is a leaf, such as "pure", "max_depth" or "pruned"; None for an inner node."""
        return StopReason(self.tree.stop_reasons[self.id]).code if self.is_leaf else None

    # Statistics of the training rows

    @property
    def n_samples(self) -> float:
        """The number of training rows at the node. A row divided by a missing value counts by its fraction."""
        return float(self.tree.statistics.count[self.id])

    @property
    def weight(self) -> float:
        """`n_samples`, with each row multiplied by its sample weight and its class weight."""
        return float(self.tree.statistics.weight[self.id])

    @property
    def impurity(self) -> float:
        """The impurity of the node's training rows, by the tree's criterion."""
        return float(self.tree.statistics.impurity[self.id])

    @property
    def value(self) -> Floats:
        """The weight of each class, or the mean of each numeric target."""
        value: Floats = self.tree.statistics.take(slice(self.id, self.id + 1)).value[0]
        return value

    @property
    def class_weights(self) -> dict[str, float]:
        """The weight of each class by its label, for a tree with one target."""
        return dict(zip(self.tree.schema.classes, self.value.tolist(), strict=False))

    # The node's prediction as a leaf

    @property
    def estimate(self) -> Floats:
        """The probability of each class, or the mean of each numeric target. An empty node has its parent's."""
        estimate: Floats = self.tree.estimate[self.id]
        return estimate

    @property
    def prediction(self) -> str:
        """The majority class or the mean as text, separated by commas for several targets."""
        schema = self.tree.schema
        if schema.is_regression:
            return ", ".join(numbers.format_significant(mean, 5) for mean in self.estimate)
        return ", ".join(schema.classes[class_index] for class_index in self.tree.majority[self.id])
