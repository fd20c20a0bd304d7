"""Σ term(class weight) on each side of every threshold, at a cost that does not depend on the number of classes.

An entry that crosses a threshold changes only the terms of its own class, by an amount that depends on the weight of
that class before and after it. So the changes are computed with the entries grouped by class, and then summed in the
order of the feature like any other amount.
"""

from functools import cached_property

import numpy as np

from dtree_core.arrays import Ints, Segments, gather
from dtree_core.growth.level.sorting import argsort_by_group

from .fixed_point import FixedPointEntries, compute_units

_TERM_BIT_COUNT = 61
"""Of an int64's 63, which leaves room for the difference of two sums."""


class ClassTerms:
    """Computes the changes in Σ terms for a sequence of nodes, in multiples of `units`, shape (nodes,).

    There are two rows of changes. The sum of the first over the left side is that side's Σ terms, and the sum of the
    second over the right side is that side's. An additive criterion has one row, their difference: its sum over the
    left side differs from the Σ terms of both sides only by a constant of the pair.
    """

    def __init__(self, entries: FixedPointEntries, nodes: Ints, segments: Segments, classes: list[Ints]) -> None:
        """`segments` has the entries of each of `nodes`, and `classes` their class for each target."""
        self._entries = entries
        node_weights = (entries.frontier.statistics.weight / entries.weight_units)[nodes]
        self.units = compute_units(entries.criterion.compute_term_bound(node_weights) * len(classes), _TERM_BIT_COUNT)
        # A group is the entries of one class at one node. The groups are in order of class, and then of node.
        group_keys = [np.sort(target_classes * len(nodes) + segments.segment_ids) for target_classes in classes]
        self._groups = [Segments.from_sorted_keys(keys) for keys in group_keys]
        self._group_units = [self.units[keys % len(nodes)] for keys in group_keys]

    def compute_changes(self, sorted_classes: list[Ints], weights: Ints | None) -> list[Ints]:
        """Return the rows of changes for entries in a feature's order, given their classes for each target.

        `weights` is None if all are 1. All arrays have shape (slots, positions).
        """
        changes_by_target = []
        for target, classes in enumerate(sorted_classes):
            order = argsort_by_group(classes, self._entries.class_count)
            rows = self._unit_changes[target] if weights is None else self._compute_grouped(target, weights.take(order))
            changes = np.empty((len(rows), order.size), dtype=np.int64)
            for row, grouped_row in zip(changes, rows, strict=True):
                row[order] = grouped_row
            changes_by_target.append(changes.reshape(-1, *order.shape))
        return list(sum(changes_by_target[1:], changes_by_target[0]))

    def _compute_grouped(self, target: int, weights: Ints) -> list[Ints]:
        """Return the rows of changes for `weights`, which are grouped, and in the feature's order within a group."""
        groups, units = self._groups[target], self._group_units[target]
        left_weights = groups.accumulate(weights.copy())
        right_weights = groups.repeat_per_segment(gather(left_weights, groups.last_indices)) - left_weights + weights
        # Both sides include the entry itself. Differences of rounded terms add up to a rounded term, without drift.
        left_terms, right_terms = (
            (self._entries.compute_term(side_weights) / units).astype(np.int64)
            for side_weights in (left_weights, right_weights)
        )
        continues_group = groups.offsets[1:] > 0
        left_terms[..., 1:] -= left_terms[..., :-1] * continues_group
        right_terms[..., :-1] -= right_terms[..., 1:] * continues_group
        return [left_terms - right_terms] if self._entries.criterion.is_additive else [left_terms, right_terms]

    @cached_property
    def _unit_changes(self) -> list[list[Ints]]:
        """The changes if all weights are 1. The k-th entry of a class then makes the same change for every feature."""
        weights = np.ones(self._groups[0].position_count, dtype=np.int64)
        return [self._compute_grouped(target, weights) for target in range(len(self._groups))]
