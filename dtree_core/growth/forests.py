"""Bagging and random forests: each tree is grown on a separate bootstrap sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dtree_core.arrays import Ints
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError, check_number
from dtree_core.io.loading import coerce_to_dataset
from dtree_core.model.training import TrainingConfig
from dtree_core.model.tree import Forest, Tree
from dtree_core.parallel import divide_into_batches, iter_results

from .builder import assemble_limited_trees, compute_max_batch_size, grow_nodes
from .config import build_config
from .level import rng

MAX_DRAWN_ROWS = 50_000_000
"""The maximum of tree count × row count."""


def grow_forest(
    data: Dataset | pd.DataFrame,
    n_estimators: int = 100,
    *,
    target: str | Sequence[str] | None = None,
    algorithm: str = "cart",
    max_features: int | float | str | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Forest:
    """Grow a random forest.

    Tree i is the same in a forest of any size with the same seed. As in scikit-learn, weights are the rows' chances
    of being drawn, and a drawn row weighs 1.

    Parameters
    ----------
    data : Dataset or DataFrame
        A DataFrame goes through `load`.
    n_estimators : int
        The number of trees.
    target : str or list of str, optional
        For a DataFrame, the column to predict.
    algorithm : str
        As for `grow`.
    max_features : int, float or str, optional
        The features drawn at each node. The default is "sqrt" for classes, and "all", which is bagging, for numbers.
    progress : callable, optional
        It is called with the share of the work that is done.
    **options
        Those of `grow`.

    Returns
    -------
    Forest

    Examples
    --------
    >>> len(dt.grow_forest(dt.make_points(), 5, seed=1).trees)
    5
    """
    data = coerce_to_dataset(data, target)
    tree_count = int(check_number("n_estimators", n_estimators, minimum=1, is_integer=True))
    if tree_count * len(data) > MAX_DRAWN_ROWS:
        raise DataError("forest_too_large", count=tree_count, limit=MAX_DRAWN_ROWS // len(data))
    if max_features is None:
        max_features = "all" if data.is_regression else "sqrt"
    config = build_config(data, algorithm, {**options, "max_features": max_features})
    unweighted_config = replace(config, row_weight=np.sign(config.row_weight))
    tree_seeds = rng.derive_seeds(
        rng.derive_root_seed(config.algorithm.seed), np.arange(tree_count) + rng.FOREST_MEMBER_STREAM
    )
    configs = [replace(unweighted_config, root_rows=_draw_bootstrap_rows(config, int(seed))) for seed in tree_seeds]
    batches = divide_into_batches(tree_count, compute_max_batch_size(config), len(data) * len(data.features))
    results = iter_results([partial(grow_nodes, configs[batch], tree_seeds[batch]) for batch in batches])
    trees: list[Tree] = []
    for batch, nodes in zip(batches, results, strict=True):
        trees += assemble_limited_trees(configs[batch], nodes)
        if progress:
            progress(len(trees) / tree_count)
    return Forest(tuple(trees))


def _draw_bootstrap_rows(config: TrainingConfig, seed: int) -> Ints:
    """Draw as many row indices as `config.root_rows` has, with replacement and in proportion to the row weights."""
    rows, generator = config.root_rows, np.random.default_rng(seed)
    weights = config.row_weight[rows]
    return generator.choice(rows, len(rows), p=weights / weights.sum() if np.ptp(weights) else None)
