"""The scikit-learn estimators, and trees imported from scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, make_regression
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import dtree_core as dt
from dtree_core.estimators import TreeClassifier, TreeRegressor
from dtree_core.render.documents import nodes
from tests.support.app import AppDriver
from tests.support.downloads import download_file
from tests.support.tables import ROOT, read_sample_frame

X, Y = load_iris(return_X_y=True, as_frame=True)


@parametrize_with_checks([TreeClassifier("c45"), TreeRegressor()])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_text_and_missing_values_give_weka_pruned_tree():
    votes = read_sample_frame("votes")
    model = TreeClassifier("j48", confidence=0.25).fit(votes.iloc[:, :-1], votes.iloc[:, -1])
    assert model.tree_.n_leaves == 6
    assert dt.explain(model.tree_).feature == votes.columns[model.feature_importances_.argmax()]


def test_ccp_alpha_matches_scikit_learn_and_pipeline_works():
    for alpha in (0.005, 0.02, 0.3):
        expected = DecisionTreeClassifier(ccp_alpha=alpha, random_state=0).fit(X, Y)
        assert TreeClassifier(ccp_alpha=alpha).fit(X, Y).tree_.n_leaves == expected.get_n_leaves()
    assert cross_val_score(make_pipeline(StandardScaler(), TreeClassifier("id3")), X, Y).mean() > 0.9


@pytest.mark.parametrize("options", [{}, {"max_depth": 2, "class_weight": {0: 3, 1: 1, 2: 1}}, {"splitter": "random"}])
def test_imported_tree_predicts_identically_on_thresholds(options):
    model = DecisionTreeClassifier(random_state=0, **options).fit(X, Y)
    tree = dt.from_sklearn(model, X, Y)
    cases = pd.DataFrame(np.random.default_rng(0).integers(0, 160, (5000, 4)) / 20, columns=X.columns)
    assert dt.predict(tree, cases).tolist() == model.predict(cases).tolist()
    assert dt.predict_proba(tree, cases).to_numpy() == pytest.approx(model.predict_proba(cases))


@pytest.mark.parametrize("algorithm", ["j48", "c45", "cart"])
@pytest.mark.parametrize("weight", [1 / len(Y), 1e-9, 0.5])
def test_small_weights_count_as_rows_in_c45_rules(algorithm, weight):
    model = TreeClassifier(algorithm, confidence=0.25)
    expected = [node.condition for node in model.fit(X, Y).tree_]
    assert [node.condition for node in model.fit(X, Y, np.full(len(Y), weight)).tree_] == expected


def test_boosting_j48_improves_on_one_tree():
    member = TreeClassifier("j48", confidence=0.25)
    assert AdaBoostClassifier(member, n_estimators=10).fit(X, Y).score(X, Y) > member.fit(X, Y).score(X, Y)


MIXED_ROWS = [["n", 1], ["s", 2], ["n", 3], ["s", 10], ["n", 11], ["s", 12]]


@pytest.mark.parametrize("rows", [MIXED_ROWS, np.array(MIXED_ROWS), [["n", None], *MIXED_ROWS[1:]]])
def test_numbers_in_mixed_rows_get_threshold(rows):
    model = TreeClassifier().fit(rows, list("aaabbb"))
    assert model.tree_.root.threshold == 6.5
    assert model.predict([["n", 2.5], ["n", 11.5]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "parameters",
    [{"criterion": "log_loss"}, {"min_samples_split": 1.0}, {"class_weight": {0: 1, 1: 2, 2: 1, 3: 5}}],
)
def test_scikit_learn_parameter_values_are_accepted(parameters):
    expected = DecisionTreeClassifier(random_state=0, **parameters).fit(X, Y)
    assert TreeClassifier(**parameters).fit(X, Y).predict_proba(X) == pytest.approx(expected.predict_proba(X))


def test_unknown_class_weight_key_is_rejected():
    with pytest.raises(dt.DataError, match="class_weight cannot be 3"):
        TreeClassifier(class_weight={0: 1, 1: 2, 3: 5}).fit(X, Y)


def test_pickle_omits_training_rows():
    features = np.random.default_rng(0).normal(size=(20_000, 5))
    model = TreeClassifier(max_depth=1).fit(features, features[:, 2] > 0)
    content = pickle.dumps(model)
    restored = pickle.loads(content)
    assert len(content) < 10_000
    assert (restored.predict(features) == model.predict(features)).all()
    assert restored.feature_importances_.tolist() == [0, 0, 1, 0, 0]
    assert dt.explain(model.tree_).feature == "x2"


@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), DecisionTreeRegressor(random_state=0)])
def test_import_rejects_other_targets(model):
    model.fit(X, Y)
    for targets in (Y[::-1], Y.map("class {}".format)[::-1], Y.clip(0, 1)):
        with pytest.raises(dt.DataError, match="the rows that the model is fitted on"):
            dt.from_sklearn(model, X, targets)


def test_import_reads_sparse_and_reordered_features():
    model = DecisionTreeClassifier(random_state=0).fit(X, Y)
    assert dt.predict(dt.from_sklearn(model, X[X.columns[::-1]], Y), X).tolist() == model.predict(X).tolist()
    assert dt.from_sklearn(model, csr_array(X.to_numpy()), Y).n_leaves == model.get_n_leaves()


def test_import_of_forest_member_keeps_text_labels():
    labels = Y.map({0: "setosa", 1: "blue flag", 2: "virginica"})
    forest = RandomForestClassifier(1, random_state=0).fit(X, labels)
    counts = np.bincount(forest.estimators_samples_[0], minlength=len(X))
    tree = dt.from_sklearn(forest.estimators_[0], X, labels, counts)
    assert dt.predict(tree, X).tolist() == forest.predict(X).tolist()


def test_explanation_reports_whether_imported_split_is_best(english):
    def explain_root(**options):
        tree = dt.from_sklearn(DecisionTreeClassifier(random_state=1, **options).fit(X, Y), X, Y)
        return nodes.explain_node_decision(dt.explain(tree)).render(str)

    assert "has the greatest decrease in impurity, 0.333. It ties with petal" in explain_root()
    assert "That is not the best" in explain_root(splitter="random", max_features=1)


def test_import_error_names_unsupported_feature():
    x, y = make_regression(30, 2, random_state=0)
    x_with_missing = np.where(x > 1, np.nan, x)
    for model, rows, message in [
        (DecisionTreeRegressor(criterion="absolute_error").fit(x, y), x, "absolute_error"),
        (DecisionTreeRegressor().fit(x_with_missing, y), x_with_missing, "missing values"),
        (DecisionTreeRegressor().fit(x, y), x * 2, "the rows that the model is fitted on"),
        (DecisionTreeRegressor(), x, "fitted DecisionTreeClassifier"),
    ]:
        with pytest.raises(dt.DataError, match=message):
            dt.from_sklearn(model, rows, y)


@pytest.mark.parametrize(
    "query", ["data=loan", "data=iris&alpha=2.5", "data=ten-points&max_depth=2", "data=linnerud&max_depth=1"]
)
def test_exported_scikit_learn_script_grows_tree_of_same_size(query, monkeypatch):
    monkeypatch.chdir(ROOT)
    app, namespace = AppDriver(f"/predict?use=export&algorithm=cart&{query}"), {}
    exec(download_file(app, "with_sklearn.py").decode(), namespace)
    assert f"|T| = {namespace['model'].get_n_leaves()}" in app.text
