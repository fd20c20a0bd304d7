"""C4.5's pruning: collapse subtrees that do not lower the training error, then prune by a pessimistic estimate."""

from statistics import NormalDist

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Floats, Ints, divide_or_zero, sum_by_index
from dtree_core.errors import check_type
from dtree_core.growth.level.frontier import SampleAssignments
from dtree_core.model.statistics import NodeStatistics, StoredStatistics
from dtree_core.model.tree import Tree

from .review import (
    Action,
    PruningDecisions,
    PruningParameter,
    Review,
    ReviewMethod,
    RoutedLevel,
    find_children,
    route_rows,
)

# C4.5's constants, in rows: the tolerance for collapsing, and the margin in favour of the simpler tree.
COLLAPSE_TOLERANCE, PRUNING_MARGIN = 0.001, 0.1
_TOLERANCE = 1e-6


def collapse(tree: Tree) -> Tree:
    """Prune each subtree that makes no fewer training errors than a leaf. Weka's unpruned tree is this one.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    Tree

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/votes-en.csv"), "j48")
    >>> dt.collapse(tree).n_leaves
    19
    """
    check_type("tree", tree, Tree)
    ERROR_BASED.check_schema(tree.schema)
    return tree.collapse_nodes(_find_collapses(tree).node)


def prune_error_based(tree: Tree, confidence: float = 0.25, raising: bool = True) -> Tree:
    """Prune by C4.5's pessimistic estimate of the error, as Weka's J48 does.

    Parameters
    ----------
    tree : Tree
    confidence : float
        A lower confidence prunes more.
    raising : bool
        Whether a node may be replaced by its largest branch.

    Returns
    -------
    Tree

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/votes-en.csv"), "j48")
    >>> dt.prune_error_based(tree).n_leaves
    6
    """
    return review_error_based(tree, confidence, raising).tree


def review_error_based(tree: Tree, confidence: float = 0.25, raising: bool = True) -> Review:
    """Prune as `prune_error_based` does, and keep the decision at each node.

    Parameters
    ----------
    tree : Tree
    confidence : float
        A lower confidence prunes more.
    raising : bool
        Whether a node may be replaced by its largest branch.

    Returns
    -------
    Review

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/votes-en.csv"), "j48")
    >>> dt.review_error_based(tree).tree.n_leaves
    6
    """
    return ERROR_BASED.review(tree, confidence=confidence, raising=raising)


def count_rows_and_errors(tree: Tree, statistics: StoredStatistics) -> tuple[Floats, Floats]:
    """Return N and e for each node of `statistics`: its weight and its misclassified weight, in units of rows."""
    unit = tree.config.row_unit if tree.training else 1.0
    return statistics.weight / unit, (statistics.weight - statistics.value.max(axis=1)) / unit


def compute_z_score(confidence: float) -> float:
    """Return the standard normal quantile whose upper tail has the probability `confidence`."""
    return NormalDist().inv_cdf(1 - confidence)


def estimate_errors(weight: Floats, errors: Floats, confidence: float = 0.25) -> Floats:
    """Return U(N, e), the upper confidence bound on the error count of each leaf.

    `weight` is N and `errors` is e, both in rows and of shape (nodes,). An empty leaf has a bound of 0.
    """
    n, z = np.where(weight > 0, weight, 1.0), compute_z_score(confidence)

    def compute_wilson_bound(error_count: Floats) -> Floats:
        f = np.minimum((error_count + 0.5) / n, 1)
        bound = (f * n + z * z / 2 + z * np.sqrt(f * n * (1 - f) + z * z / 4)) * divide_or_zero(n, n + z * z)
        return np.where(error_count + 0.5 >= n, n, bound)

    zero_error_bound = n * (1 - confidence ** divide_or_zero(np.ones(1), np.maximum(n, TIE_TOLERANCE)))
    extra_for_one = np.maximum(compute_wilson_bound(np.ones(len(n))) - 1, 0)
    interpolated_bound = errors + zero_error_bound + errors * (extra_for_one - zero_error_bound)
    estimate: Floats = np.where(errors < 1, interpolated_bound, compute_wilson_bound(errors)) * (weight > 0)
    return estimate


def _find_collapses(tree: Tree) -> PruningDecisions:
    """Return a decision for each topmost subtree that makes no fewer training errors than a leaf."""
    _, leaf_errors = count_rows_and_errors(tree, tree.statistics)
    subtree_errors = tree.sum_over_subtrees(leaf_errors * tree.is_leaf)
    is_collapsible = tree.is_inner & (subtree_errors >= leaf_errors - COLLAPSE_TOLERANCE)
    nodes = np.flatnonzero(is_collapsible & tree.collapse_nodes(is_collapsible).is_present)
    return PruningDecisions.from_errors(
        nodes, leaf_errors[nodes], subtree_errors[nodes], np.full(len(nodes), Action.COLLAPSE)
    )


