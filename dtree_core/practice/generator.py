"""Generate exercises, with one builder for each topic and the wrong answers that common mistakes produce.

A builder returns None if its table gives a trivial or ambiguous exercise, and `make_exercise` then samples again.
Released exercises depend on the order of every random draw.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtree_core.arrays import TIE_TOLERANCE
from dtree_core.data.dataset import Dataset
from dtree_core.errors import DataError, check_choice, check_number
from dtree_core.evaluation.scores import evaluate
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import NodeExplanation, explain
from dtree_core.growth.builder import grow
from dtree_core.growth.forests import grow_forest
from dtree_core.model.prediction import trace
from dtree_core.model.traversal import order_depth_first
from dtree_core.model.tree import Tree
from dtree_core.pruning.methods import pruning_path

from .exercise import LEVELS, ROUNDING_TOLERANCE, ChoicePart, Exercise, NumberPart, Option, Story, generate_table

WrongAnswers = tuple[tuple[str, float], ...]
"""(mistake code, resulting value) pairs."""


def list_logarithm_mistakes(answer: float) -> WrongAnswers:
    """Return the mistakes that scale `answer`, a sum of p·log p terms: a wrong base or a lost minus sign."""
    return ("natural_log", answer * math.log(2)), ("common_log", answer * math.log10(2)), ("minus_sign", -answer)


def compute_unweighted_impurity(calculation: SplitCalculation) -> float:
    """Return the mean impurity of the branches, without weighting them by their row counts."""
    return float(calculation.parts.impurity.mean())


def list_conditional_entropy_mistakes(
    calculation: SplitCalculation, parent_calculation: SplitCalculation | None
) -> WrongAnswers:
    """Return the mistakes in H(D|A). `parent_calculation` is for the same feature at the parent node, if any."""
    wrong_answers = (
        *list_logarithm_mistakes(calculation.after),
        ("unweighted", compute_unweighted_impurity(calculation)),
        ("gain_for_conditional", calculation.gain),
    )
    return (*wrong_answers, ("parent_rows", parent_calculation.after)) if parent_calculation else wrong_answers


def list_gain_mistakes(
    calculation: SplitCalculation, parent_calculation: SplitCalculation | None = None
) -> WrongAnswers:
    """Return the mistakes in the gain. `parent_calculation` is for the same feature at the parent node, if any."""
    wrong_answers = (
        *list_logarithm_mistakes(calculation.gain),
        ("unweighted", calculation.before - compute_unweighted_impurity(calculation)),
        ("conditional_for_gain", calculation.after),
    )
    if not parent_calculation:
        return wrong_answers
    return (
        *wrong_answers,
        ("parent_rows", parent_calculation.gain),
        ("parent_rows", parent_calculation.before - calculation.after),
    )


def list_gain_ratio_mistakes(
    calculation: SplitCalculation, parent_calculation: SplitCalculation | None
) -> WrongAnswers:
    """Return the mistakes in the gain ratio. `parent_calculation` is for the same feature at the parent, if any."""
    wrong_answers = (
        ("entropy_denominator", calculation.gain / calculation.before),
        ("unweighted", (calculation.before - compute_unweighted_impurity(calculation)) / calculation.split_info),
        ("conditional_for_gain", calculation.after / calculation.split_info),
        ("minus_sign", -calculation.gain_ratio),
    )
    return (*wrong_answers, ("parent_rows", parent_calculation.gain_ratio)) if parent_calculation else wrong_answers


MIN_SCORE_MARGIN = 0.02
"""The minimum difference between the best score or probability and the second best."""
_MIN_GAIN, _MIN_CHILD_ROW_COUNT, _MAX_NODE_COUNT = 0.05, 5, 16
_MIN_TEST_ROW_COUNT, _FOREST_SIZE = 3, 3


@dataclass(frozen=True, eq=False)
class ExerciseContext:
    """The inputs of an exercise builder."""

    data: Dataset
    level: int
    rng: np.random.Generator
    allows_ties: bool  # True for a user's table, which cannot be resampled; the tie-breaking rule then applies.

    def choose_item[Item](self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def has_clear_winner(self, scores: pd.Series[float]) -> bool:
        """Return whether rounding by hand cannot change which score is highest. Exact ties need `allows_ties`."""
        margins = (scores.max() - scores).sort_values().iloc[1:]
        if self.allows_ties:
            return not margins.between(TIE_TOLERANCE, ROUNDING_TOLERANCE).any()
        return bool((margins >= MIN_SCORE_MARGIN).all())


def _build_entropy_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the entropy of an impure node. Return None if there is none, or if its entropy is exactly 1 bit."""
    explanation = _choose_impure_node(context, min_child_level=2)
    if explanation is None or abs(explanation.impurity - 1) < TIE_TOLERANCE:
        return None
    parent_mistakes = (("parent_rows", explain(explanation.tree).impurity),) if explanation.node else ()
    part = NumberPart(
        "entropy",
        explanation.node,
        explanation.impurity,
        list_logarithm_mistakes(explanation.impurity) + parent_mistakes,
    )
    return Exercise("entropy", explanation.tree, (part,), explanation.node)


