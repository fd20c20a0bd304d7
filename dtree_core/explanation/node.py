"""Explain a node by replay: route its training rows again and repeat the search, keeping every candidate."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import TIE_TOLERANCE, Floats, Ints, Segments
from dtree_core.errors import DataError, check_choice, check_type
from dtree_core.growth.edits import build_manual_split
from dtree_core.growth.level.frontier import Frontier, SampleAssignments
from dtree_core.growth.partition import count_differing_rows, route_missing_values
from dtree_core.growth.search.splitter import Splitter
from dtree_core.growth.selection import SplitSelection, find_many_valued_features, select_splits
from dtree_core.growth.thresholds import place_thresholds
from dtree_core.model.splits import MISSING, Question, format_threshold
from dtree_core.model.training import StopReason
from dtree_core.model.tree import Tree

from .calculation import SplitCalculation


def route_training_rows(tree: Tree, nodes: Iterable[int]) -> dict[int, SampleAssignments]:
    """Return the training rows, with their fractions, that reach each of `nodes`."""
    requested_nodes = set(nodes)
    path_nodes = {ancestor for node in requested_nodes for ancestor in tree.find_path(node)}
    entries_by_node, stack = {}, [(0, SampleAssignments.from_root_rows([tree.config]))]
    while stack:
        node, entries = stack.pop()
        if node in requested_nodes:
            entries_by_node[node] = entries
        if not (children := [child for child in tree.get_children(node) if child in path_nodes]):
            continue
        splits = tree.splits.slice_nodes(node, node + 1)
        branch = splits.route_rows(entries.nodes, entries.rows, tree.data.matrix)
        if (branch == MISSING).any():
            node_seeds = tree.node_seeds[node : node + 1]
            route_missing_values(tree.config, entries, branch, Segments(splits.by_node.n_branches), node_seeds)
        for child in children:
            fraction = np.where(
                branch == MISSING, tree.branch_fractions[child], branch == child - tree.first_child[node]
            )
            stack.append(
                (child, SampleAssignments(entries.rows, entries.fractions * fraction, entries.nodes).take(fraction > 0))
            )
    return entries_by_node


def list_threshold_splits(frontier: Frontier, feature: int) -> pd.DataFrame:
    """Return the allowed thresholds in ascending order, with the adjacent values and the gain before any penalty."""
    *adjacent_ranks, gains = Splitter(frontier).list_binary_splits(feature)
    features = np.full(len(gains), feature)
    below, above = frontier.config.data.ranks.get_values(features, np.array(adjacent_ranks))
    thresholds = place_thresholds(frontier.config, features, below, above)
    return pd.DataFrame({"threshold": thresholds, "below": below, "above": above, "gain": gains})


def list_category_splits(frontier: Frontier, feature: int) -> pd.DataFrame:
    """Return the value and the gain of each allowed one-against-the-rest split "A = a"."""
    data = frontier.config.data
    ranks, _, gains = Splitter(frontier).list_binary_splits(feature)
    categories, codes = data.categories[data.features[feature]], data.ranks.get_values(np.array([feature]), ranks)
    return pd.DataFrame({"value": [numbers.format_label(categories[int(code)]) for code in codes], "gain": gains})


_CANDIDATE_COLUMNS = ("threshold", "gain", "split_info", "gain_ratio", "penalty", "n_cuts", "obstacle", "many_valued")


def explain(tree: Tree, node: int = 0) -> NodeExplanation:
    """Explain the choice that was made at one node.

    Parameters
    ----------
    tree : Tree
        It must have its training data.
    node : int
        The id of the node. The root is 0.

    Returns
    -------
    NodeExplanation
        `candidates` has the best split of each feature, and `work(feature)` has its arithmetic.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.explain(tree).candidates["gain"].round(3).tolist()
    [0.083, 0.324, 0.42, 0.363]
    """
    check_type("tree", tree, Tree)
    entries = route_training_rows(tree, [tree.check_node(node)])[node]
    return NodeExplanation(tree, int(node), entries.rows, entries.fractions)


@dataclass(frozen=True, eq=False, repr=False)
class NodeExplanation:
    """The result of `explain`: the rows at a node, each feature's best split there, and the choice among them."""

    tree: Tree
    node: int
    rows: Ints  # row indices in `tree.data`
    share: Floats  # the fraction of each row that reaches the node, times its bootstrap count in a forest

    def __repr__(self) -> str:
        return f"<NodeExplanation at node {self.node}: {self.feature or self.reason}>"

    def _repr_html_(self) -> str:
        from dtree_core.render.notebook import render_explanation

        return render_explanation(self)

    @property
    def feature(self) -> str | None:
        """The feature that the node splits on; None at a leaf."""
        return self.tree.node(self.node).feature

    @property
    def reason(self) -> str | None:
        """Why the node is a leaf, as the code of a `StopReason`."""
        return self.tree.node(self.node).stop_reason

    @property
    def is_edited(self) -> bool:
        """Whether the node's split, or its being a leaf, was chosen manually."""
        return int(self.tree.node_seeds[self.node]) in self.tree.config.edits

    @property
    def edit(self) -> Question | None:
        """The manually chosen split at this node, if any."""
        return self.tree.config.edits.get(int(self.tree.node_seeds[self.node]))

    @property
    def weights(self) -> Floats:
        """The weight of each of `rows` at this node."""
        return self.tree.config.compute_entry_weights(self.rows, self.share)

    @property
    def is_search_restricted(self) -> bool:
        """Whether a leaf size limit or random sampling excludes splits that might have had a gain."""
        config = self.tree.config
        min_leaf_size = config.limits.has_leaf_limits or config.algorithm.min_cases
        return bool(min_leaf_size or config.draws_features or config.algorithm.splitter == "random")

    @property
    def question(self) -> Question | None:
        """The node's split if it is numeric or manual, since those may differ from the feature's best; else None."""
        if self.feature is None:
            return None
        threshold = self.tree.node(self.node).threshold
        return self.edit if threshold is None else Question(self.feature, threshold)

    @property
    def impurity(self) -> float:
        return self.tree.node(self.node).impurity

    @property
    def differing_row_count(self) -> float:
        """The number of rows that a leaf here misclassifies or, in regression, that differ from the mode."""
        return float(count_differing_rows(self.tree.config, self._frontier.assignments, self._frontier.statistics)[0])

    @property
    def score_name(self) -> str:
        """The column of `candidates` by which the algorithm chooses."""
        return "gain_ratio" if self.tree.config.algorithm.uses_gain_ratio else "gain"

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """The best split of each feature. `obstacle` is the code of the rule that excludes it, or empty."""
        if not len(self.rows):
            return pd.DataFrame(columns=list(_CANDIDATE_COLUMNS), index=pd.Index([], name="feature"))
        return pd.DataFrame(self._candidate_columns, pd.Index(self.tree.data.features, name="feature"))

    def get_candidate_value(self, feature: str, column: str) -> Any:
        """Return `candidates.loc[feature, column]` without the overhead of pandas indexing."""
        return self._candidate_columns[column][self._get_feature_index(feature)]

    @cached_property
    def _candidate_columns(self) -> dict[str, Any]:
        splitter, config = self._splitter, self.tree.config
        thresholds, ranks = np.full(len(config.data.features), np.nan), config.data.ranks
        features = np.flatnonzero(ranks.is_numeric & splitter.has_binary_split[:, 0])
        below, above = ranks.get_values(features, splitter.adjacent_ranks[:, features, 0])
        thresholds[features] = place_thresholds(config, features, below, above, splitter.drawn_threshold[features, 0])
        columns = (
            thresholds,
            splitter.gain[:, 0],
            splitter.split_info[:, 0],
            splitter.gain_ratio[:, 0],
            splitter.penalty[:, 0],
            splitter.threshold_count[:, 0],
            [StopReason(code).code if code else "" for code in self._choice.exclusion_reasons[:, 0]],
            find_many_valued_features(config) & config.algorithm.needs_average_gain,
        )
        return dict(zip(_CANDIDATE_COLUMNS, columns, strict=True))

    @cached_property
    def tied(self) -> tuple[str, ...]:
        """The features with the best score, the algorithm's choice first; empty if none has a valid split."""
        if not len(self.rows) or self._choice.score.max() == -np.inf:
            return ()
        score, best = self._choice.score[:, 0], int(self._choice.best_features[0])
        tied_indices = [
            feature for feature in self.tree.config.tie_break_order if score[feature] >= score[best] - self.tolerance
        ]
        return tuple(self.tree.data.features[feature] for feature in dict.fromkeys([best, *tied_indices]))

    @property
    def best_feature(self) -> str | None:
        """The feature that the search ranks first, even if a stopping criterion or an edit overrides it."""
        return self.tied[0] if self.tied else None

    @property
    def tolerance(self) -> float:
        """Scores closer than this are tied."""
        return float(self._frontier.tolerance[0])

    @property
    def average_gain(self) -> float:
        """The minimum gain that the full C4.5 requires of a split; NaN for other algorithms."""
        return np.nan if self._choice.average_gain is None else float(self._choice.average_gain[0])

    @property
    def has_tied_classes(self) -> bool:
        """Whether several classes tie for the majority, so that class order decides the prediction."""
        data, estimate = self.tree.data, self.tree.estimate[self.node]
        class_slices = () if data.is_regression else data.class_slices
        return any(
            (estimate[class_slice] >= estimate[class_slice].max() * (1 - TIE_TOLERANCE)).sum() > 1
            for class_slice in class_slices
        )

    def work(self, feature: str, threshold: float | None = None, value: str | None = None) -> SplitCalculation:
        """Return the calculation of the best split of `feature`, or of its split at `threshold` or on `value`.

        Raise DataError if `feature` is unknown or the split does not separate the node's rows.
        """
        feature_index = self._get_feature_index(feature)
        splitter = self._splitter
        splits = build_manual_split(splitter, Question(feature, threshold, value))
        threshold_count, penalty = splitter.threshold_count[feature_index, 0], splitter.penalty[feature_index, 0]
        return SplitCalculation.from_split(self._frontier, splits, int(threshold_count), float(penalty))

    def alternatives(self, feature: str) -> pd.DataFrame:
        """Return the gain of each allowed threshold of a numeric `feature`, or of each category against the rest.

        The columns are `threshold`, `below`, `above` and `gain`, before any penalty; or `value` and `gain`.
        """
        list_splits = list_threshold_splits if self.tree.data.is_numeric(feature) else list_category_splits
        return list_splits(self._frontier, self._get_feature_index(feature))

    def format_threshold(self, feature: str) -> str:
        """Format the best threshold of the numeric `feature`; return an empty string if it has none."""
        threshold = float(self.get_candidate_value(feature, "threshold"))
        return "" if np.isnan(threshold) else format_threshold(self.tree.data, feature, threshold)

    def _get_feature_index(self, feature: str) -> int:
        """Return the index of `feature`. Raise `DataError` if it is unknown or the node has no rows."""
        features = self.tree.data.features
        index = features.index(check_choice("feature", feature, features))
        if not len(self.rows):
            raise DataError("bad_edit", column=feature)
        return index

    @cached_property
    def _frontier(self) -> Frontier:
        """A frontier that contains only this node."""
        tree, node_slice = self.tree, slice(self.node, self.node + 1)
        entries = SampleAssignments(self.rows, self.share, np.zeros(len(self.rows), dtype=np.int64))
        statistics, is_open = tree.statistics.take(node_slice), np.ones(1, dtype=bool)
        is_constant = np.zeros((len(tree.data.features), 1), dtype=bool)
        return Frontier.from_assignments(
            tree.config, entries, statistics, tree.node_seeds[node_slice], is_open, is_constant
        )

    @cached_property
    def _splitter(self) -> Splitter:
        """The search at this node, with every feature searched."""
        splitter = Splitter(self._frontier, is_replay=True)
        splitter.search(np.True_)
        return splitter

    @cached_property
    def _choice(self) -> SplitSelection:
        return select_splits(self._splitter)