class _ErrorBasedPruner:
    """Evaluates nodes one level at a time from the bottom. A raised subtree gets its new rows and is re-evaluated."""

    def __init__(self, tree: Tree, confidence: float, raising: bool) -> None:
        self.tree, self.confidence, self.raising = tree, confidence, raising
        self.split_source = np.where(tree.is_inner, np.arange(len(tree.parent)), -1)
        self.weight = np.zeros(len(tree.parent))
        self.estimated_errors = np.zeros(len(tree.parent))  # of each node's current subtree
        self.pending_levels: list[RoutedLevel] = []

    def run(self) -> list[PruningDecisions]:
        """Return the decisions of each level, in the order of evaluation."""
        self._push_levels(np.zeros(1, dtype=np.int64), SampleAssignments.from_root_rows([self.tree.config]))
        decisions = []
        while self.pending_levels:
            level = self.pending_levels.pop()
            if (self.split_source[level.nodes] >= 0).any():
                decisions.append(self._evaluate_level(level))
        return decisions

    def _push_levels(self, nodes: Ints, entries: SampleAssignments) -> None:
        """Route `entries` down from `nodes`, reset the reached nodes' estimates, and push each level on the stack."""
        for level in route_rows(self.tree, self.split_source, nodes, entries):
            self.weight[level.nodes] = level.statistics.weight / self.tree.config.row_unit
            self.estimated_errors[level.nodes] = self._estimate_leaf_errors(level.statistics)
            self.pending_levels.append(level)

    def _evaluate_level(self, level: RoutedLevel) -> PruningDecisions:
        """Keep, cut or raise each inner node of `level`. All levels below it must have been evaluated."""
        is_inner = self.split_source[level.nodes] >= 0
        nodes = level.nodes[is_inner]
        children, sibling_groups = find_children(self.tree, self.split_source, nodes)
        leaf_error, subtree_error = self.estimated_errors[nodes], sibling_groups.sum(self.estimated_errors[children])
        is_heaviest = (
            self.weight[children]
            > sibling_groups.repeat_per_segment(sibling_groups.max(self.weight[children])) - _TOLERANCE
        )
        raised_child = sibling_groups.max(children * is_heaviest)  # A tie goes to the last child.
        branch_error = np.full(len(nodes), np.nan)
        if self.raising:
            branch_error[:] = leaf_error  # Raising a child that is a leaf equals cutting the node.
            is_raisable = self.split_source[raised_child] >= 0
            branch_error[is_raisable] = self._estimate_branch_errors(
                raised_child[is_raisable], level.entries.select_nodes(_expand_mask(is_inner, is_raisable))
            )

        margin = PRUNING_MARGIN + _TOLERANCE
        is_cut = (leaf_error < subtree_error + margin) & ~(leaf_error >= branch_error + margin)
        is_raised = ~is_cut & (branch_error < subtree_error + margin)
        self.estimated_errors[nodes] = np.where(is_cut, leaf_error, subtree_error)
        self.split_source[nodes[is_cut]] = -1
        if is_raised.any():
            self.split_source[nodes[is_raised]] = self.split_source[raised_child[is_raised]]
            self._push_levels(nodes[is_raised], level.entries.select_nodes(_expand_mask(is_inner, is_raised)))
        action = np.select([is_cut, is_raised], [Action.CUT, Action.RAISE], Action.KEEP)
        return PruningDecisions(
            nodes, leaf_error, subtree_error, branch_error, action, np.where(is_raised, raised_child, -1)
        )

    def _estimate_branch_errors(self, raised_children: Ints, entries: SampleAssignments) -> Floats:
        """Estimate the errors of each subtree in `raised_children` if it received its parent's `entries`.

        The estimate is NaN where the subtree has no branch for some of the entries.
        """
        root_index, root_indices, leaf_statistics = np.arange(len(raised_children)), [], []
        for level in route_rows(self.tree, self.split_source, raised_children, entries):
            n_children = level.splits.by_node.n_branches
            root_indices.append(root_index[n_children == 0])
            leaf_statistics.append(level.statistics.take(n_children == 0))
            root_index = root_index.repeat(n_children)
        root_index, statistics = np.concatenate(root_indices), NodeStatistics.join(leaf_statistics)
        routed_weight = sum_by_index(
            entries.nodes, self.tree.config.compute_entry_weights(entries.rows, entries.fractions), len(raised_children)
        )
        unrouted_weight = routed_weight - sum_by_index(root_index, statistics.weight, len(raised_children))
        estimates = sum_by_index(root_index, self._estimate_leaf_errors(statistics), len(raised_children))
        return np.where(unrouted_weight > _TOLERANCE * self.tree.config.row_unit, np.nan, estimates)

    def _estimate_leaf_errors(self, statistics: NodeStatistics) -> Floats:
        return estimate_errors(*count_rows_and_errors(self.tree, statistics), self.confidence)


def _expand_mask(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Expand `inner`, a mask over the true elements of `outer`, to the shape of `outer`."""
    expanded = outer.copy()
    expanded[outer] = inner
    return expanded


def _evaluate_nodes(tree: Tree, confidence: float, raising: bool) -> PruningDecisions:
    """Return C4.5's decisions: first the collapses, then the bottom-up decisions on the collapsed tree."""
    collapses = _find_collapses(tree)
    return PruningDecisions.join(
        [collapses, *_ErrorBasedPruner(tree.collapse_nodes(collapses.node), confidence, raising).run()]
    )


_CONFIDENCE = PruningParameter("confidence", 0.25, 1e-6, 0.5, (0.001, 0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5))
ERROR_BASED = ReviewMethod(
    "error_based", _evaluate_nodes, (_CONFIDENCE, PruningParameter("raising", True)), needs_classes=True
)
