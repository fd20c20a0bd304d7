"""The statistics of the training rows at each node, and their compact form for trees of many classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtree_core.arrays import (
    ArrayRecord,
    Floats,
    Ints,
    Segments,
    cached_read_only,
    compute_start_offsets,
    make_read_only,
)
from dtree_core.criteria import Criterion
from dtree_core.data.schema import Schema

_MAX_DENSE_CLASS_COUNT = 12
"""With more classes than this, most class weights are 0, and a tree stores only the others."""


@dataclass(frozen=True, eq=False)
class NodeStatistics(ArrayRecord):
    """The row count, weight, value and impurity of each node, as parallel arrays."""

    count: Floats  # (nodes,): the sum of the row fractions
    weight: Floats  # (nodes,): the sum of row fraction × sample weight × class weight
    value: Floats  # class weights of shape (nodes, classes), or means of shape (nodes, targets)
    impurity: Floats  # (nodes,): by the tree's criterion, averaged over the targets


def compute_class_impurity(schema: Schema, class_weights: Floats, criterion: Criterion) -> Floats:
    """Compute the impurity of each row of `class_weights`, shape (nodes, classes), averaged over the targets."""
    compute_impurity = criterion.compute_impurity
    assert compute_impurity, f"criterion {criterion.name!r} is for regression, not for class weights"
    first, *others = (compute_impurity(class_weights[:, class_slice]) for class_slice in schema.class_slices)
    return sum(others, first) / len(schema.targets)


@dataclass(frozen=True, eq=False)
class SparseStatistics:
    """`NodeStatistics` that store only the class weights that are not 0, node after node."""

    count: Floats
    weight: Floats
    impurity: Floats
    class_count: int
    present_counts: Ints  # (nodes,): the number of classes at each node
    present_classes: Ints
    present_weights: Floats

    def __post_init__(self) -> None:
        for array in vars(self).values():
            make_read_only(array)

    def take(self, nodes: Ints | slice) -> NodeStatistics:
        """Return the dense statistics of `nodes`."""
        segments = Segments(self.present_counts[nodes].astype(np.int64))
        indices, value = segments.expand_ranges(self._first_indices[nodes]), np.zeros((len(segments), self.class_count))
        value[segments.segment_ids, self.present_classes[indices]] = self.present_weights[indices]
        return NodeStatistics(self.count[nodes], self.weight[nodes], value, self.impurity[nodes])

    @cached_read_only
    def value(self) -> Floats:
        """The dense class weights of all nodes. Code that runs on every tree of a forest uses `take` instead."""
        return self.take(slice(None)).value

    @cached_property
    def _first_indices(self) -> Ints:
        return compute_start_offsets(self.present_counts.astype(np.int64))


type StoredStatistics = NodeStatistics | SparseStatistics


def store_statistics(schema: Schema, statistics: NodeStatistics) -> StoredStatistics:
    """Return `statistics` in the form in which a tree with this `schema` stores them."""
    if len(schema.classes) <= _MAX_DENSE_CLASS_COUNT:
        return statistics
    is_present, dtype = statistics.value > 0, np.min_scalar_type(len(schema.classes))
    nodes, classes = is_present.nonzero()
    return SparseStatistics(
        statistics.count,
        statistics.weight,
        statistics.impurity,
        len(schema.classes),
        present_counts=np.bincount(nodes, minlength=len(is_present)).astype(dtype),
        present_classes=classes.astype(dtype),
        present_weights=statistics.value[nodes, classes],
    )
