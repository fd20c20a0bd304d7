"""Pruning that evaluates one node after another, and the record of its decisions for stepping through them.

In subtree raising, a node takes over the split and the children of a descendant. `split_source` (nodes,) gives, for
each node of the grown tree, the node whose split it now has, or −1 for a leaf.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dtree_core.arrays import TIE_TOLERANCE, ArrayRecord, Bools, Floats, Ints, SeedArray, Segments
from dtree_core.data.schema import Schema
from dtree_core.errors import DataError, check_choice, check_number, check_options, check_type
from dtree_core.growth.builder import Level, assemble_trees
from dtree_core.growth.level.frontier import SampleAssignments
from dtree_core.growth.partition import partition_rows
from dtree_core.model.prediction import Cases, convert_cases_to_frame
from dtree_core.model.splits import Splits
from dtree_core.model.statistics import NodeStatistics
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.training import StopReason
from dtree_core.model.tree import Tree


@dataclass(frozen=True, eq=False)
class RoutedLevel:
    """One level of nodes with the rows that reach them after raising. The other fields are indexed like `nodes`."""

    nodes: Ints
    entries: SampleAssignments
    statistics: NodeStatistics
    share: Floats
    splits: Splits
    keys: SeedArray


def route_rows(tree: Tree, split_source: Ints, nodes: Ints, entries: SampleAssignments) -> Iterator[RoutedLevel]:
    """Route `entries` down from `nodes` and yield each level, recomputing the branch fractions for missing values."""
    statistics, share = entries.compute_node_statistics(tree.config, len(nodes)), np.ones(len(nodes))
    while True:
        splits = tree.splits.take(split_source[nodes])
        # A raised split keeps its seed.
        keys = tree.node_seeds[np.where(split_source[nodes] >= 0, split_source[nodes], nodes)]
        yield RoutedLevel(nodes, entries, statistics, share, splits, keys)
        if not splits.by_node.n_branches.any():
            return
        entries, statistics, share = partition_rows(tree.config, entries, splits, keys)
        nodes, _ = find_children(tree, split_source, nodes[split_source[nodes] >= 0])


def find_children(tree: Tree, split_source: Ints, inner_nodes: Ints) -> tuple[Ints, Segments]:
    """Return the concatenated children of `inner_nodes`, and one segment of them for each parent."""
    sibling_groups = Segments(tree.splits.by_node.n_branches[split_source[inner_nodes]])
    return sibling_groups.repeat_per_segment(
        tree.first_child[split_source[inner_nodes]]
    ) + sibling_groups.offsets, sibling_groups


def build_raised_tree(tree: Tree, split_source: Ints) -> tuple[Tree, Ints]:
    """Return the renumbered tree that `split_source` describes, and the id in `tree` of each of its nodes."""
    levels, original_ids = [], []
    for level in route_rows(
        tree, split_source, np.zeros(1, dtype=np.int64), SampleAssignments.from_root_rows([tree.config])
    ):
        nodes = level.nodes
        stop_reasons = np.where(split_source[nodes] >= 0, StopReason.NONE, StopReason.PRUNED)
        is_unchanged = ~tree.is_inner[nodes] & (level.statistics.weight == tree.statistics.weight[nodes])
        stop_reasons[is_unchanged] = tree.stop_reasons[nodes[is_unchanged]]
        levels.append(Level(level.statistics, level.splits, stop_reasons, level.share, level.keys))
        original_ids.append(nodes)
    return assemble_trees([tree.config], Level.join(levels))[0], np.concatenate(original_ids)


class Action(IntEnum):
    KEEP = 0
    CUT = 1
    COLLAPSE = 2  # cut, because the subtree makes no fewer training errors than a leaf
    RAISE = 3  # replace the node by its heaviest child


@dataclass(frozen=True, eq=False)
class PruningDecisions(ArrayRecord):
    """The errors and the action at each evaluated node, in order of evaluation. Each array has shape (decisions,)."""

    node: Ints
    leaf_error: Floats
    subtree_error: Floats
    branch_error: Floats  # with the heaviest child raised; NaN where raising was not evaluated
    action: Ints
    raised_child: Ints  # the child that replaces the node; −1 unless the action is RAISE

    @classmethod
    def from_errors(cls, node: Ints, leaf_error: Floats, subtree_error: Floats, action: Ints) -> Self:
        """Build the decisions of a method that has no subtree raising."""
        return cls(node, leaf_error, subtree_error, np.full(len(node), np.nan), action, np.full(len(node), -1))


@dataclass(frozen=True)
class PruningParameter:
    """An option of a pruning method: a bounded number, or a boolean if `default` is one."""

    name: str
    default: float
    minimum: float = 0
    maximum: float = math.inf
    slider_values: tuple[float, ...] = ()

    @property
    def is_boolean(self) -> bool:
        return isinstance(self.default, bool)

    def check(self, value: Any) -> float:
        """Return `value` if it is valid for this parameter; otherwise raise `DataError`."""
        if self.is_boolean:
            return check_choice(self.name, value, (False, True))
        return check_number(self.name, value, self.minimum, self.maximum)


@dataclass(frozen=True)
class ReviewMethod:
    """A pruning method that evaluates one node after another."""

    name: str
    evaluate_nodes: Callable[..., PruningDecisions]
    """Called with the tree, the validation rows if `needs_validation`, and each parameter as a keyword."""
    parameters: tuple[PruningParameter, ...] = ()
    needs_validation: bool = False
    needs_classes: bool = False
    """Whether it takes only trees with one categorical target."""
    is_top_down: bool = False
    """Whether this is pre-pruning, whose steps add splits instead of removing them."""

    def supports_schema(self, schema: Schema) -> bool:
        """Return False if the method `needs_classes` and `schema` has a numeric target or several targets."""
        return not self.needs_classes or not (schema.is_regression or len(schema.targets) > 1)

    def check_schema(self, schema: Schema) -> None:
        """Raise `DataError` unless the method supports the targets of `schema`."""
        if not self.supports_schema(schema):
            raise DataError("needs_classes" if schema.is_regression else "needs_one_target", column=schema.targets[0])

    def review(self, tree: Tree, validation: Cases | None = None, **options: Any) -> Review:
        """Validate the arguments, prune `tree`, and return the record of the decisions."""
        check_type("tree", tree, Tree)
        parameter_names = [parameter.name for parameter in self.parameters]
        check_options(
            self.name, options, ["validation", *parameter_names] if self.needs_validation else parameter_names
        )
        self.check_schema(tree.schema)
        if self.needs_validation and validation is None:
            raise DataError("needs_validation", method=self.name)
        values = {
            parameter.name: parameter.check(options.get(parameter.name, parameter.default))
            for parameter in self.parameters
        }
        validation_rows = (
            convert_cases_to_frame(validation) if validation is not None and self.needs_validation else None
        )
        arguments = (tree, validation_rows) if self.needs_validation else (tree,)
        return Review(tree, self.evaluate_nodes(*arguments, **values), self, values, validation_rows)

    def prune(self, tree: Tree, **options: Any) -> Tree:
        return self.review(tree, **options).tree


@dataclass(frozen=True, eq=False)
class Stage:
    """A range of positions whose trees are all subtrees of one tree. Position k is the state before decision k."""

    positions: range
    subtrees: Subtrees
    subtree_indices: Ints  # (positions,): indices into `subtrees`
    nodes: Ints  # (positions,): the evaluated node's id in this stage's tree; −1 after the last decision


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """The result of `review_pruning`: a decision for each evaluated node, in order.

    `tree` is the pruned tree, and `before(k)` the tree before decision k.
    """

    unpruned_tree: Tree
    decisions: PruningDecisions
    method: ReviewMethod
    parameters: Mapping[str, float]
    validation: pd.DataFrame | None

    def __repr__(self) -> str:
        return f"<Review by {self.method.name}: {len(self)} verdicts>"

    def __len__(self) -> int:
        return len(self.decisions.node)

    @cached_property
    def tree(self) -> Tree:
        """The pruned tree."""
        return self.before(len(self))

    def before(self, position: int) -> Tree:
        """Return the tree before the decision at `position`. At `len(self)` it is the pruned tree."""
        stage = self.build_stage(position)
        return stage.subtrees.build_subtree(int(stage.subtree_indices[position - stage.positions.start]))

    def build_stage(self, position: int) -> Stage:
        """Build the stage that contains `position`. Raise DataError unless it is an integer from 0 to `len(self)`."""
        check_number("position", position, minimum=0, maximum=len(self), is_integer=True)
        decisions = self.decisions
        if self.method.is_top_down:
            subtrees = Subtrees.from_growth_order(
                self.unpruned_tree.collapse_nodes(decisions.node[decisions.action == Action.CUT]), decisions.node
            )
            return Stage(range(len(self) + 1), subtrees, np.arange(len(self), -1, -1), np.append(decisions.node, -1))

        # Subtree raising builds a new tree, so it ends a stage.
        raise_positions = np.flatnonzero(decisions.action == Action.RAISE)
        first = int(raise_positions[raise_positions < position].max(initial=-1)) + 1
        last = int(raise_positions[raise_positions >= position].min(initial=len(self)))
        tree, renumber = self._build_stage_tree(first)
        stage_decisions = decisions.take(slice(first, last))
        cut_offsets = np.flatnonzero(stage_decisions.action != Action.KEEP)
        collapse_step = np.full(len(tree.parent), last - first + 1)
        collapse_step[renumber(stage_decisions.node[cut_offsets])] = cut_offsets + 1
        nodes = np.append(renumber(decisions.node[first : last + 1]), -1)[: last - first + 1]
        subtrees = Subtrees.from_collapse_steps(tree, collapse_step, last - first + 1)
        return Stage(range(first, last + 1), subtrees, np.arange(len(subtrees)), nodes)

    def _build_stage_tree(self, first: int) -> tuple[Tree, Callable[[Ints], Ints]]:
        """Return the tree before decision `first`, and a function that maps ids in `unpruned_tree` to its ids."""
        if not first:
            return self.unpruned_tree, lambda nodes: nodes
        split_source = np.where(self.unpruned_tree.is_inner, np.arange(len(self.unpruned_tree.parent)), -1)
        earlier_decisions = self.decisions.take(slice(first))
        changes = earlier_decisions.take(earlier_decisions.action != Action.KEEP)
        for node, raised_child in zip(changes.node.tolist(), changes.raised_child.tolist(), strict=True):
            split_source[node] = split_source[raised_child] if raised_child >= 0 else -1
        tree, original_ids = build_raised_tree(self.unpruned_tree, split_source)
        new_ids = np.full(len(split_source), -1)
        new_ids[original_ids] = np.arange(len(original_ids))
        return tree, lambda nodes: new_ids[nodes]


def evaluate_bottom_up(
    tree: Tree, leaf_error: Floats, terminal_error: Floats | None = None, cut_on_tie: bool = False
) -> PruningDecisions:
    """Decide for each inner node, deepest level first, whether to replace its subtree with a leaf.

    `leaf_error` (nodes,) is each node's error as a leaf. A subtree's error is the sum of its children's errors after
    pruning, plus `terminal_error` (nodes,), the error on cases that stop at the inner node itself.
    """
    subtree_error = np.zeros(len(leaf_error)) if terminal_error is None else terminal_error.copy()
    decisions = []
    for level in reversed(tree.levels):
        is_inner, level_leaf_error, level_subtree_error = (
            tree.is_inner[level],
            leaf_error[level],
            subtree_error[level].copy(),
        )
        is_cut = (
            ~is_less(level_subtree_error, level_leaf_error)
            if cut_on_tie
            else is_less(level_leaf_error, level_subtree_error)
        )
        np.add.at(
            subtree_error,
            tree.parent[level],
            np.where(is_inner & ~is_cut, level_subtree_error, level_leaf_error) * tree.is_present[level],
        )
        level_decisions = PruningDecisions.from_errors(
            np.arange(level.start, level.stop),
            level_leaf_error,
            level_subtree_error,
            np.where(is_cut, Action.CUT, Action.KEEP),
        )
        decisions.append(level_decisions.take(is_inner))
    return PruningDecisions.join(decisions)


def is_less(errors: Floats, reference: Floats) -> Bools:
    """Return where `errors` is below `reference` by more than the relative tie tolerance."""
    return errors < reference * (1 - TIE_TOLERANCE)
