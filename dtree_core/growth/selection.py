"""Select each node's split among the best splits of its features, or the reason why it is a leaf."""

from dataclasses import dataclass

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Bools, Floats, Ints, Segments, divide_or_zero, find_indices, gather
from dtree_core.model.splits import NO_BRANCH, NO_FEATURE, NodeSplits, Routes, Splits
from dtree_core.model.statistics import NodeStatistics
from dtree_core.model.training import StopReason, TrainingConfig

from .level.frontier import SampleAssignments
from .partition import count_differing_rows
from .search.splitter import Splitter

# C4.5's constants: a feature is many-valued from 0.3 categories per row, and a gain may be 0.001 below the average.
_MANY_VALUED_CATEGORIES_PER_ROW, _AVERAGE_GAIN_TOLERANCE = 0.3, 0.001


@dataclass(frozen=True, eq=False)
class SplitSelection:
    """The scores of the candidate splits at each node of a frontier, and the one selected."""

    score: Floats  # (features, nodes): gain or gain ratio, and −∞ for an excluded feature
    exclusion_reasons: Ints  # (features, nodes): the StopReason that excludes the feature, or NONE
    average_gain: Floats | None  # (nodes,): the gain that the full C4.5 requires of a split
    best_features: Ints  # (nodes,): the feature with the best score, even where the node is a leaf
    stop_reasons: Ints  # (nodes,): a StopReason, or NONE where the node is split


def find_stop_reasons_before_search(
    config: TrainingConfig, assignments: SampleAssignments, statistics: NodeStatistics, depth: int
) -> Ints:
    """Return the StopReason that makes each node a leaf whatever its splits, or NONE; shape (nodes,)."""
    algorithm, limits = config.algorithm, config.limits
    # The reasons are written from the last to the first, so that the first that applies remains.
    reasons = np.zeros(len(statistics.count), dtype=np.int64)
    if algorithm.fractional_rows == "bounded" and config.data.ranks.has_any_missing:
        reasons[count_differing_rows(config, assignments, statistics) < 1 - TIE_TOLERANCE] = StopReason.UNDER_ONE_ERROR
    if not algorithm.splits_single_rows:
        # Without this, the fractions of rows with missing values could be divided almost without end.
        reasons[statistics.count <= 1 + TIE_TOLERANCE] = StopReason.ONE_ROW
    if limits.min_impurity_split:
        reasons[statistics.impurity <= limits.min_impurity_split * (1 + TIE_TOLERANCE)] = StopReason.MIN_IMPURITY_SPLIT
    if limits.min_samples_split:
        reasons[statistics.count < limits.min_samples_split * (1 - TIE_TOLERANCE)] = StopReason.MIN_SAMPLES_SPLIT
    if limits.max_depth is not None and depth >= limits.max_depth:
        reasons[:] = StopReason.MAX_DEPTH
    if algorithm.min_cases:
        reasons[statistics.weight < 2 * algorithm.min_cases - algorithm.tolerance] = StopReason.FEW_CASES
    if algorithm.weight_tolerance:
        reasons[statistics.weight - statistics.value.max(axis=1) < algorithm.weight_tolerance] = StopReason.PURE
    else:
        reasons[statistics.impurity <= 0] = StopReason.PURE
    reasons[statistics.weight == 0] = StopReason.EMPTY
    return reasons


def select_splits(splitter: Splitter) -> SplitSelection:
    """Score the best splits that `splitter` has found, select each node's feature, and apply the rules on gain."""
    frontier, config = splitter.frontier, splitter.frontier.config
    algorithm, limits, tolerance = config.algorithm, config.limits, frontier.tolerance
    feature_count, node_count = splitter.gain.shape
    exclusion_reasons = splitter.obstacle.copy()
    if config.draws_features:
        exclusion_reasons[_find_undrawn_features(splitter)] = StopReason.NOT_DRAWN
    average_gain = _exclude_below_average_gain(splitter, exclusion_reasons) if algorithm.needs_average_gain else None

    scores = np.where(exclusion_reasons, -np.inf, splitter.gain_ratio if algorithm.uses_gain_ratio else splitter.gain)
    # Lay out each node's scores as one segment, in tie-break order, so that the first tied score wins.
    segments, ordered_scores = Segments(np.full(node_count, feature_count)), scores[config.tie_break_order].T.ravel()
    best_positions = segments.argmax_with_tolerance(ordered_scores, tolerance)
    best_features = config.tie_break_order[best_positions - segments.first_indices]

    # The reasons are written from the last to the first, so that the first that applies remains.
    best_scores, stop_reasons = ordered_scores[best_positions], np.zeros(node_count, dtype=np.int64)
    if limits.min_impurity_decrease:
        gains = splitter.gain[best_features, np.arange(node_count)]
        impurity_decrease = (gains + tolerance) * (frontier.statistics.weight / config.total_weight)
        stop_reasons[impurity_decrease < limits.min_impurity_decrease] = StopReason.MIN_IMPURITY_DECREASE
    if limits.epsilon:
        stop_reasons[best_scores + tolerance < limits.epsilon] = StopReason.EPSILON
    if not algorithm.splits_at_zero_gain:
        stop_reasons[best_scores <= tolerance] = StopReason.NO_GAIN
    if len(excluded_nodes := find_indices(best_scores == -np.inf)):
        stop_reasons[excluded_nodes] = exclusion_reasons[:, excluded_nodes].max(axis=0)
    return SplitSelection(scores, exclusion_reasons, average_gain, best_features, stop_reasons)


