"""Conclusions from comparing trees: the experiments, and the selection made by "Find a good tree"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.evaluation.scores import baseline, evaluate
from dtree_core.explanation.comparison import first_difference
from dtree_core.explanation.node import NodeExplanation, explain
from dtree_core.model.tree import Tree
from dtree_core.pruning.model_selection import GoodTree
from dtree_core.render.blocks import Block, TableBlock, Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.charts.errors import format_error
from dtree_core.render.latex import format_compact, format_result

from . import nodes


@dataclass(frozen=True)
class Finding:
    text: Text
    demonstrates_effect: bool = True


def describe_equivalent_trees(first_tree: Tree, second_tree: Tree) -> Text:
    """Describe two trees for which `dt.first_difference` finds no difference."""
    return Text(_select_equivalence_key(first_tree, second_tree))


def _select_equivalence_key(first_tree: Tree, second_tree: Tree) -> str:
    return "compare.same" if first_tree.n_leaves == second_tree.n_leaves else "compare.same_but_empty"


def describe_id_usage(tree: Tree) -> Text:
    """Describe how `tree` uses its ID column, which must be the first feature."""
    root, id_feature = explain(tree), tree.data.features[0]
    text = _describe_id_at_root(root, id_feature)
    if root.feature in (None, id_feature):
        return text
    split_count = tree.split_features.count(id_feature)
    return (
        text.append_sentence("compare.id_below", count=split_count)
        if split_count
        else text.append_sentence("compare.id_unused")
    )


def _describe_id_at_root(root: NodeExplanation, id_feature: str) -> Text:
    """Explain why the root does or does not split on `id_feature`."""
    algorithm, scores = root.tree.algorithm, root.candidates[root.score_name]
    score = "gain_ratio" if algorithm.uses_gain_ratio else f"decrease_{algorithm.criterion.name}"
    params = {
        "algorithm": t(f"short.{algorithm.name}"),
        "score": t(f"compare.{score}"),
        "id": format_result(scores[id_feature]),
    }
    if root.feature is None:
        return Text("compare.id_no_split", **params)
    if not nodes.is_ranked_first(root):
        return Text("compare.id_raised", test=nodes.format_node_split(root), **params)
    if exclusion_reason := nodes.describe_exclusion(root, id_feature):
        return Text("compare.id_refused", why=exclusion_reason, **params)
    other_scores = scores[root.candidates["obstacle"] == ""].drop(id_feature)
    if other_scores.empty:
        return Text("compare.id_alone", **params)
    if root.feature == id_feature:
        outcome, other_feature = "id_ties" if len(root.tied) > 1 else "id_falls", str(other_scores.idxmax())
    else:
        outcome, other_feature = "id_loses_tie" if id_feature in root.tied else "id_resists", root.feature
    return Text(f"compare.{outcome}", other=other_feature, best=format_result(scores[other_feature]), **params)


def describe_rescaling(tree: Tree, scaled_tree: Tree, feature: str, factor: int) -> Text:
    """Say whether multiplying `feature` by `factor` changed how the tree partitions the rows."""
    outcome = "same" if tree.split_features.count(feature) else "unused"
    if first_difference(tree, scaled_tree, by_rows=True):
        outcome = "differs"
    return Text(f"compare.rescale_{outcome}", feature=feature, factor=factor)


def describe_xor_experiment(greedy_tree: Tree, manual_tree: Tree) -> Finding:
    """Compare the greedy tree with `manual_tree`, which splits on the XOR pair (the first two features).

    The effect is demonstrated if the greedy root uses neither feature and `manual_tree` is better.
    """
    data, root = greedy_tree.data, explain(greedy_tree)
    a, b = data.features[:2]
    gains = {f"gain_{name}": format_result(root.candidates["gain"][feature]) for name, feature in (("a", a), ("b", b))}
    text = Text("compare.xor_pair", a=a, b=b, outcome=data.classes[0], **gains)
    greedy_error, manual_error = (evaluate(tree, data).error for tree in (greedy_tree, manual_tree))
    is_manual_better = (manual_error, manual_tree.n_leaves) < (greedy_error, greedy_tree.n_leaves)
    has_xor_splits = [explain(manual_tree, node).feature for node in (0, *manual_tree.get_children(0))] == [a, b, b]
    is_missed = root.feature not in (a, b) and has_xor_splits and is_manual_better
    if root.feature is None:
        text.append_sentence("compare.xor_stops")
    elif not nodes.is_ranked_first(root):
        text.append_sentence("compare.xor_raised", test=nodes.format_node_split(root))
    else:
        outcome = "xor_finds" if root.feature in (a, b) else "xor_misses" if is_missed else "xor_starts"
        text.append_sentence(f"compare.{outcome}", test=nodes.format_node_split(root))
    errors = {"greedy_error": f"{greedy_error:.1%}", "by_hand_error": f"{manual_error:.1%}"}
    text.append_sentence("compare.xor_result", greedy=greedy_tree.n_leaves, by_hand=manual_tree.n_leaves, **errors)
    if not has_xor_splits:
        text.append_sentence("compare.xor_undone")
    return Finding(text if is_missed else text.append_sentence("compare.xor_no_point"), is_missed)


def describe_instability(tree: Tree, subset_tree: Tree, dataset: Dataset) -> Finding:
    """Compare `tree` with `subset_tree`, grown without some rows, by structure and by predictions on `dataset`.

    The effect is demonstrated if either differs.

    The text gives the dropped rows and the number of changed predictions, not the changed splits.
    """
    dropped_row_numbers = tree.data.frame.index.difference(subset_tree.data.frame.index) + 1
    before, after = (evaluate(model, dataset).predicted for model in (tree, subset_tree))
    is_changed = (abs(before - after) > 1e-9 * abs(before)).any(axis=0)
    text = Text(
        "compare.dropped", rows=format_list(dropped_row_numbers), changed=int(is_changed.sum()), count=len(is_changed)
    )
    if first_difference(tree, subset_tree):
        return Finding(text)
    if not is_changed.any():
        return Finding(
            text.append_sentence(_select_equivalence_key(tree, subset_tree)).append_sentence("compare.drop_no_point"),
            demonstrates_effect=False,
        )
    text.append_sentence("compare.same_splits")
    has_missing = np.isnan(dataset.matrix[:, is_changed]).any(axis=0)
    return Finding(text.append_sentence("compare.by_shares" if has_missing.all() else "compare.by_rows"))


def build_algorithm_comparison(result: GoodTree, test_set: pd.DataFrame | None) -> list[Block]:
    """Explain why `result.tree` was selected, and tabulate each algorithm's cross-validated error and leaf count.

    If `test_set` is given, a tree with a split is also compared with the baseline on it.
    """
    data, table = result.tree.schema, result.comparison
    rows = [
        [
            t(f"short.{name}"),
            format_error(data, min_error),
            "–" if np.isnan(leaf_count) else f"{leaf_count:.0f}",
            format_error(data, error),
        ]
        for name, min_error, leaf_count, error in zip(
            table.index, table["least_error"], table["leaves"], table["error"], strict=True
        )
    ]
    reason = Text(
        "good.reason",
        folds=result.n_folds,
        least=format_error(data, table["least_error"].min()),
        limit=format_error(data, result.limit),
        algorithm=t(f"short.{result.algorithm}"),
        alpha=format_compact(result.alpha, 4),
        leaves=result.tree.n_leaves,
    )
    if result.is_weighted:
        reason.append_sentence("good.weighted")
    if result.tree.root.is_leaf:
        reason.append_sentence("good.only_the_root")
    elif test_set is not None and result.is_weighted:
        recalls = (
            evaluate(model, test_set).by_class()["recall"].mean() for model in (result.tree, baseline(result.tree))
        )
        tree_recall, baseline_recall = map("{:.1%}".format, recalls)
        reason.append_sentence("good.tested_by_class", recall=tree_recall, baseline=baseline_recall)
    elif test_set is not None:
        tree_error, baseline_error = (
            format_error(data, evaluate(model, test_set).error) for model in (result.tree, baseline(result.tree))
        )
        reason.append_sentence("good.tested", error=tree_error, baseline=baseline_error)
    header = ["", t("good.least_error"), t("good.fewest_leaves"), t("good.its_error")]
    return [
        reason,
        TableBlock(
            header, rows, highlighted_rows=[list(table.index).index(result.algorithm)], css_class="figures verdicts"
        ),
    ]
