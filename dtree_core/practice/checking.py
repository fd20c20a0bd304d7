"""Compare the tree that a student's program gave with the algorithm's."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.arrays import TIE_TOLERANCE, Ints
from dtree_core.data.dataset import Dataset, normalize_column_dtype
from dtree_core.errors import DataError, check_type
from dtree_core.explanation.node import NodeExplanation, explain
from dtree_core.growth.builder import grow
from dtree_core.io.loading import coerce_to_dataset
from dtree_core.model.node import Node
from dtree_core.model.splits import MISSING, NO_BRANCH, Question
from dtree_core.model.training import StopReason
from dtree_core.model.tree import Tree
from dtree_core.pruning.error_based import collapse
from dtree_core.pruning.methods import prune

from .bug_simulation import find_reproducing_bugs
from .student_tree import (
    MISSING_CATEGORY,
    StudentNode,
    TableMatcher,
    build_drawable_tree,
    compute_rounding_error,
    label_numeric_values,
)
from .tree_parsing import parse_tree

type _BranchPath = tuple[int, ...]

_MEAN_RELATIVE_TOLERANCE = 1e-3
_SPLIT_MISTAKES = ("other_feature", "other_threshold", "no_such_split")


@dataclass(frozen=True, eq=False, repr=False)
class TreeCheck:
    """The result of `check_tree`.

    `expected` is the algorithm's tree, with the student's choices wherever they tie with its own; `ties` has those
    nodes. `node` is its first node that differs, `difference` says how, and `answer` is what the student has there.
    `bugs` has the code of each simulated bug that reproduces the student's whole tree.
    `given` is the student's tree as it was pasted, for drawing; `given_node` is the id of `node` in it.
    """

    expected: Tree
    given: Tree
    ties: Sequence[int]
    node: int | None = None
    difference: str | None = None
    answer: str = ""
    missing_is_a_value: bool = False  # as the student's program has it
    bugs: tuple[str, ...] = ()
    given_node: int | None = None

    @property
    def is_right(self) -> bool:
        return self.node is None

    @property
    def mistake(self) -> str | None:
        """The first of `bugs`, or else `difference`."""
        return self.bugs[0] if self.bugs else self.difference

    def __repr__(self) -> str:
        return f"<TreeCheck: {'right' if self.is_right else f'{self.mistake} at node {self.node}'}>"


def check_tree(data: Dataset | pd.DataFrame, tree: Any, algorithm: str = "id3", **options: Any) -> TreeCheck:
    """Check a tree that another program gave. Any valid choice among ties is accepted.

    Parameters
    ----------
    data : Dataset or DataFrame
    tree : dict or str
        `{feature: {branch: subtree}}`, its text in Python or JSON, or indented text such as `to_text` writes, with up
        to 500 nodes. docs/teaching.md lists every accepted form. Numbers with a branch each count as categories.
    algorithm : str
    **options
        Those of `grow`.

    Returns
    -------
    TreeCheck
        `is_right`; otherwise the first `node` that differs, and the `mistake`. A tree that cannot be read raises
        `DataError`, and is never judged wrong.

    Examples
    --------
    >>> dt.check_tree(dt.load("datasets/loan-en.csv"), {"owns_house": {"no": "no", "yes": "yes"}})
    <TreeCheck: stopped_early at node 1>
    """
    data = coerce_to_dataset(data, None)
    check_type("algorithm", algorithm, str)
    matcher, failures = TableMatcher(data), []
    for root in parse_tree(tree, matcher):
        comparisons = _compare_interpretations(matcher, root, algorithm, options)
        primary = next(comparisons)
        success = primary if primary.is_match else next((other for other in comparisons if other.is_match), None)
        if success:
            return success.build_result()
        failures.append(primary)
    return max(failures, key=lambda comparison: comparison.matched_count).build_result()


def _compare_interpretations(
    matcher: TableMatcher, root: StudentNode, algorithm: str, options: dict[str, Any]
) -> Iterator[_Comparison]:
    """Yield a comparison of `root` for each way in which its program may have read the table, the most likely first.

    These vary in whether numbers and missing values are categories, and in whether the tree is pruned. Raise DataError
    if `root` splits one numeric feature both by threshold and by value.
    """
    data, splits = matcher.data, [node for node in root if node.branches]
    with_thresholds = {node.label for node in splits if node.threshold is not None}
    with_values = {node.label for node in splits if node.threshold is None and data.is_numeric(node.label)}
    if conflicts := with_thresholds & with_values:
        raise DataError("tree_mixed_feature", column=min(conflicts))
    # The tree does not show whether a numeric feature that it never uses was read as numbers or as categories.
    unthresholded = set(data.numeric_features) - with_thresholds
    integral = {name for name in unthresholded if not np.nansum(data.matrix[data.features.index(name)] % 1)}
    categorical_sets = [with_values, with_values | integral, unthresholded]
    if with_values and not with_thresholds:
        categorical_sets.reverse()
    has_missing_branch = any(
        MISSING_CATEGORY in branch.values and branch.is_recognized and data.frame[node.label].hasnans
        for node in splits
        for branch in node.branches
    )
    for categorical in dict.fromkeys(map(frozenset, categorical_sets)):
        typed = _convert_to_categories(data, categorical)
        variants = [] if has_missing_branch else [typed]
        filled = _fill_missing_categories(typed)
        for variant in variants if filled is typed else [*variants, filled]:
            grown = grow(variant, algorithm, **options)
            yield _Comparison(matcher, root, grown, variant is not typed).compare_levels(options)
            if method := grown.algorithm.pruning:  # Weka prints the tree collapsed, or also pruned.
                for smaller in (collapse(grown), prune(grown, method)):
                    yield _Comparison(matcher, root, smaller, variant is not typed).compare_levels(None)


def _convert_to_categories(data: Dataset, features: frozenset[str]) -> Dataset:
    """Return `data` with each of the numeric `features` converted to one category per distinct value."""
    columns = {}
    for name in features:
        values = pd.Series(data.matrix[data.features.index(name)], data.frame.index)
        columns[name] = normalize_column_dtype(values.map(label_numeric_values(data, name)).astype(object))
    return replace(data, frame=data.frame.assign(**columns)) if columns else data


def _fill_missing_categories(data: Dataset) -> Dataset:
    """Return a copy of `data` with `MISSING_CATEGORY` for missing categories, or `data` itself if it has none."""
    names = [name for name in data.features if not data.is_numeric(name) and data.frame[name].hasnans]
    columns = {name: normalize_column_dtype(data.frame[name].astype(object).fillna(MISSING_CATEGORY)) for name in names}
    return replace(data, frame=data.frame.assign(**columns)) if columns else data


@dataclass(frozen=True)
class _NodePair:
    """A node of the expected tree, and the student's node there; None if the student has no such branch."""

    expected_path: _BranchPath
    student_path: _BranchPath
    student: StudentNode | None


