"""Cross-validation grows several folds at once. Each fold's tree must equal the one that `grow` gives for its rows."""

import numpy as np
import pytest

import dtree_core as dt
from tests.support.tables import make_random_dataset

ROW_COUNT, FOLD_COUNT = 60, 4


def collect_fold_trees(tree):
    fold_trees = []

    def record_tree(fold_tree):
        fold_trees.append(fold_tree)
        return fold_tree

    dt.cross_validate(tree, FOLD_COUNT, seed=0, prune=record_tree)
    assert [len(fold_tree.data) for fold_tree in fold_trees] == [ROW_COUNT - ROW_COUNT // FOLD_COUNT] * FOLD_COUNT
    return fold_trees


@pytest.mark.parametrize(
    ("seed", "algorithm", "is_regression", "options"),
    [
        (0, "id3", False, {}),
        (1, "c45", False, {"empty_branches": True}),
        (2, "j48", False, {}),
        (3, "cart", False, {}),
        (5, "cart", False, {"splitter": "random", "max_features": 2, "seed": 5}),
        (6, "cart", True, {}),
        (1, "cart", False, {"min_weight_fraction_leaf": 0.1}),
        (1, "cart", False, {"min_impurity_decrease": 0.02}),
        (1, "cart", False, {"max_leaf_nodes": 5}),
    ],
)
def test_fold_tree_equals_tree_grown_on_its_rows(seed, algorithm, is_regression, options):
    data = make_random_dataset(seed, rows=ROW_COUNT, regression=is_regression)
    for fold_tree in collect_fold_trees(dt.grow(data, algorithm, **options)):
        assert dt.to_text(fold_tree) == dt.to_text(dt.grow(fold_tree.data, algorithm, **options))


def test_fold_tree_keeps_sample_weights_of_its_rows():
    data, weights = make_random_dataset(1, rows=ROW_COUNT), np.arange(ROW_COUNT) % 3
    for fold_tree in collect_fold_trees(dt.grow(data, "cart", sample_weight=weights)):
        expected = dt.grow(fold_tree.data, "cart", sample_weight=weights[fold_tree.data.frame.index])
        assert dt.to_text(fold_tree) == dt.to_text(expected)


def test_fold_tree_keeps_balanced_class_weights_of_full_table():
    data, options = make_random_dataset(4, rows=ROW_COUNT), {"categories": "subset", "criterion": "entropy"}
    class_counts = data.frame["y"].value_counts()
    class_weights = (ROW_COUNT / (len(class_counts) * class_counts)).to_dict()
    for fold_tree in collect_fold_trees(dt.grow(data, "cart", class_weight="balanced", **options)):
        expected = dt.grow(fold_tree.data, "cart", class_weight=class_weights, **options)
        assert dt.to_text(fold_tree) == dt.to_text(expected)


def test_fold_tree_ignores_manual_edits():
    tree = dt.grow(make_random_dataset(1, rows=ROW_COUNT), "cart", edits={(): dt.Question("flag")}, finish=False)
    for fold_tree in collect_fold_trees(tree):
        assert dt.to_text(fold_tree) == dt.to_text(dt.grow(fold_tree.data, "cart"))
