"""Argument types, invalid values and edge cases across the public API."""

import io
import math

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core import numbers
from dtree_core.explanation import comparison
from dtree_core.pruning.model_selection import AlphaChoice
from tests.support.tables import ROOT, load_sample, make_dataset, make_random_dataset, read_sample_frame

FRAME, PATH = read_sample_frame("loan"), ROOT / "datasets" / "loan-en.csv"
TREE = dt.grow(load_sample("loan"))


def test_load_accepts_frame_and_open_files():
    with PATH.open("rb") as binary, PATH.open(encoding="utf-8") as text:
        for source in (FRAME, binary, text, io.StringIO(FRAME.to_csv(index=False))):
            assert dt.to_text(dt.grow(dt.load(source))) == dt.to_text(TREE)


def test_grow_accepts_frame_and_target():
    reordered = FRAME[["approved", *FRAME.columns[:-1]]]
    assert dt.to_text(dt.grow(reordered, "id3", target="approved")) == dt.to_text(TREE)
    assert len(dt.grow_forest(reordered, 3, target="approved").trees) == 3


def test_predict_accepts_dict_records_and_series():
    records = FRAME.to_dict("records")
    assert dt.predict(TREE, records[2]).tolist() == dt.predict(TREE, FRAME.iloc[2]).tolist() == ["yes"]
    assert (
        dt.predict(TREE, records).tolist()
        == dt.predict(TREE, FRAME.to_dict("list")).tolist()
        == FRAME["approved"].tolist()
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dt.load(42), "must be of the type .*DataFrame.*, not int"),
        (lambda: dt.load(PATH, targt="age"), "no option targt. Its options are: .*target"),
        (lambda: dt.grow(np.eye(3)), "must be of the type .*DataFrame.*, not ndarray"),
        (lambda: dt.grow(FRAME, FRAME["approved"]), "algorithm must be of the type str, not Series"),
        (lambda: dt.grow(FRAME, "approved"), "It takes one of: id3, c45, j48, cart"),
        (lambda: dt.grow(FRAME, "id3", depth=2), "no option depth. Its options are: .*max_depth"),
        (lambda: dt.grow(load_sample("loan"), target="age"), "give that target to load"),
        (lambda: dt.predict(FRAME, TREE), "must be of the type Tree | Forest, not DataFrame"),
        (lambda: dt.predict(TREE, ["old", "no"]), "must be of the type .*dict"),
        (lambda: dt.predict(TREE, {"age": "old"}), "no column named"),
        (lambda: dt.prune(TREE, 0.5), "It takes one of: optimal"),
        (lambda: dt.prune(TREE, "post"), "needs validation rows"),
        (lambda: dt.prune(TREE, ccp_alpha=0.1), "Its options are: alpha, cost"),
        (lambda: dt.prune(TREE, "post", rows=FRAME), "Its options are: validation, cut_on_tie"),
        (lambda: dt.explain(TREE, TREE.root), "such as node.id, not Node"),
        (lambda: dt.grow(FRAME, max_depth="2"), "not '2'"),
        (lambda: dt.grow(FRAME, target=FRAME["approved"]), "a column's name, not Series"),
        (lambda: dt.textbook.prune(TREE, FRAME, "approved", 9), "must be of the type dict.*, not Tree"),
        (lambda: dt.textbook.prune(1.5, FRAME.assign(y=1.5), "y", 9), "needs classes"),
        (lambda: dt.textbook.cart(FRAME, "approved", regression=True), "approved"),
        (lambda: dt.textbook.id3(FRAME, "approved", epsilon="a"), "epsilon must be a number"),
        (lambda: dt.hold_out(FRAME, 0.3), "must be of the type Dataset, not DataFrame"),
        (lambda: dt.error_curve(TREE, FRAME), "must be of the type .*, not Tree"),
        (lambda: dt.cross_validate_alpha(TREE), "must be of the type PruningPath, not Tree"),
        (lambda: dt.forest_curve(TREE), "must be of the type Forest, not Tree"),
        (lambda: dt.to_csv(TREE), "must be of the type DataFrame, not Tree"),
    ],
)
def test_wrong_argument_error_states_expected_value(call, message):
    with pytest.raises(dt.DataError, match=message):
        call()


