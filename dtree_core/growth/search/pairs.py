"""Batches of (node, feature) pairs, and the arrays that the pairs of a batch share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dtree_core.arrays import Bools, Ints, NumericArray, Segments, find_indices, gather
from dtree_core.growth.level.sorting import SegmentSorter

from .class_terms import ClassTerms
from .fixed_point import FixedPointEntries

_BATCH_ELEMENT_COUNT = 1 << 16
"""Enough elements to hide NumPy's cost per call, and few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class SideWeights:
    """The weight of the known values on the two sides of each split."""

    entries: FixedPointEntries
    left: Ints
    right: Ints

    @cached_property
    def lighter(self) -> Ints:
        return np.minimum(self.left, self.right)

    @cached_property
    def has_right_side(self) -> Bools:
        return self.right > 0

    @cached_property
    def terms(self) -> tuple[NumericArray, NumericArray]:
        """The criterion's weight terms of the left and the right side."""
        return self.entries.compute_weight_term(self.left), self.entries.compute_weight_term(self.right)


class NodeLayout:
    """The entries of a sequence of nodes, end to end. A node may occur several times."""

    def __init__(self, entries: FixedPointEntries, nodes: Ints | None = None) -> None:
        """Without `nodes`, the sequence is the whole frontier."""
        all_nodes = entries.frontier.nodes
        self.entries, self.nodes = entries, np.arange(len(all_nodes)) if nodes is None else nodes
        self.segments = all_nodes if nodes is None else Segments(all_nodes.sizes[nodes])
        self._first_entries = all_nodes.first_indices[self.nodes]
        self._entry_indices = None if nodes is None else self.segments.expand_ranges(self._first_entries)

    def expand(self, entry_values: NumericArray) -> NumericArray:
        """Convert `entry_values` from shape (entries,) to (positions,)."""
        return entry_values if self._entry_indices is None else gather(entry_values, self._entry_indices)

    @cached_property
    def sorter(self) -> SegmentSorter:
        """Sorts each node's ranks. An entry's tag is its `packed_counts` if there are any, or else its offset."""
        segments, max_rank = self.segments, self.entries.data.ranks.max_rank
        if self.entries.is_packable:
            tags = self.expand(self.entries.packed_counts)
            return SegmentSorter(segments, max_rank, tags, tags.max(keepdims=True))
        return SegmentSorter(segments, max_rank, segments.offsets, segments.sizes - 1)

    @cached_property
    def first_entries(self) -> Ints:
        """The index of the first entry of each position's node."""
        return self.segments.broadcast(self._first_entries)

    @cached_property
    def unit_weights(self) -> SideWeights:
        """The weights of the sides after each position, if all entries weigh 1. They are the same in any order."""
        left, dtype = self.segments.expand_ranges(1), self.entries.sum_dtype
        right = self.segments.broadcast(self.segments.sizes) - left
        return SideWeights(self.entries, left.astype(dtype, copy=False), right.astype(dtype, copy=False))

    @cached_property
    def is_inner_position(self) -> Bools:
        """A mask of the positions after which a threshold may be skipped: all but a node's first and last thresholds.

        The first wins if all gains are 0, and the last may precede a missing value.
        """
        segments, is_inner = self.segments, np.ones(self.segments.position_count, dtype=bool)
        is_inner[segments.first_indices] = is_inner[segments.last_indices - 1] = is_inner[segments.last_indices] = False
        return is_inner

    @cached_property
    def class_terms(self) -> ClassTerms:
        classes = [self.expand(target_classes) for target_classes in self.entries.outcomes]
        return ClassTerms(self.entries, self.nodes, self.segments, classes)


