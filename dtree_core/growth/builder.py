"""Grow trees level by level, for all nodes of a level at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dtree_core.arrays import Bools, Floats, Ints, SeedArray, Segments, compute_start_offsets, gather
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError
from dtree_core.io.loading import coerce_to_dataset
from dtree_core.model.splits import NO_FEATURE, Splits
from dtree_core.model.statistics import NodeStatistics, store_statistics
from dtree_core.model.training import StopReason, TrainingConfig
from dtree_core.model.traversal import order_best_first
from dtree_core.model.tree import TrainingRun, Tree

from .config import build_config
from .edits import Edits, build_manual_split, derive_node_seed, is_edited, override_stop_reasons
from .level import rng
from .level.frontier import Frontier, SampleAssignments
from .partition import partition_rows
from .search.splitter import Splitter
from .selection import build_splits, find_stop_reasons_before_search, search_drawn_features, select_splits
from .thresholds import finalize_thresholds


@dataclass(frozen=True, eq=False)
class Level:
    """The per-node arrays of one level. The fields have the same meaning as in `Tree` and `TrainingRun`."""

    statistics: NodeStatistics
    splits: Splits
    stop_reasons: Ints
    branch_fractions: Floats
    node_seeds: SeedArray

    @classmethod
    def join(cls, levels: list[Self]) -> Self:
        """Concatenate the nodes of `levels`, in order."""
        return cls(
            NodeStatistics.join([level.statistics for level in levels]),
            Splits.join([level.splits for level in levels]),
            np.concatenate([level.stop_reasons for level in levels]),
            np.concatenate([level.branch_fractions for level in levels]),
            np.concatenate([level.node_seeds for level in levels]),
        )


def assemble_trees(configs: Sequence[TrainingConfig], all_nodes: Level) -> list[Tree]:
    """Build one tree for each of `configs` from `all_nodes`, which are in level order and begin with the roots."""
    tree_indices_by_level, start = [np.arange(len(configs))], 0
    while node_count := len(tree_indices_by_level[-1]):
        branch_counts = all_nodes.splits.by_node.n_branches[start : (start := start + node_count)]
        tree_indices_by_level.append(tree_indices_by_level[-1].repeat(branch_counts))
    tree_indices = np.concatenate(tree_indices_by_level)
    node_counts, order = np.bincount(tree_indices), tree_indices.argsort(kind="stable")
    splits, trees = all_nodes.splits.take(order), []
    for config, start, stop in zip(configs, compute_start_offsets(node_counts), node_counts.cumsum(), strict=True):
        tree_nodes, tree_splits = order[start:stop], splits.slice_nodes(int(start), int(stop))
        tree = Tree(
            schema=config.data.schema,
            criterion=config.criterion,
            statistics=store_statistics(config.data, all_nodes.statistics.take(tree_nodes)),
            splits=tree_splits,
            is_inner=tree_splits.by_node.n_branches > 0,
            stop_reasons=all_nodes.stop_reasons[tree_nodes],
            branch_fractions=all_nodes.branch_fractions[tree_nodes],
            weight_tolerance=config.algorithm.weight_tolerance,
            training=TrainingRun(config, all_nodes.node_seeds[tree_nodes]),
        )
        trees.append(tree)
    return trees


ProgressCallback = Callable[[float], object]

_BLOCK_ENTRY_COUNT = 1 << 17
"""The target number of entries in one search. It bounds the search's memory."""
_MAX_BATCH_ENTRY_COUNT, _MAX_BATCH_CLASS_WEIGHT_COUNT = 300_000, 5_000_000
"""The maximum of entries, and of entries × classes, for the trees that are grown in one frontier."""
_TYPICAL_DEPTH = 15
_MAX_FEATURE_NODE_PAIRS = 1 << 17
"""The maximum of feature count × node count in one search. It bounds the memory of the candidate splits."""


