"""Choose α, and the algorithm, by k-fold cross-validation on the training rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.arrays import TIE_TOLERANCE, Floats, Ints, SeedArray
from dtree_core.data.dataset import Dataset
from dtree_core.errors import check_options, check_type
from dtree_core.evaluation.folds import FoldBatch, plan_folds
from dtree_core.evaluation.losses import compute_error_curve
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM, build_config, list_applicable_algorithms
from dtree_core.io.loading import coerce_to_dataset
from dtree_core.model.tree import TrainingRun, Tree
from dtree_core.parallel import get_core_count, iter_results

from .cost_complexity import OPTIMAL
from .path import PathMethod, PruningPath


@dataclass(frozen=True, eq=False, repr=False)
class AlphaChoice:
    """The cross-validated error along a pruning path. Each array has shape (subtrees,)."""

    alphas: Floats  # the subtree's representative α: the geometric mean of the bounds of its range
    error: Floats  # the mean over the folds
    standard_error: Floats
    n_folds: int

    def __repr__(self) -> str:
        best, simplest = self.alphas[[self.best, self.one_standard_error]]
        return (
            f"<AlphaChoice from {self.n_folds} folds: least error at α = {best:.4g}, 1-SE rule at α = {simplest:.4g}>"
        )

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_alpha_choice

        return render_alpha_choice(self)

    @property
    def best(self) -> int:
        """The index of the smallest subtree with the minimum error."""
        return self._find_smallest_subtree(0.0)

    @property
    def one_standard_error(self) -> int:
        """The index of the smallest subtree whose error is within one standard error of the minimum."""
        return self._find_smallest_subtree(float(self.standard_error[self.best]))

    def _find_smallest_subtree(self, margin: float) -> int:
        """Return the index of the smallest subtree whose error exceeds the minimum by at most `margin`."""
        return int(np.flatnonzero(self.error <= (self.error.min() + margin) * (1 + TIE_TOLERANCE))[-1])


def cross_validate_alpha(
    path: PruningPath,
    folds: int = 10,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
    *,
    weighted: bool = False,
) -> AlphaChoice:
    """Estimate the error at every α: grow and prune again without each fold, and score on that fold.

    Parameters
    ----------
    path : PruningPath
    folds : int
    seed : int
    progress : callable, optional
        It is called with the share of the work that is done.
    weighted : bool
        Count each class's errors by its weight in training. Otherwise every row counts once.

    Returns
    -------
    AlphaChoice
        `alphas`, `error` and `standard_error` have an item for each subtree. `best` and `one_standard_error` are
        positions in them.

    Examples
    --------
    >>> path = dt.pruning_path(dt.grow(dt.make_points(), "cart"))
    >>> choice = dt.cross_validate_alpha(path)
    >>> path.at(choice.alphas[choice.best]).n_leaves < path.tree.n_leaves
    True
    """
    check_type("path", path, PruningPath)
    batches = plan_folds(path.tree.config, folds, seed)
    return _average_folds(path, _iter_fold_results(batches, path.method, path.cost.name, weighted, progress))


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """One fold's pruning path, without training data so that it is small to send, and its held-out errors."""

    path: PruningPath
    node_seeds: SeedArray
    errors: Floats  # (subtrees,)


def _iter_fold_results(
    batches: Sequence[FoldBatch],
    method: PathMethod,
    cost: str | None,
    weighted: bool,
    progress: Callable[[float], object] | None,
) -> Iterator[_FoldResult]:
    """Yield the result of each fold of `batches` in order, computed on all cores."""
    tasks = [partial(_score_folds, batch, method, cost, weighted) for batch in batches]
    fold_count = sum(len(batch.folds) for batch in batches)
    for finished_count, result in enumerate(chain.from_iterable(iter_results(tasks)), 1):
        if progress:
            progress(finished_count / fold_count)
        yield result


def _score_folds(batch: FoldBatch, method: PathMethod, cost: str | None, weighted: bool) -> list[_FoldResult]:
    """Grow and prune the trees of `batch`, and score every subtree on its fold's held-out rows, if there are any."""
    data, results = batch.config.data, []
    for tree, mask in zip(batch.assemble_trees(batch.grow_nodes()), batch.held_out_masks, strict=True):
        path, errors = method.compute_path(tree.without_training_data(), cost), np.zeros(0)
        if mask.any():
            weights = batch.config.row_weight[mask] if weighted and not data.is_regression else None
            errors = _compute_weighted_errors(path, data.matrix.compress(mask, axis=1), data.outcomes[:, mask], weights)
        results.append(_FoldResult(path, tree.node_seeds, errors))
    return results


def _average_folds(path: PruningPath, fold_results: Iterable[_FoldResult]) -> AlphaChoice:
    """Average the errors of `fold_results` at a representative α for each subtree of `path`."""
    lower, upper = path.alphas[:-1], path.alphas[1:]
    # If a method does not prune on a tie, a threshold of 0 cannot represent a range that excludes 0.
    midpoints = np.where((lower == 0) & (not path.method.is_penalty), upper / 2, np.sqrt(lower) * np.sqrt(upper))
    errors = []
    for fold in fold_results:
        weight_ratio = fold.path.tree.root.weight / path.tree.root.weight
        fold_alphas = path.method.rescale_alphas(np.append(midpoints, np.inf), weight_ratio)
        errors.append(fold.errors[fold.path.find_subtree_indices(fold_alphas)])
    scale = np.max(errors) or 1.0  # The squares of squared errors can overflow.
    standard_error = scale * np.std(np.divide(errors, scale), axis=0, ddof=1) / np.sqrt(len(errors))
    return AlphaChoice(np.append(midpoints, 2 * path.alphas[-1]), np.mean(errors, axis=0), standard_error, len(errors))