@dataclass(frozen=True, eq=False)
class Pairs:
    """A batch of pairs. Each slot has one feature for each node of `layout`, and one element for each position."""

    layout: NodeLayout
    features: Ints  # (slots, nodes), or (slots, 1) if all nodes have the same features
    is_requested: Bools | None = None  # (slots, nodes): false for the pairs that only fill a slot

    def gather_ranks(self) -> Ints:
        """Return the rank of each element's value, shape (slots, positions)."""
        layout, features = self.layout, self.features
        rows, rank = layout.expand(layout.entries.frontier.rows), layout.entries.data.ranks.rank
        if features.shape[1] == 1 and features[-1, 0] - features[0, 0] == len(features) - 1:
            return gather(rank[features[0, 0] : features[-1, 0] + 1], rows)
        return gather(rank.ravel(), layout.segments.broadcast(features * rank.shape[1]) + rows)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether all features are numeric."""
        return bool(np.count_nonzero(self.layout.entries.data.ranks.is_numeric[self.features]) == self.features.size)

    def repeat_per_slot(self, node_values: NumericArray) -> NumericArray:
        """Convert `node_values`, shape (nodes,), to one value for each pair, slot after slot."""
        return node_values if len(self.features) == 1 else node_values[None].repeat(len(self.features), axis=0).ravel()

    def flatten(self) -> tuple[Ints, Ints]:
        """Return the node and the feature of every pair, slot after slot."""
        nodes = self.layout.nodes
        features = self.features if self.features.shape[1] > 1 else self.features.repeat(len(nodes))
        return self.repeat_per_slot(nodes), features.ravel()


class SortedPairs:
    """The elements of a batch, sorted by rank within each pair. Arrays have shape (slots, positions)."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs, self._entries = pairs, pairs.layout.entries
        self.keys, self._tags = pairs.layout.sorter.sort(pairs.gather_ranks())
        self.is_cell_end = np.empty(self.keys.shape, dtype=bool)
        np.not_equal(self.keys.ravel()[:-1], self.keys.ravel()[1:], out=self.is_cell_end.ravel()[:-1])
        self.is_cell_end[:, pairs.layout.segments.last_indices] = True

    def _arrange(self, entry_values: NumericArray) -> NumericArray:
        """Put `entry_values`, shape (entries,), in the sorted order. The entries must not be `is_packable`."""
        return gather(entry_values, self._entry_indices)

    @cached_property
    def _entry_indices(self) -> Ints:
        entry_indices = self._tags.astype(np.int64, copy=False)
        entry_indices += self.pairs.layout.first_entries
        return entry_indices

    @cached_property
    def classes(self) -> list[Ints]:
        """The class of each element, for each target."""
        entries = self._entries
        if not entries.is_packable:
            return list(map(self._arrange, entries.classes))
        return [self._tags if entries.has_unit_weights else self._tags & ((1 << entries.class_bit_count) - 1)]

    def _arrange_weights(self) -> Ints:
        entries = self._entries
        if entries.has_unit_weights:
            return np.ones(self.keys.shape, dtype=entries.sum_dtype)
        if entries.is_packable:
            return (self._tags >> entries.class_bit_count).astype(entries.sum_dtype)
        return self._arrange(entries.weights)

    def list_float_amounts(self) -> list[NumericArray]:
        """Return `FixedPointEntries.float_amounts` in the sorted order."""
        weights = [] if self._entries.has_unit_weights else [self._arrange_weights()]
        return weights + list(map(self._arrange, self._entries.other_amounts))

    def list_amounts(self, zeroes_missing: bool) -> tuple[Ints | None, list[Ints]]:
        """Return the weights, or None if all are 1, and the other amounts, with 0 where missing if `zeroes_missing`.

        With many classes, the rows of `ClassTerms` replace the classes' weights.
        """
        entries, layout, ranks = self._entries, self.pairs.layout, self._entries.data.ranks
        other_amounts = list(map(self._arrange, entries.other_amounts))
        weights = None if entries.has_unit_weights else self._arrange_weights()
        if zeroes_missing and np.count_nonzero(ranks.has_missing[self.pairs.features]):
            missing_keys = layout.sorter.key_offsets + ranks.missing_rank[self.pairs.features]
            is_known = self.keys != layout.segments.broadcast(missing_keys.astype(self.keys.dtype))
            weights = self._arrange_weights() if weights is None else weights
            for amounts in (weights, *other_amounts):
                amounts *= is_known
        if entries.has_many_classes:
            return weights, layout.class_terms.compute_changes(self.classes, weights) + other_amounts
        masks = (self.classes[target] == class_index for target, class_index in entries.summed_classes)
        class_weights = [mask.astype(entries.sum_dtype) if weights is None else weights * mask for mask in masks]
        return weights, class_weights + other_amounts

    def merge_runs(self, is_mergeable: Bools) -> None:
        """Let consecutive single values of one class share a cell, in the pairs where `is_mergeable`, (slots, nodes).

        Purity is convex along such a run, so the best threshold is never inside it (Fayyad and Irani, 1992).
        """
        if not (mergeable_count := np.count_nonzero(is_mergeable)):
            return
        layout, classes, is_end = self.pairs.layout, self.classes[0].ravel(), self.is_cell_end.ravel()
        is_single = is_end.copy()
        is_single[1:] &= is_end[:-1]
        if (is_heavy := self._entries.is_heavy) is not None:
            is_single &= self._arrange(is_heavy).ravel()
        is_inside_run = np.zeros(self.keys.shape, dtype=bool)
        np.logical_and(classes[:-1] == classes[1:], is_single[:-1] & is_single[1:], out=is_inside_run.ravel()[:-1])
        is_inside_run &= layout.is_inner_position
        if mergeable_count < is_mergeable.size:
            is_inside_run &= layout.segments.broadcast(is_mergeable)
        self.is_cell_end ^= is_inside_run


