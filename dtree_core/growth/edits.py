"""Manual edits: splits and leaves that the user specifies instead of the algorithm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import Bools, Floats, Ints, SeedArray
from dtree_core.errors import DataError, check_choice, check_number
from dtree_core.model.splits import NodeSplits, Question, Routes, Splits
from dtree_core.model.training import StopReason, TrainingConfig

from .level import rng
from .search.splitter import Splitter
from .selection import build_splits, route_against_rest
from .thresholds import finalize_thresholds

Edits = Mapping[tuple[int, ...], Question | None]
"""Maps a node's branch path to its split, or to None to make it a leaf."""


def derive_node_seed(config: TrainingConfig, branch_path: Sequence[int]) -> int:
    """Return the seed of the node at `branch_path`. It also identifies the node in `config.edits`."""
    seed = rng.derive_root_seed(config.algorithm.seed)
    for branch in branch_path:
        seed = rng.derive_seeds(seed, np.array([branch]))
    return int(seed[0])


def is_edited(config: TrainingConfig, node_seeds: SeedArray) -> Bools:
    """Return a mask of shape (nodes,) of the nodes that have an entry in `config.edits`."""
    if not config.edits:
        return np.zeros(len(node_seeds), dtype=bool)
    return np.isin(node_seeds, np.array(list(config.edits), dtype=np.uint64))


def override_stop_reasons(config: TrainingConfig, node_seeds: SeedArray, stop_reasons: Ints) -> None:
    """Update `stop_reasons`, shape (nodes,), in place so that edits override every stopping criterion.

    If `config.finish` is false, splittable nodes without an edit become UNDECIDED.
    """
    if not config.finish:
        stop_reasons[stop_reasons == StopReason.NONE] = StopReason.UNDECIDED
    if not config.edits:
        return
    for node in np.flatnonzero(is_edited(config, node_seeds) & (stop_reasons != StopReason.EMPTY)):
        stop_reasons[node] = StopReason.BY_HAND if config.edits[int(node_seeds[node])] is None else StopReason.NONE


def build_manual_split(splitter: Splitter, question: Question) -> Splits:
    """Build the split that `question` specifies, at a frontier of one node whose features `splitter` has searched.

    Raise DataError if the split does not separate the node's rows.
    """
    frontier, config = splitter.frontier, splitter.frontier.config
    data = config.data
    feature = data.features.index(check_choice("feature", question.feature, data.features))
    values, is_numeric = data.matrix[feature, frontier.rows], data.is_numeric(question.feature)
    if is_numeric and question.threshold is not None:
        splits = _build_threshold_split(feature, values, question.threshold)
    elif not is_numeric and question.value is not None:
        splits = _build_category_split(config, feature, values, question.value)
    elif splitter.has_binary_split[feature, 0] or (not is_numeric and config.algorithm.categories == "each"):
        splits = finalize_thresholds(config, build_splits(splitter, np.array([feature])))
    else:
        raise DataError("bad_edit", column=question.feature)
    branches = splits.route_rows(frontier.nodes.segment_ids, frontier.rows, data.matrix)
    if np.count_nonzero(np.bincount(branches[branches >= 0])) < 2:
        raise DataError("bad_edit", column=question.feature)
    return splits


def _build_threshold_split(feature: int, values: Floats, threshold: float) -> Splits:
    """Build the split of one node on `feature` at `threshold`. `values` are the feature's values at the node."""
    threshold = check_number("threshold", threshold, minimum=-np.inf)
    below, above = values[values <= threshold].max(initial=-np.inf), values[values > threshold].min(initial=np.inf)
    leaf = Splits.make_leaves(1)
    by_node = replace(leaf.by_node, feature=np.array([feature]), n_branches=np.array([2]))
    by_node.threshold[0], by_node.below[0], by_node.above[0] = threshold, below, above
    return Splits(by_node, leaf.routes)


def _build_category_split(config: TrainingConfig, feature: int, values: Floats, value: str) -> Splits:
    """Build the split of one node on `feature` as `value` against the rest. `values` are the codes at the node.

    Raise DataError if `value` is unknown, or if the algorithm has a branch for each category.
    """
    name = config.data.features[feature]
    if config.algorithm.categories == "each":
        raise DataError("bad_edit", column=name)
    labels = [numbers.format_label(category) for category in config.data.categories[name]]
    code = labels.index(check_choice("value", numbers.format_label(value), labels))
    by_node = replace(NodeSplits.make_leaves(1), feature=np.array([feature]), n_branches=np.array([2]))
    if config.algorithm.categories == "one":
        routes, route_counts, default_branches = route_against_rest(config, by_node.feature, np.array([code]))
        return Splits(replace(by_node, n_routes=route_counts, default_branch=default_branches), routes)
    codes = np.unique(values[~np.isnan(values)]).astype(np.int64)
    return Splits(replace(by_node, n_routes=np.array([len(codes)])), Routes(codes, (codes != code).astype(np.int64)))
