"""A tree as flat arrays, and a forest of trees.

Nodes are numbered level by level from the root, 0, and keep their ids after pruning.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from dtree_core.arrays import (
    Bools,
    Floats,
    Ints,
    SeedArray,
    cached_read_only,
    compute_start_offsets,
    find_first_maximum,
    make_read_only,
    sum_by_index,
)
from dtree_core.criteria import Criterion
from dtree_core.data.dataset import Dataset
from dtree_core.data.schema import Schema
from dtree_core.errors import DataError, check_type
from dtree_core.information import normalize_weights

from .node import Node
from .splits import Condition, Splits
from .statistics import NodeStatistics, SparseStatistics, StoredStatistics
from .training import StopReason
from .traversal import order_depth_first

if TYPE_CHECKING:
    from .training import Algorithm, StoppingCriteria, TrainingConfig

_RELATIVE_ROUNDING_ERROR = 1e-12
_BYTES_PER_NODE, _BYTES_PER_CLASS = 140, 16
_PRUNING_INVARIANT_PROPERTIES = ("parent", "levels", "first_child", "node_depth", "estimate", "majority")
"""Cached properties that a pruned tree shares with the original."""


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The run that grew a tree. It is needed to explain a node, and to grow the tree again on other rows."""

    config: TrainingConfig
    node_seeds: SeedArray  # (nodes,): the seed of each node's random draws


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A decision tree. `grow` makes one, and pruning makes smaller ones.

    Read it through `root`, `node(id)` and iteration, which give `Node` views. The fields are read-only arrays with an
    item for every node that was grown, including those that pruning has since removed.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> [node.feature or node.prediction for node in tree]
    ['owns_house', 'has_job', 'no', 'yes', 'yes']
    """

    schema: Schema
    criterion: Criterion  # by which `statistics` measures impurity
    statistics: StoredStatistics
    splits: Splits
    is_inner: Bools
    stop_reasons: Ints  # the StopReason for which a node is a leaf, or NONE
    branch_fractions: Floats  # the fraction of a row that the node receives when the parent's feature is missing
    weight_tolerance: float = 0.0  # class weights that differ by less than this are tied
    training: TrainingRun | None = None

    def __post_init__(self) -> None:
        for arrays in (
            self.statistics,
            self.splits.by_node,
            self.splits.routes,
            self.is_inner,
            self.stop_reasons,
            self.branch_fractions,
        ):
            make_read_only(arrays)

    def __repr__(self) -> str:
        algorithm_text = f" by {self.algorithm.name}" if self.training else ""
        return f"<Tree{algorithm_text}: {self.n_nodes} nodes, {self.n_leaves} leaves, depth {self.depth}>"

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_viewer

        return render_viewer(self)

    def _repr_svg_(self) -> str:
        """Render the tree for a notebook that is exported without HTML."""
        from dtree_core.render.drawing.export import to_svg

        return to_svg(self)

    # Reading the tree

    def __iter__(self) -> Iterator[Node]:
        """Iterate over the nodes in depth-first preorder."""
        return (Node(self, node) for node in order_depth_first(self).tolist())

    @property
    def root(self) -> Node:
        return Node(self, 0)

    def node(self, node: int) -> Node:
        """Return the view of the node whose id is `node`, even a pruned one. Raise DataError for an unknown id."""
        return Node(self, int(self.check_node(node)))

    @property
    def leaves(self) -> list[Node]:
        """The leaves, in order of their ids."""
        return [Node(self, node) for node in np.flatnonzero(self.is_leaf).tolist()]

    @property
    def split_features(self) -> list[str]:
        """The feature of each inner node, in order of their ids."""
        return [self.schema.features[index] for index in self.splits.by_node.feature[self.is_inner].tolist()]

    @property
    def nbytes(self) -> int:
        """The estimated memory in bytes, including cached arrays and excluding the training table."""
        return self._estimate_bytes(keeps_sparse=False)

    def _estimate_bytes(self, keeps_sparse: bool) -> int:
        """Return `nbytes`. `keeps_sparse` says that the tree only predicts, so sparse statistics are never expanded."""
        statistics, root_row_bytes = self.statistics, self.config.root_rows.nbytes if self.training else 0
        node_bytes = len(self.is_inner) * estimate_bytes_per_node(self.schema)
        if keeps_sparse and isinstance(statistics, SparseStatistics):
            node_bytes = (
                len(self.is_inner) * _BYTES_PER_NODE
                + statistics.present_classes.nbytes
                + statistics.present_weights.nbytes
            )
        return node_bytes + root_row_bytes + 3 * self.splits.routes.branch.nbytes

    @property
    def n_nodes(self) -> int:
        return int(self.is_present.sum())

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def depth(self) -> int:
        """The number of edges from the root to the deepest leaf, after pruning."""
        return int(self.node_depth[self.is_present].max())

    # The training run

    def without_training_data(self) -> Self:
        """Return a copy without training rows. It predicts, draws and exports, but cannot be explained or regrown."""
        return replace(self, training=None)

    @property
    def data(self) -> Dataset:
        """The training data. Raise DataError if it has been dropped."""
        return self.config.data

    @property
    def algorithm(self) -> Algorithm:
        return self.config.algorithm

    @property
    def limits(self) -> StoppingCriteria:
        return self.config.limits

    @property
    def is_weighted(self) -> bool:
        return self.config.is_weighted

    @property
    def out_of_bag(self) -> Ints:
        """The indices in `data` of the rows not used in training, such as those outside a bootstrap sample."""
        return np.flatnonzero(np.bincount(self.config.root_rows, minlength=len(self.data)) == 0)

    @property
    def config(self) -> TrainingConfig:
        """The training configuration. Raise DataError if the training data has been dropped."""
        return self._require_training().config

    @property
    def node_seeds(self) -> SeedArray:
        return self._require_training().node_seeds

    def _require_training(self) -> TrainingRun:
        """Return `training`. Raise DataError if the training data has been dropped."""
        if not self.training:
            raise DataError("no_training_data")
        return self.training

    # Arrays with an item for every grown node, including pruned ones

    @cached_read_only
    def parent(self) -> Ints:
        """The id of each node's parent; −1 at the root."""
        return np.append(-1, np.arange(len(self.is_inner)).repeat(self.splits.by_node.n_branches))

    @cached_property
    def levels(self) -> tuple[slice, ...]:
        """The slice of node ids at each depth."""
        starts = [0, 1]
        while starts[-1] < len(self.is_inner):
            starts.append(int(self.first_child[starts[-1]]))
        return tuple(starmap(slice, pairwise(starts)))

    @cached_read_only
    def is_present(self) -> Bools:
        """A mask of the nodes that pruning has not removed."""
        return np.append(True, self.is_inner[self.parent[1:]])

    @cached_read_only
    def is_leaf(self) -> Bools:
        return self.is_present & ~self.is_inner

    @property
    def is_undecided(self) -> Bools:
        """A mask of the leaves of an unfinished tree that the algorithm might still split."""
        undecided: Bools = self.is_leaf & (self.stop_reasons == StopReason.UNDECIDED)
        return undecided

    @cached_read_only
    def node_depth(self) -> Ints:
        return np.arange(len(self.levels)).repeat([level.stop - level.start for level in self.levels])

    @cached_read_only
    def first_child(self) -> Ints:
        """The id of each node's first child. The children of a node have consecutive ids."""
        return 1 + compute_start_offsets(self.splits.by_node.n_branches)

    @cached_read_only
    def estimate(self) -> Floats:
        """Class probabilities (nodes, classes) or means (nodes, targets). An empty node has its parent's."""
        return self._compute_estimates(np.arange(len(self.is_inner)))

    def select_estimates(self, nodes: Ints) -> tuple[Floats, Ints]:
        """Return a table of estimates, and the row of each of `nodes` in it.

        The table is `estimate`, unless the statistics are sparse. It then has only the rows that `nodes` need.
        """
        if isinstance(self.statistics, NodeStatistics):
            return self.estimate, nodes
        distinct_nodes, rows = np.unique(nodes, return_inverse=True)
        return self._compute_estimates(distinct_nodes), rows

    def _compute_estimates(self, nodes: Ints) -> Floats:
        value = self.statistics.take(np.where(self.statistics.weight[nodes] > 0, nodes, self.parent[nodes])).value
        if self.weight_tolerance:
            max_weights = value.max(axis=1, keepdims=True)
            value = np.where((value > max_weights - self.weight_tolerance) & (value > 0), max_weights, value)
        if self.schema.is_regression:
            return value
        return np.hstack([normalize_weights(value[:, class_slice]) for class_slice in self.schema.class_slices])

    @cached_property
    def estimate_range(self) -> tuple[float, float]:
        """The minimum and maximum over all nodes of the first target's mean."""
        return float(self.estimate[:, 0].min()), float(self.estimate[:, 0].max())

    @cached_read_only
    def majority(self) -> Ints:
        """The index in `schema.classes` of each node's majority class, shape (nodes, targets)."""
        return argmax_classes(self.schema, self.estimate)

    def check_node(self, node: int) -> int:
        """Return `node` if it is the id of a grown node, even a pruned one. Otherwise raise DataError."""
        if isinstance(node, Node):
            raise DataError("bad_argument", argument="node", expected="int, such as node.id", given="Node")
        if not (isinstance(node, int | np.integer) and 0 <= node < len(self.parent)):
            raise DataError("unknown_node", node=node)
        return node

    def get_children(self, node: int) -> range:
        """Return the ids of the children of `node`; empty for a leaf."""
        first_child = int(self.first_child[node])
        return range(first_child, first_child + int(self.splits.by_node.n_branches[node] * self.is_inner[node]))

    def find_path(self, node: int) -> list[int]:
        """Return the node ids from the root to `node`, both included. Raise DataError if it is unknown or removed."""
        if not self.is_present[self.check_node(node)]:
            raise DataError("unknown_node", node=node)
        nodes = [int(node)]
        while nodes[-1]:
            nodes.append(int(self.parent[nodes[-1]]))
        return nodes[::-1]

    def follow(self, branches: Sequence[int]) -> Node:
        """Return the node reached by taking `branches` from the root, or the last existing node on that path."""
        node = 0
        for branch in branches:
            if branch >= len(children := self.get_children(node)):
                break
            node = children[branch]
        return Node(self, node)

    def mask_subtree(self, node: int) -> Bools:
        """Return a mask of `node` and all its descendants, including pruned ones."""
        return ~self.compute_path_minima(np.arange(len(self.parent)) != node)

    def compute_path_minima(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return for each node the minimum of `values` on the path from the root to that node, inclusive."""
        minima = values.copy()
        for level in self.levels[1:]:
            parent_minima = minima[self.parent[level]]  # As one expression, this takes mypy many minutes.
            np.minimum(minima[level], parent_minima, out=minima[level])
        return minima

    def sum_over_children(self, values: Floats) -> Floats:
        """Return for each node the sum of `values` over its children; 0 at a leaf."""
        return sum_by_index(self.parent[1:], values[1:] * self.is_present[1:], len(values))

    def sum_over_subtrees(self, values: Floats) -> Floats:
        """Return for each node the sum of `values` over itself and all its descendants, including pruned ones."""
        totals = values.astype(float)
        for parent_level, level in reversed(list(pairwise(self.levels))):
            totals[parent_level] += sum_by_index(
                self.parent[level] - parent_level.start, totals[level], parent_level.stop - parent_level.start
            )
        return totals

    def compute_cost_decrease(self, cost: Floats) -> Floats:
        """Return each node's `cost` minus its children's total; 0 at a leaf, if negative, or within rounding error."""
        decrease = cost - self.sum_over_children(cost)
        return np.where(self.is_inner & (decrease > _RELATIVE_ROUNDING_ERROR * cost), decrease, 0.0)

    def collapse_nodes(self, nodes: Ints | Bools, reason: StopReason = StopReason.PRUNED) -> Self:
        """Return a copy in which `nodes`, given as ids or a mask, are leaves with the stop reason `reason`.

        Their descendants are no longer `is_present`, and all ids are unchanged. A leaf keeps its stop reason.
        """
        is_inner = self.is_inner.copy()
        is_inner[nodes] = False
        is_inner = self.compute_path_minima(is_inner)
        pruned = replace(
            self, is_inner=is_inner, stop_reasons=np.where(self.is_inner & ~is_inner, reason, self.stop_reasons)
        )
        vars(pruned).update({name: vars(self)[name] for name in _PRUNING_INVARIANT_PROPERTIES if name in vars(self)})
        return pruned


def estimate_bytes_per_node(schema: Schema) -> int:
    """Estimate the memory in bytes of one node of a tree with this `schema`."""
    return _BYTES_PER_NODE + _BYTES_PER_CLASS * schema.estimate_width


def argmax_classes(schema: Schema, probabilities: Floats) -> Ints:
    """Return the index in `schema.classes` of each target's most probable class, shape (rows, targets).

    `probabilities` has shape (rows, classes). Of tied classes, the first in `schema.classes` wins.
    """
    return np.column_stack(
        [class_slice.start + find_first_maximum(probabilities[:, class_slice]) for class_slice in schema.class_slices]
    )


def condition(tree: Tree, node: int) -> Condition:
    """Give the condition that a row must meet at a node's parent in order to reach the node.

    Parameters
    ----------
    tree : Tree
    node : int
        The id of any node but the root.

    Returns
    -------
    Condition
        The same as `tree.node(node).condition`.

    Examples
    --------
    >>> print(dt.condition(dt.grow(dt.load("datasets/loan-en.csv")), 2))
    owns_house = yes
    """
    check_type("tree", tree, Tree)
    if not (node_condition := tree.node(node).condition):
        raise DataError("root_condition")
    return node_condition


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """The result of `grow_forest`. `trees` holds its members."""

    trees: tuple[Tree, ...]

    def __repr__(self) -> str:
        return f"<Forest of {len(self.trees)} trees>"

    @property
    def schema(self) -> Schema:
        return self.trees[0].schema

    @property
    def data(self) -> Dataset:
        """The training data from which each tree's bootstrap sample was drawn."""
        return self.trees[0].data

    @property
    def nbytes(self) -> int:
        return sum(tree._estimate_bytes(keeps_sparse=True) for tree in self.trees)

    def without_training_data(self) -> Forest:
        """Return a copy whose trees have no training rows."""
        return Forest(tuple(tree.without_training_data() for tree in self.trees))


Model = Tree | Forest


def get_trees(model: Model) -> tuple[Tree, ...]:
    """Return the trees of a forest, or a single tree as a tuple. Raise DataError if `model` is neither."""
    check_type("model", model, Tree, Forest)
    return model.trees if isinstance(model, Forest) else (model,)
