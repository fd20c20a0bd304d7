"""The pruning path: the subtree for every α, computed in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dtree_core.arrays import Floats, Ints
from dtree_core.criteria import CRITERIA, Criterion
from dtree_core.data.schema import Schema
from dtree_core.errors import DataError, check_choice, check_number, check_options
from dtree_core.model.statistics import compute_class_impurity
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.tree import Tree


def list_cost_criteria(tree: Tree) -> dict[str, Criterion]:
    """Return the criteria that apply to `tree`, by name. The first, and the default, is the one that grew it."""
    suitable = (
        criterion for criterion in CRITERIA.values() if criterion.is_for_regression == tree.schema.is_regression
    )
    return {criterion.name: criterion for criterion in (tree.criterion, *suitable)}


def compute_node_impurities(tree: Tree, cost: Criterion) -> Floats:
    """Return each node's impurity H_t under the criterion `cost`, shape (nodes,). Its cost as a leaf is N_t·H_t."""
    if cost == tree.criterion:
        return tree.statistics.impurity
    return compute_class_impurity(tree.schema, tree.statistics.value, cost)


ALPHA_TOLERANCE = 1e-9
"""The relative difference below which two values of α are equal."""


@dataclass(frozen=True)
class PathMethod:
    """A pruning method with one threshold. As the threshold rises, the tree shrinks through nested subtrees."""

    name: str
    compute_node_alphas: Callable[[Tree, Floats], Floats]
    """Maps each node's decrease in cost to the threshold at which it is pruned, unless an ancestor is pruned first."""
    is_penalty: bool = True
    """Whether the threshold is α, the penalty per leaf in C_α. If so, it scales with the rows and prunes on a tie."""
    is_optimal: bool = False
    """Whether each subtree has the minimum C_α, as with scikit-learn's `ccp_alpha`."""
    alternative_method: str | None = None
    """The name of another method that reduces the same C_α."""

    def supports_schema(self, schema: Schema) -> bool:
        return True

    def compute_path(self, tree: Tree, cost: str | None = None) -> PruningPath:
        """Compute the pruning path of `tree`. `cost` names a criterion, by default the one that grew the tree."""
        criteria = list_cost_criteria(tree)
        criterion = criteria[check_choice("cost", cost or tree.criterion.name, list(criteria))]
        impurity = compute_node_impurities(tree, criterion)
        node_alphas = self.compute_node_alphas(tree, tree.compute_cost_decrease(tree.statistics.weight * impurity))
        effective_alphas = tree.compute_path_minima(node_alphas)
        sorted_alphas = np.sort(effective_alphas[tree.is_inner])
        # A penalty of 0 already prunes, so 0 is a breakpoint only for the other methods.
        increments = np.diff(sorted_alphas, prepend=0 if self.is_penalty else -1)
        breakpoints = sorted_alphas[increments > ALPHA_TOLERANCE * sorted_alphas]
        collapse_step = breakpoints.searchsorted(effective_alphas, side="right") * tree.is_inner
        alphas = np.append(0.0, breakpoints)
        return PruningPath(tree, collapse_step, len(alphas), alphas, self, criterion, impurity, node_alphas)

    def prune(self, tree: Tree, **options: Any) -> Tree:
        """Return `tree` pruned at the option `alpha`, by default 0, with the criterion named by the option `cost`."""
        check_options(self.name, options, ("alpha", "cost"))
        return self.compute_path(tree, options.get("cost")).at(options.get("alpha", 0))

    def rescale_alphas(self, alphas: Any, weight_ratio: float) -> Any:
        """Convert `alphas` to the equivalent thresholds for a tree whose rows weigh `weight_ratio` times as much.

        A threshold that is not a penalty is returned unchanged.
        """
        return alphas * weight_ratio if self.is_penalty else alphas


@dataclass(frozen=True, eq=False)
class PruneComparison:
    """The cost of a node as one leaf, and the cost of its best subtree at the same α."""

    node: int
    weight: float
    impurity: float
    leaves: Ints
    leaf_weights: Floats
    leaf_impurities: Floats
    pruning_alpha: float  # the α at which the node becomes a leaf
    pruned_by_node: int  # the node that is pruned at that α: this node or an ancestor

    @property
    def leaf_cost(self) -> float:
        return self.weight * self.impurity

    @property
    def subtree_cost(self) -> float:
        return float(self.leaf_weights @ self.leaf_impurities)

    @property
    def cost_increase(self) -> float:
        """The increase in C(T) if the node becomes a leaf; 0 within the tolerance."""
        increase = self.leaf_cost - self.subtree_cost
        return increase if increase > ALPHA_TOLERANCE * self.leaf_cost else 0.0

    @property
    def break_even_alpha(self) -> float:
        """The α at which the leaf and the subtree have the same C_α."""
        return self.cost_increase / (len(self.leaves) - 1)


