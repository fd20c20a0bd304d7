"""Score the splits that the cells of each pair allow, and find the best: binary splits, subsets and multiway splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Bools, Floats, Ints, divide_or_zero, find_indices, gather
from dtree_core.growth.level import rng
from dtree_core.information import compute_x_log_x
from dtree_core.model.training import StopReason

from .cells import Cells, Sides, SortedElements
from .fixed_point import Sums

# C4.5 requires a tenth of the mean class size on each side of a threshold, but never more than 25 rows.
_MIN_SIDE_FRACTION, _MAX_REQUIRED_SIDE_WEIGHT = 0.1, 25


@dataclass(frozen=True, eq=False)
class BestSplits:
    """The best split of each pair. The arrays have one item for each pair."""

    purity_increase: Floats  # −∞ for a binary split if none is allowed
    obstacle: Ints  # the StopReason that excludes every split of the pair, or NONE
    is_constant: Bools  # whether the pair has fewer than two known values


@dataclass(frozen=True, eq=False)
class BestBinarySplits(BestSplits):
    """The best split into two branches of each pair."""

    cell: Ints  # the flat index of the last cell to the left of the threshold, or of the category that is split off
    left_weight: Ints
    allowed_count: Ints | None = None  # the number of allowed thresholds, if the algorithm charges for them


@dataclass(frozen=True, eq=False)
class BinarySplits:
    """One binary split for each cell."""

    cells: Cells | SortedElements
    purity: Floats  # −∞ where the split is not allowed
    is_allowed: Bools
    left_weight: Ints
    unsplit_purity: Floats  # for each pair, the purity of its known values as one group
    obstacle: Ints | None  # for each pair, the last constraint that any split reached; None without constraints
    is_constant: Bools | None  # for each pair; None without constraints

    def find_best(self) -> BestBinarySplits:
        """Return the best split of each pair. Of tied splits, the first wins."""
        entries, segments = self.cells.entries, self.cells.segments
        best_cells = segments.argmax_with_tolerance(self.purity, entries.purity_tolerance[self.cells.nodes])
        is_excluded = ~self.is_allowed.take(best_cells)
        return BestBinarySplits(
            purity_increase=self.purity.take(best_cells) - self.unsplit_purity,
            obstacle=is_excluded * (StopReason.ONE_VALUE.value if self.obstacle is None else self.obstacle),
            is_constant=is_excluded if self.is_constant is None else self.is_constant,
            cell=best_cells,
            left_weight=self.left_weight.take(best_cells, mode="wrap"),  # Slots may share one row of weights.
            allowed_count=segments.sum(self.is_allowed) if entries.algorithm.cut_penalty else None,
        )


def score_binary_splits(cells: Cells | SortedElements, is_ordered: Bools) -> BinarySplits:
    """Score one split for each cell. For `is_ordered`, see `Cells.compute_sides`."""
    entries, segments, sides = cells.entries, cells.segments, cells.compute_sides(is_ordered)
    is_allowed, obstacle, is_constant = sides.is_split, None, None
    for reason, is_satisfied in _iter_binary_constraints(cells, is_ordered, sides):
        is_reached = segments.any(is_allowed)
        if obstacle is None:
            obstacle, is_constant = np.full(is_reached.shape, StopReason.ONE_VALUE.value), ~is_reached
        obstacle[is_reached] = reason
        is_allowed &= is_satisfied

    left_term, right_term = sides.weights.terms
    if cells.term_units is None:
        purity = entries.compute_purity(sides.left_sums, left_term)
        purity += entries.compute_purity(sides.right_sums, right_term)
    else:
        criterion, units = entries.criterion, segments.broadcast(cells.term_units / len(entries.outcomes))
        purity = criterion.compute_purity(sides.left_sums[1] * units, left_term)
        purity += (
            right_term if criterion.is_additive else criterion.compute_purity(sides.right_sums[2] * units, right_term)
        )
    # The last known cell of an ordered pair has all known values on its left.
    if isinstance(cells, SortedElements):
        unsplit_purity = gather(purity, segments.last_indices)
    elif cells.term_units is not None:
        unsplit_purity = purity[segments.first_indices + np.maximum(cells.known_counts - 1, 0)]
    else:
        unsplit_purity = entries.compute_purity(cells.known_sums)
    purity.ravel()[find_indices(~is_allowed.ravel())] = -np.inf
    return BinarySplits(cells, purity, is_allowed, sides.weights.left, unsplit_purity, obstacle, is_constant)


def find_best_subsets(cells: Cells) -> tuple[BestBinarySplits, Bools]:
    """Find the best division of each pair's categories into two subsets. Also return a mask of the second subset.

    The candidates are each category alone, and the prefixes of the categories in order of each class's share or each
    target's mean. For two classes or one numeric target, these include the best of all subsets (Breiman et al., 1984).
    """
    entries, segments, weights = cells.entries, cells.segments, cells.sums[0]
    tolerance, cell_indices = entries.purity_tolerance[cells.nodes], np.arange(segments.position_count)
    best = score_binary_splits(cells, np.zeros(len(segments), dtype=bool)).find_best()
    is_right = cell_indices != segments.repeat_per_segment(best.cell)
    for target_sums in entries.list_target_sums(cells.sums) if entries.algorithm.splitter == "best" else ():
        order = np.lexsort((np.where(weights, divide_or_zero(target_sums, weights), np.inf), segments.segment_ids))
        trial = score_binary_splits(cells.reorder(order), np.ones(len(segments), dtype=bool)).find_best()
        is_better = trial.purity_increase > best.purity_increase + tolerance
        best = replace(
            best,
            purity_increase=np.where(is_better, trial.purity_increase, best.purity_increase),
            left_weight=np.where(is_better, trial.left_weight, best.left_weight),
            obstacle=np.maximum(best.obstacle, trial.obstacle) * (np.minimum(best.obstacle, trial.obstacle) > 0),
        )
        is_replaced = segments.repeat_per_segment(is_better)
        is_right[order[is_replaced]] = (cell_indices > segments.repeat_per_segment(trial.cell))[is_replaced]
    return best, is_right


def score_multiway_splits(cells: Cells) -> BestSplits:
    """Score the one split of each pair that has a branch for each category."""
    entries, segments, weights = cells.entries, cells.segments, cells.sums[0]
    # The reasons are written from the last to the first, so that the first that applies remains.
    obstacle, is_constant = np.zeros(len(segments), dtype=np.int64), cells.known_counts < 2
    for reason, is_satisfied in reversed(list(_iter_leaf_constraints(cells, weights, [cells.sums]))):
        obstacle[segments.any(~is_satisfied & (weights > 0))] = reason
    if min_cases := entries.algorithm.min_cases:
        is_large = weights > _convert_to_units(cells, min_cases - entries.algorithm.tolerance)
        obstacle[segments.sum(is_large) < 2] = StopReason.MIN_CASES
    obstacle[is_constant] = StopReason.ONE_VALUE
    purity = segments.sum(entries.compute_purity(cells.sums))
    return BestSplits(purity - entries.compute_purity(cells.known_sums), obstacle, is_constant)


def compute_split_info(cells: Cells | SortedElements, best: BestSplits) -> Floats:
    """Return H_A(D) of each pair's best split, with the missing values as one more group; 0 where there is no split."""
    entries, known_weights = cells.entries, cells.known_sums[0]
    node_weights = (entries.frontier.statistics.weight / entries.weight_units)[cells.nodes]
    missing_term = compute_x_log_x(np.maximum(1 - known_weights / node_weights, 0))
    if isinstance(best, BestBinarySplits):
        branch_weights = np.array([best.left_weight, known_weights - best.left_weight])
        is_split, branch_terms = best.obstacle == 0, np.add.reduce(compute_x_log_x(branch_weights / node_weights))
    else:
        assert isinstance(cells, Cells)
        shares = cells.sums[0] / cells.segments.broadcast(node_weights)
        is_split, branch_terms = ~best.is_constant, cells.segments.sum(compute_x_log_x(shares))
    split_info: Floats = np.where(is_split, -missing_term - branch_terms, 0.0)
    return split_info


