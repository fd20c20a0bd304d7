import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtree_core as dt

LIMITS = [
    {"max_depth": 4},
    {"min_samples_leaf": 50},
    {"min_samples_split": 250},
    {"max_leaf_nodes": 12},
    {"min_weight_fraction_leaf": 0.04},
    {"min_samples_leaf": 0.05},
]


def make_problem(criterion, rows=1500, targets=1, seed=3):
    """Return a random problem as scikit-learn's X and y, and as a Dataset."""
    if criterion == "squared_error":
        x, y = make_regression(rows, 6, noise=15, n_targets=targets, random_state=seed)
    else:
        x, y = make_classification(rows, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=seed)
        y = (y if targets == 1 else np.column_stack([y, x[:, 0] + x[:, 1] > 0])).astype(str)
    x = x.astype(np.float32).astype(float)  # scikit-learn works in single precision
    outcomes = pd.DataFrame(y).add_prefix("y")
    return x, y, dt.Dataset.from_frame(pd.DataFrame(x).join(outcomes), target=list(outcomes))


def make_sklearn_tree(criterion, **limits):
    estimator_class = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return estimator_class(criterion=criterion, random_state=0, **limits)


def assert_same_leaves(tree, fitted):
    is_sklearn_leaf = fitted.tree_.children_left < 0
    assert sorted(tree.statistics.weight[tree.is_leaf]) == pytest.approx(
        sorted(fitted.tree_.weighted_n_node_samples[is_sklearn_leaf])
    )
    assert sorted(tree.statistics.impurity[tree.is_leaf]) == pytest.approx(
        sorted(fitted.tree_.impurity[is_sklearn_leaf]), abs=1e-7
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
class TestCart:
    def test_stopping_criteria_give_same_leaves(self, criterion):
        x, y, data = make_problem(criterion)
        decrease = {"min_impurity_decrease": 60 if data.is_regression else 0.008}
        for limits in [*LIMITS, decrease]:
            tree, fitted = (
                dt.grow(data, "cart", criterion=criterion, **limits),
                make_sklearn_tree(criterion, **limits).fit(x, y),
            )
            assert_same_leaves(tree, fitted)
            assert dt.importance(tree).to_numpy() == pytest.approx(fitted.feature_importances_)

    def test_multiple_targets_and_weights_give_same_leaves(self, criterion):
        x, y, data = make_problem(criterion, targets=2)
        weights = np.random.default_rng(0).uniform(0.2, 3, len(x))
        limits = {"min_samples_leaf": 40} | ({} if data.is_regression else {"class_weight": "balanced"})
        tree = dt.grow(data, "cart", criterion=criterion, sample_weight=weights, **limits)
        assert_same_leaves(tree, make_sklearn_tree(criterion, **limits).fit(x, y, sample_weight=weights))

    def test_pruning_path_has_same_alphas_and_costs(self, criterion):
        x, y, data = make_problem(criterion)
        path = dt.pruning_path(dt.grow(data, "cart", criterion=criterion, min_samples_leaf=40))
        expected = make_sklearn_tree(criterion, min_samples_leaf=40).cost_complexity_pruning_path(x, y)
        assert path.ccp_alphas == pytest.approx(expected.ccp_alphas)
        assert path.costs / len(x) == pytest.approx(expected.impurities)


@pytest.mark.parametrize(
    ("criterion", "kind"), [("gini", RandomForestClassifier), ("squared_error", RandomForestRegressor)]
)
def test_forest_scores_match_scikit_learn(criterion, kind):
    x, y, data = make_problem(criterion, rows=4000)
    forest = dt.grow_forest(data.take(np.arange(700)), 80)
    fitted = kind(80, random_state=0, oob_score=True).fit(x[:700], y[:700])
    scores = dt.evaluate(forest, data.take(np.arange(700, 4000)))
    test_score, out_of_bag = (
        (scores.r2, 1 - dt.forest_curve(forest)[-1] / y[:700].var())
        if data.is_regression
        else (scores.accuracy, 1 - dt.forest_curve(forest)[-1])
    )
    assert test_score == pytest.approx(fitted.score(x[700:], y[700:]), abs=0.015)
    assert out_of_bag == pytest.approx(fitted.oob_score_, abs=0.03)
