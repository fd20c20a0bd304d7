"""A tree as if-then rules, one for each leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import Floats, Ints
from dtree_core.data.schema import Schema
from dtree_core.errors import check_type
from dtree_core.model.prediction import Cases, convert_cases_to_frame
from dtree_core.model.splits import Condition
from dtree_core.model.traversal import order_depth_first
from dtree_core.model.tree import Tree, condition

_MergedConditions = dict[tuple[str, str], Condition]
"""Conditions by (feature, operator). The operator is empty for a categorical feature."""


@dataclass(frozen=True)
class Rule:
    """The conditions that lead to one leaf, and its prediction."""

    leaf: int
    conditions: tuple[Condition, ...]  # at most one per categorical feature, and two bounds per numeric one
    outcome: str
    row_count: float
    coverage: float  # the leaf's share of the training weight
    accuracy: float  # the share of the leaf's weight that has its class; NaN for numbers and for an empty leaf

    @property
    def clauses(self) -> list[str]:
        """The conditions as text, one string for each feature. The two bounds of an interval are one clause."""
        return format_clauses(self.conditions)

    def __str__(self) -> str:
        return f"IF {' AND '.join(self.clauses) or 'TRUE'} THEN {self.outcome}"


def to_rules(tree: Tree) -> list[Rule]:
    """Turn each leaf into an if-then rule.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    list of Rule
        From left to right. Each has `conditions`, `outcome`, `coverage` and `accuracy`.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> print(dt.to_rules(tree)[-1])
    IF owns_house = yes THEN yes
    """
    check_type("tree", tree, Tree)
    statistics, schema = tree.statistics, tree.schema
    accuracy = np.full(len(tree.parent), np.nan)
    if not schema.is_regression:
        majority_probability = np.take_along_axis(tree.estimate, tree.majority, axis=1).mean(axis=1)
        accuracy = np.where(statistics.weight > 0, majority_probability, np.nan)
    rules = []
    merged: dict[int, _MergedConditions] = {}
    for node in order_depth_first(tree).tolist():
        conditions = _merge_condition(merged[int(tree.parent[node])], condition(tree, node)) if node else {}
        if tree.is_inner[node]:
            merged[node] = conditions
        else:
            rows, coverage = float(statistics.count[node]), float(statistics.weight[node] / statistics.weight[0])
            rules.append(
                Rule(
                    node, tuple(conditions.values()), tree.node(node).prediction, rows, coverage, float(accuracy[node])
                )
            )
    return rules


def merge_path_conditions(tree: Tree, node: int) -> list[Condition]:
    """Return the conditions from the root to `node`, merged to one per categorical feature or numeric bound."""
    return list(reduce(_merge_condition, tree.node(node).conditions, _MergedConditions()).values())


def format_clauses(merged: Sequence[Condition]) -> list[str]:
    """Format the `merged` conditions, writing the two bounds of an interval as one clause."""
    by_feature: dict[str, dict[str, Condition]] = {}
    for clause in merged:
        by_feature.setdefault(clause.feature, {})[clause.operator] = clause
    return [
        f"{by_operator['>'].values[0]} < {by_operator['≤']}" if len(by_operator) == 2 else str(*by_operator.values())
        for by_operator in by_feature.values()
    ]


def match_rules(rules: Sequence[Rule], schema: Schema, cases: Cases) -> tuple[Ints, Ints]:
    """Match `cases` against `rules` without using the tree.

    Return two arrays of shape (cases,): the number of matching rules, and the index of the last one, or −1.
    """
    frame = convert_cases_to_frame(cases)
    features = list(dict.fromkeys(clause.feature for rule in rules for clause in rule.conditions))
    columns = {
        name: _EncodedColumn(schema, name, values)
        for name, values in zip(features, schema.encode(frame, features), strict=True)
    }
    match_count, last_match = np.zeros(len(frame), dtype=np.int64), np.full(len(frame), -1)
    all_cases = _CaseGroup(np.arange(len(frame)))
    # Consecutive rules share a prefix of conditions, so the cases that match each prefix are kept.
    prefix_stack: list[tuple[Condition, _CaseGroup]] = []
    for rule_index, rule in enumerate(rules):
        group = all_cases
        for depth, clause in enumerate(rule.conditions):
            if depth >= len(prefix_stack) or prefix_stack[depth][0] != clause:
                prefix_stack[depth:] = [(clause, _CaseGroup(group.select_matching(clause, columns[clause.feature])))]
            group = prefix_stack[depth][1]
        match_count[group.cases] += 1
        last_match[group.cases] = rule_index
    return match_count, last_match


class _EncodedColumn:
    """One feature's encoded values for all cases, and the code of each category label."""

    def __init__(self, schema: Schema, name: str, values: Floats) -> None:
        self.values = values
        self.code_by_label = {
            numbers.format_label(value): code for code, value in enumerate(schema.categories.get(name, ()))
        }


class _CaseGroup:
    """A set of case indices, sorted once per categorical feature so that each equality test is a binary search."""

    def __init__(self, cases: Ints) -> None:
        self.cases = cases
        self._sorted_by_feature: dict[str, tuple[Ints, Floats]] = {}

    def select_matching(self, clause: Condition, column: _EncodedColumn) -> Ints:
        """Return the indices of the cases that satisfy `clause`. A missing value satisfies no condition."""
        if clause.operator == "=":
            if clause.feature not in self._sorted_by_feature:
                sorted_cases = self.cases[column.values[self.cases].argsort()]
                self._sorted_by_feature[clause.feature] = sorted_cases, column.values[sorted_cases]
            cases, values = self._sorted_by_feature[clause.feature]
            code = column.code_by_label.get(clause.values[0], np.inf)
            return cases[values.searchsorted(float(code)) : values.searchsorted(float(code), "right")]
        values = column.values[self.cases]
        if clause.operator in "≤>":
            return self.cases[values <= clause.threshold if clause.operator == "≤" else values > clause.threshold]
        codes = [column.code_by_label[value] for value in clause.values if value in column.code_by_label]
        matching: Ints = self.cases[(np.isin(values, codes) != clause.is_negated) & ~np.isnan(values)]
        return matching


def _merge_condition(earlier: _MergedConditions, new: Condition) -> _MergedConditions:
    """Return `earlier` with `new` added, intersected with any earlier condition that has the same key."""
    key = new.feature, new.operator if new.operator in "≤>" else ""
    return earlier | {key: _intersect_conditions(earlier[key], new) if key in earlier else new}


def _intersect_conditions(old: Condition, new: Condition) -> Condition:
    """Return the one condition that is equivalent to `old` and `new` together."""
    if new.operator in "≤>":
        return (min if new.operator == "≤" else max)(old, new, key=lambda bound: bound.threshold)
    if old.is_negated and new.is_negated:
        return Condition.from_categories(new.feature, old.values + new.values, negated=True)
    listed, other = (new, old) if old.is_negated else (old, new)
    return Condition.from_categories(
        new.feature, tuple(v for v in listed.values if (v in other.values) != other.is_negated)
    )
