"""Each exercise's answers and mistakes are recomputed independently with the naive reference implementation."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.practice import TOPICS, ChoicePart, NumberPart, Option, make_exercise
from dtree_core.render.documents.exercises import build_statement, build_story
from tests.support.naive import NaiveBuilder, compute_entropy, sum_weights
from tests.support.tables import load_sample, make_dataset

pytestmark = pytest.mark.usefixtures("english")

SEEDS = range(200)
MARGIN = 0.02


class Solver:
    def __init__(self, exercise):
        self.exercise, self.tree = exercise, exercise.tree
        frame = self.tree.data.frame
        self.frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
        self.naive = NaiveBuilder(self.frame, "cart" if exercise.topic == "gini" else self.tree.algorithm.name)
        self.naive.criterion = "gini" if exercise.topic == "gini" else "entropy"
        self.rows = self.naive.rows
        for condition in self.tree.node(exercise.node).conditions:
            self.rows = [row for row in self.rows if row.values[condition.feature] == condition.values[0]]

    def compute_split_statistics(self, rows=None):
        """Return the impurity before and after the split, the unweighted mean impurity and the split information."""
        tests = dict(self.naive.iter_candidate_tests(rows or self.rows, self.exercise.feature))
        parts = tests[self.exercise.value]
        before, gain = self.naive.compute_impurity(rows or self.rows), self.naive.compute_gain(rows or self.rows, parts)
        return (
            before,
            before - gain,
            np.mean([self.naive.compute_impurity(part) for part in parts]),
            compute_entropy(list(map(sum_weights, parts))),
        )

    def find_unambiguous_best(self, scores):
        ranked = sorted(scores, key=scores.get, reverse=True)
        assert len(ranked) == 1 or scores[ranked[0]] - scores[ranked[1]] >= MARGIN - 1e-9
        return ranked[0]

    # Each `compute_<topic>_answers` returns one (correct answer, {mistake code: value}) pair per part.
    def compute_entropy_answers(self):
        expected = self.naive.compute_impurity(self.rows)
        assert 0 < expected < 1
        wrong_answers = {"natural_log": expected * math.log(2), "minus_sign": -expected}
        return [
            (
                expected,
                wrong_answers
                | ({"parent_rows": self.naive.compute_impurity(self.naive.rows)} if self.exercise.node else {}),
            )
        ]

    def compute_gain_answers(self):
        before, after, unweighted_mean, _ = self.compute_split_statistics()
        assert 0 < after < before
        wrong_answers = {
            "natural_log": (before - after) * math.log(2),
            "unweighted": before - unweighted_mean,
            "conditional_for_gain": after,
        }
        if self.exercise.node:
            wrong_answers["parent_rows"] = np.subtract(*self.compute_split_statistics(self.naive.rows)[:2])
        return [(after, {"unweighted": unweighted_mean, "minus_sign": -after}), (before - after, wrong_answers)]

    def compute_gain_ratio_answers(self):
        before, after, _, split = self.compute_split_statistics()
        wrong_answers = {"entropy_denominator": (before - after) / before, "conditional_for_gain": after / split}
        return [(split, {"natural_log": split * math.log(2)}), ((before - after) / split, wrong_answers)]

    def compute_gini_answers(self):
        before, after, unweighted_mean, _ = self.compute_split_statistics()
        return [(before, {"no_complement": 1 - before}), (after, {"unweighted": unweighted_mean})]

    def compute_threshold_answers(self):
        gains = {
            threshold: self.naive.compute_gain(self.rows, parts)
            for threshold, parts in self.naive.iter_candidate_tests(self.rows, self.exercise.feature)
        }
        best = self.find_unambiguous_best(gains)
        return [(best, {}), (gains[best], {"minus_sign": -gains[best]})]

    def compute_root_answers(self):
        scores = {feature: offer[0] for feature, offer in self.naive.find_best_splits(self.rows).items()}
        best = self.find_unambiguous_best(scores)
        return [(Option("feature", best), {}), (scores[best], {})]

    def compute_tree_answers(self, node):
        if not node.children:
            (leaf_class,) = {row.values[self.naive.targets[0]] for row in node.rows}
            return [(Option("class", leaf_class), {})]
        best = self.find_unambiguous_best(
            {feature: offer[0] for feature, offer in self.naive.find_best_splits(node.rows).items()}
        )
        return [
            (Option("feature", best), {}),
            *(part for child in node.children for part in self.compute_tree_answers(child)),
        ]

    def compute_pruning_answers(self):
        self.naive.max_depth = self.tree.depth
        root, alpha, parts = self.naive.grow(), self.exercise.alpha, []
        pruned_node = root
        for branch in self.tree.node(self.exercise.node).branch_path:
            pruned_node = pruned_node.children[branch]

        def count_nodes(node):
            return 1 + sum(map(count_nodes, node.children))

        for _ in ("before", "after"):
            entropies = [self.naive.compute_impurity(leaf.rows) for leaf in root.leaves]
            leaf_cost = np.dot(entropies, [len(leaf.rows) for leaf in root.leaves])
            wrong_answers = {
                "no_row_counts": sum(entropies) + alpha * len(entropies),
                "nodes_for_leaves": leaf_cost + alpha * count_nodes(root),
            }
            parts.append((leaf_cost + alpha * len(entropies), wrong_answers))
            pruned_node.children = []
        assert abs(parts[0][0] - parts[1][0]) > 0.05
        return [*parts, (Option("decision", "prune" if parts[1][0] < parts[0][0] else "keep"), {})]

    def compute_classify_answers(self):
        first, second = self.tree.data.classes

        def compute_probability(node):
            if not node.children:
                return np.mean([row.values[self.naive.targets[0]] == first for row in node.rows])
            value = self.exercise.case[node.feature]
            reached = [child for child in node.children if value in (None, child.rows[0].values[node.feature])]
            return np.average(list(map(compute_probability, reached)), weights=[len(child.rows) for child in reached])

        p = compute_probability(self.naive.grow())
        assert abs(p - 0.5) >= MARGIN / 2
        return [*[(p, {})] * (None in self.exercise.case.values()), (Option("class", first if p > 0.5 else second), {})]

    def compute_errors_answers(self):
        root, target = self.naive.grow(), self.naive.targets[0]
        classes, depth = list(self.tree.data.classes), self.tree.depth

        def predict_row(row):
            node = root
            for _ in range(depth):
                if node.children:
                    node = next(
                        candidate
                        for candidate in node.children
                        if candidate.rows[0].values[node.feature] == row[node.feature]
                    )
            return max(classes, key=[candidate.values[target] for candidate in node.rows].count)

        parts = []
        assert self.exercise.test_rows.index.intersection(self.frame.index).empty
        for rows in (self.frame, self.exercise.test_rows):
            error_count = sum(predict_row(row) != row[target] for row in rows.to_dict("records"))
            parts.append(
                (
                    error_count / len(rows),
                    {"accuracy_for_error": 1 - error_count / len(rows), "count_for_rate": error_count},
                )
            )
        assert 0 < parts[0][0] < parts[1][0]
        return parts

    def compute_forest_answers(self):
        """Compute the answers from the table of leaves in the exercise's statement."""
        case, (first, second) = self.exercise.case, self.tree.data.classes
        reached = [
            (int(one), int(other))
            for _, path_text, one, other in build_statement(self.exercise, 0)[1].rows
            if all(
                (case[name] == value) == (sign == "=")
                for name, sign, value in re.findall(r"(.+?) ([=≠]) (.+?)(?:, |$)", path_text)
            )
        ]
        assert len(reached) == 3
        p, pooled = np.mean([one / (one + other) for one, other in reached]), np.sum(reached, axis=0)
        return [(p, {"pooled_rows": pooled[0] / pooled.sum()}), (Option("class", first if p > 0.5 else second), {})]

    def compute_answers(self):
        return (
            self.compute_tree_answers(self.naive.grow())
            if self.exercise.topic == "tree"
            else getattr(self, f"compute_{self.exercise.topic}_answers")()
        )


