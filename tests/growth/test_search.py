"""The search chooses among several ways to build and score cells. Every way must give the same tree."""

import pickle

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.growth.search import cells, fixed_point, splitter
from dtree_core.growth.search.pairs import SortedPairs

METHOD_SETTINGS = {
    "count everything": [(splitter, "_MAX_SUMS_PER_ELEMENT", 10**9), (splitter, "_MIN_COUNTED_ELEMENT_COUNT", 0)],
    "count where cheap": [(splitter, "_MIN_COUNTED_ELEMENT_COUNT", 0)],
    "list the pairs": [
        (splitter, "_MIN_COUNTED_ELEMENT_COUNT", 0),
        (splitter, "_MIN_COUNTED_DENSITY", 2),
        (splitter, "_MIN_SORTED_DENSITY", 2),
    ],
    "fill the slots": [
        (splitter, "_MIN_COUNTED_ELEMENT_COUNT", 0),
        (splitter, "_MIN_COUNTED_DENSITY", 0),
        (splitter, "_MIN_SORTED_DENSITY", 0),
    ],
    "extract all cells": [(cells, "_MAX_EXTRACTED_FRACTION", 1)],
    "extract no cells": [(cells, "_MAX_EXTRACTED_FRACTION", 0)],
    "merge no runs": [(SortedPairs, "merge_runs", lambda self, is_mergeable: None)],
    "class terms": [(fixed_point, "_MAX_FEW_CLASS_COUNT", 0)],
    "a sum for each class": [(fixed_point, "_MAX_FEW_CLASS_COUNT", 100)],
}


def make_mixed_frame(class_count, missing_fraction, row_count=160):
    """Return continuous, tied and categorical features, and a target with `class_count` classes, or numeric for 0."""
    generator = np.random.default_rng(class_count)
    frame = pd.DataFrame(generator.normal(size=(row_count, 3))).add_prefix("x")
    frame["tied"] = generator.integers(5, size=row_count)
    frame["colour"] = generator.choice(list("abcdef"), row_count)
    frame["flag"] = generator.choice(["yes", "no"], row_count)
    score = frame["x0"] + frame["tied"] / 2 + (frame["colour"] < "c") + generator.normal(size=row_count)
    frame = frame.mask(generator.random(frame.shape) < missing_fraction)
    return frame.assign(y=pd.qcut(score, class_count, labels=False).astype(str) if class_count else score)


def grow_example_trees():
    trees = []
    for class_count, missing_fraction in [(0, 0), (0, 0.1), (2, 0), (3, 0.1), (9, 0), (9, 0.1)]:
        frame = make_mixed_frame(class_count, missing_fraction)
        data, weights = dt.Dataset.from_frame(frame), 1 + np.arange(len(frame)) % 3 / 3
        trees += dt.grow_forest(data, 2, max_features=2).trees
        trees += dt.grow_forest(dt.Dataset.from_frame(frame[["x0", "x1", "x2", "y"]]), 2, max_features=2).trees
        trees.append(dt.grow(data, "cart", categories="subset", min_samples_leaf=3, sample_weight=weights))
        trees += [dt.grow(data, algorithm) for algorithm in (("cart", "c45", "j48") if class_count else ("cart",))]
    return [dt.to_text(tree) for tree in trees]


@pytest.fixture(scope="module")
def expected_trees():
    return grow_example_trees()


@pytest.mark.parametrize("method", METHOD_SETTINGS)
def test_search_method_does_not_change_trees(method, expected_trees, monkeypatch):
    for setting in METHOD_SETTINGS[method]:
        monkeypatch.setattr(*setting)
    assert grow_example_trees() == expected_trees


def test_worked_example_in_docstring_is_correct():
    frame = pd.DataFrame(
        {
            "age": [30, 20, 30, 40, 20],
            "colour": ["red", "blue", "red", "green", "green"],
            "class": ["yes", "no", "yes", "yes", "no"],
        }
    )
    explanation = dt.explain(dt.grow(dt.Dataset.from_frame(frame), "cart"))
    purities = [2.6 + 5 * explanation.alternatives(feature)["gain"] for feature in ("age", "colour")]
    assert np.concatenate(purities).round(2).tolist() == [5, 3, 3.67, 3.5, 2.67]
    assert "purity    5       3       −∞         3.67    3.5     2.67" in splitter.__doc__
    assert explanation.candidates["gain"].round(2).tolist() == [0.48, 0.21]


def test_constant_feature_is_not_searched_below_root(monkeypatch):
    monkeypatch.setattr(splitter, "_MIN_SORTED_DENSITY", 2)
    searched_features, sort_elements = [], splitter.sort_elements

    def record_features(pairs, is_mergeable):
        searched_features.extend(pairs.features.ravel().tolist())
        return sort_elements(pairs, is_mergeable)

    monkeypatch.setattr(splitter, "sort_elements", record_features)
    data = dt.Dataset.from_frame(make_mixed_frame(2, 0).assign(x1=7.0))
    tree = dt.grow(data, "cart")
    assert searched_features.count(data.features.index("x1")) == 1
    assert searched_features.count(data.features.index("x0")) == tree.is_inner.sum() > 10


def test_single_rare_row_is_split_off_at_its_own_boundary():
    # Next to the best threshold, the gain differs by less than the tie tolerance.
    frame = pd.DataFrame({"x": np.arange(20_000), "y": np.where(np.arange(20_000) == 11_000, "rare", "common")})
    tree = dt.grow(dt.Dataset.from_frame(frame), "cart")
    assert [node.threshold for node in tree if not node.is_leaf] == [10999.5, 11000.5]


def test_light_node_keeps_precision_beside_heavy_node():
    frame = make_mixed_frame(0, 0)
    is_light = (frame["flag"] == "no").to_numpy()
    data = dt.Dataset.from_frame(frame)
    tree = dt.grow(data, "cart", sample_weight=np.where(is_light, 1e-30, 1e30), edits={(): dt.Question("flag")})
    light_child = min(tree.root.children, key=lambda child: child.weight)
    expected = dt.grow(data.take(is_light), "cart").root
    assert (light_child.feature, light_child.threshold) == (expected.feature, expected.threshold)


@pytest.mark.parametrize(("class_count", "algorithm"), [(0, "cart"), (2, "id3"), (9, "j48")])
def test_explanation_and_tree_work_after_pickling(class_count, algorithm):
    explanation = dt.explain(dt.grow(dt.Dataset.from_frame(make_mixed_frame(class_count, 0.1)), algorithm))
    expected_gain = explanation.work("x0").gain
    restored = pickle.loads(pickle.dumps(explanation))
    assert restored.work("x0").gain == expected_gain
    assert dt.pruning_path(restored.tree).alphas.tolist() == dt.pruning_path(explanation.tree).alphas.tolist()


@pytest.mark.parametrize("algorithm", ["cart", "j48"])
def test_table_of_one_class_has_a_candidate_for_each_feature(algorithm):
    frame = pd.DataFrame({"a": np.arange(8), "b": np.arange(8) * 10, "y": "same"})
    candidates = dt.explain(dt.grow(dt.Dataset.from_frame(frame), algorithm)).candidates
    assert candidates["threshold"].tolist() == {"cart": [0.5, 5], "j48": [1, 10]}[algorithm]