TREE_FUNCTIONS = (
    "explain pruning_path prune collapse prune_error_based baseline cross_validate importance used_features"
)


@pytest.mark.parametrize("name", [*TREE_FUNCTIONS.split(), "to_text", "to_svg", "to_dot", "to_rules", "to_python"])
def test_tree_functions_reject_frame(name):
    with pytest.raises(dt.DataError, match=r"must be of the type Tree.*, not DataFrame"):
        getattr(dt, name)(FRAME)


LOAN = load_sample("loan")


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("id4", {}, "algorithm cannot be id4"),
        ("id3", {"criterion": "gini"}, "id3 has no option criterion"),
        ("cart", {"criterion": "squared_error"}, "one of: gini, entropy"),
        ("id3", {"max_depth": -1}, "max_depth must be a whole number"),
        ("id3", {"max_depth": 1.5}, "max_depth must be a whole number"),
        ("id3", {"max_depth": "3"}, "max_depth must be a whole number"),
        ("id3", {"epsilon": math.nan}, "epsilon must be a number"),
        ("id3", {"min_samples_split": 1}, "min_samples_split"),
        ("id3", {"min_weight_fraction_leaf": 0.6}, "min_weight_fraction_leaf"),
        ("id3", {"max_features": 5}, "max_features"),
        ("id3", {"max_features": "half"}, "max_features"),
        ("id3", {"class_weight": {"maybe": 2}}, "class_weight cannot be maybe"),
        ("id3", {"class_weight": {"yes": 0, "no": 0}}, "above zero"),
        ("id3", {"sample_weight": "age"}, "must hold numbers"),
        ("id3", {"sample_weight": [1, 2]}, "one number for each row"),
        ("id3", {"prefer": ["height"]}, "no column named height"),
        ("id3", {"edits": {(): dt.Question("age"), (0,): dt.Question("age")}}, "cannot split this node"),
        ("id3", {"edits": {(7,): None}}, "no node"),
    ],
)
def test_invalid_option_is_named_in_error(algorithm, options, message):
    with pytest.raises(dt.DataError, match=message):
        dt.grow(LOAN, algorithm, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dt.grow(load_sample("ten-points"), "id3"), "needs classes"),
        (lambda: dt.grow(make_random_dataset(0, targets=2), "j48"), "one target"),
        (lambda: dt.grow(make_dataset(y="ab")), "Only one column"),
        (lambda: dt.grow(dt.load(b"x,y\na,p\na,q\n", features=[])), "at least one feature"),
        (lambda: dt.explain(dt.grow(LOAN), 5), "no node 5"),
        (lambda: dt.pruning_path(dt.grow(LOAN)).at(-1), "alpha"),
        (lambda: dt.pruning_path(dt.grow(LOAN), cost="squared_error"), "cost"),
        (lambda: dt.predict(dt.grow(LOAN), LOAN.frame.drop(columns="owns_house")), "no column named owns_house"),
        (lambda: dt.condition(dt.grow(LOAN), 0), "Node 0 is the root"),
        (lambda: dt.condition(dt.grow(LOAN), -1), "no node -1"),
        (lambda: dt.grow(LOAN).node(-1), "no node -1"),
        (lambda: dt.evaluate(dt.grow(LOAN), LOAN).r2, "no RMSE or R²"),
        (lambda: dt.evaluate(dt.grow(LOAN), LOAN).rmse, "no RMSE or R²"),
        (
            lambda: dt.evaluate(dt.grow(load_sample("ten-points"), "cart"), load_sample("ten-points")).accuracy,
            "holds numbers",
        ),
        (lambda: dt.grow(make_dataset(x=[1, 2], y=[1e160, 3e160]), "cart"), "too large or too small"),
        (lambda: dt.grow(make_dataset(x=[1, 2], y=[1e-170, 3e-170]), "cart"), "too large or too small"),
        (
            lambda: dt.grow(make_dataset(x=[1, 2], y=[1e90, 3e90]), "cart", sample_weight=[1e90, 1]),
            "too large or too small",
        ),
        (lambda: dt.grow(LOAN, "cart", sample_weight=[1e-170] * 15), "largest weight"),
        (lambda: dt.grow_forest(LOAN, 0), "n_estimators"),
        (lambda: dt.grow_forest(LOAN, 10**7), "too much memory"),
        (lambda: dt.hold_out(make_dataset(x="a", y="p")), "at least 2 rows"),
        (lambda: dt.entropy([1, -1]), "not negative"),
        (lambda: dt.conditional_entropy([1, 2]), "rows and columns"),
        (lambda: dt.information.cross_entropy([1, 2], [1, 2, 3]), "same number"),
    ],
)
def test_invalid_call_raises_descriptive_error(call, message):
    with pytest.raises(dt.DataError, match=message):
        call()


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"x": "ab", "y": "pp"}, "pure"),
        ({"x": "a", "y": "p"}, "pure"),
        ({"x": "aaaa", "y": "pqpq"}, "one_value"),
        ({"x": [None, None, 1.0], "y": "pqp"}, "one_value"),
        ({"x": "aabb", "z": "abab", "y": "pqqp"}, "no_gain"),
    ],
)
def test_unsplittable_root_is_leaf_with_stop_reason(columns, reason):
    tree = dt.grow(make_dataset(**columns))
    assert (tree.n_nodes, dt.explain(tree).reason, tree.node(0).prediction) == (1, reason, "p")
    assert dt.pruning_path(tree).alphas.tolist() == [0]
    assert str(dt.explain(tree).impurity)[0] != "-"


