"""Reduce the entries of each (node, feature) pair to one cell for each distinct value, by counting or by sorting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dtree_core.arrays import Bools, Floats, Ints, Segments, find_indices, gather

from .fixed_point import FixedPointEntries, Sums
from .pairs import Pairs, SideWeights, SortedPairs

_MAX_EXTRACTED_FRACTION = 0.5
"""If more of the sorted elements than this end a cell, it is faster to score them all than to extract the cells."""


@dataclass(frozen=True, eq=False)
class Sides:
    """The known values on the two sides of a binary split at each cell."""

    left_sums: Sums
    right_sums: Sums
    weights: SideWeights
    is_split: Bools  # whether the position is a cell, and both of its sides have entries


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a batch of pairs. A pair's cells are in ascending order of rank, so missing values are last."""

    entries: FixedPointEntries
    nodes: Ints  # (pairs,)
    features: Ints  # (pairs,)
    segments: Segments  # the cells of each pair
    running_sums: Ints  # (amounts, cells + 1): column j has the sums over all cells before j
    keys: Ints  # the ranks that occur in each pair, ascending, plus the pair's item of `key_offsets`
    key_offsets: Ints  # (pairs,)
    key_indices: Ints  # (cells,): the index in `keys` of each cell's greatest key
    term_units: Floats | None = None  # (pairs,): if set, the sums have the rows of `ClassTerms` instead of the classes'

    @cached_property
    def cell_keys(self) -> Ints:
        """The greatest key in each cell."""
        return self.keys[self.key_indices]

    @cached_property
    def ranks(self) -> Ints:
        """The greatest rank in each cell."""
        return self.cell_keys - self.segments.repeat_per_segment(self.key_offsets)

    def get_adjacent_ranks(self, cell_indices: Ints) -> tuple[Ints, Ints]:
        """Return the greatest rank in one cell of each pair, and the rank that follows it."""
        indices = self.key_indices[cell_indices]
        return self.keys[indices] - self.key_offsets, gather(self.keys, indices + 1) - self.key_offsets

    @cached_property
    def has_missing(self) -> Bools:
        """Whether each pair's last cell holds missing values."""
        last_ranks = self.keys[self.key_indices[self.segments.last_indices]] - self.key_offsets
        has_missing: Bools = last_ranks == self.entries.data.ranks.missing_rank[self.features]
        return has_missing

    @cached_property
    def known_counts(self) -> Ints:
        """The number of each pair's cells with a known value."""
        return self.segments.sizes - self.has_missing if self.entries.has_missing_values else self.segments.sizes

    @cached_property
    def known_sums(self) -> Ints:
        """The sums over each pair's entries with a known value, shape (amounts, pairs)."""
        starts = self.segments.first_indices
        return gather(self.running_sums, starts + self.known_counts) - gather(self.running_sums, starts)

    @cached_property
    def sums(self) -> Ints:
        """The sums of each cell alone, and 0 for missing values; shape (amounts, cells)."""
        sums = self.running_sums[:, 1:] - self.running_sums[:, :-1]
        if self.entries.has_missing_values:
            sums[:, self.segments.last_indices[self.has_missing]] = 0
        return sums

    def compute_sides(self, is_ordered: Bools) -> Sides:
        """Return the sides of a split at each cell.

        In the pairs where `is_ordered` is true, the left side is the cell and all cells before it. In the others it is
        the cell alone. The right side is the rest of the known values.
        """
        segments = self.segments
        if (ordered_count := np.count_nonzero(is_ordered)) == len(is_ordered):
            left_sums = segments.repeat_per_segment(gather(self.running_sums, segments.first_indices))
            np.subtract(self.running_sums[:, 1:], left_sums, out=left_sums)
        elif ordered_count:
            start_cells = np.arange(segments.position_count)
            start_cells *= segments.repeat_per_segment(~is_ordered)
            np.maximum(start_cells, segments.repeat_per_segment(segments.first_indices), out=start_cells)
            left_sums = gather(self.running_sums, start_cells)
            np.subtract(self.running_sums[:, 1:], left_sums, out=left_sums)
        else:
            left_sums = self.sums
        right_sums = segments.repeat_per_segment(self.known_sums)
        right_sums -= left_sums
        is_split = right_sums[0] > 0
        if self.entries.has_missing_values:
            is_split[segments.last_indices[self.has_missing]] = False
        return Sides(left_sums, right_sums, SideWeights(self.entries, left_sums[0], right_sums[0]), is_split)

    def reorder(self, order: Ints) -> Self:
        """Return the cells in `order`, which must keep each cell in its pair, and missing values last."""
        return replace(
            self,
            running_sums=_accumulate(gather(self.sums, order), self.sums.dtype),
            key_indices=self.key_indices[order],
        )


