"""Find the best split of each feature at each node of a frontier.

The unit of work is a (node, feature) pair. `pairs.py` lays the pairs of a batch end to end in the same arrays,
`cells.py` reduces each pair's entries to one cell for each distinct value, and `scoring.py` scores a split at each
cell.

For example, take a node with five rows, a numeric feature and a categorical one:

    row       0      1      2      3      4
    age       30     20     30     40     20
    colour    red    blue   red    green  green
    class     yes    no     yes    yes    no

The two pairs have three cells each. With counts written as (no, yes), and the Gini purity Σ count² / total of the two
sides added together:

    pair      age                        colour
    cell      20      30      40         red     blue    green
    sums      (2, 0)  (0, 2)  (0, 1)     (0, 2)  (1, 0)  (1, 1)
    left      (2, 0)  (2, 2)  (2, 3)     (0, 2)  (1, 0)  (1, 1)
    right     (0, 3)  (0, 1)  (0, 0)     (2, 1)  (1, 3)  (1, 2)
    purity    5       3       −∞         3.67    3.5     2.67

The left side is the cumulative sum for a number, and the cell itself for a category. The unsplit node has the purity
2.6, so "age ≤ 25" gains (5 − 2.6) / 5 = 0.48, and "colour = red" gains 0.21.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Bools, Floats, Ints, divide_or_zero, find_indices
from dtree_core.checkpoints import run_checkpoint
from dtree_core.growth.level.frontier import Frontier
from dtree_core.model.splits import Routes
from dtree_core.model.training import StopReason

from . import scoring
from .cells import Cells, SortedElements, count_cells, sort_cells, sort_elements
from .fixed_point import FixedPointEntries
from .pairs import NodeLayout, Pairs, iter_batches

_MAX_SUMS_PER_ELEMENT = 3
"""Counting is faster than sorting if a pair's bins hold at most this many sums for each of its elements."""
_MIN_COUNTED_ELEMENT_COUNT = 1 << 13
"""Fewer elements than this are sorted with the others, which saves the calls of a second batch."""
_MIN_COUNTED_DENSITY, _MIN_SORTED_DENSITY = 0.5, 0.8
"""The `min_density` of `iter_batches`. A pair that only fills a slot costs less when counted than when sorted."""


