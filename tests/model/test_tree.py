import pickle

import numpy as np
import pandas as pd
import pytest

import dtree_core as dt
from tests.support.tables import grow_random_tree, load_exported_predict, load_sample


@pytest.mark.parametrize("seed", range(7))
def test_node_view_agrees_with_training_rows(seed):
    tree = dt.prune(grow_random_tree(seed, rows=60), alpha=0.5)
    assert len(list(tree)) == tree.n_nodes
    assert sorted(node.id for node in tree if node.is_leaf) == [leaf.id for leaf in tree.leaves]
    assert max(node.depth for node in tree) == tree.depth
    for node in tree:
        assert tree.follow(node.branch_path) == node == tree.node(node.id)
        assert node.n_samples == pytest.approx(dt.explain(tree, node.id).share.sum())
        assert (node.feature is None) == (node.stop_reason is not None) == (not node.children)
        assert {(child.parent, child.condition.feature) for child in node.children} <= {(node, node.feature)}
        assert len(node.conditions) == node.depth


def test_iteration_is_depth_first():
    tree = dt.grow(load_sample("tennis"), "id3")
    lines = [line.replace("|", "").split(":")[0].strip() for line in dt.to_text(tree).splitlines()]
    assert [str(node.condition) for node in tree if node.condition] == lines


def test_tree_without_training_data_predicts_prunes_draws_and_exports():
    data = load_sample("penguins")
    tree = dt.grow(data, "cart")
    model = pickle.loads(pickle.dumps(tree.without_training_data()))
    assert dt.predict_proba(model, data.frame).equals(dt.predict_proba(tree, data.frame))
    assert dt.evaluate(model, data).accuracy == dt.evaluate(tree, data).accuracy
    assert dt.prune(model, alpha=3).n_leaves == dt.prune(tree, alpha=3).n_leaves < tree.n_leaves
    for export in (dt.to_text, dt.to_svg, dt.to_dot, dt.to_rules):
        assert str(export(model)) == str(export(tree))
    assert load_exported_predict(model)(data.frame.iloc[0].to_dict()) == "Adelie"


def test_pickle_without_training_data_contains_no_rows():
    data = load_sample("titanic")
    tree = dt.grow(data, "cart", max_depth=1)
    assert len(pickle.dumps(tree.without_training_data())) < 8_000 < len(pickle.dumps(tree)) / 5


@pytest.mark.parametrize(
    "call", [dt.explain, dt.cross_validate, lambda tree: dt.cross_validate_alpha(dt.pruning_path(tree))]
)
def test_functions_that_need_training_data_raise_without_it(call):
    with pytest.raises(dt.DataError, match="needs the tree's training data"):
        call(dt.grow(load_sample("loan")).without_training_data())


def test_shared_arrays_are_read_only():
    tree = dt.grow(load_sample("iris"), "cart")
    shared = (tree.root.value, tree.root.estimate, tree.is_inner, tree.parent, tree.splits.by_node.threshold)
    for array in (*shared, tree.data.matrix, tree.data.outcomes, tree.data.ranks.rank):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_prediction_with_categorical_split_and_negative_last_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": rng.choice(["north", "south"], 300), "balance": rng.normal(200, 900, 300)})
    frame["y"] = rng.choice(["yes", "no"], 300)
    assert dt.predict(dt.grow(frame, "cart"), frame).tolist() == frame["y"].tolist()


def test_trace_of_no_rows_raises_data_error():
    tree = dt.grow(load_sample("loan"))
    assert dt.predict(tree, tree.data.frame[:0]).tolist() == []
    with pytest.raises(dt.DataError, match="no rows"):
        dt.trace(tree, tree.data.frame[:0])