@dataclass(frozen=True, eq=False)
class SortedElements:
    """The sorted elements of numeric pairs whose values are mostly distinct, scored in place of their cells.

    It has the members of `Cells` that binary splits need. Arrays keep the shapes of `Pairs`, (slots, positions) and
    (slots, nodes), so that the slots can share those that are the same for every feature.
    """

    entries: FixedPointEntries
    nodes: Ints
    features: Ints
    segments: Segments
    left_sums: list[Ints]  # for each amount, the sum of the known values up to each position of the pair
    keys: Ints
    key_offsets: Ints
    is_cell_end: Bools
    unit_weights: SideWeights | None  # set if all values are known and all entries weigh 1
    term_units: Floats | None

    @property
    def cell_keys(self) -> Ints:
        return self.keys

    def get_adjacent_ranks(self, flat_indices: Ints) -> tuple[Ints, Ints]:
        """Return the rank at one position of each pair, and the rank that follows it."""
        keys = self.keys.ravel()
        return keys[flat_indices] - self.key_offsets, gather(keys, flat_indices + 1) - self.key_offsets

    @cached_property
    def known_sums(self) -> list[Ints]:
        return [gather(sums, self.segments.last_indices) for sums in self.left_sums]

    def compute_sides(self, is_ordered: Bools) -> Sides:
        """Return the sides of the threshold after each position. All of `is_ordered` is true."""
        right_sums = [self.unit_weights.right] if self.unit_weights else []
        for left, total in list(zip(self.left_sums, self.known_sums, strict=True))[len(right_sums) :]:
            right_sums.append(self.segments.repeat_per_segment(total))
            right_sums[-1] -= left
        weights = self.unit_weights or SideWeights(self.entries, self.left_sums[0], right_sums[0])
        return Sides(self.left_sums, right_sums, weights, self.is_cell_end & weights.has_right_side)


def count_cells(pairs: Pairs) -> Cells:
    """Build the cells by summing into a bin for every value of each pair's feature, and dropping the empty bins."""
    layout, entries = pairs.layout, pairs.layout.entries
    (nodes, features), missing_ranks = pairs.flatten(), entries.data.ranks.missing_rank
    requested_pairs = slice(None) if pairs.is_requested is None else find_indices(pairs.is_requested.ravel())
    pair_count, nodes, features = len(nodes), nodes[requested_pairs], features[requested_pairs]
    bins = Segments(missing_ranks[features] + 1)
    first_bins = np.full(pair_count, bins.position_count, np.uint32)  # Pairs that are not requested share extra bins.
    first_bins[requested_pairs] = bins.first_indices
    extra_bin_count = int(missing_ranks[pairs.features].max()) + 1 if len(nodes) < pair_count else 0

    bin_indices = pairs.gather_ranks()
    bin_indices += layout.segments.broadcast(first_bins.reshape(len(pairs.features), -1))
    classes, amounts = map(layout.expand, entries.classes), map(layout.expand, entries.float_amounts)
    sums = entries.sum_by_bin(bin_indices, bins.position_count + extra_bin_count, classes, list(amounts))
    keys = find_indices(sums[0, : bins.position_count] > 0)
    segments = Segments.from_stops(keys.searchsorted(bins.last_indices, side="right"))
    running_sums = _accumulate(gather(sums, keys), entries.sum_dtype)
    return Cells(entries, nodes, features, segments, running_sums, keys, bins.first_indices, np.arange(len(keys)))