@dataclass(frozen=True)
class _NodeResult:
    difference: str | None = None
    answer: str = ""
    is_tie: bool = False
    edit: Question | None = None  # the student's split, if it ties with the algorithm's
    student_branches: dict[int, int] = field(default_factory=dict)  # by the index of each expected branch with rows
    error: DataError | None = None  # set if the node could not be judged


@dataclass
class _Comparison:
    """A breadth-first comparison of `root` with `expected`, up to the first difference."""

    matcher: TableMatcher
    root: StudentNode
    expected: Tree
    missing_is_a_value: bool
    tie_paths: list[_BranchPath] = field(default_factory=list)
    matched_count: int = 0
    failure: tuple[_NodePair, _NodeResult] | None = None

    @property
    def is_match(self) -> bool:
        return self.failure is None

    def compare_levels(self, options: dict[str, Any] | None) -> _Comparison:
        """Compare level by level, record the ties and the first failure in place, and return `self`.

        `expected` is regrown with `options` to follow tied splits; None rejects such splits.
        """
        edits: dict[_BranchPath, Question | None] = {}
        level = [_NodePair((), (), self.root)]
        while level and self.is_match:
            next_level: list[_NodePair] = []
            edit_count = len(edits)
            for pair in level:
                explanation = explain(self.expected, self.expected.follow(pair.expected_path).id)
                pair = _skip_trivial_splits(explanation, pair)
                node_result = _evaluate_node(explanation, pair.student, self.matcher)
                if node_result.difference or node_result.error or (node_result.edit and options is None):
                    self.failure = pair, node_result
                    break
                self.matched_count += 1
                self.tie_paths += [pair.expected_path] * node_result.is_tie
                if node_result.edit:
                    edits[pair.expected_path] = node_result.edit
                next_level += _build_child_pairs(pair, node_result.student_branches)
            if options is not None and len(edits) > edit_count:
                self.expected = grow(self.expected.data, self.expected.algorithm.name, edits=edits, **options)
            level = next_level
        return self

    def build_result(self) -> TreeCheck:
        """Return the `TreeCheck`, with simulated bugs for a wrong split. Raise the DataError of an undecidable node."""
        expected = self.expected
        if self.failure and self.failure[1].error:
            raise self.failure[1].error
        given = build_drawable_tree(self.root, expected.config)
        ties = [expected.follow(path).id for path in self.tie_paths]
        result = TreeCheck(expected, given, ties, missing_is_a_value=self.missing_is_a_value)
        if not self.failure:
            return result
        pair, node_result = self.failure
        is_simulated = node_result.difference in _SPLIT_MISTAKES and not expected.is_weighted
        return replace(
            result,
            node=expected.follow(pair.expected_path).id,
            difference=node_result.difference,
            answer=node_result.answer,
            bugs=find_reproducing_bugs(expected.data, self.root, expected.algorithm) if is_simulated else (),
            given_node=given.follow(pair.student_path).id,
        )


