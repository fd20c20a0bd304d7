"""Partition the rows of a level among the children of its nodes, and bound the row fractions of missing values.

docs/algorithms.md gives the reasons for the bounds.
"""

import numpy as np

from dtree_core.arrays import (
    TIE_TOLERANCE,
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
from dtree_core.checkpoints import run_checkpoint
from dtree_core.errors import DataError
from dtree_core.model.splits import MISSING, Splits, divide_entries
from dtree_core.model.statistics import NodeStatistics
from dtree_core.model.training import TrainingConfig
from dtree_core.model.tree import argmax_classes

from .level import rng
from .level.frontier import SampleAssignments

_FIXED_POINT_SCALE = 2**32
"""Branch fractions are summed as integers, so that a node draws the same branches alone as with its level."""


def count_differing_rows(config: TrainingConfig, assignments: SampleAssignments, statistics: NodeStatistics) -> Floats:
    """Count each node's misclassified rows or, in regression, the rows that differ from its most frequent value.

    The result has shape (nodes,). A row counts by its fraction and not by its weight, so without fractional rows only a
    pure node has a count below 1.
    """
    data, node_count = config.data, len(statistics.count)
    if data.is_regression:
        node_value_pairs, pair_indices = np.unique(
            assignments.nodes * len(data) + data.outcome_codes[assignments.rows], return_inverse=True
        )
        mode_counts = np.zeros(node_count)
        np.maximum.at(
            mode_counts,
            node_value_pairs // len(data),
            sum_by_index(pair_indices, assignments.fractions, len(node_value_pairs)),
        )
        return statistics.count - mode_counts
    if not config.is_weighted and len(data.targets) == 1:
        return np.add.reduce(np.sort(statistics.value)[:, :-1], axis=1)
    is_misclassified = data.outcomes.take(assignments.rows, axis=1) != argmax_classes(data, statistics.value).T.take(
        assignments.nodes, 1
    )
    return sum_by_index(assignments.nodes, assignments.fractions * is_misclassified.any(axis=0), node_count)


def is_too_small_to_divide(config: TrainingConfig, fractions: Floats) -> Bools:
    """Return a mask of the row `fractions` that take one random branch, instead of all, when a value is missing."""
    return fractions < config.algorithm.min_divisible_fraction * (1 - TIE_TOLERANCE)


def _draw_branches(
    config: TrainingConfig,
    entries: SampleAssignments,
    children: Segments,
    branch_fractions: Floats,
    node_seeds: SeedArray,
) -> Ints:
    """Draw a random branch for each of `entries`.

    `children` and `node_seeds` have an item for each node. `branch_fractions`, shape (children,), are the
    probabilities.
    """
    first_children = children.first_indices[entries.nodes]
    # Child i is drawn if the sampled point lies in [bounds[i], bounds[i + 1]).
    bounds = np.zeros(len(branch_fractions) + 1, dtype=np.int64)
    (branch_fractions * _FIXED_POINT_SCALE).astype(np.int64).cumsum(out=bounds[1:])
    low, high = bounds[first_children], bounds[children.last_indices[entries.nodes] + 1]
    # Original row numbers give a row the same draws in any subset of the table, such as a fold.
    uniform_values = rng.draw_uniform(
        node_seeds[entries.nodes], config.data.row_numbers[entries.rows], rng.BRANCH_STREAM
    )
    points = low + (uniform_values * (high - low)).astype(np.int64)
    branches: Ints = bounds.searchsorted(points, side="right") - 1 - first_children
    return branches


MAX_ENTRY_COUNT = 20_000_000
"""The maximum number of entries in one level, which takes about 2 GB to process."""


def partition_rows(
    config: TrainingConfig, assignments: SampleAssignments, splits: Splits, node_seeds: SeedArray
) -> tuple[SampleAssignments, NodeStatistics, Floats]:
    """Move each entry to the children of its node, which are numbered consecutively across the level.

    Return the children's assignments, their statistics, and their branch fractions: the fraction of a row with a
    missing value that each child receives. `node_seeds` has shape (nodes,). Entries at leaves are dropped. Raise
    DataError if dividing entries would exceed `MAX_ENTRY_COUNT`.
    """
    run_checkpoint()
    children = Segments(splits.by_node.n_branches)
    if np.count_nonzero(children.sizes) < len(children):
        assignments = assignments.take(find_indices(gather(children.sizes > 0, assignments.nodes)))
    rows, fractions = assignments.rows, assignments.fractions
    branches, branch_fractions = splits.route_rows(assignments.nodes, rows, config.data.matrix), None
    if len(missing := find_indices(branches < 0)):
        branch_fractions = route_missing_values(config, assignments, branches, children, node_seeds)
        missing = missing[branches[missing] == MISSING]
    child_nodes = gather(children.first_indices, assignments.nodes)
    child_nodes += branches

    if branch_fractions is not None and len(missing):
        nodes = assignments.nodes[missing]
        if len(rows) + (children.sizes[nodes] - 1).sum() > MAX_ENTRY_COUNT:
            raise DataError("too_many_fractions", limit=MAX_ENTRY_COUNT)
        sources, copy_nodes = divide_entries(children.first_indices[nodes], children.sizes[nodes], branch_fractions)
        # An entry's first copy takes its position, and its other copies are appended.
        is_first, copy_entries = np.diff(sources, prepend=-1) > 0, missing[sources]
        copy_fractions = fractions[copy_entries] * branch_fractions[copy_nodes]
        rows = np.concatenate([rows, rows[copy_entries[~is_first]]])
        fractions = np.concatenate([fractions, copy_fractions[~is_first]])
        child_nodes = np.concatenate([child_nodes, copy_nodes[~is_first]])
        fractions[missing], child_nodes[missing] = copy_fractions[is_first], copy_nodes[is_first]
    child_assignments = SampleAssignments(rows, fractions, child_nodes)
    statistics = child_assignments.compute_node_statistics(config, children.position_count)
    if branch_fractions is None:
        branch_fractions = _compute_branch_fractions(statistics.weight, children)
    return child_assignments, statistics, branch_fractions


def route_missing_values(
    config: TrainingConfig, assignments: SampleAssignments, branches: Ints, children: Segments, node_seeds: SeedArray
) -> Floats:
    """Decide which entries with a missing value are divided among the children, and which take one random branch.

    `branches`, shape (entries,), is updated in place, and stays MISSING where the entry is divided. `children` has a
    segment for each node. Return the fraction of a divided entry that each child receives, shape (children,).
    """
    weight, child_count = config.compute_entry_weights(assignments.rows, assignments.fractions), children.position_count
    first_children, missing = gather(children.first_indices, assignments.nodes), find_indices(branches < 0)

    def sum_undivided_by_child(amounts: Floats) -> Floats:
        child_nodes = first_children + branches
        child_nodes[missing[branches[missing] < 0]] = child_count
        return sum_by_index(child_nodes, amounts, child_count + 1)[:-1]

    branch_fractions = _compute_branch_fractions(sum_undivided_by_child(weight), children)
    drawn = missing[is_too_small_to_divide(config, assignments.fractions[missing])]
    if not len(drawn):
        return branch_fractions
    branches[drawn] = _draw_branches(config, assignments.take(drawn), children, branch_fractions, node_seeds)
    leaf_limits = (
        (assignments.fractions, config.limits.min_samples_leaf),
        (weight, config.limits.min_weight_fraction_leaf * config.total_weight),
    )
    # The search checked the leaf limits with every entry divided. A node whose draws violate one discards its draws.
    divides_all = np.zeros(len(children), dtype=bool)
    for amounts, minimum in leaf_limits:
        if minimum:
            divided = missing[branches[missing] == MISSING]
            divided_by_node = sum_by_index(assignments.nodes[divided], amounts[divided], len(children))
            child_totals = sum_undivided_by_child(amounts) + divided_by_node[children.segment_ids] * branch_fractions
            is_too_small = (child_totals < minimum * (1 - TIE_TOLERANCE)) & (branch_fractions > 0)
            divides_all[children.segment_ids[is_too_small]] = True
    branches[drawn[divides_all[assignments.nodes[drawn]]]] = MISSING
    return branch_fractions


def _compute_branch_fractions(known_weight: Floats, children: Segments) -> Floats:
    """Return each child's fraction of its siblings' total `known_weight`, or equal fractions if that total is 0."""
    parents = children.segment_ids
    totals = sum_by_index(parents, known_weight, len(children))[parents]
    if np.count_nonzero(totals) == len(totals):
        return known_weight / totals
    return np.where(totals > 0, divide_or_zero(known_weight, totals), 1 / children.sizes[parents])
