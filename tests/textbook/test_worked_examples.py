"""The worked examples of Li Hang, Zhou Zhihua, Quinlan, Mitchell, and Russell and Norvig, recomputed exactly."""

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.explanation import comparison
from tests.support.tables import load_sample, make_dataset, read_sample_frame


def approx_absolute(values, tolerance=1e-6):
    return pytest.approx(values, abs=tolerance)


def explain_after_answers(tree, *answers):
    """Explain the node that the category values in `answers` lead to from the root."""
    node = 0
    for answer in answers:
        node = next(child for child in tree.get_children(node) if dt.condition(tree, child).values == (answer,))
    return dt.explain(tree, node)


# Dataset, the answers that lead to the node, its entropy, and each feature's gain, split information and ratio.
NODES = [
    ("loan", (), 0.970951, {
        "age": (0.083007, 1.584963, 0.052372), "has_job": (0.323650, 0.918296, 0.352447),
        "owns_house": (0.419973, 0.970951, 0.432538), "credit": (0.362990, 1.565596, 0.231854)}),
    ("loan", ("no",), 0.918296, {
        "age": (0.251629, None, 0.164411), "has_job": (0.918296, None, 1), "credit": (0.473851, None, 0.340374)}),
    ("watermelon", (), 0.997503, {
        "color": (0.108125, 1.579863, 0.068440), "root": (0.142675, 1.402081, 0.101759),
        "sound": (0.140781, 1.332820, 0.105627), "texture": (0.380592, 1.446648, 0.263085),
        "umbilicus": (0.289159, 1.548565, 0.186727), "surface": (0.006046, 0.873981, 0.006918)}),
    ("watermelon", ("clear",), 0.764205, {
        "color": (0.043068,), "sound": (0.330856,), "root": (0.458106,), "umbilicus": (0.458106,),
        "surface": (0.458106, None, 0.498865)}),
    ("watermelon", ("clear", "slightly curly"), 0.918296, {"color": (0.251629,), "surface": (0.251629,)}),
    ("watermelon-numeric", (), 0.997503, {"density": (0.262439,), "sugar": (0.349294, None, 0.399658)}),
    ("watermelon-numeric", ("slightly blurry",), 0.721928, {"density": (0.721928,), "surface": (0.721928,)}),
    ("watermelon-missing", (), 0.997503, {
        "color": (0.251966, 1.954247), "root": (0.171178, 1.783859), "sound": (0.144803, 1.757484),
        "texture": (0.423560, 1.851227), "umbilicus": (0.288825, 1.872670), "surface": (0.005713, 1.332820)}),
    ("watermelon-missing", ("clear",), None, {"root": (0.387776,)}),
    ("watermelon-missing", ("slightly blurry",), None, {"sound": (0.381444,)}),
    ("watermelon-missing", ("blurry",), None, {"color": (0.322757,), "root": (0.322757,), "umbilicus": (0.322757,)}),
    ("tennis", (), 0.940286, {
        "Outlook": (0.246750, 1.577406, 0.156428), "Temperature": (0.029223, 1.556657, 0.018773),
        "Humidity": (0.151836, 1, 0.151836), "Wind": (0.048127, 0.985228, 0.048849)}),
    ("tennis", ("Sunny",), 0.970951, {
        "Humidity": (0.970951, 0.970951, 1), "Temperature": (0.570951, 1.521928, 0.375150),
        "Wind": (0.019973, 0.970951, 0.020571)}),
    ("golf", (), 0.940286, {
        "outlook": (0.246750, 1.577406, 0.156428), "humidity": (0.102244,), "temperature": (0.113401, None, 0.305471)}),
    ("restaurant", (), 1, {
        "Patrons": (0.540852,), "Type": (0,), "WaitEstimate": (0.207519,), "Hungry": (0.195710,), "Price": (0.195710,),
        "FriSat": (0.020721,), "Raining": (0.020721,), "Reservation": (0.020721,), "Alternate": (0,), "Bar": (0,)}),
    ("restaurant", ("Full",), 0.918296, {"Hungry": (0.251629,)}),
    ("lenses", (), 1.326088, {
        "tear-prod-rate": (0.548795,), "astigmatism": (0.377005,), "spectacle-prescrip": (0.039511,),
        "age": (0.039397,)}),
]  # fmt: skip