def _build_gain_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the conditional entropy and the information gain of one feature."""
    if not (split := _choose_informative_split(context)):
        return None
    explanation, calculation, parent_calculation = split
    parts = (
        NumberPart(
            "conditional",
            explanation.node,
            calculation.after,
            list_conditional_entropy_mistakes(calculation, parent_calculation),
        ),
        NumberPart("gain", explanation.node, calculation.gain, list_gain_mistakes(calculation, parent_calculation)),
    )
    return Exercise("gain", explanation.tree, parts, explanation.node, calculation.feature)


def _build_gain_ratio_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the split information and the gain ratio of one feature."""
    if not (split := _choose_informative_split(context)):
        return None
    explanation, calculation, parent_calculation = split
    if abs(calculation.split_info - calculation.before) < TIE_TOLERANCE:
        return None
    wrong_answers = (
        *list_logarithm_mistakes(calculation.split_info),
        ("entropy_denominator", calculation.before),
    )
    parts = (
        NumberPart("split_info", explanation.node, calculation.split_info, wrong_answers),
        NumberPart(
            "gain_ratio",
            explanation.node,
            calculation.gain_ratio,
            list_gain_ratio_mistakes(calculation, parent_calculation),
            _compute_ratio_tolerance(calculation),
        ),
    )
    return Exercise("gain_ratio", explanation.tree, parts, explanation.node, calculation.feature)


def _build_gini_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the Gini impurity of the root and the Gini index of one binary split."""
    explanation = explain(grow(context.data, "cart", max_depth=0))
    if not (features := _list_usable_features(explanation)):
        return None
    feature = context.choose_item(features)
    value = (
        None
        if context.data.is_numeric(feature)
        else context.choose_item(explanation.alternatives(feature)["value"].tolist())
    )
    calculation = explanation.work(feature, value=value)
    if calculation.after < TIE_TOLERANCE or calculation.gain < _MIN_GAIN / 2:
        return None
    wrong_answers = (
        ("unweighted", compute_unweighted_impurity(calculation)),
        ("no_complement", 1 - calculation.after),
        ("fall_for_index", calculation.gain),
    )
    parts = (
        NumberPart("gini", 0, calculation.before, (("no_complement", 1 - calculation.before),)),
        NumberPart("gini_index", 0, calculation.after, wrong_answers),
    )
    return Exercise("gini", explanation.tree, parts, feature=feature, value=value)


def _build_threshold_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the best threshold of a numeric feature and its gain."""
    explanation = explain(grow(context.data, "id3", max_depth=0))
    features = [feature for feature in _list_usable_features(explanation) if context.data.is_numeric(feature)]
    if not features:
        return None
    feature = context.choose_item(features)
    thresholds, calculation = explanation.alternatives(feature), explanation.work(feature)
    if (
        len(thresholds) < 3
        or calculation.after < TIE_TOLERANCE
        or calculation.gain < _MIN_GAIN
        or not context.has_clear_winner(thresholds["gain"])
    ):
        return None
    best = thresholds[thresholds["threshold"] == calculation.branches[0].threshold].iloc[0]
    parts = (
        NumberPart("threshold", 0, float(best["threshold"]), interval=(float(best["below"]), float(best["above"]))),
        NumberPart("best_gain", 0, calculation.gain, list_gain_mistakes(calculation)),
    )
    return Exercise("threshold", explanation.tree, parts, feature=feature)