def test_unseen_category_gets_class_probabilities_of_its_node():
    cases = pd.DataFrame({"age": "old", "has_job": ["retired", "no"], "owns_house": ["no", "shared"], "credit": "?"})
    assert dt.predict_proba(dt.grow(LOAN), cases)["yes"].tolist() == pytest.approx([3 / 9, 9 / 15])


def test_integer_weight_equals_repeated_row():
    data, weights = make_random_dataset(2, rows=40, gaps=0), np.random.default_rng(0).integers(0, 4, 40)
    weighted, repeated = dt.grow(data, sample_weight=weights), dt.grow(data.take(np.arange(40).repeat(weights)))
    assert dt.to_text(weighted) == dt.to_text(repeated)


@pytest.mark.parametrize("factor", [1e-99, 1e98])
def test_extreme_target_scale_gives_same_tree_and_pruning(factor):
    data = make_random_dataset(3, rows=40, regression=True)
    paths = [
        dt.pruning_path(dt.grow(dataset, "cart")) for dataset in (data, comparison.rescale_feature(data, "y", factor))
    ]
    assert paths[0].n_leaves.tolist() == paths[1].n_leaves.tolist()
    unscaled, scaled = (dt.cross_validate_alpha(path, 4) for path in paths)
    assert scaled.standard_error / factor**2 == pytest.approx(unscaled.standard_error)


def test_forest_weights_are_bootstrap_probabilities():
    data = make_dataset(x=range(200), y="r" * 20 + "c" * 170 + "z" * 10)
    forest = dt.grow_forest(data, 30, class_weight={"r": 17, "c": 1, "z": 0})
    drawn = np.mean([tree.statistics.value[0] for tree in forest.trees], axis=0)
    assert drawn == pytest.approx([190 * 2 / 3, 190 / 3, 0], rel=0.05)
    assert all((tree.statistics.weight == tree.statistics.count).all() for tree in forest.trees)


def test_rare_class_weight_increases_forest_recall():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    frame = x.assign(y=np.where(x["a"] + rng.normal(size=len(x)) > 1.5, "rare", "usual"))
    data = dt.Dataset.from_frame(frame[:400])
    unweighted, weighted = (
        dt.evaluate(dt.grow_forest(data, 30, class_weight=weights), frame[400:]).by_class().loc["rare", "recall"]
        for weights in (None, {"rare": 20})
    )
    assert weighted > unweighted + 0.15


def test_manual_threshold_overrides_stopping_criteria():
    tree = dt.grow(load_sample("ten-points"), "cart", max_depth=0, edits={(): dt.Question("x", 2.25)})
    assert (str(dt.condition(tree, 1)), tree.statistics.count.tolist()) == ("x ≤ 2.25", [10, 2, 8])
    with pytest.raises(dt.DataError, match="cannot split"):
        dt.grow(load_sample("ten-points"), "cart", edits={(): dt.Question("x", 10)})