@pytest.mark.parametrize(("name", "answers", "entropy", "features"), NODES)
def test_gains_match_textbook_values(name, answers, entropy, features):
    explanation = explain_after_answers(dt.grow(load_sample(name)), *answers)
    assert entropy is None or explanation.impurity == approx_absolute(entropy)
    for feature, values in features.items():
        calculation = explanation.work(feature)
        for column, value in zip(["gain", "split_info", "gain_ratio"], values, strict=False):
            if value is not None:
                assert [explanation.candidates.loc[feature, column], getattr(calculation, column)] == approx_absolute(
                    [value, value]
                )


def test_conditional_entropies_match_loan_example():
    explanation = dt.explain(dt.grow(load_sample("loan")))
    assert [explanation.work(name).after for name in explanation.candidates.index] == approx_absolute(
        [0.887943, 0.6473, 0.550978, 0.607961]
    )


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_loan_tree_matches_textbook(algorithm):
    tree = dt.grow(load_sample("loan-zh"), algorithm)
    assert [dt.explain(tree, node).feature for node in range(5)] == ["有自己的房子", "有工作", None, None, None]
    assert [(tree.node(node).prediction, tree.statistics.count[node]) for node in (2, 3, 4)] == [
        ("是", 6),
        ("否", 6),
        ("是", 3),
    ]


@pytest.mark.parametrize(
    ("name", "answers", "tied"),
    [
        ("watermelon", ("clear",), ("root", "umbilicus", "surface")),
        ("watermelon", ("clear", "slightly curly"), ("color", "surface")),
        ("watermelon-numeric", ("slightly blurry",), ("surface", "density")),
        ("watermelon-missing", ("blurry",), ("color", "root", "umbilicus")),
        ("restaurant", ("Full",), ("Hungry", "Price", "Reservation", "Type", "WaitEstimate")),
        ("restaurant", ("Full", "Yes", "Thai"), ("FriSat", "Raining", "WaitEstimate")),
        ("tennis", ("Rain",), ("Wind",)),
    ],
)
def test_ties_go_to_the_leftmost_column(name, answers, tied):
    explanation = explain_after_answers(dt.grow(load_sample(name), fractional_rows="textbook"), *answers)
    assert (explanation.feature, explanation.tied) == (tied[0], tied)


def test_gain_ratio_changes_the_choice():
    assert explain_after_answers(dt.grow(load_sample("watermelon"), "c45"), "clear").feature == "surface"
    assert dt.explain(dt.grow(load_sample("watermelon-numeric"), "c45")).feature == "sugar"
    assert str(dt.condition(dt.grow(load_sample("golf"), "c45"), 1)) == "temperature ≤ 84"


@pytest.mark.parametrize(
    ("name", "gini", "indices"),
    [
        ("loan", 0.48, {
            "age": [0.44, 0.48, 0.44], "has_job": [0.32, 0.32], "owns_house": [0.266667, 0.266667],
            "credit": [0.32, 0.474074, 0.363636]}),
        ("watermelon", 0.498270, {
            "color": [0.497326, 0.456328, 0.437255], "root": [0.455882, 0.495798, 0.439216],
            "sound": [0.450420, 0.494118, 0.439216], "texture": [0.285948, 0.437255, 0.403361],
            "umbilicus": [0.415126, 0.497326, 0.361991], "surface": [0.494118, 0.494118]}),
    ],
)  # fmt: skip
def test_one_against_rest_gini_matches_textbook(name, gini, indices):
    explanation = dt.explain(dt.grow(load_sample(name), "cart"))
    assert explanation.impurity == approx_absolute(gini)
    for feature, expected in indices.items():
        splits = explanation.alternatives(feature)
        assert (explanation.impurity - splits["gain"]).tolist() == approx_absolute(expected)
        assert [explanation.work(feature, value=value).after for value in splits["value"]] == approx_absolute(expected)


