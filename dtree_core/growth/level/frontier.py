"""The nodes of one level, the assignment of training rows to them, and their statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from dtree_core.arrays import (
    Bools,
    Floats,
    Ints,
    SeedArray,
    Segments,
    divide_or_zero,
    find_indices,
    gather,
    sum_by_index,
)
from dtree_core.model.statistics import NodeStatistics, compute_class_impurity
from dtree_core.model.training import TrainingConfig

from . import rng
from .sorting import argsort_selected_groups


def compute_node_statistics(
    config: TrainingConfig, rows: Ints, fractions: Floats, nodes: Ints, node_count: int
) -> NodeStatistics:
    """Compute the statistics of `node_count` nodes. Entry i assigns `fractions[i]` of row `rows[i]` to `nodes[i]`."""
    data = config.data
    weights, outcomes = config.compute_entry_weights(rows, fractions), gather(data.outcomes, rows)
    if data.is_regression:
        weight = sum_by_index(nodes, weights, node_count)
        means, variances = zip(
            *(_compute_mean_and_variance(values, weights, nodes, weight) for values in outcomes), strict=True
        )
        value, impurity = np.column_stack(means), np.mean(variances, axis=0)
    else:
        value = sum_class_weights(outcomes, weights, nodes, node_count, len(data.classes)).T
        weight = value[:, data.class_slices[0]].sum(axis=1)
        impurity = compute_class_impurity(data, value, config.criterion)
    return NodeStatistics(
        sum_by_index(nodes, fractions, node_count) if config.is_weighted else weight, weight, value, impurity
    )


def sum_class_weights(
    classes: Ints, weights: Floats | None, groups: Ints, group_count: int, class_count: int
) -> Floats:
    """Sum `weights` by class and group into shape (class_count, group_count). Without `weights`, count the entries.

    `classes` has shape (targets, entries), and `groups` (..., entries). `weights` matches the flattened `groups`.
    """
    tables = [
        sum_by_index((target_classes * group_count + groups).ravel(), weights, class_count * group_count)
        for target_classes in classes
    ]
    return sum(tables[1:], tables[0]).reshape(class_count, group_count)


def _compute_mean_and_variance(
    values: Floats, weights: Floats, nodes: Ints, node_weight: Floats
) -> tuple[Floats, Floats]:
    """Return the weighted mean and variance of `values` at each node. The first three arguments are (entries,)."""
    # With one of the node's values as the origin, equal values have variance exactly 0 and large ones keep precision.
    origin = np.zeros(len(node_weight))
    origin[nodes] = values
    offsets = values - origin[nodes]
    mean_offset = divide_or_zero(sum_by_index(nodes, weights * offsets, len(origin)), node_weight)
    variance = divide_or_zero(
        sum_by_index(nodes, weights * (offsets - mean_offset[nodes]) ** 2, len(origin)), node_weight
    )
    return origin + mean_offset, variance


@dataclass(frozen=True, eq=False)
class SampleAssignments:
    """Parallel arrays of entries. An entry assigns a fraction of one training row to one node.

    A row with a missing value has entries at several nodes.
    """

    rows: Ints  # (entries,): row indices into the training data
    fractions: Floats  # (entries,): the fraction of the row, or its repeat count in a bootstrap sample
    nodes: Ints  # (entries,): node indices within the level

    @classmethod
    def from_root_rows(cls, configs: Sequence[TrainingConfig]) -> Self:
        """Assign the root rows of `configs[i]` to node i. A row drawn three times is one entry with fraction 3."""
        repeat_counts = [np.bincount(config.root_rows) for config in configs]
        rows_by_root = [np.flatnonzero(counts) for counts in repeat_counts]
        fractions = [counts.take(rows) for counts, rows in zip(repeat_counts, rows_by_root, strict=True)]
        nodes = np.arange(len(configs)).repeat(list(map(len, rows_by_root)))
        return cls(np.concatenate(rows_by_root), np.concatenate(fractions, dtype=float), nodes)

    def take(self, indices: Ints | Bools) -> Self:
        """Select entries by index or mask, keeping their node indices."""
        return type(self)(self.rows[indices], self.fractions[indices], self.nodes[indices])

    def select_nodes(self, node_mask: Bools) -> Self:
        """Select the entries of the nodes in `node_mask`, shape (nodes,), and renumber those nodes from 0."""
        selected = self.take(np.flatnonzero(node_mask[self.nodes]))
        return type(self)(selected.rows, selected.fractions, (node_mask.cumsum() - 1)[selected.nodes])

    def compute_node_statistics(self, config: TrainingConfig, node_count: int) -> NodeStatistics:
        """Aggregate the entries into the statistics of `node_count` nodes."""
        return compute_node_statistics(config, self.rows, self.fractions, self.nodes, node_count)


@dataclass(frozen=True, eq=False)
class Frontier:
    """The nodes of one level that may still be split, with their entries.

    Entries are sorted by node, and `nodes` has one segment of entries for each node.
    """

    config: TrainingConfig
    rows: Ints  # (entries,): row indices into the training data
    fractions: Floats  # (entries,): the fraction of each row
    nodes: Segments
    statistics: NodeStatistics
    node_seeds: SeedArray  # (nodes,): random seeds
    is_constant: Bools  # (features, nodes): whether the feature was found to have at most one value at an ancestor

    @classmethod
    def from_assignments(
        cls,
        config: TrainingConfig,
        assignments: SampleAssignments,
        statistics: NodeStatistics,
        node_seeds: SeedArray,
        is_open: Bools,
        is_constant: Bools,
    ) -> Self:
        """Build the frontier of the nodes where `is_open`, shape (nodes,), keeping the entry order within each node.

        `is_constant` has a column for each open node.
        """
        order, nodes = argsort_selected_groups(assignments.nodes, is_open)
        rows, fractions, open_nodes = (
            gather(assignments.rows, order),
            gather(assignments.fractions, order),
            find_indices(is_open),
        )
        return cls(config, rows, fractions, nodes, statistics.take(open_nodes), node_seeds[open_nodes], is_constant)

    def iter_blocks(self, entry_count: int, max_node_count: int, is_isolated: Bools) -> Iterator[Self]:
        """Yield blocks of consecutive nodes, with about `entry_count` entries and at most `max_node_count` nodes.

        A node is never divided between blocks, so a larger node exceeds `entry_count`. A node where `is_isolated`,
        shape (nodes,), is the only node of its block.
        """
        nodes = self.nodes
        if 0 < nodes.position_count <= entry_count and len(nodes) <= max_node_count and not is_isolated.any():
            yield self
            return
        starts_block = is_isolated | (nodes.sizes >= entry_count)
        starts_block[::max_node_count] = True
        starts_block[1:] |= nodes.first_indices[1:] // entry_count > nodes.first_indices[:-1] // entry_count
        starts_block[1:] |= is_isolated[:-1]
        for start, stop in pairwise([*np.flatnonzero(starts_block), len(nodes)]):
            node_slice, entry_slice = (
                slice(start, stop),
                slice(nodes.first_indices[start], nodes.last_indices[stop - 1] + 1),
            )
            yield type(self)(
                self.config,
                self.rows[entry_slice],
                self.fractions[entry_slice],
                Segments(nodes.sizes[node_slice]),
                self.statistics.take(node_slice),
                self.node_seeds[node_slice],
                self.is_constant[:, node_slice],
            )

    @property
    def assignments(self) -> SampleAssignments:
        return SampleAssignments(self.rows, self.fractions, self.nodes.segment_ids)

    @cached_property
    def tolerance(self) -> Floats:
        """The tie tolerance for gains, shape (nodes,). In regression it is relative, since squared error has units."""
        scale = self.statistics.impurity if self.config.data.is_regression else np.ones(len(self.nodes))
        return self.config.algorithm.tolerance * scale

    @cached_property
    def feature_priorities(self) -> Floats:
        """Random priorities, shape (features, nodes). Each node draws its features in ascending priority."""
        return rng.draw_uniform(self.node_seeds, np.arange(len(self.is_constant))[:, None], rng.FEATURE_ORDER_STREAM)

    @cached_property
    def is_drawn(self) -> Bools:
        """A mask of shape (features, nodes) of the first `max_features` features that each node draws."""
        last_index = (self.config.algorithm.max_features or len(self.feature_priorities)) - 1
        is_drawn: Bools = self.feature_priorities <= np.sort(self.feature_priorities.T)[:, last_index]
        return is_drawn
