"""The search uses integer counts for unweighted rows and fixed-point weights otherwise. Both give the same tree."""

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt


def make_numeric_dataset(class_count, row_count=150):
    generator = np.random.default_rng(class_count)
    values = generator.normal(size=(row_count, 3)).round(1)
    label = (values[:, 0] * 2 + generator.normal(size=row_count)).argsort().argsort() * class_count // row_count
    return dt.Dataset.from_frame(pd.DataFrame(values).assign(y=label.astype(str)))


def assert_same_splits(tree, other):
    assert tree.splits.by_node.feature.tolist() == other.splits.by_node.feature.tolist()
    np.testing.assert_array_equal(tree.splits.by_node.threshold, other.splits.by_node.threshold)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("class_count", [2, 3, 4, 5, 7, 8, 20])
def test_bootstrap_tree_equals_trees_of_repeated_and_weighted_rows(class_count, criterion):
    data = make_numeric_dataset(class_count)
    (tree,) = dt.grow_forest(data, 1, max_features="all", criterion=criterion).trees
    rows = tree.config.root_rows
    assert_same_splits(tree, dt.grow(data.take(rows), "cart", criterion=criterion))
    weights = np.bincount(rows, minlength=len(data)) * 1.5
    assert_same_splits(tree, dt.grow(data, "cart", criterion=criterion, sample_weight=weights))


def test_leaf_limits_count_each_repeat_of_a_row():
    data = make_numeric_dataset(3)
    (tree,) = dt.grow_forest(data, 1, max_features="all", min_samples_leaf=6).trees
    assert_same_splits(tree, dt.grow(data.take(tree.config.root_rows), "cart", min_samples_leaf=6))


@pytest.mark.parametrize("rows", [46_340, 46_342, 70_000])
def test_squared_large_counts_do_not_overflow(rows):
    data = dt.Dataset.from_frame(pd.DataFrame({"x": np.arange(rows), "y": ["rare"] + ["common"] * (rows - 1)}))
    best = dt.explain(dt.grow(data, "cart")).candidates.loc["x"]
    assert (best["threshold"], best["gain"]) == (0.5, pytest.approx(2 * (rows - 1) / rows**2))