def _build_root_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the root's feature and its score: the gain ratio at level 3, otherwise the gain."""
    explanation = explain(grow(context.data, "c45" if context.level == 3 else "id3", max_depth=1))
    if (
        not explanation.feature
        or len(_list_usable_features(explanation)) < 2
        or not context.has_clear_winner(_get_feature_scores(explanation))
    ):
        return None
    calculation = explanation.work(explanation.feature)
    features = tuple(Option("feature", name) for name in context.data.features)
    if calculation.after < TIE_TOLERANCE and not context.allows_ties:
        return None
    gains = explanation.candidates.loc[_list_usable_features(explanation), "gain"]
    wrong_answers = [("conditional_for_gain", Option("feature", str(gains.idxmin())))]
    score = NumberPart("best_gain", 0, calculation.gain, list_gain_mistakes(calculation))
    if explanation.score_name == "gain_ratio":
        wrong_answers = [("gain_for_ratio", Option("feature", str(gains.idxmax())))]
        score = NumberPart(
            "best_ratio",
            0,
            calculation.gain_ratio,
            list_gain_ratio_mistakes(calculation, None),
            _compute_ratio_tolerance(calculation),
        )
    choice = ChoicePart(
        "root", 0, Option("feature", explanation.feature), features, _add_tied_options(explanation, wrong_answers)
    )
    return Exercise("root", explanation.tree, (choice, score), feature=explanation.feature)


def _build_tree_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the feature or class at every node of the ID3 tree, in depth-first order."""
    data, tree = context.data, grow(context.data, "id3")
    if tree.n_nodes > _MAX_NODE_COUNT or tree.depth < (1 if context.allows_ties else 2):
        return None
    options = (*(Option("feature", name) for name in data.features), *(Option("class", name) for name in data.classes))
    explanations, parts = {}, []
    for node in order_depth_first(tree).tolist():
        explanation = explanations[node] = explain(tree, node)
        if explanation.feature is None:
            if explanation.reason != "pure" and not context.allows_ties:
                return None
            parts.append(
                ChoicePart(
                    "node", node, Option("class", tree.node(node).prediction), options, _add_tied_options(explanation)
                )
            )
            continue
        if not context.has_clear_winner(_get_feature_scores(explanation)):
            return None
        wrong_answers: tuple[tuple[str, Option], ...] = ()
        if node:
            parent_candidates = explanations[int(tree.parent[node])].candidates
            parent_gains = parent_candidates.loc[_list_usable_features(explanation), "gain"]
            wrong_answers = (("parent_rows", Option("feature", str(parent_gains.idxmax()))),)
        parts.append(
            ChoicePart(
                "node",
                node,
                Option("feature", explanation.feature),
                options,
                _add_tied_options(explanation, wrong_answers),
            )
        )
    return Exercise("tree", tree, tuple(parts))


def _add_tied_options(
    explanation: NodeExplanation, wrong_answers: Sequence[tuple[str, Option]] = ()
) -> tuple[tuple[str, Option], ...]:
    """Return (code, option) for each option that loses only by tie-breaking, then `wrong_answers` for the others."""
    if explanation.feature:
        code, tied = "tied_feature", [Option("feature", name) for name in explanation.tied[1:]]
    else:
        probabilities = explanation.tree.estimate[explanation.node]
        tied_class_indices = np.flatnonzero(probabilities >= probabilities.max() * (1 - TIE_TOLERANCE))[1:]
        code = "tied_class"
        tied = [Option("class", explanation.tree.data.classes[class_index]) for class_index in tied_class_indices]
    return (
        *((code, option) for option in tied),
        *(wrong_answer for wrong_answer in wrong_answers if wrong_answer[1] not in tied),
    )


def _build_pruning_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the cost before and after pruning a node whose children are all leaves, and whether to prune it."""
    tree = grow(context.data, "id3", max_depth=1 if context.level == 1 else 2)
    prunable_nodes = np.flatnonzero(tree.is_inner & (tree.sum_over_children(tree.is_inner.astype(float)) == 0)).tolist()
    if not prunable_nodes or (context.level > 1 and tree.depth < 2 and not context.allows_ties):
        return None
    node = context.choose_item(prunable_nodes)
    break_even = pruning_path(tree).compare_node(node, 0).break_even_alpha
    alpha = max(0.5, round(2 * break_even * context.choose_item([0.5, 0.7, 1.4, 2])) / 2)
    before = _build_cost_part("cost_before", tree, node, alpha)
    after = _build_cost_part("cost_after", tree.collapse_nodes(np.array([node])), node, alpha)
    if abs(before.answer - after.answer) < 10 * before.tolerance:
        return None
    options = Option("decision", "keep"), Option("decision", "prune")
    wrong_answers = tuple(
        (code, options[cost_after <= cost_before])
        for (code, cost_before), (_, cost_after) in zip(before.slips, after.slips, strict=True)
    )
    decision = ChoicePart("prune", node, options[after.answer <= before.answer], options, wrong_answers)
    return Exercise("pruning", tree, (before, after, decision), node, alpha=alpha)


