"""The split at each node: its arrays, the routing of feature values to branches, and each branch's condition."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import ArrayRecord, Bools, Floats, Ints, Segments, compute_start_offsets, find_indices, gather
from dtree_core.checkpoints import run_checkpoint
from dtree_core.data.schema import Schema

NO_FEATURE = -1
MISSING = -1
"""The branch index of a missing value, which is divided among all branches."""
NO_BRANCH = -2
"""The branch index of a category that has no branch at the node, where the case stops."""


@dataclass(frozen=True)
class Question:
    """A split that the user specifies. With neither `threshold` nor `value`, it is the best split on `feature`."""

    feature: str
    threshold: float | None = None
    value: str | None = None  # the category that is split from all others


@dataclass(frozen=True, eq=False)
class NodeSplits(ArrayRecord):
    """One split for each node, as arrays of shape (nodes,). Branch 0 of a numeric split is "≤ threshold"."""

    feature: Ints  # the feature index; NO_FEATURE at a leaf
    n_branches: Ints
    threshold: Floats  # NaN for a categorical split
    below: Floats  # the largest training value at the node that is at most the threshold
    above: Floats  # the smallest training value at the node that exceeds the threshold
    default_branch: Ints  # the branch of a category with no route, or NO_BRANCH
    n_routes: Ints  # the number of the node's items in `Routes`

    @classmethod
    def make_leaves(cls, node_count: int) -> Self:
        """Build the splits of `node_count` leaves."""
        return cls(
            feature=np.full(node_count, NO_FEATURE),
            n_branches=np.full(node_count, 0),
            threshold=np.full(node_count, np.nan),
            below=np.full(node_count, np.nan),
            above=np.full(node_count, np.nan),
            default_branch=np.full(node_count, NO_BRANCH),
            n_routes=np.full(node_count, 0),
        )


@dataclass(frozen=True, eq=False)
class Routes(ArrayRecord):
    """The (category code, branch index) pairs of categorical splits, sorted by node and then by code."""

    category: Ints
    branch: Ints


@dataclass(frozen=True, eq=False)
class Splits:
    """The splits of a sequence of nodes, with the routes of the categorical ones."""

    by_node: NodeSplits
    routes: Routes

    @classmethod
    def make_leaves(cls, node_count: int) -> Self:
        """Build the splits of `node_count` leaves."""
        return cls(NodeSplits.make_leaves(node_count), Routes(np.zeros(0, dtype=int), np.zeros(0, dtype=int)))

    @classmethod
    def join(cls, records: list[Self]) -> Self:
        """Concatenate the nodes of `records`, in order."""
        if len(records) == 1:
            return records[0]
        by_node = NodeSplits.join([record.by_node for record in records])
        return cls(by_node, Routes.join([record.routes for record in records]))

    def take(self, nodes: Ints) -> Self:
        """Return the splits of `nodes`, in that order. The index −1 gives a leaf."""
        by_node, indices = NodeSplits.make_leaves(len(nodes)), find_indices(nodes >= 0)
        source_nodes = nodes[indices]
        for name, values in vars(by_node).items():
            values[indices] = getattr(self.by_node, name)[source_nodes]
        if not len(self.routes.branch):
            return type(self)(by_node, self.routes)
        has_routes = by_node.n_routes > 0
        route_segments = Segments(by_node.n_routes[has_routes])
        routes = self.routes.take(
            route_segments.repeat_per_segment(self._route_offsets[nodes[has_routes]]) + route_segments.offsets
        )
        return type(self)(by_node, routes)

    def slice_nodes(self, start: int, stop: int) -> Self:
        """Return the splits of the nodes from `start` up to but excluding `stop`, without copying."""
        routes = slice(self._route_offsets[start], self._route_offsets[stop - 1] + self.by_node.n_routes[stop - 1])
        return type(self)(self.by_node.take(slice(start, stop)), self.routes.take(routes))

    def get_routes(self, node: int) -> Routes:
        """Return the routes of the split at `node`, which are empty unless it is categorical."""
        start = self._route_offsets[node]
        return self.routes.take(slice(start, start + self.by_node.n_routes[node]))

    def find_branch_categories(self, node: int, branch: int) -> Ints:
        """Return the category codes that `node` routes to `branch`, ascending.

        A node may have thousands of routes, so this is a binary search.
        """
        keys, categories = self._routes_by_branch
        key = (int(node) << 32) + int(branch)
        return categories[keys.searchsorted(key) : keys.searchsorted(key, "right")]

    def route_rows(self, nodes: Ints, rows: Ints, matrix: Floats, are_complete: bool = False) -> Ints:
        """Return the branch index, MISSING or NO_BRANCH for row `rows[i]` at `nodes[i]`; `matrix` is (features, rows).

        `are_complete` promises that the rows have no missing values. A leaf has the feature −1 and so reads an
        unrelated value, which is never used as a category code. Its branch is 0, or MISSING if that value is NaN.
        """
        flat_indices = gather(self.by_node.feature * matrix.shape[1], nodes)
        flat_indices += rows
        values = matrix.take(flat_indices, mode="wrap")
        if not len(self.routes.branch):
            is_second_branch: Bools = values > gather(self.by_node.threshold, nodes)
            if are_complete:
                return is_second_branch.view(np.int8)
            branches = is_second_branch.astype(np.int64)
        else:
            minima, maxima, max_distances = self._first_branch_ranges
            branches = ((values < gather(minima, nodes)) | (values > gather(maxima, nodes))).astype(np.int64)
            indices = find_indices(np.abs(values - 0.5) > gather(max_distances, nodes))
            if len(indices):
                branches[indices] = self._route_categories(nodes[indices], values[indices].astype(np.int64))
        if not are_complete:
            branches[find_indices(np.isnan(values))] = MISSING
        return branches

    def _route_categories(self, nodes: Ints, categories: Ints) -> Ints:
        """Return the branch of `categories[i]` at `nodes[i]`, or the node's default branch if it has no route."""
        # If a node has a route for every category, the code is the route's offset. Only other nodes need a search.
        keys, last_index = _pack_route_keys(nodes, categories), len(self._route_keys) - 1
        route_indices = np.minimum(self._route_offsets.take(nodes) + categories, last_index)
        mismatched = np.flatnonzero(self._route_keys.take(route_indices) != keys)
        route_indices[mismatched] = np.minimum(self._route_keys.searchsorted(keys.take(mismatched)), last_index)
        branches: Ints = self.routes.branch.take(route_indices)
        unrouted = mismatched[self._route_keys.take(route_indices[mismatched]) != keys.take(mismatched)]
        branches[unrouted] = self.by_node.default_branch[nodes[unrouted]]
        return branches

    @cached_property
    def _first_branch_ranges(self) -> tuple[Floats, Floats, Floats]:
        """For each node, the least and the greatest value of the first branch, and where that range is not enough.

        A threshold, and one category against the rest, are ranges. So is a split of only the codes 0 and 1, for those
        codes. The routes must be searched if |value − 0.5| exceeds the third array: ∞, 0.5, or −1 for other splits.
        """
        by_node, routes = self.by_node, self.routes
        first, second = (np.minimum(self._route_offsets + offset, len(routes.branch) - 1) for offset in (0, 1))
        is_numeric, first_branch = by_node.n_routes == 0, routes.branch[first]
        is_one_against_rest = (by_node.n_routes == 1) & (first_branch == 0) & (by_node.default_branch == 1)
        is_binary = (
            (by_node.n_routes == 2) & (routes.category[second] == 1) & (first_branch + routes.branch[second] == 1)
        )
        codes = routes.category[first] + first_branch
        return (
            np.where(is_numeric, -np.inf, codes),
            np.where(is_numeric, by_node.threshold, codes),
            np.where(is_numeric | is_one_against_rest, np.inf, np.where(is_binary, 0.5, -1)),
        )

    @cached_property
    def _route_offsets(self) -> Ints:
        """The index in `routes` of each node's first route, shape (nodes,)."""
        return compute_start_offsets(self.by_node.n_routes)

    @cached_property
    def _routes_by_branch(self) -> tuple[Ints, Ints]:
        """The sorted (node, branch) keys of all routes, and the matching category codes."""
        keys = _pack_route_keys(self._route_keys >> 32, self.routes.branch)
        order = keys.argsort(kind="stable")
        return keys[order], self.routes.category[order]

    @cached_property
    def _route_keys(self) -> Ints:
        """The (node, category) key of each route, ascending."""
        route_counts = self.by_node.n_routes
        return _pack_route_keys(np.arange(len(route_counts)).repeat(route_counts), self.routes.category)