class Splitter:
    """The split search at one frontier, and its results so far, as arrays of shape (features, nodes).

    A pair that has not been searched has the obstacle ONE_VALUE. With `is_replay`, `split_info` is computed even if the
    algorithm does not use it.
    """

    def __init__(self, frontier: Frontier, is_replay: bool = False) -> None:
        self.frontier, self.algorithm = frontier, frontier.config.algorithm
        self._entries, self._ranks = FixedPointEntries(frontier), frontier.config.data.ranks
        self._needs_split_info = is_replay or self.algorithm.uses_gain_ratio
        shape = frontier.is_constant.shape
        self.gain: Floats = np.zeros(shape)  # the decrease in impurity, times the known fraction, less any penalty
        self.split_info: Floats = np.zeros(shape)
        self.obstacle: Ints = np.full(shape, StopReason.ONE_VALUE.value)  # NONE where the split may be used
        self.threshold_count: Ints = np.zeros(shape, dtype=np.int64)  # counted only for `penalty`
        self.penalty: Floats = np.zeros(shape)
        self.adjacent_ranks: Ints = np.zeros((2, *shape), dtype=np.int64)
        """The ranks below and above a threshold. For one category against the rest, the first is that category."""
        self.drawn_threshold: Floats = np.zeros(shape)  # only for the random splitter
        self.is_constant: Bools = frontier.is_constant.copy()  # whether the node has fewer than two known values

    @property
    def gain_ratio(self) -> Floats:
        return divide_or_zero(self.gain, self.split_info)

    @property
    def has_binary_split(self) -> Bools:
        """A mask of the pairs with an allowed binary split, even if the penalty excludes it."""
        has_split: Bools = (self.obstacle == StopReason.NONE) | (self.obstacle == StopReason.CUT_PENALTY)
        return has_split

    def search(self, pair_mask: Bools | np.bool_) -> None:
        """Find the best split of the pairs in `pair_mask`, shape (features, nodes), unless known to be constant.

        Some other pairs may be searched too.
        """
        for cells in self._iter_cells(pair_mask & ~self.is_constant):
            self._store(cells, self._find_best_splits(cells))
            run_checkpoint()

    def list_binary_splits(self, feature: int) -> tuple[Ints, Ints, Floats]:
        """List the allowed thresholds, or one-against-the-rest splits, of `feature` at a frontier of one node.

        Return the rank below each threshold or the rank of each category, the next rank, and the gain before any
        penalty.
        """
        cells = sort_cells(Pairs(NodeLayout(self._entries), np.array([[feature]])))
        splits = scoring.score_binary_splits(cells, self._ranks.is_numeric[cells.features])
        allowed_cells = find_indices(splits.is_allowed)
        gains = self._convert_to_gains(cells.nodes, splits.purity[allowed_cells] - splits.unsplit_purity)
        return *cells.get_adjacent_ranks(allowed_cells), gains

    def find_routes(self, nodes: Ints, features: Ints) -> tuple[Routes, Ints]:
        """Return the routes of the best multiway or subset split of each categorical pair, and their counts."""
        cells = sort_cells(Pairs(NodeLayout(self._entries, nodes), features[None]))
        is_multiway = self.algorithm.categories == "each"
        branches = cells.segments.offsets if is_multiway else scoring.find_best_subsets(cells)[1].astype(np.int64)
        codes = self._ranks.get_values(cells.segments.repeat_per_segment(features), cells.ranks)
        known_cells = find_indices(codes < np.inf)
        return Routes(codes[known_cells].astype(np.int64), branches[known_cells]), cells.known_counts

    def _iter_cells(self, pair_mask: Bools) -> Iterator[Cells | SortedElements]:
        """Yield the cells of the pairs in `pair_mask`, in batches whose pairs are scored alike."""
        entries, layout, is_numeric = self._entries, NodeLayout(self._entries), self._ranks.is_numeric[:, None]
        node_sizes, amount_count = layout.segments.sizes, 1 + entries.data.estimate_width
        is_countable = (self._ranks.missing_rank[:, None] + 1) * amount_count <= _MAX_SUMS_PER_ELEMENT * node_sizes
        shares_scorer = self.algorithm.categories == "one" and not entries.has_many_classes
        for group_mask in [pair_mask] if shares_scorer else [pair_mask & is_numeric, pair_mask & ~is_numeric]:
            counted_mask, sorted_mask = group_mask & is_countable, group_mask
            if np.add.reduce(counted_mask, dtype=np.int64) @ node_sizes >= _MIN_COUNTED_ELEMENT_COUNT:
                sorted_mask = group_mask ^ counted_mask
                yield from map(count_cells, iter_batches(layout, counted_mask, _MIN_COUNTED_DENSITY))
            for pairs in iter_batches(layout, sorted_mask, _MIN_SORTED_DENSITY):
                is_mergeable = None
                if self._may_merge:
                    # A countable pair is never merged, so that its result does not depend on the rest of the level.
                    is_mergeable = (is_numeric & ~is_countable)[pairs.features, pairs.layout.nodes]
                yield sort_cells(pairs) if self.algorithm.splitter == "random" else sort_elements(pairs, is_mergeable)

    @cached_property
    def _may_merge(self) -> bool:
        """Whether only the thresholds between different classes can be best. A constraint can make any other best."""
        limits, entries = self.frontier.config.limits, self._entries
        has_constraints = limits.has_leaf_limits or self.algorithm.min_cases
        has_one_class_target = not entries.is_regression and len(entries.outcomes) == 1
        return has_one_class_target and not has_constraints and self.algorithm.splitter == "best"

    def _find_best_splits(self, cells: Cells | SortedElements) -> scoring.BestSplits:
        """Score `cells` by the form of split that their features have."""
        is_numeric = self._ranks.is_numeric[cells.features]
        if isinstance(cells, SortedElements) or self.algorithm.categories == "one" or is_numeric[0]:
            return scoring.score_binary_splits(cells, is_numeric).find_best()
        if self.algorithm.categories == "each":
            return scoring.score_multiway_splits(cells)
        return scoring.find_best_subsets(cells)[0]

    def _store(self, cells: Cells | SortedElements, best: scoring.BestSplits) -> None:
        """Write `best`, the best splits of the pairs of `cells`, into the result arrays."""
        indices = cells.features * len(self.frontier.nodes) + cells.nodes
        gains, obstacle = self._convert_to_gains(cells.nodes, best.purity_increase), best.obstacle
        if self._needs_split_info:
            self.split_info.ravel()[indices] = scoring.compute_split_info(cells, best)
        if isinstance(best, scoring.BestBinarySplits):
            rank_below, rank_above = self.adjacent_ranks.reshape(2, -1)
            rank_below[indices], rank_above[indices] = cells.get_adjacent_ranks(best.cell)
            if best.allowed_count is not None:
                penalty = np.log2(np.maximum(best.allowed_count, 1)) / self.frontier.statistics.weight[cells.nodes]
                gains -= penalty
                obstacle[(obstacle == 0) & (gains <= self.algorithm.tolerance)] = StopReason.CUT_PENALTY
                self.penalty.ravel()[indices], self.threshold_count.ravel()[indices] = penalty, best.allowed_count
        if self.algorithm.splitter == "random" and isinstance(cells, Cells):
            self.drawn_threshold.ravel()[indices] = scoring.draw_thresholds(cells)
        self.gain.ravel()[indices], self.obstacle.ravel()[indices] = gains, obstacle
        self.is_constant.ravel()[indices] = best.is_constant

    def _convert_to_gains(self, nodes: Ints, purity_increase: Floats) -> Floats:
        """Convert each `purity_increase` at `nodes` to a gain, with rounding errors around 0 removed."""
        min_increase = self._entries.purity_tolerance[nodes] * (TIE_TOLERANCE / self.algorithm.tolerance)
        return np.where(purity_increase > min_increase, purity_increase, 0.0) * self._entries.gain_units[nodes]