def iter_batches(frontier_layout: NodeLayout, pair_mask: Bools, min_density: float) -> Iterator[Pairs]:
    """Yield batches that cover `pair_mask`, shape (features, nodes).

    If all nodes have about equally many pairs, the batches are slots over `frontier_layout`, whose arrays they share.
    The slots are filled with other pairs of the same features, and at least `min_density` of their elements must be
    requested. Otherwise each batch is one slot that lists only requested pairs.
    """
    node_sizes, entry_count = frontier_layout.segments.sizes, frontier_layout.segments.position_count
    pair_counts = np.add.reduce(pair_mask, dtype=np.int64)
    if not (element_count := int(pair_counts @ node_sizes)):
        return
    slot_count = int(pair_counts.max())
    if element_count >= min_density * slot_count * entry_count:
        features = find_indices(np.logical_or.reduce(pair_mask, axis=1))
        is_requested, slot_features = pair_mask[features], features[:, None]
        if element_count < min_density * len(features) * entry_count:
            slot_features = features[(~is_requested).argsort(axis=0, kind="stable")[:slot_count]]
            is_requested = np.arange(slot_count)[:, None] < pair_counts
        batch_count = min(len(slot_features), max(1, round(len(slot_features) * entry_count / _BATCH_ELEMENT_COUNT)))
        for start, stop in pairwise(len(slot_features) * index // batch_count for index in range(batch_count + 1)):
            yield Pairs(frontier_layout, slot_features[start:stop], is_requested[start:stop])
        return

    flat_indices = find_indices(pair_mask.ravel())
    features = flat_indices // len(node_sizes)
    nodes, bounds = flat_indices - features * len(node_sizes), [0, len(features)]
    if (batch_count := round(element_count / _BATCH_ELEMENT_COUNT)) > 1:
        limits = np.arange(batch_count + 1) * element_count // batch_count
        bounds = node_sizes[nodes].cumsum().searchsorted(limits, side="right").tolist()
    for start, stop in pairwise(dict.fromkeys(bounds)):
        yield Pairs(NodeLayout(frontier_layout.entries, nodes[start:stop]), features[None, start:stop])