@pytest.mark.parametrize(
    ("y", "uncut", "errors", "means", "cuts"),
    [
        (
            [5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05],
            19.1142,
            [15.7231, 12.0834, 8.3656, 5.7755, 3.9113, 1.9300, 8.0098, 11.7354, 15.7386],
            [6.2367, 8.9125],
            [6.5, 3.5, 8.5],
        ),
        (
            read_sample_frame("ten-points")["y"].tolist(),
            27.6324,
            [22.6480, 17.7022, 12.1935, 7.3787, 3.3587, 5.0740, 10.0525, 15.1778, 21.3280],
            [5.06, 8.176],
            [5.5, 3.5, 7.5],
        ),
    ],
)
def test_regression_splits_match_textbook(y, uncut, errors, means, cuts):
    tree = dt.grow(make_dataset(x=range(1, 11), y=y), "cart")
    explanation = dt.explain(tree)
    assert 10 * explanation.impurity == approx_absolute(uncut, 1e-4)
    assert (10 * (explanation.impurity - explanation.alternatives("x")["gain"])).tolist() == approx_absolute(
        errors, 1e-4
    )
    assert tree.estimate[1:3, 0] == approx_absolute(means, 1e-4)
    assert tree.splits.by_node.threshold[:3].tolist() == cuts


def test_thresholds_are_midpoints():
    tree = dt.grow(load_sample("watermelon-numeric"))
    root = dt.explain(tree)
    assert [root.format_threshold(name) for name in ("density", "sugar")] == ["0.3815", "0.126"]
    assert len(root.alternatives("density")) == len(root.alternatives("sugar")) == 16
    assert explain_after_answers(tree, "clear").format_threshold("density") == "0.3815"
    assert explain_after_answers(tree, "slightly blurry").format_threshold("density") == "0.56"
    assert dt.explain(dt.grow(load_sample("golf"))).format_threshold("humidity") == "82.5"


def test_rows_with_missing_values_are_divided():
    tree = dt.grow(load_sample("watermelon-missing"))
    calculation = dt.explain(tree).work("color")
    assert [calculation.known_weight, calculation.before, calculation.before - calculation.after] == approx_absolute(
        [14, 0.985228, 0.305958]
    )
    for category, fraction in [("clear", 7 / 15), ("slightly blurry", 5 / 15), ("blurry", 3 / 15)]:
        explanation = explain_after_answers(tree, category)
        assert explanation.share[np.isin(explanation.rows, [7, 9])] == approx_absolute([fraction, fraction])


def test_golf_with_missing_value_matches_quinlan():
    frame = read_sample_frame("golf")
    frame.loc[11, "outlook"] = None
    tree = dt.grow(dt.Dataset.from_frame(frame), "j48")
    scores = dt.explain(tree).candidates.loc["outlook", ["gain", "split_info", "gain_ratio"]]
    assert scores.tolist() == approx_absolute([0.199041, 1.8092, 0.110016])
    assert "humidity > 75: Don't Play (3.38/0.38)" in dt.to_text(tree)


def test_id_column_has_maximum_gain_and_low_gain_ratio():
    explanation = dt.explain(dt.grow(comparison.with_id_column(load_sample("watermelon"), "id")))
    assert explanation.candidates.loc["id", ["gain", "split_info", "gain_ratio"]].tolist() == approx_absolute(
        [0.997503, 4.087463, 0.24404]
    )


@pytest.mark.parametrize(
    ("name", "method", "alphas", "leaves", "costs"),
    [
        ("loan", "optimal", [7.282129], [3, 1], [14.564259]),
        ("loan", "retraction", [8.264663], [3, 1], [14.564259]),
        ("tennis", "optimal", [3.291001], [5, 1], [13.164003]),
        ("tennis", "retraction", [4.854753], [5, 1], [13.164003]),
        ("watermelon", "optimal", [1.377444, 2.061477, 3.359901], [8, 6, 4, 1], [2.754888, 6.877841, 16.957543]),
        ("watermelon", "retraction", [2, 2.061477, 3.60964], [8, 6, 4, 1], [2.754888, 6.877841, 16.957543]),
        ("restaurant", "optimal", [1.333333, 1.509775, 3.245112], [7, 4, 3, 1], [4, 5.509775, 12]),
        ("restaurant", "retraction", [2, 3.245112], [7, 3, 1], [5.509775, 12]),
        ("lenses", "optimal", [1.300045, 1.377444, 2.754888, 9.245112, 13.171079], [9, 6, 4, 3, 2, 1],
         [3.900135, 6.655022, 9.40991, 18.655022, 31.826101]),
        ("lenses", "retraction", [1.377444, 2, 2.754888, 9.245112, 13.171079], [9, 7, 4, 3, 2, 1],
         [2.754888, 6.655022, 9.40991, 18.655022, 31.826101]),
    ],
)  # fmt: skip
def test_pruning_paths_match_expected_values(name, method, alphas, leaves, costs):
    path = dt.pruning_path(dt.grow(load_sample(name)), method)
    assert path.alphas == approx_absolute([0, *alphas])
    assert path.n_leaves.tolist() == [path.at(alpha).n_leaves for alpha in path.alphas] == leaves
    assert path.costs == approx_absolute([0, *costs])