@dataclass(frozen=True, eq=False, repr=False)
class PruningPath(Subtrees):
    """The result of `pruning_path`: every subtree that some α gives, from the whole tree to its root alone.

    `alphas`, `ccp_alphas`, `n_leaves` and `costs` have an item for each subtree, and `at(alpha)` gives one.
    """

    alphas: Floats  # (subtrees,): the lower bound of each subtree's range of α, ascending from 0
    method: PathMethod
    cost: Criterion
    impurity: Floats  # (nodes,): under the criterion `cost`
    node_alphas: Floats  # (nodes,): the α at which a node is pruned, unless an ancestor is pruned first

    def __repr__(self) -> str:
        return f"<PruningPath by {self.method.name} on {self.cost.name}: {len(self)} subtrees>"

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_viewer

        return render_viewer(self)

    def at(self, alpha: float) -> Tree:
        """Return the tree pruned at `alpha`; at a breakpoint, the smaller one, except that "merge" keeps the larger."""
        return self.build_subtree(int(self.find_subtree_indices(check_number("alpha", alpha, minimum=0))))

    def find_subtree_indices(self, alphas: ArrayLike) -> Ints:
        """Return the index of the subtree that each of `alphas` selects."""
        return np.searchsorted(self.alphas[1:], self._compute_cutoffs(alphas))

    def _compute_cutoffs(self, alphas: ArrayLike) -> Floats:
        """Apply the tolerance to `alphas`. A node is pruned if its entry in `node_alphas` is below the result."""
        values: Floats = np.asarray(alphas, dtype=float)
        return (
            np.nextafter(values * (1 + ALPHA_TOLERANCE), np.inf)
            if self.method.is_penalty
            else values * (1 - ALPHA_TOLERANCE)
        )

    @cached_property
    def costs(self) -> Floats:
        """C(T) = Σ N_t·H_t over the leaves of each subtree, without the penalty; shape (subtrees,)."""
        return self.sum_over_leaves(self.tree.statistics.weight * self.impurity)

    @property
    def ccp_alphas(self) -> Floats:
        """The same breakpoints in scikit-learn's units."""
        return self.alphas / float(self.tree.statistics.weight[0])

    def find_pruned_nodes(self, step: int) -> Ints:
        """Return the ids of the topmost nodes that become leaves at exactly `step`, and not at an earlier step."""
        return np.flatnonzero(self.tree.is_inner & (self.collapse_step == step) & (self.removal_step > step))

    def compare_node(self, node: int, alpha: float) -> PruneComparison:
        """Compare the inner `node` as a leaf with its subtree, whose descendants are pruned at `alpha`.

        If `node` itself is already pruned at `alpha`, the optimal method uses its subtree just before that pruning.
        Raise DataError unless `node` is an inner node.
        """
        tree, ancestors = self.tree, self.tree.find_path(node)
        if not tree.is_inner[node]:
            raise DataError("unknown_node", node=node)
        node_alphas = self.node_alphas
        is_cut = node_alphas < self._compute_cutoffs(alpha)
        if self.method.is_optimal:
            is_cut &= node_alphas < node_alphas[node] * (1 - ALPHA_TOLERANCE)
        is_cut[ancestors] = False
        leaves = np.flatnonzero(tree.collapse_nodes(is_cut).is_leaf & tree.mask_subtree(node))
        weight, subtree_index = tree.statistics.weight, self.collapse_step[node]
        return PruneComparison(
            node=node,
            weight=float(weight[node]),
            impurity=float(self.impurity[node]),
            leaves=leaves,
            leaf_weights=weight[leaves],
            leaf_impurities=self.impurity[leaves],
            pruning_alpha=float(self.alphas[subtree_index]),
            pruned_by_node=next(ancestor for ancestor in ancestors if self.collapse_step[ancestor] == subtree_index),
        )