def sort_cells(pairs: Pairs) -> Cells:
    """Build the cells by sorting the elements of each pair."""
    return _extract_cells(SortedPairs(pairs))


def sort_elements(pairs: Pairs, is_mergeable: Bools | None) -> Cells | SortedElements:
    """Sort the elements of each pair, and extract the cells unless all features are numeric and most values distinct.

    In the pairs where `is_mergeable`, shape (slots, nodes), is true, consecutive values of one class share a cell.
    """
    layout, entries, elements = pairs.layout, pairs.layout.entries, SortedPairs(pairs)
    if is_mergeable is not None:
        elements.merge_runs(is_mergeable)
    if not pairs.is_numeric or np.count_nonzero(elements.is_cell_end) <= _MAX_EXTRACTED_FRACTION * elements.keys.size:
        return _extract_cells(elements)
    weights, amounts = elements.list_amounts(zeroes_missing=True)
    left_sums = [layout.unit_weights.left if weights is None else layout.segments.accumulate(weights)]
    return SortedElements(
        entries,
        layout.nodes,
        pairs.features,
        layout.segments,
        left_sums + list(map(layout.segments.accumulate, amounts)),
        elements.keys,
        layout.sorter.key_offsets,
        elements.is_cell_end,
        layout.unit_weights if weights is None else None,
        layout.class_terms.units if entries.has_many_classes else None,
    )


def _extract_cells(elements: SortedPairs) -> Cells:
    """Build the cells that `elements.is_cell_end` marks."""
    pairs, keys, cell_ends = elements.pairs, elements.keys, find_indices(elements.is_cell_end.ravel())
    layout, entries, term_units = pairs.layout, pairs.layout.entries, None
    if entries.has_many_classes and not pairs.is_numeric:
        cell_indices = Segments.from_stops(cell_ends + 1).segment_ids.reshape(keys.shape)
        sums = entries.sum_by_bin(cell_indices, len(cell_ends), elements.classes, elements.list_float_amounts())
        running_sums = _accumulate(sums, entries.sum_dtype)
    else:
        term_units = pairs.repeat_per_slot(layout.class_terms.units) if entries.has_many_classes else None
        weights, amounts = elements.list_amounts(zeroes_missing=entries.has_many_classes)
        running_sums = np.zeros((1 + len(amounts), len(cell_ends) + 1), dtype=entries.sum_dtype)
        for row, amount in zip(running_sums[:, 1:], [weights, *amounts], strict=True):
            if amount is None:
                np.add(cell_ends, 1, out=row)
            else:
                np.add.accumulate(amount.ravel(), dtype=row.dtype, out=amount.ravel()).take(
                    cell_ends, out=row, mode="wrap"
                )
    pair_ends = np.arange(0, keys.size, keys.shape[1])[:, None] + layout.segments.last_indices
    segments = Segments.from_stops(cell_ends.searchsorted(pair_ends.ravel(), side="right"))
    key_offsets = pairs.repeat_per_slot(layout.sorter.key_offsets)
    return Cells(entries, *pairs.flatten(), segments, running_sums, keys.ravel(), key_offsets, cell_ends, term_units)


def _accumulate(sums: Ints, dtype: np.dtype[np.integer] | type[np.integer]) -> Ints:
    """Return the cumulative sums of `sums`, shape (amounts, cells), after a column of zeros."""
    running_sums = np.zeros((len(sums), sums.shape[1] + 1), dtype=dtype)
    sums.astype(dtype, copy=False).cumsum(axis=1, dtype=dtype, out=running_sums[:, 1:])
    return running_sums