def _pack_route_keys(nodes: Ints, indices: Ints) -> Ints:
    """Pack each node and its category or branch index into one sortable integer."""
    return (nodes << 32) + indices


def divide_entries(first_children: Ints, child_counts: Ints, branch_fractions: Floats) -> tuple[Ints, Ints]:
    """Copy each entry with a missing value to all children of its node that have a positive branch fraction.

    The first two arguments have shape (entries,), and `branch_fractions` is indexed by child. Return the index of each
    copy's entry, ascending, and its child.
    """
    copies = Segments(child_counts)
    children = copies.expand_ranges(first_children)
    nonzero_copies = find_indices(branch_fractions[children] > 0)
    return copies.segment_ids[nonzero_copies], children[nonzero_copies]


@dataclass(frozen=True)
class Condition:
    """The test that a row must pass to take one branch, such as `age ≤ 30` or `colour ∈ {red, blue}`."""

    feature: str
    operator: str  # ≤ or > for numbers; =, ≠, ∈ or ∉ for categories
    values: tuple[str, ...]  # the categories, or the threshold as it is printed
    threshold: float = field(default=math.nan, compare=False)  # the threshold as a number; for dates, days since 1970

    @classmethod
    def from_categories(cls, feature: str, values: tuple[str, ...], negated: bool = False) -> Condition:
        """Build the condition that `feature` is one of `values` or, if `negated`, none of them."""
        operator, negated_operator = ("=", "≠") if len(values) == 1 else ("∈", "∉")
        return cls(feature, negated_operator if negated else operator, values)

    @property
    def is_negated(self) -> bool:
        return self.operator in "≠∉"

    @property
    def predicate(self) -> str:
        """The operator and the values without the feature, such as "≤ 30"."""
        joined_values = ", ".join(self.values)
        return f"{self.operator} {{{joined_values}}}" if self.operator in "∈∉" else f"{self.operator} {joined_values}"

    @property
    def branch_label(self) -> str:
        """The text on the branch in a drawing: `predicate` without a leading "= "."""
        return self.predicate.removeprefix("= ")

    def __str__(self) -> str:
        return f"{self.feature} {self.predicate}"


def build_branch_condition(schema: Schema, splits: Splits, node: int, branch: int) -> Condition:
    """Build the condition for taking `branch` of the split at `node`."""
    run_checkpoint()
    node_splits = splits.by_node
    feature = schema.features[node_splits.feature[node]]
    if schema.is_numeric(feature):
        threshold = float(node_splits.threshold[node])
        operator = "≤" if branch == 0 else ">"
        return Condition(feature, operator, (format_threshold(schema, feature, threshold),), threshold)
    is_default_branch = bool(
        node_splits.default_branch[node] != NO_BRANCH and branch == node_splits.default_branch[node]
    )
    codes = (
        splits.get_routes(node).category if is_default_branch else splits.find_branch_categories(node, branch)
    ).tolist()
    values = tuple(numbers.format_label(schema.categories[feature][code]) for code in codes)
    return Condition.from_categories(feature, values, negated=is_default_branch)


def format_threshold(schema: Schema, feature: str, threshold: float) -> str:
    """Format `threshold` as a date if `feature` is a date, and otherwise as text that parses to the same float."""
    return numbers.format_date(threshold) if feature in schema.date_columns else numbers.format_exact(threshold)
