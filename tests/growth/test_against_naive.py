import itertools

import numpy as np
import pytest

import dtree_core as dt
from dtree_core.explanation import comparison
from dtree_core.growth import builder
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM
from tests.support.naive import NaiveBuilder, sum_weights
from tests.support.tables import grow_random_tree, make_random_dataset, make_random_frame

ALGORITHM_CRITERION_PAIRS = [
    ("id3", "entropy"),
    ("c45", "entropy"),
    ("cart", "gini"),
    ("cart", "entropy"),
    ("cart", "squared_error"),
]
LIMITS = [{}, {"max_depth": 2}, {"min_samples_leaf": 3}, {"min_samples_split": 7}, {"epsilon": 0.15}]


def assert_same_subtree(tree, node, naive):
    assert tree.statistics.weight[node] == pytest.approx(sum_weights(naive.rows))
    children = tree.get_children(node)
    assert len(children) == len(naive.children)
    if children:
        condition = dt.condition(tree, children[0])
        assert condition.feature == naive.feature
        if isinstance(naive.test, str):
            assert condition.values == (naive.test,)
        elif naive.test is not None:
            assert condition.threshold == pytest.approx(naive.test)
    for child, naive_child in zip(children, naive.children, strict=True):
        assert_same_subtree(tree, child, naive_child)


@pytest.mark.parametrize("fractional_rows", ["bounded", "textbook"])
@pytest.mark.parametrize(("algorithm", "criterion"), ALGORITHM_CRITERION_PAIRS)
def test_tree_matches_reference_builder(algorithm, criterion, fractional_rows):
    for seed in range(60):
        targets = 2 if algorithm == "cart" and seed % 4 == 3 else 1
        frame = make_random_frame(seed, regression=criterion == "squared_error", targets=targets)
        options = dict(LIMITS[seed % len(LIMITS)], fractional_rows=fractional_rows)
        if seed % 3 == 0:
            options["sample_weight"] = np.random.default_rng(seed).choice([0.5, 1, 3], len(frame)).tolist()
        data = dt.Dataset.from_frame(frame, target=list(frame)[-targets:])
        tree = dt.grow(data, algorithm, **options, criterion=criterion if algorithm == "cart" else None)
        assert_same_subtree(tree, 0, NaiveBuilder(frame, algorithm, criterion, targets, **options).grow())


@pytest.mark.parametrize("regression", [False, True])
def test_subset_split_matches_exhaustive_search(regression):
    for seed in range(0, 40, 2):
        frame = make_random_frame(seed, rows=40, regression=regression)[["word", "y"]]
        frame["word"] += np.random.default_rng(seed).choice(["", "x"], len(frame))
        naive = NaiveBuilder(frame, "cart", "squared_error" if regression else "gini")
        known, values = [row for row in naive.rows if row.values["word"]], frame["word"].dropna().unique()
        best = max(
            naive.compute_gain(
                naive.rows, [[r for r in known if (r.values["word"] in group) == side] for side in (0, 1)]
            )
            for size in range(1, len(values))
            for group in itertools.combinations(values, size)
        )
        explanation = dt.explain(dt.grow(dt.Dataset.from_frame(frame), "cart", categories="subset"))
        assert explanation.candidates.loc["word", "gain"] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(42))
def test_replay_equals_growth_and_children_conserve_weight(seed):
    tree = grow_random_tree(seed)
    weight = tree.statistics.weight
    for node in range(tree.n_nodes):
        explanation = dt.explain(tree, node)
        assert explanation.share.sum() == pytest.approx(tree.statistics.count[node])
        if explanation.feature:
            assert explanation.best_feature == explanation.feature
            assert weight[tree.get_children(node)].sum() == pytest.approx(weight[node])
            calculation = explanation.work(explanation.feature)
            assert calculation.branches == tuple(dt.condition(tree, child) for child in tree.get_children(node))
            candidate = explanation.candidates.loc[explanation.feature]
            assert [calculation.gain, calculation.split_info] == pytest.approx(
                [candidate["gain"], candidate["split_info"]], abs=1e-9
            )


@pytest.mark.parametrize("algorithm", list(OPTIONS_BY_ALGORITHM))
def test_rescaling_feature_preserves_partition(algorithm):
    for seed in range(15):
        data = make_random_dataset(seed, rows=60)
        tree = dt.grow(data, algorithm)
        for factor in (0.01, 1e9) if algorithm == "j48" else (1e-12, 3.7, 1e15):
            scaled = dt.grow(comparison.rescale_feature(data, "real", factor), algorithm)
            assert dt.first_difference(tree, scaled, by_rows=True) is None
            assert scaled.statistics.value == pytest.approx(tree.statistics.value)


def test_block_and_batch_sizes_do_not_change_tree(monkeypatch):
    expected = [dt.to_text(grow_random_tree(seed, rows=300)) for seed in range(7)]
    monkeypatch.setattr(builder, "_BLOCK_ENTRY_COUNT", 40)
    monkeypatch.setattr("dtree_core.growth.search.pairs._BATCH_ELEMENT_COUNT", 50)
    assert [dt.to_text(grow_random_tree(seed, rows=300)) for seed in range(7)] == expected
