"""Growth searches only the features that a node draws, and an explanation searches all. The results must agree."""

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.growth import builder
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM
from tests.support.tables import make_random_dataset

ALGORITHM_OPTION_PAIRS = [(name, {}) for name in OPTIONS_BY_ALGORITHM] + [
    ("cart", {"splitter": "random"}),
    ("cart", {"min_samples_leaf": 4}),
]


@pytest.mark.parametrize(("algorithm", "options"), ALGORITHM_OPTION_PAIRS)
@pytest.mark.parametrize("max_features", [1, 2])
def test_forest_nodes_agree_with_search_of_all_features(algorithm, options, max_features):
    for seed, missing_fraction in enumerate([0, 0.15]):
        data = make_random_dataset(seed, rows=60, gaps=missing_fraction)
        for tree in dt.grow_forest(data, 2, algorithm=algorithm, max_features=max_features, **options).trees:
            for node in tree:
                if node.stop_reason in ("empty", "pure", "one_row", "under_one_error", "few_cases"):
                    continue  # These rules apply before any feature is searched.
                explanation = dt.explain(tree, node.id)
                valid_splits = explanation.candidates.query("obstacle == ''")
                if node.is_leaf:
                    assert valid_splits.empty == (node.stop_reason != "no_gain")
                    assert (valid_splits["gain"] < 1e-6).all()
                else:
                    assert explanation.best_feature == node.feature
                    if node.threshold is not None:
                        assert valid_splits.loc[node.feature, "threshold"] == node.threshold


def test_explanation_lists_every_feature_and_agrees_with_growth():
    tree = dt.grow_forest(make_random_dataset(3, rows=50, gaps=0), 3, max_features=2).trees[2]
    assert (dt.explain(tree).candidates["obstacle"] == "not_drawn").sum() == 2
    for node in np.flatnonzero(tree.is_inner):
        explanation = dt.explain(tree, node)
        assert (explanation.best_feature, len(explanation.candidates)) == (explanation.feature, 4)


def test_drawing_continues_until_feature_has_valid_split():
    frame = pd.DataFrame({f"constant {n}": 1.0 for n in range(9)} | {"x": range(16), "y": list("ppqq" * 4)})
    assert dt.grow(dt.Dataset.from_frame(frame), "cart", max_features=1).n_leaves == 8


def test_member_tree_is_independent_of_forest_size(monkeypatch):
    data = make_random_dataset(5, rows=80)
    expected_trees = dt.grow_forest(data, 6, seed=7).trees
    monkeypatch.setattr(builder, "_MAX_BATCH_ENTRY_COUNT", 1)
    monkeypatch.setattr(builder, "_MAX_FEATURE_NODE_PAIRS", 8)
    assert list(map(dt.to_text, dt.grow_forest(data, 3, seed=7).trees)) == list(map(dt.to_text, expected_trees[:3]))
