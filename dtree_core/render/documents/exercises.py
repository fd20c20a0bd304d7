"""The statement, questions, worked solution and answer feedback of an exercise."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from dtree_core import numbers
from dtree_core.errors import DataError
from dtree_core.evaluation.scores import evaluate
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import explain
from dtree_core.model.prediction import predict, predict_proba, trace
from dtree_core.model.tree import Forest, Tree, condition
from dtree_core.numbers import parse_number
from dtree_core.practice import ChoicePart, Exercise, NumberPart, Option, Part, Story
from dtree_core.render.blocks import Block, Cell, Formula, Picture, TableBlock, Text
from dtree_core.render.catalogue import format_list, get_entry, t
from dtree_core.render.latex import format_result

from . import nodes, predictions, pruning_decisions, solution, splitting


def _get_story_entry(story_index: int) -> Any:
    """Return the catalogue entry of story `story_index`, modulo the number of stories."""
    stories = get_entry("story.all")
    return stories[story_index % len(stories)]


def build_story(story_index: int) -> Story:
    """Build story `story_index` in the current language. The index wraps around."""
    story_entry = _get_story_entry(story_index)
    features = {name: tuple(values) for name, *values in story_entry["features"]}
    return Story(
        story_entry["target"],
        tuple(story_entry["classes"]),
        features,
        story_entry["measure"],
        tuple(story_entry["amounts"]),
    )


def list_stories() -> list[Story]:
    return [build_story(index) for index in range(len(get_entry("story.all")))]


def build_statement(exercise: Exercise, story_number: int | None) -> list[Block]:
    """Build the task text and its table or tree. `story_number` is None for an exercise on the user's data."""
    tree, data = exercise.tree, exercise.tree.data
    text = (
        Text("task.story", story=_get_story_entry(story_number)["about"])
        if story_number is not None
        else Text("task.own")
    )
    text.append_sentence("task.target", target=data.targets[0])
    if exercise.node and exercise.topic != "pruning":
        text.append_sentence("task.subset", condition=condition(tree, exercise.node))
    split_label = _format_exercise_split(exercise)
    params = {
        "feature": split_label,
        "alpha": numbers.format_significant(exercise.alpha or 0),
        "place": nodes.format_node_path(tree, exercise.node),
    }
    topic = "root_ratio" if exercise.topic == "root" and tree.algorithm.uses_gain_ratio else exercise.topic
    case = format_list(
        (f"{name} = {nodes.format_data_value(value)}" for name, value in exercise.case.items()), len(exercise.case)
    )
    text.append_sentence(f"task.{topic}", case=case, **params)
    if None in exercise.case.values():
        text.append_sentence("task.missing")
    if story_number is None and exercise.topic in ("threshold", "root", "tree"):
        text.append_sentence("task.ties")
        if exercise.topic == "tree":
            text.append_sentence("task.class_order", classes=format_list(data.classes, len(data.classes)))
    if exercise.forest:
        return [text, _build_forest_leaf_table(exercise.forest)]
    if exercise.topic in ("pruning", "classify", "errors"):
        test_tables = [] if exercise.test_rows is None else [nodes.build_data_table(data, exercise.test_rows)]
        return [
            text.append_sentence("task.counts", classes=format_list(data.classes)),
            *test_tables,
            solution.build_tree_picture(tree),
        ]
    return [text, nodes.build_data_table(data, data.frame)]


def _build_forest_leaf_table(forest: Forest, case: Mapping[str, object] | None = None) -> TableBlock:
    """Tabulate the class counts of every leaf of `forest`, highlighting the leaves that `case` reaches."""
    leaves = [(number, tree, leaf) for number, tree in enumerate(forest.trees, 1) for leaf in tree.leaves]
    reached_rows = [
        index for index, (_, tree, leaf) in enumerate(leaves) if case and leaf.id in trace(tree, case).ends.node
    ]
    return TableBlock(
        [t("task.tree_number"), t("task.leaf"), *splitting.build_class_cells(forest.data)],
        [
            [str(number), format_list(leaf.conditions), *map(numbers.format_count, leaf.value)]
            for number, _, leaf in leaves
        ],
        reached_rows,
        css_class="branches",
    )


def _calculate_exercise_split(exercise: Exercise) -> SplitCalculation:
    """Return the calculation of the split that `exercise` asks about."""
    return explain(exercise.tree, exercise.node).work(exercise.feature or "", value=exercise.value)