def _build_cost_part(code: str, tree: Tree, node: int, alpha: float) -> NumberPart:
    """Ask for the cost of `tree`: the sum over leaves of weight times entropy, plus `alpha` per leaf."""
    entropy, weight = tree.statistics.impurity[tree.is_leaf], tree.statistics.weight[tree.is_leaf]
    leaf_cost, penalty = float(weight @ entropy), alpha * tree.n_leaves
    wrong_answers = (
        ("no_row_counts", float(entropy.sum()) + penalty),
        ("nodes_for_leaves", leaf_cost + alpha * tree.n_nodes),
        ("natural_log", leaf_cost * math.log(2) + penalty),
        ("minus_sign", penalty - leaf_cost),
    )
    return NumberPart(code, node, leaf_cost + penalty, wrong_answers, ROUNDING_TOLERANCE * float(weight.sum()) / 2)


def _build_classification_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the class of one case. At level 3 it lacks the root's feature, and its probability is asked too."""
    data, tree = context.data, grow(context.data, "id3")
    if not tree.depth or tree.n_nodes > _MAX_NODE_COUNT:
        return None
    case: dict[str, object] = {name: context.choose_item(data.frame[name].tolist()) for name in data.features}
    if context.level == 3:
        case[data.features[tree.splits.by_node.feature[0]]] = None
    case_trace = trace(tree, pd.DataFrame([case]))
    ends, probabilities = case_trace.ends, np.sort(case_trace.estimate)
    if (
        len(case_trace.unseen)
        or probabilities[-1] - probabilities[-2] < MIN_SCORE_MARGIN
        or len(case_trace.visits.node) < min(3, tree.depth + 1)
    ):
        return None
    options = tuple(Option("class", name) for name in data.classes)
    parts: tuple[NumberPart | ChoicePart, ...] = (
        ChoicePart("class", 0, options[case_trace.estimate.argmax()], options),
    )
    if context.level == 3:
        if probabilities[-1] > 1 - TIE_TOLERANCE:
            return None
        unweighted_probability = float(tree.estimate[ends.node, 0].mean())
        parts = (
            NumberPart("probability", 0, float(case_trace.estimate[0]), (("unweighted", unweighted_probability),)),
            *parts,
        )
    return Exercise("classify", tree, parts, case=case)


