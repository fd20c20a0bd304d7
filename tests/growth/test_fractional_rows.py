"""The bounds on the row fractions that missing values create."""

import numpy as np
import pytest

import dtree_core as dt
from dtree_core.evaluation.folds import grow_fold_trees
from tests.support.tables import load_sample, make_dataset, make_random_dataset

LARGE_DATA_BY_REGRESSION = {
    regression: make_random_dataset(0, rows=1_200, gaps=0.3, regression=regression) for regression in (False, True)
}


@pytest.mark.parametrize(
    ("algorithm", "low", "high"), [("id3", "p", "q"), ("c45", "p", "q"), ("cart", "p", "q"), ("cart", 1.0, 9.0)]
)
def test_one_missing_value_adds_no_leaf(algorithm, low, high):
    data = make_dataset(x=[*range(10), None, 11], z="uv" * 6, y=[low] * 6 + [high] * 4 + [low, high])
    tree = dt.grow(data, algorithm)
    assert tree.n_leaves == 2 < dt.grow(data, algorithm, fractional_rows="textbook").n_leaves
    explanation = dt.explain(tree, 2)
    assert (explanation.reason, explanation.differing_row_count) == ("under_one_error", pytest.approx(5 / 11))


@pytest.mark.parametrize("seed", range(12))
def test_bounds_do_not_affect_complete_data(seed):
    data = make_random_dataset(
        seed, rows=1_100 if seed < 3 else 40, gaps=0, regression=seed % 3 == 0, targets=1 + seed % 2
    )
    weights = np.random.default_rng(seed).choice([1e-3, 0.2, 7], len(data))
    bounded, textbook = (dt.grow(data, "cart", sample_weight=weights, fractional_rows=f) for f in (None, "textbook"))
    assert dt.to_text(bounded) == dt.to_text(textbook)


def test_small_weights_are_not_treated_as_fractions():
    data = load_sample("penguins")
    assert dt.first_difference(dt.grow(data), dt.grow(data, sample_weight=[1e-3] * len(data))) is None


def test_regression_leaves_have_at_least_one_row():
    tree = dt.grow(make_random_dataset(1, rows=200, gaps=0.3, regression=True), "cart")
    assert tree.statistics.count.min() >= 1 - 1e-9


def iter_missing_value_routing(tree):
    """Yield, for every seventh split, three results about the rows whose split feature is missing.

    They are the rows' fractions, the number of children that each row reaches, and whether the explanation reports a
    fraction too small to divide.
    """
    for node in np.flatnonzero(tree.is_inner)[::7]:
        explanation = dt.explain(tree, node)
        missing = np.isnan(tree.data.matrix[tree.data.features.index(explanation.feature), explanation.rows])
        child_counts = sum(
            np.isin(explanation.rows[missing], dt.explain(tree, child).rows) for child in tree.get_children(node)
        )
        yield explanation.share[missing], child_counts, explanation.work(explanation.feature).has_indivisible_fractions


def test_small_fractions_are_undivided_only_in_large_tables():
    shares, child_counts, reported_small = zip(
        *iter_missing_value_routing(dt.grow(LARGE_DATA_BY_REGRESSION[False], "cart", max_depth=7)), strict=True
    )
    assert list(reported_small) == [(fractions < 0.5 - 1e-9).any() for fractions in shares]
    is_small = np.concatenate(shares) < 0.5 - 1e-9
    assert 0 < is_small.mean() < 1
    assert np.concatenate(child_counts).tolist() == np.where(is_small, 1, 2).tolist()

    _, child_counts, reported_small = zip(
        *iter_missing_value_routing(
            dt.grow(LARGE_DATA_BY_REGRESSION[False].take(np.arange(1000)), "cart", max_depth=7)
        ),
        strict=True,
    )
    assert (set(np.concatenate(child_counts)), any(reported_small)) == ({2}, False)


def test_small_fractions_draw_branches_in_proportion_to_weight():
    data = make_dataset(a="." * 3000 + "uvvv" * 50, b="." * 3000 + ("p" * 16 + "q" * 4) * 10, y="mn" * 1600)
    tree = dt.grow(data, edits={(): dt.Question("a"), (0,): dt.Question("b")}, finish=False)
    row_counts = [(dt.explain(tree, child).rows < 3000).sum() for child in tree.get_children(1)]
    assert sum(row_counts) == 3000
    assert row_counts == pytest.approx([2400, 600], abs=70)


def iter_trees_of_each_procedure():
    yield dt.grow(LARGE_DATA_BY_REGRESSION[False], "id3")
    yield dt.grow(LARGE_DATA_BY_REGRESSION[True], "cart")
    yield dt.grow(LARGE_DATA_BY_REGRESSION[False], "cart", class_weight="balanced", min_samples_leaf=4)
    yield dt.grow_forest(LARGE_DATA_BY_REGRESSION[False], 2).trees[1]
    yield dt.prune_error_based(dt.grow(LARGE_DATA_BY_REGRESSION[False], "c45"))
    yield next(grow_fold_trees(dt.grow(LARGE_DATA_BY_REGRESSION[False], "cart"), 3, seed=0))[0]


def test_explanations_replay_draws_and_stop_reasons():
    for tree in iter_trees_of_each_procedure():
        nodes = np.flatnonzero(tree.is_present)
        for node in nodes[:: len(nodes) // 25 + 1]:
            explanation = dt.explain(tree, node)
            assert explanation.share.sum() == pytest.approx(tree.statistics.count[node], rel=1e-12)
            if explanation.reason == "under_one_error":
                assert 0 < explanation.differing_row_count < 1
            elif explanation.feature and tree.algorithm.name != "c45":  # The C4.5 tree has raised subtrees.
                assert explanation.best_feature == explanation.feature
                assert explanation.differing_row_count >= 1 - 1e-9


@pytest.mark.parametrize(("limit", "rows"), [({"min_samples_leaf": 6}, 6), ({"min_weight_fraction_leaf": 0.01}, 12)])
def test_drawn_branches_respect_leaf_limits(limit, rows):
    assert dt.grow(LARGE_DATA_BY_REGRESSION[False], "cart", **limit).statistics.count.min() >= rows - 1e-6
