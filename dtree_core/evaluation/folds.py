"""Grow the trees of k-fold cross-validation, in batches that can run on separate cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtree_core.arrays import Bools, Ints
from dtree_core.data.sampling import assign_folds
from dtree_core.errors import DataError
from dtree_core.growth.builder import Level, assemble_limited_trees, compute_max_batch_size, grow_nodes
from dtree_core.growth.level import rng
from dtree_core.growth.selection import find_many_valued_features
from dtree_core.growth.thresholds import finalize_thresholds
from dtree_core.model.training import TrainingConfig
from dtree_core.model.tree import TrainingRun, Tree
from dtree_core.parallel import divide_into_batches, iter_results


@dataclass(frozen=True, eq=False)
class FoldBatch:
    """Some folds of a table, whose trees are grown in one frontier unless `is_separate`."""

    config: TrainingConfig  # for the whole table, without edits
    fold_of_row: Ints
    folds: range
    is_separate: bool  # whether the one fold needs a table of its own, because a rule depends on the table's size

    @property
    def held_out_masks(self) -> list[Bools]:
        return [self.fold_of_row == fold for fold in self.folds]

    def _build_configs(self) -> list[TrainingConfig]:
        """Return the config of each fold. Unless `is_separate`, they share the whole table's encoding and ranks."""
        config = self.config
        if self.is_separate:
            return [config.select_rows(~mask) for mask in self.held_out_masks]
        is_weighted = config.row_weight > 0
        return [replace(config, root_rows=np.flatnonzero(~mask & is_weighted)) for mask in self.held_out_masks]

    def grow_nodes(self) -> Level:
        """Grow the nodes of the folds' trees. The result is small to send, because it does not refer to the table."""
        return grow_nodes(
            self._build_configs(), rng.derive_root_seed(self.config.algorithm.seed).repeat(len(self.folds))
        )

    def assemble_trees(self, nodes: Level) -> list[Tree]:
        """Build each fold's tree from the result of `grow_nodes`. Its `data` may still be the whole table."""
        trees = assemble_limited_trees(self._build_configs(), nodes)
        if self.is_separate or not self.config.algorithm.thresholds_from_data:
            return trees
        return [
            replace(tree, splits=finalize_thresholds(self.config, tree.splits, table_rows=~mask))
            for tree, mask in zip(trees, self.held_out_masks, strict=True)
        ]


def plan_folds(
    config: TrainingConfig, folds: int, seed: int, is_divided: bool = True, first_fold: int = 0
) -> list[FoldBatch]:
    """Assign the rows of `config` to `folds` folds, and group those into batches. Manual edits are not repeated.

    With `is_divided`, there are enough batches for all cores. A `first_fold` of −1 adds a fold that holds out no row.
    Raise DataError if the training rows of a fold all have the weight 0.
    """
    data, config = config.data, replace(config, edits={}, finish=True)
    fold_of_row = assign_folds(data, folds, seed)
    if len(np.unique(fold_of_row[config.row_weight > 0])) < 2:
        raise DataError("zero_weights")
    fold_sizes = np.bincount(fold_of_row)
    is_separate = bool(config.limits.min_weight_fraction_leaf or config.limits.min_impurity_decrease)
    if config.algorithm.needs_average_gain:
        many_valued, smallest_fold_many_valued = (
            find_many_valued_features(config, len(data) - size) for size in (0, int(fold_sizes.max()))
        )
        is_separate |= not np.array_equal(many_valued, smallest_fold_many_valued)
    max_batch_size = 1 if is_separate else compute_max_batch_size(config)
    fold_range = range(first_fold, len(fold_sizes))
    batches = divide_into_batches(len(fold_range), max_batch_size, len(data) * len(data.features) * is_divided)
    return [FoldBatch(config, fold_of_row, fold_range[batch], is_separate) for batch in batches]


def grow_fold_trees(
    tree: Tree, folds: int, seed: int, progress: Callable[[float], object] | None = None
) -> Iterator[tuple[Tree, Bools]]:
    """Yield each fold's unpruned tree, grown with the config of `tree`, and the mask of its held-out rows.

    Each tree's `data` holds only its training rows. `progress` is called after each fold with the completed fraction.
    """
    batches = plan_folds(tree.config, folds, seed)
    for batch, nodes in zip(batches, iter_results([batch.grow_nodes for batch in batches]), strict=True):
        for fold, fold_tree, mask in zip(batch.folds, batch.assemble_trees(nodes), batch.held_out_masks, strict=True):
            config = fold_tree.config if batch.is_separate else tree.config.select_rows(~mask)
            yield replace(fold_tree, training=TrainingRun(config, fold_tree.node_seeds)), mask
            if progress:
                progress((fold + 1) / batches[-1].folds.stop)