def _build_child_pairs(pair: _NodePair, student_branches: dict[int, int]) -> Iterator[_NodePair]:
    """Yield a pair for each (expected branch index, student's branch index or NO_BRANCH) in `student_branches`."""
    for expected_index, student_index in sorted(student_branches.items()):
        expected_path = (*pair.expected_path, expected_index)
        if pair.student is None or student_index == NO_BRANCH:
            yield _NodePair(expected_path, pair.student_path, None)
        else:
            child = pair.student.branches[student_index].child
            yield _NodePair(expected_path, (*pair.student_path, student_index), child)


def _is_split_optional(explanation: NodeExplanation) -> bool:
    """Return whether no split has any gain at an impure node. Correct programs differ on whether to stop there."""
    config = explanation.tree.config
    if explanation.feature is not None:
        return explanation.work(explanation.feature).gain <= explanation.tolerance
    has_no_gain = explanation.reason in (StopReason.NO_GAIN.code, StopReason.ONE_VALUE.code)
    return has_no_gain and not (config.limits.epsilon or config.algorithm.min_cases)


def _skip_trivial_splits(explanation: NodeExplanation, pair: _NodePair) -> _NodePair:
    """Descend past the student's splits that send all rows down one branch, at a node where no split has any gain.

    A program that stops only when no feature is left makes these for rows that differ only in their class.
    """
    while pair.student and pair.student.branches and explanation.reason and _is_split_optional(explanation):
        routes = pair.student.route_rows(explanation.tree.data, explanation.rows)
        used_branches = np.unique(routes[routes != MISSING]).tolist()
        if len(used_branches) != 1 or used_branches == [NO_BRANCH]:
            break
        (index,) = used_branches
        pair = _NodePair(pair.expected_path, (*pair.student_path, index), pair.student.branches[index].child)
    return pair


def _evaluate_node(explanation: NodeExplanation, student: StudentNode | None, matcher: TableMatcher) -> _NodeResult:
    """Compare `student` with the explained node: whether it stops, its prediction or split, and its empty branches.

    A `student` of None is a missing branch. An undecidable node gives a result with `error` set; it is not raised.
    """
    node = explanation.tree.node(explanation.node)
    if student is None:
        return _NodeResult("missing_branch")
    if node.is_leaf == bool(student.branches) and not _is_split_optional(explanation):
        return _NodeResult("did_not_stop" if node.is_leaf else "stopped_early", student.label)
    if not student.branches:
        return _evaluate_leaf(node, student)

    node_result = _evaluate_split(explanation, student)
    if node_result.difference and student.threshold is not None and student.label in explanation.tied:
        best = explanation.work(student.label).branches[0].threshold
        if abs(best - student.threshold) <= student.threshold_rounding:
            node_result = _evaluate_split(explanation, replace(student, threshold=best))

    unrecognized = next((branch for branch in student.branches if not branch.is_recognized), None)
    if unrecognized and (student.route_rows(node.tree.data, explanation.rows) == NO_BRANCH).any():
        # The label may be the program's own spelling of the value that has no branch, so the node cannot be judged.
        path = " › ".join([*map(str, node.conditions), student.label])
        return _NodeResult(error=matcher.build_branch_error(student.label, unrecognized.label, path))
    if node_result.difference or node_result.error:
        return node_result
    for index, branch in enumerate(student.branches):
        if index in node_result.student_branches.values():
            continue
        if not branch.is_recognized:
            return _NodeResult("unknown_branch", branch.label)
        # A leaf such as None says that the branch has no rows.
        if branch.child.branches or (branch.child.prediction and _evaluate_leaf(node, branch.child).difference):
            return _NodeResult("empty_branch", branch.label)
    return node_result


