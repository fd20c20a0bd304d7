"""The registry of pruning methods, and the functions that select one by name."""

from typing import Any

from dtree_core.errors import check_choice, check_type
from dtree_core.model.tree import Tree

from . import cost_complexity, error_based, validation
from .path import PathMethod, PruningPath
from .review import Review, ReviewMethod

PruningMethod = PathMethod | ReviewMethod

_ALL_METHODS: tuple[PruningMethod, ...] = (
    cost_complexity.OPTIMAL,
    cost_complexity.RETRACTION,
    cost_complexity.MERGE,
    validation.PRE_PRUNING,
    validation.POST_PRUNING,
    error_based.ERROR_BASED,
)
METHODS = {method.name: method for method in _ALL_METHODS}
PATH_METHODS = {method.name: method for method in _ALL_METHODS if isinstance(method, PathMethod)}
REVIEW_METHODS = {method.name: method for method in _ALL_METHODS if isinstance(method, ReviewMethod)}
DEFAULT_METHOD = cost_complexity.OPTIMAL.name


def prune(tree: Tree, method: str = DEFAULT_METHOD, **options: Any) -> Tree:
    """Prune a tree by any method.

    Parameters
    ----------
    tree : Tree
    method : str
        A method of `pruning_path` or of `review_pruning`. The default is cost-complexity pruning.
    **options
        `alpha` and `cost` for a method of `pruning_path`; otherwise the options of `review_pruning`.

    Returns
    -------
    Tree

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.prune(tree, alpha=7).n_leaves, dt.prune(tree, alpha=8).n_leaves
    (3, 1)
    """
    check_type("tree", tree, Tree)
    return METHODS[check_choice("method", method, list(METHODS))].prune(tree, **options)


def pruning_path(tree: Tree, method: str = DEFAULT_METHOD, cost: str | None = None) -> PruningPath:
    """Find the pruned tree for every value of α.

    Parameters
    ----------
    tree : Tree
    method : {"optimal", "retraction", "merge"}
        "optimal" is cost-complexity pruning: the subtree with the least C_α. "retraction" is Li Hang's bottom-up
        procedure. "merge" joins sibling leaves whose split decreases the impurity by less than a threshold.
    cost : {"entropy", "gini", "error", "squared_error"}, optional
        The impurity in C_α. By default it is the one that grew the tree.

    Returns
    -------
    PruningPath
        Its α is in the units of C_α = Σ N_t·H_t + α·|T|. `ccp_alphas` has the units of scikit-learn.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.pruning_path(tree).alphas.round(3).tolist()
    [0.0, 7.282]
    """
    check_type("tree", tree, Tree)
    return PATH_METHODS[check_choice("method", method, list(PATH_METHODS))].compute_path(tree, cost)


def review_pruning(tree: Tree, method: str, **options: Any) -> Review:
    """Prune by a method that judges one node after another, and keep the decision at each node.

    Parameters
    ----------
    tree : Tree
    method : {"post", "pre", "error_based"}
    **options
        Those of `prune_by_validation` or of `prune_error_based`, by name.

    Returns
    -------
    Review

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/votes-en.csv"), "j48")
    >>> dt.review_pruning(tree, "error_based", confidence=0.25).tree.n_leaves
    6
    """
    return REVIEW_METHODS[check_choice("method", method, list(REVIEW_METHODS))].review(tree, **options)