@pytest.mark.parametrize("topic", TOPICS)
def test_exercise_has_one_correct_answer_and_diagnoses_each_mistake(topic):
    tables = set()
    for seed in SEEDS:
        exercise = make_exercise(build_story(seed), topic, 1 + seed % 3, seed)
        rows = pd.concat([exercise.tree.data.frame, exercise.test_rows])
        assert 8 <= len(rows) <= 16
        tables.add(rows.to_csv())
        for part, (expected, wrong_answers) in zip(exercise.parts, Solver(exercise).compute_answers(), strict=True):
            if isinstance(part, ChoicePart):
                assert [option for option in part.options if part.mark(option).is_right] == [expected]
                continue
            assert part.answer == pytest.approx(expected)
            assert all(part.mark(f"{expected:.{digits}f}").is_right for digits in (2, 3, 6))
            assert not part.mark(f"{part.interval[1] if part.interval else expected + 0.05:.3f}").is_right
            for code, value in wrong_answers.items():
                if abs(value - expected) > 1e-9:
                    assert code in part.mark(f"{value:.9f}").slips, (seed, part)
                    assert not part.mark(f"{value:.3f}").is_right
    assert len(tables) == len(SEEDS)


@pytest.mark.parametrize(
    ("exact", "typed"),
    [
        (0.251629, "0.251"),
        (0.108125, "0.109"),
        (0.970951, "０．９７"),
        (0.48, "12/25"),
        (0.266667, " 0,27 "),
        (0.24675, ".246"),
    ],
)
def test_number_part_accepts_textbook_rounding_in_any_notation(exact, typed):
    assert NumberPart("gain", 0, exact).mark(typed).is_right


def test_number_part_rejects_coarse_rounding_and_words():
    part = NumberPart("gain", 0, 0.251629)
    assert [part.mark(typed).is_right for typed in ("0.3", "0.255", "0.26", "0")] == [False] * 4
    with pytest.raises(dt.DataError, match="not a number"):
        part.mark("about a quarter")


def test_exercise_is_deterministic_for_a_seed():
    one, repeated = (make_exercise(build_story(3), "gain", 2, 11) for _ in range(2))
    pd.testing.assert_frame_equal(one.tree.data.frame, repeated.tree.data.frame)
    assert one.parts == repeated.parts


@pytest.mark.parametrize("topic", TOPICS)
def test_exercise_on_user_table_keeps_its_rows(topic):
    data = load_sample("watermelon-numeric" if topic == "threshold" else "tennis")
    for level in (1, 2, 3):
        exercise = make_exercise(data, topic, level)
        pd.testing.assert_frame_equal(
            pd.concat([exercise.tree.data.frame, exercise.test_rows]).sort_index(), data.frame
        )


def test_unsuitable_table_raises_data_error():
    for data, topic in [
        (load_sample("loan"), "threshold"),
        (load_sample("titanic"), "gain"),
        (make_dataset(x="ab", y="pp"), "entropy"),
    ]:
        with pytest.raises(dt.DataError, match="no exercise"):
            make_exercise(data, topic)
