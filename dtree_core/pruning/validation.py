"""Pruning against a validation set. A row with a missing value counts at each node by the fraction that reaches it."""

import numpy as np

from dtree_core.arrays import Floats
from dtree_core.errors import check_choice
from dtree_core.evaluation.losses import compute_node_losses, encode_labelled_cases
from dtree_core.model.prediction import Cases
from dtree_core.model.tree import Tree

from .review import Action, PruningDecisions, PruningParameter, Review, ReviewMethod, evaluate_bottom_up, is_less


def _compute_validation_losses(tree: Tree, validation: Cases) -> tuple[Floats, Floats]:
    """Return `compute_node_losses` over all rows of `validation` that have a target."""
    matrix, outcomes = encode_labelled_cases(tree.schema, validation)
    return compute_node_losses(tree, matrix, outcomes, np.arange(matrix.shape[1]))


def _evaluate_pre_pruning(tree: Tree, validation: Cases) -> PruningDecisions:
    """From the top, keep a split only if its children, as leaves, have a lower validation error than the node."""
    leaf_error, terminal_error = _compute_validation_losses(tree, validation)
    split_error = tree.sum_over_children(leaf_error) + terminal_error
    is_cut = ~is_less(split_error, leaf_error)
    nodes = np.flatnonzero(tree.is_inner & tree.collapse_nodes(is_cut).is_present)
    actions = np.where(is_cut[nodes], Action.CUT, Action.KEEP)
    return PruningDecisions.from_errors(nodes, leaf_error[nodes], split_error[nodes], actions)


def _evaluate_post_pruning(tree: Tree, validation: Cases, cut_on_tie: bool) -> PruningDecisions:
    """From the bottom, cut each subtree whose validation error exceeds a leaf's, or equals it if `cut_on_tie`."""
    leaf_error, terminal_error = _compute_validation_losses(tree, validation)
    return evaluate_bottom_up(tree, leaf_error, terminal_error, cut_on_tie)


PRE_PRUNING = ReviewMethod("pre", _evaluate_pre_pruning, needs_validation=True, is_top_down=True)
POST_PRUNING = ReviewMethod(
    "post", _evaluate_post_pruning, (PruningParameter("cut_on_tie", False),), needs_validation=True
)


def review_by_validation(tree: Tree, validation: Cases, when: str = "post", cut_on_tie: bool = False) -> Review:
    """Prune as `prune_by_validation` does, and keep the decision at each node.

    Parameters
    ----------
    tree : Tree
    validation : DataFrame or Dataset
        Rows with their targets, which the tree was not grown on.
    when : {"post", "pre"}
        "post" is reduced-error pruning. "pre" makes a split only if it lowers the validation error.
    cut_on_tie : bool
        For "post": whether to prune where a leaf is just as good as the subtree.

    Returns
    -------
    Review

    Examples
    --------
    >>> training, validation = dt.hold_out(dt.load(dt.make_points()), 0.3)
    >>> tree = dt.grow(training, "cart")
    >>> dt.review_by_validation(tree, validation).before(0).n_leaves == tree.n_leaves
    True
    """
    if check_choice("when", when, (POST_PRUNING.name, PRE_PRUNING.name)) == PRE_PRUNING.name:
        return PRE_PRUNING.review(tree, validation)
    return POST_PRUNING.review(tree, validation, cut_on_tie=cut_on_tie)


def prune_by_validation(tree: Tree, validation: Cases, when: str = "post", cut_on_tie: bool = False) -> Tree:
    """Prune by the errors on a validation set.

    Parameters
    ----------
    tree : Tree
    validation : DataFrame or Dataset
        Rows with their targets, which the tree was not grown on.
    when : {"post", "pre"}
        "post" is reduced-error pruning. "pre" makes a split only if it lowers the validation error.
    cut_on_tie : bool
        For "post": whether to prune where a leaf is just as good as the subtree.

    Returns
    -------
    Tree

    Examples
    --------
    >>> training, validation = dt.hold_out(dt.load(dt.make_points()), 0.3)
    >>> tree = dt.grow(training, "cart")
    >>> dt.prune_by_validation(tree, validation).n_leaves < tree.n_leaves
    True
    """
    return review_by_validation(tree, validation, when, cut_on_tie).tree