def _evaluate_leaf(node: Node, leaf: StudentNode) -> _NodeResult:
    """Compare `leaf` with the prediction of `node`, accepting a tied majority class or a rounded mean."""
    if not leaf.prediction:
        return _NodeResult("unknown_class", leaf.label)
    schema = node.tree.schema
    if schema.is_regression:
        tolerance = max(TIE_TOLERANCE, compute_rounding_error(leaf.label, min_decimals=2))
        is_close = all(
            math.isclose(given, mean, rel_tol=_MEAN_RELATIVE_TOLERANCE, abs_tol=tolerance)
            for given, mean in zip(leaf.prediction, node.estimate.tolist(), strict=True)
        )
        return _NodeResult() if is_close else _NodeResult("wrong_mean", leaf.label)
    classes = list(map(int, leaf.prediction))
    if classes == node.tree.majority[node.id].tolist():
        return _NodeResult()
    maxima = np.array([node.estimate[part].max() for part in schema.class_slices])
    is_tie = bool((node.estimate[classes] >= maxima * (1 - TIE_TOLERANCE)).all())
    return _NodeResult(is_tie=True) if is_tie else _NodeResult("wrong_majority", leaf.label)


def _evaluate_split(explanation: NodeExplanation, student: StudentNode) -> _NodeResult:
    """Evaluate a split by how it partitions the node's rows, whatever the spelling and the order of its branches.

    A different split that ties with the best is accepted, and returned as `edit`.
    """
    tree, rows, feature = explanation.tree, explanation.rows, student.label
    routes = student.route_rows(tree.data, rows)
    if feature == explanation.feature:
        expected_routes = tree.splits.route_rows(np.full(len(rows), explanation.node), rows, tree.data.matrix)
        if branches := _match_partitions(expected_routes, routes):
            return _NodeResult(student_branches=branches)

    question, branches = _build_question(explanation, student, routes), None
    with suppress(DataError):  # The question does not divide the rows.
        calculation = explanation.work(feature, question.threshold, question.value)
        branches = _match_partitions(calculation.branch_of_row, routes)
    is_two_groups = tree.algorithm.categories == "subset" and len(np.unique(routes[routes >= 0])) == 2
    if not branches and not is_two_groups:
        return _NodeResult("no_such_split", feature)
    if feature not in explanation.tied:
        return _NodeResult("other_feature", feature)
    if not branches:  # A `Question` cannot express this grouping, so the tree cannot be regrown with it.
        return _NodeResult(error=DataError("tree_grouping", column=feature))
    shortfall = explanation.work(feature).gain - calculation.gain
    if abs(shortfall) > explanation.tolerance:  # A greater gain than the best means that a limit excludes the split.
        return _NodeResult("other_threshold" if shortfall > 0 else "no_such_split", feature)
    return _NodeResult(is_tie=True, edit=question, student_branches=branches)


def _build_question(explanation: NodeExplanation, student: StudentNode, routes: Ints) -> Question:
    """Express the student's split as a `Question`. A binary categorical split uses its first single-category branch."""
    data, feature = explanation.tree.data, student.label
    if student.threshold is not None or explanation.tree.algorithm.categories == "each":
        return Question(feature, student.threshold)
    codes = data.matrix[data.features.index(feature), explanation.rows]
    for index in range(len(student.branches)):
        if len(branch_codes := np.unique(codes[routes == index])) == 1:
            return Question(feature, value=numbers.format_label(data.categories[feature][int(branch_codes[0])]))
    return Question(feature)


def _match_partitions(expected_routes: Ints, student_routes: Ints) -> dict[int, int] | None:
    """Map each expected branch with rows to the student's branch with the same rows, or to NO_BRANCH.

    Return None if the two arrays group the rows differently.
    """
    is_known = student_routes != MISSING
    pairs = np.unique(np.stack([expected_routes[is_known], student_routes[is_known]]), axis=1).T.tolist()
    branches = dict(pairs)
    present = [index for index in branches.values() if index != NO_BRANCH]
    return branches if len(branches) == len(pairs) and len(set(present)) == len(present) else None
