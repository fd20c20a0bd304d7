"""The viewer's data agrees with the tree that it describes."""

import json

import numpy as np
import pytest

import dtree_core as dt
from dtree_core.render.charts.axes import Axis
from dtree_core.render.charts.errors import compute_error_range
from dtree_core.render.documents import feedback, pruning_decisions
from dtree_core.render.documents.nodes import build_node_row_table
from dtree_core.render.markup import to_html
from dtree_core.render.viewer import alpha
from dtree_core.render.viewer.dots import dots, training_flow
from dtree_core.render.viewer.inspector import Inspection, inspector, threshold_stops
from dtree_core.render.viewer.plane import plane
from tests.support.app import strip_html
from tests.support.tables import load_sample, make_dataset

pytestmark = pytest.mark.usefixtures("english")


@pytest.mark.parametrize(
    ("name", "algorithm", "options"),
    [("titanic", "cart", {"class_weight": "balanced"}), ("titanic", "j48", {}), ("mpg", "cart", {})],
)
def test_threshold_stops_match_split_calculation(name, algorithm, options):
    explanation = dt.explain(dt.grow(load_sample(name), algorithm, **options), 1)
    for feature in explanation.tree.data.numeric_features:
        stops = threshold_stops(explanation, feature)
        for index in range(0, len(stops.thresholds), 7):
            calculation = explanation.work(feature, float(stops.thresholds[index]))
            assert stops.gains[index] == pytest.approx(calculation.gain, abs=1e-9)
            assert stops.values[index] == pytest.approx(calculation.parts.value, abs=1e-9)
        assert stops.thresholds[stops.best] == explanation.candidates["threshold"][feature]


def test_node_dots_match_training_rows():
    tree = dt.grow(load_sample("titanic"))
    flow = training_flow(tree, range(40), 0)
    assert len(flow.dots.rows) == 150
    for node, fractions in flow.shares.items():
        explanation = dt.explain(tree, node)
        expected = dict(zip(tree.data.frame.index[explanation.rows] + 1, explanation.share, strict=True))
        actual = {flow.dots.rows[dot]: fraction for dot, fraction in fractions.items()}
        assert actual == pytest.approx({row: expected[row] for row in flow.dots.rows if row in expected}, abs=1e-4)


def test_inspector_omits_gains_when_hidden():
    explanation = dt.explain(dt.grow(load_sample("iris"), "cart"))
    stops = threshold_stops(explanation, explanation.feature)
    split = dt.Question(explanation.feature, float(stops.thresholds[stops.middle]))
    scene = json.loads(inspector(explanation, Inspection(True, explanation.feature, split, is_hidden=True), stops))
    assert (set(scene["slider"]["gains"]), scene["slider"]["curve"]) == ({""}, "")
    assert "0.333" not in strip_html(scene["html"])
    assert "0.333" in strip_html(json.loads(inspector(explanation, Inspection(True), None))["html"])


def test_dragged_threshold_replaces_feature_row_in_table():
    step = dt.explain(dt.grow(load_sample("mpg"), "cart"))
    split = dt.Question("displacement", 334.0)
    scene = json.loads(inspector(step, Inspection(True, "displacement", split), threshold_stops(step, "displacement")))
    assert f"displacement ≤ 334not its best split {step.work('displacement', 334.0).gain:.3f}" in strip_html(
        scene["html"]
    )


def test_node_dots_are_all_numbered_or_all_unnumbered():
    tree = dt.grow(load_sample("titanic"), "cart")
    early, mixed = (dots(tree, np.array(rows)) for rows in ([0, 98], [0, 99]))
    assert (early.are_few, early.is_numbered, mixed.are_few, mixed.is_numbered) == (True, True, True, False)


@pytest.mark.parametrize(("name", "column_index"), [("loan", -1), ("watermelon-missing", 1), ("mpg", 1)])
def test_target_column_comes_first_in_wide_table(name, column_index):
    explanation = dt.explain(dt.grow(load_sample(name), "cart"))
    assert build_node_row_table(explanation, slice(24)).header[column_index] == explanation.tree.data.targets[0]


def test_inspector_escapes_user_text():
    tag = "<img src=x>"
    explanation = dt.explain(
        dt.grow(make_dataset(**{tag: [tag, "b", "b"], f"{tag}2": [1, 2, 3], "y": [tag, "q", "q"]}))
    )
    assert "<img" not in inspector(explanation, Inspection(True), None).replace(f'"feature":"{tag}', "")


def test_plane_crosses_match_test_errors():
    training, held_out = dt.hold_out(dt.load(dt.make_points()), 0.3)
    path = dt.pruning_path(dt.grow(training, "cart"))
    plane_data = plane(path, np.arange(len(path)), held_out.frame, "wave")
    crosses = [
        sum(start <= state < stop for *_, error_ranges in plane_data.test_points for start, stop in error_ranges)
        for state in range(len(path))
    ]
    assert crosses == pytest.approx(dt.error_curve(path, held_out) * len(held_out))
    x, y = np.array(plane_data.boundary).T * 10.8 - 0.4
    assert np.abs(y - 5 - 2.5 * np.sin(x * np.pi / 5)).max() < 0.3


@pytest.mark.parametrize("name", ["titanic", "mpg", "iris", "noisy-wave"])
def test_error_range_includes_minimum_and_unpruned_error(name):
    training, held_out = dt.hold_out(load_sample(name), 0.3)
    alpha_scale = alpha.ruler(dt.pruning_path(dt.grow(training, "cart")), None, held_out.frame, 0)
    low, high = compute_error_range(alpha_scale.curves)
    test_errors = alpha_scale.curves["held_out"]
    assert low <= test_errors.min() <= test_errors[0] < high <= max(2 * test_errors[0], test_errors.max() / 5)


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (Axis("", 0.003, 0.37, "percent"), ["10%", "20%", "30%"]),
        (Axis("", -0.31, 0.31), ["-0.2", "0", "0.2"]),
        (Axis("", 0, 3.1e6), ["0", "1M", "2M", "3M"]),
        (Axis("", 1, 3, "count"), ["1", "2", "3"]),
        (Axis("", 1, 4569, "log"), ["1", "10", "100", "1000"]),
        (Axis("", 1e-9, 3.2e-9), ["1e-09", "1.5e-09", "2e-09", "2.5e-09", "3e-09"]),
    ],
)
def test_axis_ticks_are_round(axis: Axis, labels):
    assert [label for _, label in axis.compute_ticks()] == labels


def test_feedback_compares_manual_split_with_best():
    def build_feedback(feature):
        return feedback.build_manual_split_feedback(
            dt.explain(dt.grow(load_sample("loan"), edits={(): dt.Question(feature)}))
        )

    assert "age lowers the impurity by 0.083, but owns_house by 0.420" in strip_html(to_html(build_feedback("age")))
    assert build_feedback("owns_house") is None


@pytest.mark.parametrize("method", ["pre", "post"])
def test_validation_rows_match_pruning_error_counts(method):
    training, validation = dt.hold_out(load_sample("lenses"), 0.4, seed=1)
    review = dt.review_pruning(dt.grow(training), method, validation=validation)
    for position in range(len(review)):
        rows = [
            row for grid in pruning_decisions.build_validation_row_blocks(review, position)[1:] for row in grid.rows
        ]
        error_counts = [sum(row[column].startswith("✗") for row in rows) for column in (2, 3)]
        assert error_counts == [review.decisions.leaf_error[position], review.decisions.subtree_error[position]]
        assert len(pruning_decisions.build_decision_table(review, position).rows) == position + 1