@pytest.mark.parametrize(("name", "leaves", "alpha"), [("watermelon", 9, 0.918296), ("restaurant", 8, 1)])
def test_empty_branches_count_as_leaves(name, leaves, alpha):
    tree = dt.grow(load_sample(name), empty_branches=True)
    (empty,) = np.flatnonzero(tree.statistics.weight == 0)
    assert (tree.n_leaves, dt.explain(tree, empty).reason, tree.node(empty).prediction.lower()) == (
        leaves,
        "empty",
        "yes",
    )
    assert dt.pruning_path(tree).alphas[1] == approx_absolute(alpha)


class TestZhouValidationExample:
    data = load_sample("watermelon")
    is_held_out = np.isin(np.arange(1, 18), [4, 5, 8, 9, 11, 12, 13])
    training, validation = data.take(~is_held_out), data.take(is_held_out)
    tree = dt.grow(training, empty_branches=True, prefer=["umbilicus", "color", "root", "sound", "texture"])

    def count_correct(self, tree):
        return round(7 * dt.evaluate(tree, self.validation).accuracy)

    def test_unpruned_tree_matches_textbook(self):
        root = dt.explain(self.tree)
        assert root.tied == ("umbilicus", "color")
        assert root.candidates.loc["color", "gain"] == approx_absolute(0.275489)
        assert (self.tree.n_leaves, self.count_correct(self.tree)) == (11, 3)
        is_correct = dt.predict(self.tree, self.validation) == self.validation.frame["ripe"].astype(str)
        assert (is_correct.index[is_correct] + 1).tolist() == [4, 11, 12]

    def test_pre_pruning_matches_textbook(self):
        review = dt.review_by_validation(self.tree, self.validation, "pre")
        assert (review.decisions.leaf_error - review.decisions.subtree_error).tolist() == [2, -1, 0]
        assert [self.count_correct(review.before(position)) for position in range(4)] == [3, 5, 5, 5]
        assert review.tree.n_leaves == 3

    def test_post_pruning_matches_textbook(self):
        review = dt.review_by_validation(self.tree, self.validation)
        evaluated_features = [dt.explain(self.tree, node).feature for node in review.decisions.node]
        assert evaluated_features == ["texture", "color", "color", "root", "umbilicus"]
        assert (review.decisions.subtree_error - review.decisions.leaf_error).tolist() == [1, 0, 1, 0, -2]
        assert [self.count_correct(review.before(position)) for position in range(6)] == [3, 4, 4, 5, 5, 5]

    def test_pruning_improves_accuracy_with_default_tie_breaking(self):
        tree = dt.grow(self.training, empty_branches=True)
        pruned = [dt.prune_by_validation(tree, self.validation, when) for when in ("pre", "post")]
        assert [self.count_correct(candidate) for candidate in (tree, *pruned)] == [2, 4, 4]


def test_joint_table_measures_match_loan_example():
    joint = pd.crosstab(*read_sample_frame("loan")[["age", "approved"]].to_numpy().T)
    measures = [
        dt.entropy(joint.sum()),
        dt.conditional_entropy(joint),
        dt.information_gain(joint),
        dt.gain_ratio(joint),
    ]
    assert measures == approx_absolute([0.970951, 0.887943, 0.083007, 0.052372])