def draw_thresholds(cells: Cells) -> Floats:
    """Draw a point uniformly between each pair's least and greatest known value."""
    first_cells = cells.segments.first_indices
    low, high = (
        np.nan_to_num(cells.entries.data.ranks.get_values(cells.features, cells.ranks[indices]), posinf=0)
        for indices in (first_cells, first_cells + np.maximum(cells.known_counts - 1, 0))
    )
    fractions = _draw_fractions(cells)
    thresholds = low * (1 - fractions) + high * fractions
    return np.where((low <= thresholds) & (thresholds < high), thresholds, low)


def _draw_fractions(cells: Cells) -> Floats:
    """Return the random splitter's number in [0, 1) for each pair."""
    return rng.draw_uniform(cells.entries.frontier.node_seeds[cells.nodes], cells.features, rng.SPLIT_STREAM)


def _iter_binary_constraints(
    cells: Cells | SortedElements, is_ordered: Bools, sides: Sides
) -> Iterator[tuple[StopReason, Bools]]:
    """Yield each constraint that applies, in the order of `StopReason`, with a mask of the cells that satisfy it."""
    entries, segments, algorithm = cells.entries, cells.segments, cells.entries.algorithm
    weights = sides.weights
    if entries.has_negligible_weights:
        # A threshold does not separate a side that is lighter than the rounding error of the node's weight.
        min_weights = entries.frontier.statistics.weight[cells.nodes] * TIE_TOLERANCE
        is_numeric = entries.data.ranks.is_numeric[cells.features]
        yield StopReason.ONE_VALUE, weights.lighter > _convert_to_units(cells, min_weights * is_numeric)
    if algorithm.min_gap:
        yield StopReason.ONE_VALUE, _check_gaps(cells, sides.is_split)
    if algorithm.splitter == "random" and isinstance(cells, Cells):
        values = entries.data.ranks.get_values(segments.repeat_per_segment(cells.features), cells.ranks)
        thresholds = segments.repeat_per_segment(draw_thresholds(cells))
        drawn_offsets = (_draw_fractions(cells) * cells.known_counts).astype(np.int64)
        is_drawn = np.where(
            segments.repeat_per_segment(is_ordered),
            (values <= thresholds) & (thresholds < np.roll(values, -1)),
            segments.offsets == segments.repeat_per_segment(drawn_offsets),
        )
        yield StopReason.ONE_VALUE, is_drawn
    if algorithm.min_cases:
        required = _MIN_SIDE_FRACTION * cells.known_sums[0] * entries.weight_units[cells.nodes] / entries.class_count
        required = np.where(
            required <= algorithm.min_cases, algorithm.min_cases, np.minimum(required, _MAX_REQUIRED_SIDE_WEIGHT)
        )
        yield StopReason.MIN_CASES, weights.lighter > _convert_to_units(cells, required - algorithm.tolerance)
    if entries.frontier.config.limits.has_leaf_limits:
        yield from _iter_leaf_constraints(cells, weights.lighter, [sides.left_sums, sides.right_sums])