def _build_error_rate_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for the training error and the test error.

    The tree is shallow, so that it has training errors. On a generated table the test error is the higher one.
    """
    data, depth = context.data, 1 if context.level == 1 else 2
    is_test = context.rng.permutation(len(data)) < _MIN_TEST_ROW_COUNT + context.rng.integers(context.level + 2)
    if (~is_test).sum() < _MIN_TEST_ROW_COUNT:
        return None
    tree, test_rows = grow(data.take(~is_test), "id3", max_depth=depth), data.frame[is_test]
    traces = (trace(tree, test_rows.iloc[[row]]) for row in range(len(test_rows)))
    if not tree.depth or tree.n_nodes > _MAX_NODE_COUNT or any(len(case_trace.unseen) for case_trace in traces):
        return None
    training_error, test_error = (evaluate(tree, rows).error for rows in (tree.data.frame, test_rows))
    if not (0 < training_error < test_error < 1 and tree.depth == depth) and not context.allows_ties:
        return None

    def build_error_part(code: str, error: float, row_count: int) -> NumberPart:
        wrong_answers = ("accuracy_for_error", 1 - error), ("count_for_rate", error * row_count)
        return NumberPart(code, 0, error, (*wrong_answers, ("all_rows", error * row_count / len(data))))

    parts = (
        build_error_part("training_error", training_error, len(tree.data)),
        build_error_part("test_error", test_error, len(test_rows)),
    )
    return Exercise("errors", tree, parts, test_rows=test_rows)


def _build_forest_exercise(context: ExerciseContext) -> Exercise | None:
    """Ask for a small forest's mean probability of the first class, and its prediction, for one case."""
    data, seed = context.data, int(context.rng.integers(2**31))
    forest = grow_forest(data, _FOREST_SIZE, max_features=1, max_depth=2 if context.level == 3 else 1, seed=seed)
    if not all(tree.depth for tree in forest.trees):
        return None
    case: dict[str, object] = {name: context.choose_item(data.frame[name].tolist()) for name in data.features}
    traces = [trace(tree, case) for tree in forest.trees]
    probabilities = np.array([case_trace.estimate for case_trace in traces])
    mean, votes = probabilities.mean(axis=0), probabilities.argmax(axis=1)
    if any(len(case_trace.unseen) for case_trace in traces) or np.diff(np.sort(mean))[-1] < MIN_SCORE_MARGIN:
        return None
    roots = {tree.root.feature for tree in forest.trees}
    if (len(set(votes)) == 1 or len(roots) < min(_FOREST_SIZE, len(data.features))) and not context.allows_ties:
        return None
    leaf_weights = [
        tree.statistics.weight[case_trace.ends.node[0]] for tree, case_trace in zip(forest.trees, traces, strict=True)
    ]
    wrong_answers = (
        ("hard_votes", float(np.mean(votes == 0))),
        ("pooled_rows", float(np.average(probabilities[:, 0], weights=leaf_weights))),
        ("other_class", float(mean[1])),
    )
    options = tuple(Option("class", name) for name in data.classes)
    parts = (
        NumberPart("probability", 0, float(mean[0]), wrong_answers),
        ChoicePart("class", 0, options[mean.argmax()], options),
    )
    return Exercise("forest", forest.trees[0], parts, case=case, forest=forest)


def _list_usable_features(explanation: NodeExplanation) -> list[str]:
    """Return the names of the features that can split the explained node."""
    return [str(name) for name in explanation.candidates.index[explanation.candidates["obstacle"] == ""]]


def _get_feature_scores(explanation: NodeExplanation) -> pd.Series[float]:
    """Return the algorithm's score for each feature that can split the explained node."""
    return explanation.candidates.loc[_list_usable_features(explanation), explanation.score_name]


def _compute_ratio_tolerance(calculation: SplitCalculation) -> float:
    """Return the tolerance for a gain ratio. Division by a split information below 1 amplifies rounding errors."""
    return ROUNDING_TOLERANCE * 1.5 / min(calculation.split_info, 1)


def _choose_impure_node(context: ExerciseContext, min_child_level: int) -> NodeExplanation | None:
    """Explain a random impure node: the root below level `min_child_level`, and otherwise a child of the root.

    A user's table may give the root at any level. Return None if no node qualifies.
    """
    tree = grow(context.data, "id3", max_depth=1)
    nodes = [child for child in tree.get_children(0) if tree.statistics.count[child] >= _MIN_CHILD_ROW_COUNT]
    nodes = [node for node in nodes if tree.statistics.impurity[node]]
    if context.level < min_child_level or (context.allows_ties and (not nodes or context.rng.random() < 0.3)):
        nodes = [0] if tree.statistics.impurity[0] else []
    return explain(tree, context.choose_item(nodes)) if nodes else None