def _format_exercise_split(exercise: Exercise) -> str:
    """Return the exercise's feature, with its value or threshold if the task states one."""
    if not exercise.feature:
        return ""
    is_value_stated = exercise.topic == "gini" or (
        exercise.topic != "threshold" and exercise.tree.data.is_numeric(exercise.feature)
    )
    return str(_calculate_exercise_split(exercise).branches[0]) if is_value_stated else exercise.feature


def build_prompt(exercise: Exercise, part: Part, part_index: int) -> Text:
    """Return the question for `part`, numbered `part_index + 1`."""
    params = {"place": nodes.format_node_path(exercise.tree, part.node), "outcome": exercise.tree.data.classes[0]}
    return Text("part.number", number=part_index + 1).append_sentence(f"part.{part.code}", **params)


def format_option(part: ChoicePart, option: Option) -> str:
    """Return the label of `option`. For a node of a tree exercise, it says whether the option is a split or a leaf."""
    if option.kind == "decision":
        return t(f"part.{option.text}_it")
    return t(f"part.as_{option.kind}", text=option.text) if part.code == "node" else option.text


def format_answer(part: Part) -> str:
    """Format the correct answer to `part`."""
    if isinstance(part, ChoicePart):
        return format_option(part, part.answer)
    return numbers.format_significant(part.answer) if part.interval else format_result(part.answer)


def round_tolerance(part: Part) -> float | None:
    """Return the tolerance as the answer key lists it; None for a choice or a threshold."""
    return round(part.tolerance, 4) if isinstance(part, NumberPart) and not part.interval else None


def build_answer_table(exercise: Exercise, with_answers: bool) -> TableBlock:
    """Tabulate the questions, with the correct answers if `with_answers` and blank cells otherwise."""
    rows: list[list[str | Cell]] = [
        [
            Cell(build_prompt(exercise, part, part_index).render(escape), is_markup=True),
            format_answer(part) if with_answers else "",
        ]
        for part_index, part in enumerate(exercise.parts)
    ]
    return TableBlock(["", ""], rows, css_class="answers")


def build_exercise_solution(exercise: Exercise, with_pictures: bool = True) -> list[Block]:
    return [block for block in _build_topic_solution(exercise) if with_pictures or not isinstance(block, Picture)]


def _build_topic_solution(exercise: Exercise) -> list[Block]:
    """Build the worked solution for the exercise's topic, including tree pictures."""
    tree, topic = exercise.tree, exercise.topic
    explanation = explain(tree, exercise.node)
    if topic == "entropy":
        counts = [[numbers.format_count(weight) for weight in tree.node(exercise.node).value]]
        return [
            TableBlock(splitting.build_class_cells(tree.data), counts),
            splitting.build_node_impurity_formula(explanation.tree.node(explanation.node)),
        ]
    if topic == "root":
        return solution.build_node_solution(explanation)
    if topic == "tree":
        return [*solution.build_growth_solution(tree), solution.build_tree_picture(tree)]
    if topic == "pruning":
        return _build_pruning_solution(exercise)
    if exercise.test_rows is not None:
        return _build_error_rate_solution(tree, exercise.test_rows)
    if exercise.forest:
        return _build_forest_solution(exercise.forest, exercise.case)
    if topic == "classify":
        case = pd.DataFrame([exercise.case])
        case_trace = trace(tree, case)
        return [
            *predictions.explain_prediction(tree, case, case_trace, None),
            solution.build_tree_picture(tree, case_trace.visits.node.tolist()),
        ]
    split_blocks = splitting.build_split_calculation(
        tree.data, _calculate_exercise_split(exercise), with_gain_ratio=topic == "gain_ratio"
    )
    if topic != "threshold":
        return split_blocks
    thresholds = explanation.alternatives(exercise.feature or "")
    rows = [
        [numbers.format_exact(threshold), format_result(gain)]
        for threshold, gain in zip(thresholds["threshold"], thresholds["gain"], strict=True)
    ]
    best_index = int(thresholds["gain"].round(10).argmax())
    return [TableBlock([t("player.threshold"), t("work.gain")], rows, highlighted_rows=[best_index]), *split_blocks]


def _build_error_rate_solution(tree: Tree, test_rows: pd.DataFrame) -> list[Block]:
    """Build the calculation of the training error rate and the error rate on `test_rows`."""

    def build_rate_formula(rows: pd.DataFrame) -> Formula:
        error = evaluate(tree, rows).error
        return Formula("e", "", rf"\frac{{{round(error * len(rows))}}}{{{len(rows)}}}", format_result(error))

    predicted = {t("task.predicted"): [str(prediction) for prediction in predict(tree, test_rows)]}
    test_table = nodes.build_data_table(tree.data, test_rows, predicted)
    return [
        Text("task.training_errors"),
        build_rate_formula(tree.data.frame),
        Text("task.test_errors"),
        test_table,
        build_rate_formula(test_rows),
    ]


