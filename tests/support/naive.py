"""A slow reference implementation of what `dtree_core.textbook` omits: missing values, weights and limits.

It shares no code with the product.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

TIE_TOLERANCE = 1e-10


@dataclass
class Row:
    """A fraction of one training row, with its cell values by column name."""

    values: dict
    fraction: float = 1.0
    weight: float = 1.0

    @property
    def effective_weight(self):
        """The row's fraction times its sample weight."""
        return self.fraction * self.weight


@dataclass
class Node:
    rows: list
    feature: str | None = None
    test: object = None  # a threshold, a value against the rest, or None for one branch per value
    children: list = field(default_factory=list)

    @property
    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves] or [self]


def sum_weights(rows):
    return sum(row.effective_weight for row in rows)


def compute_entropy(weights):
    return -sum(w / sum(weights) * math.log2(w / sum(weights)) for w in weights if w > 0)


@dataclass
class NaiveBuilder:
    """A recursive tree builder. The last `n_targets` columns of `frame` are the targets."""

    frame: pd.DataFrame
    algorithm: str = "id3"
    criterion: str = "entropy"
    n_targets: int = 1
    max_depth: float = math.inf
    min_samples_leaf: float = 0
    min_samples_split: float = 0
    epsilon: float = 0
    sample_weight: list | None = None
    fractional_rows: str = "bounded"

    def __post_init__(self):
        self.features, self.targets = list(self.frame)[: -self.n_targets], list(self.frame)[-self.n_targets :]
        records = [{k: None if pd.isna(v) else v for k, v in r.items()} for r in self.frame.to_dict("records")]
        if self.fractional_rows == "bounded" and self.criterion == "squared_error":
            self.min_samples_leaf = self.min_samples_leaf or 1
        weights = [1] * len(records) if self.sample_weight is None else self.sample_weight
        self.rows = [Row(record, 1.0, weight) for record, weight in zip(records, weights, strict=True)]

    def compute_impurity(self, rows, criterion=None):
        """Compute the impurity of `rows`, averaged over the targets."""
        return (
            sum(self._compute_target_impurity(rows, target, criterion or self.criterion) for target in self.targets)
            / self.n_targets
        )

    def _compute_target_impurity(self, rows, target, criterion):
        if criterion == "squared_error":
            mean = sum(row.effective_weight * row.values[target] for row in rows) / sum_weights(rows)
            return sum(row.effective_weight * (row.values[target] - mean) ** 2 for row in rows) / sum_weights(rows)
        totals = defaultdict(float)
        for row in rows:
            totals[row.values[target]] += row.effective_weight / sum_weights(rows)
        shares = list(totals.values())
        return {"entropy": compute_entropy(shares), "gini": 1 - sum(p * p for p in shares), "error": 1 - max(shares)}[
            criterion
        ]

    def iter_candidate_tests(self, rows, feature):
        """Yield each candidate test on `feature` with the rows of its branches, omitting missing values."""
        known = [row for row in rows if row.values[feature] is not None]
        distinct_values = {row.values[feature] for row in known}
        if len(distinct_values) < 2:
            return
        if self.frame[feature].dtype.kind in "if":
            for low, high in itertools.pairwise(sorted(distinct_values)):
                yield (low + high) / 2, [[r for r in known if (r.values[feature] > low) == side] for side in (0, 1)]
            return
        values = [value for value in self.frame[feature].dropna().unique() if value in distinct_values]
        if self.algorithm != "cart":
            yield None, [[row for row in known if row.values[feature] == value] for value in values]
            return
        for value in values:
            yield value, [[r for r in known if (r.values[feature] != value) == side] for side in (0, 1)]

    def compute_gain(self, rows, branches):
        """Compute the impurity decrease of `branches`, scaled by the fraction of `rows` whose value is known."""
        known = [row for branch in branches for row in branch]
        branch_impurity = sum(
            sum_weights(branch) / sum_weights(known) * self.compute_impurity(branch) for branch in branches
        )
        return sum_weights(known) / sum_weights(rows) * (self.compute_impurity(known) - branch_impurity)

    def compute_split_info(self, rows, branches):
        """Compute the entropy of the branch weights, with the rows whose value is missing as one more branch."""
        return compute_entropy(
            [*map(sum_weights, branches), max(sum_weights(rows) - sum(map(sum_weights, branches)), 0)]
        )

    def distribute_missing_rows(self, rows, feature, branches):
        """Return `branches`, each with its fraction of the rows whose `feature` is missing."""
        unknown, known_weight = [row for row in rows if row.values[feature] is None], sum(map(sum_weights, branches))
        return [
            branch + [Row(r.values, r.fraction * sum_weights(branch) / known_weight, r.weight) for r in unknown]
            for branch in branches
        ]

    def find_best_splits(self, rows):
        """Return the best (score, test, branches) of each feature that has a valid test, by feature name."""
        tolerance, best_by_feature = self._compute_tie_tolerance(rows), {}
        for feature in self.features:
            best = None
            for test, branches in self.iter_candidate_tests(rows, feature):
                counts = [
                    sum(row.fraction for row in child)
                    for child in self.distribute_missing_rows(rows, feature, branches)
                ]
                gain = self.compute_gain(rows, branches)
                if min(counts) >= self.min_samples_leaf - 1e-9 and (best is None or gain > best[0] + tolerance):
                    best = max(gain, 0), test, branches
            if best:
                best_by_feature[feature] = (
                    best[0] / (self.compute_split_info(rows, best[2]) if self.algorithm == "c45" else 1),
                    *best[1:],
                )
        return best_by_feature

    def grow(self, rows=None, depth=0):
        """Grow the subtree for `rows`, or for all rows by default, and return its root."""
        rows = self.rows if rows is None else rows
        count, is_pure = (
            sum(row.fraction for row in rows),
            all(len({r.values[t] for r in rows}) == 1 for t in self.targets),
        )
        if is_pure or count <= 1 + TIE_TOLERANCE or depth >= self.max_depth or count < self.min_samples_split - 1e-9:
            return Node(rows)
        if self.fractional_rows == "bounded" and self.count_differing_rows(rows) < 1 - TIE_TOLERANCE:
            return Node(rows)
        best_feature, tolerance = None, self._compute_tie_tolerance(rows)
        best_splits = self.find_best_splits(rows)
        for feature in best_splits:
            if best_feature is None or best_splits[feature][0] > best_splits[best_feature][0] + tolerance:
                best_feature = feature
        if best_feature is None:
            return Node(rows)
        score, test, branches = best_splits[best_feature]
        if (score <= tolerance and self.algorithm != "cart") or score + tolerance < self.epsilon:
            return Node(rows)
        return Node(
            rows,
            best_feature,
            test,
            [self.grow(child, depth + 1) for child in self.distribute_missing_rows(rows, best_feature, branches)],
        )

    def count_differing_rows(self, rows):
        """Count the rows that are misclassified or, in regression, that differ from the most frequent value."""

        def count_mismatches(target_values):
            return sum(row.fraction for row in rows if [row.values[t] for t in self.targets] != target_values)

        if self.criterion == "squared_error":
            return min(count_mismatches([row.values[t] for t in self.targets]) for row in rows)
        return count_mismatches([self._find_majority_class(rows, target) for target in self.targets])

    def _find_majority_class(self, rows, target):
        totals = {
            value: sum_weights(r for r in rows if r.values[target] == value) for value in self.frame[target].unique()
        }
        return next(value for value, total in totals.items() if total >= max(totals.values()) * (1 - TIE_TOLERANCE))

    def _compute_tie_tolerance(self, rows):
        return TIE_TOLERANCE * (self.compute_impurity(rows) if self.criterion == "squared_error" else 1)


def list_all_prunings(tree, node=0):
    """List the leaf ids of every pruning of the `dtree_core` tree `tree` that is rooted at `node`."""
    subtrees_by_child = [list_all_prunings(tree, child) for child in tree.get_children(node)]
    return [[node]] + (
        [[leaf for branch in branches for leaf in branch] for branches in itertools.product(*subtrees_by_child)]
        if subtrees_by_child
        else []
    )