def _choose_informative_split(
    context: ExerciseContext,
) -> tuple[NodeExplanation, SplitCalculation, SplitCalculation | None] | None:
    """Choose a node and a feature. Return the node's explanation and the split calculations there and at its parent.

    The last is None at the root. Return None if no node or feature is usable, the feature's gain is negligible, or all
    its branches are pure.
    """
    explanation = _choose_impure_node(context, min_child_level=3)
    if not explanation or not (features := _list_usable_features(explanation)):
        return None
    calculation = explanation.work(context.choose_item(features))
    if calculation.gain < _MIN_GAIN or calculation.after < TIE_TOLERANCE:
        return None
    parent_calculation = explain(explanation.tree).work(calculation.feature) if explanation.node else None
    return explanation, calculation, parent_calculation


EXERCISE_BUILDERS: dict[str, Callable[[ExerciseContext], Exercise | None]] = {
    "entropy": _build_entropy_exercise,
    "gain": _build_gain_exercise,
    "gain_ratio": _build_gain_ratio_exercise,
    "gini": _build_gini_exercise,
    "threshold": _build_threshold_exercise,
    "root": _build_root_exercise,
    "tree": _build_tree_exercise,
    "pruning": _build_pruning_exercise,
    "classify": _build_classification_exercise,
    "errors": _build_error_rate_exercise,
    "forest": _build_forest_exercise,
}
"""A topic's index is part of its exercises' seeds, so append new topics at the end."""


TOPICS = tuple(EXERCISE_BUILDERS)
MAX_ROW_COUNT, MAX_FEATURE_COUNT = 30, 10
_MAX_STORY_ATTEMPTS, _MAX_USER_TABLE_ATTEMPTS = 2_000, 40


def make_exercise(source: Story | Dataset, topic: str, level: int = 1, seed: int = 0) -> Exercise:
    """Make an exercise. The same arguments give the same exercise, and stories of one shape give the same numbers.

    Parameters
    ----------
    source : Story or Dataset
        A story names the columns and values of a table that is drawn at random.
    topic : str
        One of `TOPICS`.
    level : int
        One of `LEVELS`.
    seed : int

    Returns
    -------
    Exercise

    Examples
    --------
    >>> loan = dt.load("datasets/loan-en.csv")
    >>> dt.practice.make_exercise(loan, "entropy").parts[0].mark("0.971").is_right
    True
    """
    build_exercise = EXERCISE_BUILDERS[check_choice("topic", topic, TOPICS)]
    check_choice("level", level, list(LEVELS))
    rng = np.random.default_rng(
        [int(check_number("seed", seed, minimum=0, is_integer=True)), level, TOPICS.index(topic)]
    )
    is_user_table = isinstance(source, Dataset)
    if isinstance(source, Dataset) and not is_solvable_by_hand(source):
        raise DataError("no_exercise")
    fallback = None
    for _ in range(_MAX_USER_TABLE_ATTEMPTS if is_user_table else _MAX_STORY_ATTEMPTS):
        data = source if isinstance(source, Dataset) else generate_table(source, level, rng, topic == "threshold")
        if not is_user_table and data.frame.nunique().min() < 2:
            continue
        exercise = build_exercise(ExerciseContext(data, level, rng, allows_ties=is_user_table))
        if exercise and all(part.is_unambiguous for part in exercise.parts if isinstance(part, NumberPart)):
            return exercise
        # A user's table cannot be resampled, so fall back to an exercise in which a mistake is close to the answer.
        fallback = fallback or (exercise if is_user_table else None)
    if not fallback:
        raise DataError("no_exercise")
    return fallback


def is_solvable_by_hand(data: Dataset) -> bool:
    """Return whether `data` is small, has one categorical target, and has no missing or date feature values."""
    is_small = len(data) <= MAX_ROW_COUNT and 0 < len(data.features) <= MAX_FEATURE_COUNT
    has_supported_columns = not (
        data.is_regression or data.date_columns & set(data.features) or np.isnan(data.matrix).any()
    )
    return is_small and has_supported_columns and len(data.targets) == 1