def _build_forest_solution(forest: Forest, case: Mapping[str, object]) -> list[Block]:
    """Build the calculation of the first class's probability for `case`, averaged over the trees."""
    leaves = [tree.node(int(trace(tree, case).ends.node[0])) for tree in forest.trees]
    fraction_sum = " + ".join(rf"\frac{{{leaf.value[0]:g}}}{{{leaf.weight:g}}}" for leaf in leaves)
    result = format_result(predict_proba(forest, case).iloc[0].to_numpy()[0])
    return [
        Text("task.leaves_reached", outcome=forest.data.classes[0]),
        _build_forest_leaf_table(forest, case),
        Formula("P", "", rf"\frac{{1}}{{{len(leaves)}}} \times \left({fraction_sum}\right)", result),
        Text("task.most_probable", outcome=predict(forest, case).iloc[0]),
    ]


def _build_pruning_solution(exercise: Exercise) -> list[Block]:
    """Build the comparison of C_α before and after pruning at the exercise's node."""
    tree, alpha = exercise.tree, exercise.alpha or 0
    pruned = tree.collapse_nodes(np.array([exercise.node]))
    blocks: list[Block] = [pruning_decisions.build_cost_definition(tree.criterion)]
    for node in [*tree.leaves, tree.node(exercise.node)]:
        if node.impurity:
            blocks += [nodes.build_node_title(tree, node.id)]
            blocks += [splitting.build_node_impurity_formula(node, "t", with_definition=False)]
    is_pruned = exercise.parts[-1].answer == Option("decision", "prune")
    costs = [
        pruning_decisions.build_tree_cost_formula("T_B", tree, alpha),
        pruning_decisions.build_tree_cost_formula("T_A", pruned, alpha),
    ]
    return [*blocks, Text("task.pure_leaves"), *costs, Text("task.so_prune" if is_pruned else "task.so_keep")]


def build_answer_feedback(exercise: Exercise, part: Part, answer: str | Option) -> Text:
    """Say whether `answer` is correct. If not, name the known mistakes that it matches, or else explain it.

    Raise DataError if `part` is numeric and `answer` is not a number.
    """
    marking = part.mark(answer)  # type: ignore[arg-type]
    text = Text("practice.right" if marking.is_right else "practice.wrong")
    for code in marking.slips:
        text.append_sentence(f"slip.{code}")
    if not (marking.is_right or marking.slips):
        key, params = _diagnose_wrong_answer(exercise, part, answer)
        text.append_sentence(f"own_choice.{key}", **params)
    return text


def _diagnose_wrong_answer(exercise: Exercise, part: Part, answer: str | Option) -> tuple[str, dict[str, object]]:
    """Return the suffix of the `own_choice.*` catalogue key that explains a wrong `answer`, and its parameters."""
    tree, explanation = exercise.tree, explain(exercise.tree, part.node)
    if isinstance(part, NumberPart):
        value = parse_number(str(answer))
        if not part.interval:
            return "too_high" if value > part.answer else "too_low", {}
        try:
            gain = explanation.work(exercise.feature or "", value).gain
        except DataError:
            return "one_side", {}
        return "threshold", {
            "own": format_result(gain),
            "best": format_result(explanation.work(exercise.feature or "").gain),
        }
    assert isinstance(answer, Option)
    if answer.kind == "decision":
        before, after = (format_answer(cost_part) for cost_part in exercise.parts[:2])
        return "costs", {"before": before, "after": after}
    if part.code == "class":
        probabilities = predict_proba(exercise.forest or tree, exercise.case).iloc[0].to_numpy()
        params: dict[str, object] = {
            "outcome": answer.text,
            "share": format_result(probabilities[tree.data.classes.index(answer.text)]),
        }
        return "average" if exercise.forest else "case", params
    counts = format_list(
        f"{name}: {numbers.format_count(weight)}" for name, weight in tree.node(part.node).class_weights.items()
    )
    if explanation.feature is None:
        return "minority" if answer.kind == "class" else "no_gain", {"counts": counts}
    if answer.kind == "class":
        return "mixed", {"counts": counts}
    scores = explanation.candidates[explanation.score_name]
    return explanation.score_name, {
        "feature": answer.text,
        "own": format_result(scores[answer.text]),
        "best": format_result(scores[explanation.feature]),
    }