def _check_gaps(cells: Cells | SortedElements, is_split: Bools) -> Bools:
    """Return a mask of the cells whose value is more than `min_gap` below the next, valid where `is_split`."""
    ranks, min_gap = cells.entries.data.ranks, cells.entries.algorithm.min_gap
    value_indices = (
        cells.cell_keys + cells.segments.broadcast(ranks.offsets[cells.features] - cells.key_offsets)
    ).ravel()
    is_wide = cells.entries.frontier.config.is_gap_wide.take(value_indices, mode="wrap")
    # A narrow gap in the whole table is still wide at a node that lacks the next values.
    narrow_cells = find_indices(is_split.ravel() & ~is_wide)
    values, next_values = (ranks.distinct_values[value_indices[narrow_cells + shift]] for shift in (0, 1))
    is_wide[narrow_cells] = values + min_gap < next_values
    return is_wide.reshape(is_split.shape)


def _iter_leaf_constraints(
    cells: Cells | SortedElements, lightest_weights: Ints, branch_sums: Sequence[Sums]
) -> Iterator[tuple[StopReason, Bools]]:
    """Yield each limit on leaves that is set, with a mask of the cells at which all branches satisfy it.

    `branch_sums` has the sums of each branch's known values. A branch also receives its share of the missing values.
    """
    entries, nodes, segments = cells.entries, cells.nodes, cells.segments
    config, statistics, known_weights = entries.frontier.config, entries.frontier.statistics, cells.known_sums[0]
    limits = config.limits

    def check_weights(min_weight: float) -> Bools:
        min_known_weights = known_weights * (min_weight * (1 - TIE_TOLERANCE) / statistics.weight[nodes])
        return lightest_weights >= segments.broadcast(
            np.ceil(min_known_weights).clip(max=known_weights + 1).astype(known_weights.dtype)
        )

    if entries.has_row_counts:
        units = entries.count_units[nodes]
        missing_counts = statistics.count[nodes] / units - cells.known_sums[-1]
        missing_per_weight = segments.broadcast(divide_or_zero(missing_counts, known_weights))
        min_counts = reduce(np.minimum, (sums[-1] + missing_per_weight * sums[0] for sums in branch_sums))
        required_counts = segments.broadcast(limits.min_samples_leaf * (1 - TIE_TOLERANCE) / units)
        yield StopReason.MIN_SAMPLES_LEAF, min_counts >= required_counts
    elif limits.min_samples_leaf:
        yield StopReason.MIN_SAMPLES_LEAF, check_weights(limits.min_samples_leaf)
    if limits.min_weight_fraction_leaf:
        yield StopReason.MIN_WEIGHT_FRACTION_LEAF, check_weights(limits.min_weight_fraction_leaf * config.total_weight)


def _convert_to_units(cells: Cells | SortedElements, weights: Floats | float) -> Floats:
    """Convert `weights`, a number or one for each pair, to each cell's fixed-point units."""
    return cells.segments.broadcast(weights / cells.entries.weight_units[cells.nodes])
