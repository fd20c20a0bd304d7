"""Generated tables go through the whole library, and its results agree with each other."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import dtree_core as dt
from dtree_core.data.cells import to_hours
from dtree_core.export.rules import match_rules
from dtree_core.pruning.methods import PATH_METHODS
from tests.support.strategies import draw_problem

pytestmark = pytest.mark.filterwarnings("ignore:.*does not occur in the column")


def compute_estimates(model, cases):
    """Return the class probabilities or the predicted numbers, with shape (cases, outputs)."""
    predict = dt.predict if model.schema.is_regression else dt.predict_proba
    return pd.DataFrame(predict(model, cases)).to_numpy()


def assert_estimates_equal(actual, expected, tree):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9 * np.abs(tree.estimate).max())


def assert_predictors_agree(tree, cases):
    """`predict`, `trace`, the exported module and the rules give one answer for each of `cases`."""
    module, estimates = {}, compute_estimates(tree, cases)
    exec(dt.to_python(tree), module)
    records = cases.to_dict("records")
    assert_estimates_equal([module["estimate"](record) for record in records], estimates, tree)
    if not tree.schema.is_regression:
        assert [module["predict"](record) for record in records] == dt.predict(tree, cases).tolist()
    rules = dt.to_rules(tree)
    match_counts, rule_indices = match_rules(rules, tree.schema, cases)
    for index in range(min(4, len(cases))):
        trace = dt.trace(tree, cases[index:])
        assert_estimates_equal(trace.ends.part @ tree.estimate[trace.ends.node], estimates[index], tree)
        if not len(trace.missing):
            assert match_counts[index] == (not len(trace.unseen))
            assert len(trace.unseen) or rules[rule_indices[index]].leaf == trace.ends.node[0]


@given(draw_problem())
def test_loading_preserves_values(problem):
    frame = problem.load_dataset().frame
    for name, column in problem.frame.items():
        assert frame[name].isna().tolist() == column.isna().tolist()
        for loaded, original in zip(frame[name].dropna(), column.dropna(), strict=True):
            expected = to_hours(original) if hasattr(original, "hour") and not hasattr(original, "day") else original
            assert loaded == expected or loaded.lower() == str(expected).lower()


@given(draw_problem())
def test_predictors_agree(problem):
    tree = problem.grow_tree()
    assert_predictors_agree(tree, pd.concat([problem.cases, problem.frame], ignore_index=True))
    from_file = dt.read_cases(dt.to_csv(problem.cases), tree.data, header=True)
    assert_estimates_equal(compute_estimates(tree, from_file), compute_estimates(tree, problem.cases), tree)
    assert_estimates_equal(compute_estimates(tree, tree.data), compute_estimates(tree, problem.frame), tree)


@given(draw_problem())
def test_explanations_match_tree(problem):
    tree = problem.grow_tree()
    for node in list(tree)[:6]:
        explanation = dt.explain(tree, node.id)
        assert explanation.share.sum() == pytest.approx(node.n_samples)
        if not node.is_leaf:
            assert node.feature in explanation.tied
            calculation = explanation.work(node.feature)
            assert list(calculation.branches) == [child.condition for child in node.children]
            assert sum(child.weight for child in node.children) == pytest.approx(node.weight)
            assert calculation.gain == pytest.approx(
                explanation.candidates["gain"][node.feature], abs=1e-8 * node.impurity
            )


@given(draw_problem())
def test_pruned_trees_are_smaller_and_consistent(problem):
    tree = problem.grow_tree()
    pruned_trees = [dt.prune(tree, method, validation=problem.cases) for method in ("pre", "post")]
    if not problem.is_regression:
        pruned_trees.append(dt.prune(tree, "error_based"))
    for method in PATH_METHODS:
        path = dt.pruning_path(tree, method)
        middle = len(path.alphas) // 2
        pruned_trees.append(pruned := path.at(np.nextafter(path.alphas[middle] * (1 + 1e-8), np.inf)))
        assert pruned.n_leaves == path.n_leaves[middle]
        expected_error = dt.evaluate(pruned, problem.cases).error
        scale = np.abs(problem.cases["y"]).max() ** 2 if problem.is_regression else 1
        assert dt.error_curve(path, problem.cases)[middle] == pytest.approx(expected_error, abs=1e-9 * scale)
    for pruned in pruned_trees:
        assert pruned.n_leaves <= tree.n_leaves
        assert sum(leaf.weight for leaf in pruned.leaves) == pytest.approx(tree.root.weight)
        assert_predictors_agree(pruned, problem.cases[:2])


@given(draw_problem())
def test_forest_averages_its_members(problem):
    forest = dt.grow_forest(problem.load_dataset(), 3, algorithm=problem.algorithm, **problem.options)
    mean = np.mean([compute_estimates(tree, problem.cases) for tree in forest.trees], axis=0)
    assert_estimates_equal(compute_estimates(forest, problem.cases), mean, forest.trees[0])
    assert dt.forest_curve(forest, problem.cases)[-1] == pytest.approx(dt.evaluate(forest, problem.cases).error)
    assert_predictors_agree(forest.trees[0], problem.cases)


@given(draw_problem())
def test_cross_validation_scores_every_row(problem):
    tree = problem.grow_tree()
    try:
        scores = dt.cross_validate(tree, folds=3)
        choice = dt.cross_validate_alpha(dt.pruning_path(tree), folds=3)
    except dt.DataError:
        assert np.count_nonzero(problem.options["sample_weight"]) <= len(problem.frame) / 3 + 1
    else:
        assert np.isfinite(scores.estimates).all()
        assert len(scores) == len(problem.frame)
        assert choice.one_standard_error >= choice.best