def test_hold_out_is_seeded_and_stratified():
    data = make_dataset(x=range(103), y="a" * 80 + "b" * 22 + "c")
    training, held_out = dt.hold_out(data, 0.3, seed=1)
    assert held_out.frame["y"].value_counts().tolist() == [24, 7, 0]
    assert sorted([*training.frame.index, *held_out.frame.index]) == list(range(103))
    indices = [dt.hold_out(data, 0.3, seed)[1].frame.index.tolist() for seed in (1, 2)]
    assert indices[0] == held_out.frame.index.tolist() != indices[1]


def test_leave_one_out_matches_explicit_refitting():
    data = make_random_dataset(4, rows=14, gaps=0)
    path = dt.pruning_path(dt.grow(data, "cart"))
    choice = dt.cross_validate_alpha(path, folds=14)
    errors = []
    for row in range(14):
        refitted = dt.pruning_path(dt.grow(data.take(np.arange(14) != row), "cart"))
        alphas = [*choice.alphas[:-1] * 13 / 14, 1e9]
        errors.append([dt.evaluate(refitted.at(alpha), data.take(np.array([row]))).error for alpha in alphas])
    assert choice.error == pytest.approx(np.mean(errors, axis=0))
    assert choice.standard_error == pytest.approx(np.std(errors, axis=0, ddof=1) / 14**0.5)
    assert dt.cross_validate(path.tree, folds=14).error == pytest.approx(choice.error[0])


def test_one_standard_error_rule_selects_smallest_subtree_within_margin():
    choice = AlphaChoice(np.arange(5.0), np.array([0.3, 0.2, 0.2, 0.24, 0.26]), np.full(5, 0.05), 10)
    assert (choice.best, choice.one_standard_error) == (2, 3)


def test_merge_requires_impurity_increase_below_threshold():
    path = dt.pruning_path(dt.grow(make_dataset(x="aabb", y="ppqq")), "merge")
    assert [path.at(threshold).n_leaves for threshold in (0, 1, 1.001)] == [2, 2, 1]


def test_scores_match_manual_calculation():
    cases = pd.DataFrame({"x": list("aaabbb"), "y": ["p", "p", "q", "q", "new", None]})
    scores = dt.evaluate(dt.grow(make_dataset(x="ab", y="pq")), cases)
    assert (len(scores), scores.accuracy, scores.confusion().to_numpy().tolist()) == (5, 0.6, [[2, 0], [1, 1], [0, 1]])
    assert scores.by_class().to_numpy().ravel().tolist() == pytest.approx([2 / 3, 1, 0.8, 0.5, 0.5, 0.5])
    scores = dt.evaluate(
        dt.grow(make_dataset(x="aabb", y=[1.0, 3, 5, 7]), "cart"), make_dataset(x="aabb", y=[1.0, 3, 5, 7])
    )
    assert (scores.rmse, scores.r2) == (1, 0.8)


def test_out_of_bag_error_uses_only_the_trees_that_did_not_draw_a_row():
    data = make_random_dataset(6, rows=50, gaps=0.1)
    forest = dt.grow_forest(data, 12, seed=3)
    assert [dt.to_text(tree) for tree in dt.grow_forest(data, 12, seed=3).trees] == list(map(dt.to_text, forest.trees))
    votes = sum(
        dt.predict_proba(tree, data).mul(~np.isin(range(50), tree.config.root_rows), axis=0) for tree in forest.trees
    )
    is_misclassified = (votes.round(9).idxmax(axis=1) != data.frame["y"].astype(str))[votes.sum(axis=1) > 0]
    assert dt.forest_curve(forest)[-1] == pytest.approx(is_misclassified.mean())


def test_number_formatting_rounds_half_up():
    assert [numbers.format_fixed(value) for value in (0.3125, -0.0, 0.00002)] == ["0.313", "0.000", "0.00002"]
    assert [numbers.format_count(value) for value in (5.625, 3.0)] == ["5.63", "3"]


def test_growth_reports_its_progress():
    fractions = []
    dt.grow(LOAN, progress=fractions.append)
    assert fractions == pytest.approx([0, 6 / 15, 1])
