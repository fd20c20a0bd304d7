"""A tree of many classes stores only the class weights that are not 0, and behaves like any other."""

import pickle

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.model import statistics


def make_dataset(class_count, row_count):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(row_count, 3))).assign(kind=generator.choice(list("abcd"), row_count))
    frame = frame.mask(generator.random(frame.shape) < 0.03)
    return dt.Dataset.from_frame(frame.assign(y=generator.integers(class_count, size=row_count).astype(str)))


def compute_results(data, algorithm):
    tree, forest = dt.grow(data, algorithm), dt.grow_forest(data, 3, algorithm=algorithm)
    return [
        dt.to_text(tree),
        dt.to_text(dt.prune_error_based(tree)),
        tree.statistics.value.tolist(),
        [node.value.tolist() for node in tree],
        dt.explain(tree, 1).candidates.to_csv(),
        dt.pruning_path(tree, cost="error").alphas.tolist(),
        dt.predict_proba(forest, data).to_numpy().tolist(),
        np.nan_to_num(dt.forest_curve(forest)).tolist(),
    ]


@pytest.mark.parametrize("algorithm", ["cart", "j48"])
def test_sparse_statistics_give_results_of_dense_ones(algorithm, monkeypatch):
    data = make_dataset(20, 150)
    assert isinstance(dt.grow(data, algorithm).statistics, statistics.SparseStatistics)
    sparse_results = compute_results(data, algorithm)
    monkeypatch.setattr(statistics, "_MAX_DENSE_CLASS_COUNT", 100)
    assert compute_results(data, algorithm) == sparse_results


def test_forest_stays_small_after_it_predicts():
    data = make_dataset(100, 1000)
    forest = dt.grow_forest(data, 3)
    dt.predict(forest, data), dt.forest_curve(forest), dt.importance(forest)
    dense_byte_count = 8 * 100 * sum(tree.n_nodes for tree in forest.trees)
    stored_byte_count = len(pickle.dumps(forest.trees)) - len(pickle.dumps(data))
    assert stored_byte_count < dense_byte_count / 3
    assert forest.nbytes == pytest.approx(stored_byte_count, rel=0.4)
