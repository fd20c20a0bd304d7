"""Feedback on a student's guessed split, manual split or submitted tree."""

from contextlib import suppress

from dtree_core.errors import DataError
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.splits import Question
from dtree_core.practice.checking import TreeCheck
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.latex import format_distinct_results, format_result

from . import nodes


def build_guess_feedback(explanation: NodeExplanation, guess: Question | None) -> Text:
    """Compare `guess` with the algorithm's decision. A `guess` of None predicts that the node is a leaf."""
    if guess is None:
        return Text("grow.guess_right" if explanation.feature is None else "grow.guess_not_a_leaf")
    feature = guess.feature
    is_tied = explanation.feature and feature in explanation.tied
    outcome = "right" if feature == explanation.feature else "tied" if is_tied else "wrong"
    with suppress(DataError):  # After a settings change, the guessed threshold may leave one branch empty.
        student_split, best_split = explanation.work(feature, guess.threshold), explanation.work(feature)
        if outcome != "wrong" and student_split.gain < best_split.gain - explanation.tolerance:
            return Text(
                "grow.guess_other_threshold",
                feature=feature,
                **_build_comparison_params(student_split, student_split.gain, best_split, best_split.gain),
            )
    return Text(f"grow.guess_{outcome}", feature=feature)


def build_manual_split_feedback(explanation: NodeExplanation) -> Text | None:
    """Explain why the node's manual split scores below the best split. Return None if it does not, or there is none."""
    if not (explanation.edit and explanation.best_feature):
        return None
    student_split = explanation.work(explanation.edit.feature, explanation.edit.threshold, explanation.edit.value)
    best_split = explanation.work(explanation.best_feature)
    student_score, best_score = (getattr(split, explanation.score_name) for split in (student_split, best_split))
    if student_score >= best_score - explanation.tolerance:
        return None
    params = _build_comparison_params(student_split, student_score, best_split, best_score)
    params |= {
        "own": nodes.format_split_label(explanation, student_split.branches[0]),
        "best": nodes.format_split_label(explanation, best_split.branches[0]),
    }
    text = Text(f"build.poor_{explanation.score_name}", **params)
    has_missing_values = student_split.unknown_weight or best_split.unknown_weight
    is_purer = best_split.after < student_split.after and not has_missing_values
    return text.append_sentence("build.purer") if is_purer else text


def _build_comparison_params(
    student_split: SplitCalculation, student_score: float, best_split: SplitCalculation, best_score: float
) -> dict[str, object]:
    """Return the message parameters for two splits, adding digits if their scores would print as equal."""
    scores = format_result(student_score), format_result(best_score)
    scores = format_distinct_results(student_score, best_score) if scores[0] == scores[1] else scores
    return {
        "own": student_split.branches[0],
        "own_score": scores[0],
        "best": best_split.branches[0],
        "best_score": scores[1],
    }


def describe_tree_check(check: TreeCheck) -> Text:
    """Say that the tree is correct or describe its first differing node, then list the likely bugs and the ties."""
    tree = check.expected
    if check.node is None:
        text = Text("check.right")
    else:
        node = tree.node(check.node)
        text = Text("check.differs", place=nodes.format_node_path(tree, node.id))
        text.append_sentence(
            f"difference.{check.difference}", answer=check.answer, expected=node.feature or node.prediction
        )
    if check.bugs:
        text.append_sentence("check.bugs", bugs=t("check.bug_separator").join(t(f"bug.{code}") for code in check.bugs))
    if check.missing_is_a_value:
        text.append_sentence("check.missing_is_a_value")
    if check.ties:
        text.append_sentence(
            "check.ties", places=format_list(nodes.format_node_path(tree, node_id) for node_id in check.ties)
        )
    return text