def search_drawn_features(splitter: Splitter) -> None:
    """Search the features that each node draws, and the others only at nodes where none of those has a valid split."""
    frontier = splitter.frontier
    if not frontier.config.draws_features:
        splitter.search(np.True_)
        return
    splitter.search(frontier.is_drawn)
    if np.count_nonzero(lacks_valid_split := ~np.logical_or.reduce(frontier.is_drawn & (splitter.obstacle == 0))):
        splitter.search(lacks_valid_split & ~frontier.is_drawn)


def build_splits(splitter: Splitter, features: Ints) -> Splits:
    """Build the best split on `features[i]` at each node i of the splitter's frontier, or a leaf for NO_FEATURE.

    The thresholds are provisional; see `finalize_thresholds`.
    """
    config, node_count = splitter.frontier.config, len(features)
    algorithm, ranks, is_split = config.algorithm, config.data.ranks, features != NO_FEATURE
    pair_indices, is_numeric = features * node_count + np.arange(node_count), is_split & ranks.is_numeric[features]
    values = ranks.get_values(features, gather(splitter.adjacent_ranks.reshape(2, -1), pair_indices))
    below, above = np.where(is_numeric, values, np.nan)
    thresholds = below
    if algorithm.splitter == "random":
        thresholds = np.where(is_numeric, splitter.drawn_threshold.take(pair_indices), np.nan)

    nodes = find_indices(is_split ^ is_numeric)
    route_counts, default_branches = np.zeros(node_count, dtype=np.int64), np.full(node_count, NO_BRANCH)
    if not len(nodes):
        routes = Routes(nodes, nodes)
    elif algorithm.empty_branches:
        route_counts[nodes] = config.data.n_categories[features[nodes]]
        codes = Segments(route_counts[nodes]).offsets
        routes = Routes(codes, codes)
    elif algorithm.categories == "one":
        codes = values[0][nodes].astype(np.int64)
        routes, route_counts[nodes], default_branches[nodes] = route_against_rest(config, features[nodes], codes)
    else:
        routes, route_counts[nodes] = splitter.find_routes(nodes, features[nodes])
    branch_counts = 2 * is_split
    if algorithm.categories == "each":
        branch_counts[nodes] = route_counts[nodes]
    return Splits(NodeSplits(features, branch_counts, thresholds, below, above, default_branches, route_counts), routes)


def route_against_rest(config: TrainingConfig, features: Ints, codes: Ints) -> tuple[Routes, Ints, Ints]:
    """Return the routes, their counts and the default branches of the splits "`features[i]` = `codes[i]`".

    A feature of two values has a route for each, so that a value that training lacks takes neither branch.
    """
    has_rest_branch = config.data.n_categories[features] > 2
    segments = Segments(2 - has_rest_branch)
    categories = segments.expand_ranges(codes * has_rest_branch)
    branches = (categories != segments.repeat_per_segment(codes)).astype(np.int64)
    return Routes(categories, branches), segments.sizes, np.where(has_rest_branch, 1, NO_BRANCH)


def find_many_valued_features(config: TrainingConfig, row_count: int | None = None) -> Bools:
    """Return a mask of shape (features,) of those that the full C4.5 omits from the average gain.

    If all features are many-valued, none is omitted. `row_count` defaults to the size of the table.
    """
    is_many_valued: Bools = (
        config.data.n_categories
        > _MANY_VALUED_CATEGORIES_PER_ROW * (row_count or len(config.data)) - config.algorithm.tolerance
    )
    return is_many_valued & ~is_many_valued.all()


def _exclude_below_average_gain(splitter: Splitter, exclusion_reasons: Ints) -> Floats:
    """Mark the splits of below-average gain in `exclusion_reasons`, in place. Return the average, shape (nodes,).

    Many-valued features are omitted from the average. Where no other split is valid, the average is NaN and they are
    marked MANY_VALUES.
    """
    gain, is_valid = splitter.gain, exclusion_reasons == StopReason.NONE.value
    is_averaged = is_valid & ~find_many_valued_features(splitter.frontier.config)[:, None]
    averaged_counts = is_averaged.sum(axis=0)
    average = divide_or_zero((gain * is_averaged).sum(axis=0), averaged_counts)
    exclusion_reasons[is_valid & (gain < average - _AVERAGE_GAIN_TOLERANCE)] = StopReason.BELOW_AVERAGE
    exclusion_reasons[is_valid & (averaged_counts == 0)] = StopReason.MANY_VALUES
    return np.where(averaged_counts, average, np.nan)


def _find_undrawn_features(splitter: Splitter) -> Bools:
    """Return a mask of shape (features, nodes) of the features that each node does not draw.

    Drawing continues past `max_features` until a feature has a valid split, so the draw alone never makes a leaf.
    """
    priorities = splitter.frontier.feature_priorities
    first_valid_priority = np.where(splitter.obstacle, np.inf, priorities).min(axis=0)
    is_undrawn: Bools = ~splitter.frontier.is_drawn & (priorities > first_valid_priority)
    return is_undrawn
