import numpy as np
import pytest

import dtree_core as dt
from dtree_core.pruning.error_based import estimate_errors
from dtree_core.pruning.path import list_cost_criteria
from dtree_core.pruning.review import Action
from tests.support.naive import list_all_prunings
from tests.support.tables import grow_random_tree, list_leaf_ids, make_random_frame


def list_test_alphas(path):
    """Return each breakpoint of `path`, and values just below and just above it."""
    return [*path.alphas, *(path.alphas[1:] * 0.999), *(path.alphas * 1.001 + 1e-7)]


@pytest.mark.parametrize("seed", range(42))
def test_optimal_path_minimizes_cost_then_leaf_count(seed):
    tree = grow_random_tree(seed, rows=16)
    tree = tree.collapse_nodes(tree.node_depth >= 4)
    subtrees = list_all_prunings(tree)
    for cost in list_cost_criteria(tree):
        path = dt.pruning_path(tree, cost=cost)
        node_cost = tree.statistics.weight * path.impurity
        leaf_costs, sizes = np.array([(node_cost[leaf_ids].sum(), len(leaf_ids)) for leaf_ids in subtrees]).T
        for alpha in list_test_alphas(path):
            totals, actual_leaves = leaf_costs + alpha * sizes, list_leaf_ids(path.at(alpha))
            assert node_cost[actual_leaves].sum() + alpha * len(actual_leaves) == pytest.approx(totals.min())
            assert len(actual_leaves) == sizes[totals <= totals.min() + 1e-9].min()
        assert path.costs == pytest.approx([node_cost[list_leaf_ids(path.at(alpha))].sum() for alpha in path.alphas])
        assert (np.diff(path.n_leaves) < 0).all()


@pytest.mark.parametrize("method", ["optimal", "retraction"])
def test_node_comparison_agrees_with_pruned_tree(method):
    for seed in range(14):
        tree = grow_random_tree(seed)
        path = dt.pruning_path(tree, method)
        for alpha in path.alphas[::2] * 1.01:
            pruned = path.at(alpha)
            for node in np.flatnonzero(tree.is_inner & pruned.is_present):
                comparison = path.compare_node(node, alpha)
                is_leaf_cheaper = comparison.break_even_alpha <= alpha + 1e-9
                has_only_leaf_children = comparison.leaves.tolist() == list(tree.get_children(node))
                assert pruned.is_leaf[node] == (is_leaf_cheaper and (method == "optimal" or has_only_leaf_children))
                assert pruned.is_leaf[node] == (comparison.pruning_alpha <= alpha)


@pytest.mark.parametrize("seed", range(28))
def test_error_curve_is_the_error_of_each_subtree(seed):
    tree = grow_random_tree(seed, rows=40)
    cases = make_random_frame(seed + 100, rows=50, gaps=0.2, regression=tree.data.is_regression)
    cases.loc[::7, "word"] = "never seen"
    path = dt.pruning_path(tree)
    predictions = [dt.predict(path.at(alpha), cases) for alpha in path.alphas]
    errors = [((p - cases["y"]) ** 2 if tree.data.is_regression else p != cases["y"]).mean() for p in predictions]
    assert dt.error_curve(path, cases) == pytest.approx(errors)


@pytest.mark.parametrize("seed", range(21))
def test_reduced_error_pruning_minimizes_validation_error(seed):
    tree = grow_random_tree(seed, rows=18, gaps=0)
    tree = tree.collapse_nodes(tree.node_depth >= 3)
    cases = make_random_frame(seed + 100, rows=30, gaps=0, regression=tree.data.is_regression)
    errors = [
        (dt.evaluate(tree.collapse_nodes(np.array(leaf_ids)), cases).error, len(leaf_ids))
        for leaf_ids in list_all_prunings(tree)
    ]
    min_error = min(errors)[0]
    assert dt.evaluate(dt.prune_by_validation(tree, cases), cases).error == pytest.approx(min_error)
    smallest = dt.prune_by_validation(tree, cases, cut_on_tie=True)
    assert smallest.n_leaves == min(size for error, size in errors if error <= min_error + 1e-9)


def test_error_based_decisions_describe_preceding_tree():
    actions = set()
    for seed in [0, 2, 3, 9, 10, 16, 17, 23]:
        review = dt.review_error_based(grow_random_tree(seed, rows=90))
        decisions = review.decisions
        for position in np.flatnonzero(decisions.action != Action.COLLAPSE).tolist():
            stage, tree = review.build_stage(position), review.before(position)
            node = stage.nodes[position - stage.positions.start]
            weight = tree.statistics.weight
            estimates = estimate_errors(weight, weight - tree.statistics.value.max(axis=1))
            assert estimates[node] == pytest.approx(decisions.leaf_error[position])
            assert estimates[tree.mask_subtree(node) & tree.is_leaf].sum() == pytest.approx(
                decisions.subtree_error[position]
            )
        actions |= set(decisions.action.tolist())
        assert review.tree.statistics.weight[review.tree.is_leaf].sum() == pytest.approx(90)
    assert actions == set(Action)