def grow(
    data: Dataset | pd.DataFrame,
    algorithm: str = "id3",
    *,
    target: str | Sequence[str] | None = None,
    edits: Edits | None = None,
    finish: bool = True,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Tree:
    """Grow a decision tree.

    Parameters
    ----------
    data : Dataset or DataFrame
        A DataFrame goes through `load`.
    algorithm : {"id3", "c45", "j48", "cart"}
        "c45" is the textbook's C4.5, and "j48" is the full C4.5 as in Weka.
    target : str or list of str, optional
        For a DataFrame, the column to predict.
    edits : dict, optional
        Nodes decided by hand. A key is the branch numbers from the root, and a value is a `Question`, or None for a
        leaf.
    finish : bool
        Whether the algorithm splits the nodes that `edits` does not name.
    progress : callable, optional
        It is called with the share of the work that is done.
    **options
        Such as `max_depth`, `min_samples_leaf`, `class_weight` and `criterion`. docs/api.md lists them all.

    Returns
    -------
    Tree
        It keeps its training data, which `explain` needs.

    Examples
    --------
    >>> dt.grow(pd.read_csv("datasets/loan-en.csv"), "cart", target="approved")
    <Tree by cart: 5 nodes, 3 leaves, depth 2>
    """
    config, edits = build_config(coerce_to_dataset(data, target), algorithm, options), edits or {}
    edits_by_seed = {derive_node_seed(config, path): question for path, question in edits.items()}
    tree = grow_from_config(replace(config, edits=edits_by_seed, finish=finish), progress)
    for path in edits:
        if derive_node_seed(config, path) not in tree.node_seeds:
            raise DataError("unknown_node", node=path)
    return tree


def grow_from_config(config: TrainingConfig, progress: ProgressCallback | None = None) -> Tree:
    """Grow the single tree that `config` specifies."""
    return assemble_limited_trees(
        [config], grow_nodes([config], rng.derive_root_seed(config.algorithm.seed), progress)
    )[0]


def compute_max_batch_size(config: TrainingConfig) -> int:
    """Return how many trees of `config` one call of `grow_nodes` should grow at most. It is 0 for a large table.

    A row with a missing value is copied to every branch. With unbounded fractions, that repeats at each level.
    """
    data, algorithm, copies_per_row = config.data, config.algorithm, 1.0
    if data.ranks.has_any_missing:
        branch_counts = np.maximum(data.n_categories * (algorithm.categories == "each"), 2)
        copies_per_row += float((np.isnan(data.matrix).mean(axis=1) * (branch_counts - 1)).max())
        copies_per_row **= _TYPICAL_DEPTH if algorithm.fractional_rows == "textbook" else 1
    max_entry_count = min(_MAX_BATCH_ENTRY_COUNT, _MAX_BATCH_CLASS_WEIGHT_COUNT // data.estimate_width)
    return int(max_entry_count / (len(data) * copies_per_row))


def assemble_limited_trees(configs: Sequence[TrainingConfig], nodes: Level) -> list[Tree]:
    """Build the trees from the result of `grow_nodes`, and reduce each to `max_leaf_nodes`."""
    return [_apply_leaf_limit(tree) for tree in assemble_trees(configs, nodes)]


def grow_nodes(
    configs: Sequence[TrainingConfig], root_seeds: SeedArray, progress: ProgressCallback | None = None
) -> Level:
    """Grow one tree for each of `configs` and `root_seeds` in a shared frontier, and return all nodes in level order.

    The configs must differ only in `root_rows`. `progress` is called at each level with the fraction of rows that have
    reached a leaf.
    """
    config, node_seeds = configs[0], root_seeds
    assignments, branch_fractions = SampleAssignments.from_root_rows(configs), np.ones(len(configs))
    statistics = assignments.compute_node_statistics(config, len(configs))
    row_count = float(statistics.count.sum())
    levels: list[Level] = []  # Their `splits` have only the nodes that are open in `open_masks`.
    open_masks: list[Bools] = []
    # A column of `is_constant` belongs to a node of the previous frontier, and `parents` gives each node's column.
    is_constant = np.zeros((len(config.data.features), 1), dtype=bool)
    parents: Ints = np.zeros(len(configs), dtype=np.int64)
    no_splits = Splits.make_leaves(0)
    while len(parents):
        stop_reasons = find_stop_reasons_before_search(config, assignments, statistics, depth=len(levels))
        override_stop_reasons(config, node_seeds, stop_reasons)
        if config.limits.max_leaf_nodes and levels:
            last_level = Level(statistics, no_splits, stop_reasons, branch_fractions, node_seeds)
            nodes = _join_levels([*levels, last_level], [*open_masks, np.zeros(len(parents), dtype=bool)])
            stop_reasons[_find_nodes_beyond_leaf_limit(configs, nodes, len(levels))] = StopReason.PRUNED
        is_open = stop_reasons == StopReason.NONE.value
        frontier = Frontier.from_assignments(
            config, assignments, statistics, node_seeds, is_open, gather(is_constant, parents[is_open])
        )
        if progress:
            progress(max(0.0, 1 - float(frontier.statistics.count.sum()) / row_count))
        splits = no_splits
        if len(frontier.nodes):
            splits, stop_reasons[is_open], is_constant = _find_splits(frontier)
        levels.append(Level(statistics, splits, stop_reasons, branch_fractions, node_seeds))
        open_masks.append(is_open)

        children = Segments(splits.by_node.n_branches)
        parents = children.segment_ids
        if len(parents):
            assignments, statistics, branch_fractions = partition_rows(
                config, frontier.assignments, splits, frontier.node_seeds
            )
            node_seeds = rng.derive_seeds(frontier.node_seeds[parents], children.offsets)
    nodes = _join_levels(levels, open_masks)
    return replace(nodes, splits=finalize_thresholds(config, nodes.splits, is_edited(config, nodes.node_seeds)))


def _join_levels(levels: list[Level], open_masks: list[Bools]) -> Level:
    """Concatenate `levels`, whose `splits` omit the nodes that are not in `open_masks`. Those become leaves."""
    nodes, is_open = Level.join(levels), np.concatenate(open_masks)
    return replace(nodes, splits=nodes.splits.take(np.where(is_open, is_open.cumsum() - 1, -1)))


def _find_splits(frontier: Frontier) -> tuple[Splits, Ints, Bools]:
    """Return the splits of the frontier's nodes, their stop reasons, and a mask of the features constant at each.

    The stop reason is NONE where a node is split. A node with an edit gets the edit's split. Raise DataError if that
    split does not separate the node's rows.
    """
    config = frontier.config
    splits, stop_reasons, constant_masks = [], [], []
    max_node_count = max(1, _MAX_FEATURE_NODE_PAIRS // len(config.data.features))
    for block in frontier.iter_blocks(_BLOCK_ENTRY_COUNT, max_node_count, is_edited(config, frontier.node_seeds)):
        splitter = Splitter(block)
        if question := config.edits.get(int(block.node_seeds[0])):
            splitter.search(np.True_)
            splits.append(build_manual_split(splitter, question))
            stop_reasons.append(np.full(1, StopReason.NONE.value))
        else:
            search_drawn_features(splitter)
            selection = select_splits(splitter)
            splits.append(build_splits(splitter, np.where(selection.stop_reasons, NO_FEATURE, selection.best_features)))
            stop_reasons.append(selection.stop_reasons)
        constant_masks.append(splitter.is_constant)
    return Splits.join(splits), np.concatenate(stop_reasons), np.concatenate(constant_masks, axis=1)


def _find_nodes_beyond_leaf_limit(configs: Sequence[TrainingConfig], nodes: Level, depth: int) -> Bools:
    """Return a mask of the `nodes` at `depth`, the last, that `max_leaf_nodes` removes whatever is split later."""
    trees = assemble_trees(configs, nodes)
    return np.concatenate([~_apply_leaf_limit(tree).is_present[tree.node_depth == depth] for tree in trees])


def _apply_leaf_limit(tree: Tree) -> Tree:
    """Keep the splits of `tree` in best-first order for as long as the leaf count is within `max_leaf_nodes`."""
    max_leaf_count = tree.config.limits.max_leaf_nodes
    if max_leaf_count is None:
        return tree
    order = order_best_first(tree)
    leaf_counts = 1 + (tree.splits.by_node.n_branches[order] - 1).cumsum()
    return tree.collapse_nodes(order[leaf_counts > max_leaf_count], StopReason.MAX_LEAF_NODES)
