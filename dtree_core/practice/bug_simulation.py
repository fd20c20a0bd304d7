"""Find the common programming bugs that produce exactly a student's tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dtree_core.arrays import TIE_TOLERANCE, Floats, Ints, divide_or_zero
from dtree_core.checkpoints import run_checkpoint
from dtree_core.data.dataset import Dataset
from dtree_core.information import compute_entropies, compute_gini_indices, normalize_weights
from dtree_core.model.training import Algorithm

from .student_tree import StudentNode


@dataclass(frozen=True)
class _Program:
    """The choices of a simple recursive tree builder."""

    impurity: Callable[[Floats], Floats]
    uses_gain_ratio: bool
    is_multiway: bool  # whether each category gets a branch
    minimizes_score: bool = False
    scores_all_rows: bool = False


def find_reproducing_bugs(data: Dataset, root: StudentNode, algorithm: Algorithm) -> tuple[str, ...]:
    """Return the code of each bug with which `algorithm` can give the whole of `root`, under some choice among ties.

    Return () if the simulation gives `root` without a bug, and for regression, several targets and missing values,
    which are not simulated.
    """
    impurity = algorithm.criterion.compute_impurity
    if not impurity or len(data.targets) > 1 or np.isnan(data.matrix).any():
        return ()
    correct = _Program(impurity, algorithm.uses_gain_ratio, algorithm.categories == "each")
    programs = {
        "gain_for_ratio": replace(correct, uses_gain_ratio=False),
        "ratio_for_gain": replace(correct, impurity=compute_entropies, uses_gain_ratio=True),
        "least_gain": replace(correct, minimizes_score=True),
        "whole_table_gain": replace(correct, scores_all_rows=True),
        "multiway_gini": _Program(compute_gini_indices, uses_gain_ratio=False, is_multiway=True),
    }
    if not correct.is_multiway:
        del programs["ratio_for_gain"]
    if _can_build_subtree(correct, data, root, np.arange(len(data)), frozenset()):
        return ()  # The difference comes from an option or a refinement that is not simulated.
    return tuple(
        code
        for code, program in programs.items()
        if program != correct and _can_build_subtree(program, data, root, np.arange(len(data)), frozenset())
    )


def _can_build_subtree(program: _Program, data: Dataset, node: StudentNode, rows: Ints, used: frozenset[str]) -> bool:
    """Return whether `program` can build `node` on `rows`. `used` has the features that it may not split on again."""
    run_checkpoint()
    class_counts = np.bincount(data.outcomes[0, rows], minlength=len(data.classes))
    is_pure = np.count_nonzero(class_counts) == 1
    is_majority = bool(node.prediction) and class_counts[int(node.prediction[0])] == class_counts.max()
    if is_pure:
        return is_majority
    scored_rows = np.arange(len(data)) if program.scores_all_rows else rows
    scores = {name: _score_feature(program, data, name, scored_rows) for name in data.features if name not in used}
    if not node.branches:
        return is_majority and all(gain <= TIE_TOLERANCE for gain, _, _ in scores.values())
    routes = node.route_rows(data, rows)
    if node.label not in scores or (routes < 0).any() or not _has_best_score(program, node.label, scores):
        return False
    is_multiway = program.is_multiway and node.threshold is None
    if is_multiway:
        if len(np.unique(routes)) != len(np.unique(data.matrix[data.features.index(node.label), rows])):
            return False
    else:
        scored_routes = node.route_rows(data, scored_rows)
        if len(node.branches) != 2 or (scored_routes < 0).any():
            return False
        gain = _compute_gains(program, _count_classes(data, scored_rows, scored_routes)[None])[0]
        if abs(gain - scores[node.label][0]) > TIE_TOLERANCE:
            return False
    used |= {node.label} if is_multiway or program.scores_all_rows else set()
    return all(
        _can_build_subtree(program, data, branch.child, rows[routes == index], used)
        if (routes == index).any()
        else branch.is_recognized and not branch.child.branches
        for index, branch in enumerate(node.branches)
    )


def _has_best_score(program: _Program, feature: str, scores: dict[str, tuple[float, float, bool]]) -> bool:
    """Return whether `feature` has or ties for the best of `scores`, which are results of `_score_feature`.

    A program may or may not skip features that have one value at the node, so either is accepted.
    """
    sign, (_, feature_score, divides_rows) = -1 if program.minimizes_score else 1, scores[feature]
    other_scores = (score for _, score, other_divides in scores.values() if other_divides or not divides_rows)
    return all(sign * feature_score >= sign * score - TIE_TOLERANCE for score in other_scores)


def _score_feature(program: _Program, data: Dataset, feature: str, rows: Ints) -> tuple[float, float, bool]:
    """Return the gain and the score of the feature's best split, and whether it has several values in `rows`."""
    value_indices = np.unique(data.matrix[data.features.index(feature), rows], return_inverse=True)[1]
    by_value = _count_classes(data, rows, value_indices)
    if len(by_value) == 1:
        return 0.0, 0.0, False
    if program.is_multiway and not data.is_numeric(feature):
        tables = by_value[None]
    else:
        left = by_value.cumsum(axis=0)[:-1] if data.is_numeric(feature) else by_value
        tables = np.stack([left, by_value.sum(axis=0) - left], axis=1)
    gains = _compute_gains(program, tables)
    scores = divide_or_zero(gains, compute_entropies(tables.sum(axis=2))) if program.uses_gain_ratio else gains
    best = gains.argmin() if program.minimizes_score else gains.argmax()
    return float(gains[best]), float(scores[best]), True


def _count_classes(data: Dataset, rows: Ints, groups: Ints) -> Floats:
    """Return row counts of shape (groups, classes)."""
    counts = np.zeros((int(groups.max()) + 1, len(data.classes)))
    np.add.at(counts, (groups, data.outcomes[0, rows]), 1)
    return counts


def _compute_gains(program: _Program, tables: Floats) -> Floats:
    """Return the impurity decrease of each split. `tables` has shape (splits, branches, classes)."""
    after = (normalize_weights(tables.sum(axis=2)) * program.impurity(tables)).sum(axis=1)
    gains: Floats = program.impurity(tables.sum(axis=1)) - after
    return gains