def _compute_weighted_errors(path: PruningPath, matrix: Floats, outcomes: Ints, weights: Floats | None) -> Floats:
    """Return the error of each subtree on encoded cases, with each class weighted by the sum of its rows' `weights`.

    If `weights` is None or all 0, the error is unweighted.
    """
    if weights is None or not weights.any():
        return compute_error_curve(path, matrix, outcomes)
    class_index = np.unique(outcomes, axis=1, return_inverse=True)[1].ravel()
    class_masks = (class_index == index for index in range(class_index.max() + 1))
    errors_by_class = [
        compute_error_curve(path, matrix.compress(mask, axis=1), outcomes[:, mask]) for mask in class_masks
    ]
    errors: Floats = np.bincount(class_index, weights) @ np.array(errors_by_class) / weights.sum()
    return errors


_LARGE_TABLE_ROW_COUNT = 5_000
_FOLD_COUNT, _LARGE_TABLE_FOLD_COUNT = 10, 5


@dataclass(frozen=True, eq=False, repr=False)
class GoodTree:
    """The result of `find_good_tree`.

    `comparison` has a row for each algorithm: its least error and the leaves of that tree, and the leaves, error and α
    of its smallest tree within `limit`, or NaN if it has none.
    """

    tree: Tree
    algorithm: str
    alpha: float
    limit: float  # the minimum cross-validated error over all algorithms, plus its standard error
    n_folds: int
    comparison: pd.DataFrame
    is_weighted: bool  # whether the errors count each class by its weight

    def __repr__(self) -> str:
        return f"<GoodTree by {self.algorithm} at α = {self.alpha:.4g}: {self.tree.n_leaves} leaves>"


def find_good_tree(
    data: Dataset | pd.DataFrame,
    *,
    target: str | None = None,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> GoodTree:
    """Find the smallest tree whose cross-validated error is within one standard error of the least.

    Every algorithm that suits the table is tried, with cost-complexity pruning at every α. There are 10 folds, or 5 on
    more than 5,000 rows. With `class_weight`, the errors are weighted too.

    Parameters
    ----------
    data : Dataset or DataFrame
        The training rows. Keep the test set out of it.
    target : str, optional
        For a DataFrame, the column to predict.
    seed : int
    progress : callable, optional
        It is called with the share of the work that is done.
    **options
        Those of `grow`. Each goes to the algorithms that take it.

    Returns
    -------
    GoodTree
        With `tree`, `algorithm`, `alpha` and `comparison`.

    Examples
    --------
    >>> dt.find_good_tree(dt.load("datasets/iris-en.csv")).tree.n_leaves
    3
    """
    data = coerce_to_dataset(data, target)
    check_options(
        "find_good_tree",
        options,
        dict.fromkeys(name for option_names in OPTIONS_BY_ALGORITHM.values() for name in option_names),
    )
    algorithms = list_applicable_algorithms(data)
    folds = max(2, min(len(data), _LARGE_TABLE_FOLD_COUNT if len(data) > _LARGE_TABLE_ROW_COUNT else _FOLD_COUNT))
    configs = [build_config(data, name, _filter_options(name, options | {"seed": seed})) for name in algorithms]
    # The tree on all rows is grown with the folds, as the first of them, so that they share the cost of each level.
    is_divided, weighted = len(configs) < get_core_count(), options.get("class_weight") is not None
    batches = [batch for config in configs for batch in plan_folds(config, folds, seed, is_divided, first_fold=-1)]
    fold_results, results = _iter_fold_results(batches, OPTIMAL, None, weighted, progress), {}
    for name, config in zip(algorithms, configs, strict=True):
        full = next(fold_results)
        tree = replace(full.path.tree, schema=config.data.schema, training=TrainingRun(config, full.node_seeds))
        path = replace(full.path, tree=tree)
        results[name] = path, _average_folds(path, islice(fold_results, folds))
    best_choice = min((choice for _, choice in results.values()), key=lambda choice: choice.error[choice.best])
    limit = float(best_choice.error[best_choice.best] + best_choice.standard_error[best_choice.best])
    rows = {}
    for name, (path, choice) in results.items():
        rows[name] = {"least_error": choice.error[choice.best], "its_leaves": path.n_leaves[choice.best]}
        within_limit = np.flatnonzero(choice.error <= limit * (1 + TIE_TOLERANCE))
        if len(within_limit):
            subtree_index = within_limit[-1]
            rows[name] |= {
                "leaves": path.n_leaves[subtree_index],
                "error": choice.error[subtree_index],
                "alpha": choice.alphas[subtree_index],
            }
    comparison = pd.DataFrame.from_dict(rows, orient="index")
    best_algorithm = str(comparison.sort_values(["leaves", "error"], kind="stable").index[0])
    alpha = float(rows[best_algorithm]["alpha"])
    return GoodTree(results[best_algorithm][0].at(alpha), best_algorithm, alpha, limit, folds, comparison, weighted)


def _filter_options(algorithm: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the items of `options` that `algorithm` accepts."""
    return {name: value for name, value in options.items() if name in OPTIONS_BY_ALGORITHM[algorithm]}
