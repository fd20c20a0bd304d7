"""Lessons 4 to 6: ID3, the gain ratio, and numbers and missing values."""

from collections.abc import Iterator

import numpy as np

from dtree_core import numbers
from dtree_core.explanation import comparison
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.comparison import first_difference
from dtree_core.explanation.node import explain
from dtree_core.growth.builder import grow
from dtree_core.model.prediction import trace
from dtree_core.model.traversal import compute_growth_order
from dtree_core.model.tree import Tree
from dtree_core.render.blocks import Formula
from dtree_core.render.catalogue import t
from dtree_core.render.charts.axes import Axis
from dtree_core.render.documents import splitting
from dtree_core.render.latex import format_latex_fraction, format_result
from dtree_core.render.viewer.track import Frame

from . import illustrations
from .steps import (
    Picture,
    SampleLoader,
    Step,
    build_growth_view,
    build_split_frames,
    build_split_view,
    build_tree_view,
    find_best_index,
    hide_until_answered,
    render_caption,
)


def build_id3_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 4's steps: splitting the root and a child, stopping, greedy search, and maximum likelihood."""
    tree = grow(samples("loan"))
    yield _build_feature_choice_step("root", tree, 0)
    yield _build_feature_choice_step("branch", tree, 1)

    leaf = tree.root.children[1]
    turn = compute_growth_order(tree).tolist().index(leaf.id)
    picture = Picture([Frame([build_growth_view(tree, turn, is_decided)]) for is_decided in (False, True)], revealed=1)
    params: dict[str, object] = {
        "branch": leaf.condition,
        "rows": numbers.format_count(leaf.n_samples),
        "outcome": leaf.prediction,
    }
    yield Step("stop", picture, params, [t("choose.split"), t("choose.leaf")], int(leaf.is_leaf))

    xor = samples("xor")
    trees = [grow(xor), grow(xor, edits=comparison.build_xor_edits(xor, "id3"))]
    gain = explain(trees[0]).candidates["gain"].max()
    frames = [Frame([build_tree_view(model, with_dots=True)]) for model in trees]
    picture = Picture(frames, ["ID3", t("frame_name.by_hand")], start=1, revealed=0)
    options = [t("choose.finds"), t("choose.misses")]
    yield Step("greedy", picture, {"gain": format_result(gain)}, options, int(trees[0].root.is_leaf))

    node = tree.root.children[0]
    no_count, yes_count = (int(count) for count in node.value)
    size = no_count + yes_count

    def compute_likelihood(p: float) -> float:
        return p**yes_count * (1 - p) ** no_count

    x, y = Axis(t("axis.probability"), 0, 1), Axis(t("axis.likelihood"), 0, 1.15 * compute_likelihood(yes_count / size))
    frames = [
        Frame(html=illustrations.render_function_plot(x, y, compute_likelihood, count / size))
        for count in range(size + 1)
    ]
    counts = [yes_count, no_count, size]
    best = find_best_index(compute_likelihood(count / size) for count in counts)
    picture = Picture(frames, [f"{count}/{size}" for count in range(size + 1)], "p", no_count, counts[best])
    formula = Formula("L(p)", f"p^{yes_count} (1 - p)^{no_count}")
    params = {"yes": yes_count, "rows": size}
    yield Step("likelihood", picture, params, [f"{count}/{size}" for count in counts], best, [formula])


def _build_feature_choice_step(code: str, tree: Tree, turn: int) -> Step:
    """Return a step that asks which feature splits the node at index `turn` of the growth order."""
    explanation = explain(tree, int(compute_growth_order(tree)[turn]))
    frames = [
        Frame(
            [
                build_growth_view(tree, turn, is_decided),
                build_split_view(explanation, explanation.feature if is_decided else None, not is_decided),
            ]
        )
        for is_decided in (False, True)
    ]
    features = [name for name in tree.data.features if explanation.candidates["split_info"][name]]
    calculation = explanation.work(str(explanation.feature))
    branch = tree.node(explanation.node).condition
    params = {
        "feature": explanation.feature,
        "gain": format_result(calculation.gain),
        "rows": len(explanation.rows),
        "branch": branch,
    }
    correct_index = features.index(calculation.feature)
    return Step(
        code, Picture(frames, revealed=1), params, features, correct_index, [splitting.build_gain_formula(calculation)]
    )


def build_gain_ratio_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 5's steps: the gain of an ID column, its failure on new rows, split information, and gain ratio."""
    id_feature = t("frame_name.id")
    data = comparison.with_id_column(loan := samples("loan"), id_feature)
    by_gain, by_ratio = grow(data, "id3"), grow(data, "c45")
    explanation, useful_feature = explain(by_gain), str(grow(loan).root.feature)
    options = [id_feature, useful_feature]
    params: dict[str, object] = {
        "id": id_feature,
        "gain": format_result(explanation.work(id_feature).gain),
        "rows": len(data),
    }
    yield Step(
        "id",
        Picture(build_split_frames(explanation), revealed=1),
        params,
        options,
        options.index(str(explanation.feature)),
    )

    has_branch = any(leaf.conditions[0].values == (str(len(data) + 1),) for leaf in by_gain.leaves)
    params = {"id": id_feature, "next": len(data) + 1, "leaves": by_gain.n_leaves}
    picture = Picture(
        [Frame([build_tree_view(model)]) for model in (by_gain, grow(loan))],
        [t("frame_name.with_id"), t("frame_name.without_id")],
    )
    yield Step("useless", picture, params, [t("choose.has"), t("choose.lacks")], int(not has_branch))

    calculations = [explanation.work(feature) for feature in data.features]
    frames = []
    for calculation in calculations:
        widths = calculation.parts.weight
        x, y = Axis(t("axis.rows"), 0, calculation.weight, "count"), Axis(t("axis.information"), 0, 4.6, "count")
        levels = [
            (hide_until_answered(f"H<sub>A</sub>(D) = {format_result(calculation.split_info)}"), calculation.split_info)
        ]
        names = [branch.values[0] for branch in calculation.branches]
        frames.append(
            Frame(
                html=illustrations.render_column_chart(
                    names, widths, np.log2(calculation.weight / widths), x, y, levels
                )
            )
        )
    compared = [explanation.work(feature) for feature in options]
    params = {
        "id": id_feature,
        "many": format_result(compared[0].split_info),
        "feature": useful_feature,
        "few": format_result(compared[1].split_info),
    }
    picture = Picture(frames, data.features, start=data.features.index(useful_feature), revealed=0)
    formulas = splitting.build_gain_ratio_formulas(compared[1])
    yield Step(
        "split_information",
        picture,
        params,
        options,
        find_best_index(candidate.split_info for candidate in compared),
        formulas[:1],
    )

    frames = [
        Frame(
            [build_tree_view(by_gain)],
            caption=t("word.space").join(_render_ratio_caption(candidate) for candidate in compared),
        ),
        Frame(
            [build_tree_view(by_gain), build_tree_view(by_ratio, name="second")], caption=render_caption("caption.both")
        ),
    ]
    params = {
        "id": id_feature,
        "feature": useful_feature,
        "low": format_result(compared[0].gain_ratio),
        "high": format_result(compared[1].gain_ratio),
    }
    yield Step(
        "ratio", Picture(frames, revealed=1), params, options, options.index(str(by_ratio.root.feature)), formulas[1:]
    )


def _render_ratio_caption(calculation: SplitCalculation) -> str:
    return render_caption(
        "caption.ratio",
        feature=calculation.feature,
        gain=format_result(calculation.gain),
        split=format_result(calculation.split_info),
    )


def build_numeric_and_missing_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 6's steps: the best threshold, midpoints as candidates, rescaling, and missing values."""
    sugar = samples("watermelon-numeric").features[-1]
    data = samples("watermelon-numeric", features=[sugar])
    explanation = explain(grow(data, max_depth=1))
    calculation = explanation.work(sugar)
    params: dict[str, object] = {
        "feature": sugar,
        "split": calculation.branches[0],
        "gain": format_result(calculation.gain),
    }
    yield Step(
        "threshold",
        Picture(build_split_frames(explanation, sugar), revealed=1),
        params,
        formulas=[splitting.build_gain_formula(calculation)],
    )

    threshold_count, (below, above) = len(explanation.alternatives(sugar)), calculation.adjacent_values
    value_count = data.frame[sugar].nunique()
    formula = Formula(
        "t", r"\frac{a_i + a_{i+1}}{2}", rf"\frac{{{below:g} + {above:g}}}{{2}}", calculation.branches[0].values[0]
    )
    counts = [2, value_count - 1, 1000]
    picture = Picture([Frame([build_split_view(explanation, sugar)])])
    params = {"values": value_count, "count": threshold_count}
    yield Step("midpoints", picture, params, list(map(str, counts)), counts.index(threshold_count), [formula])

    trees = [grow(dataset, max_depth=2) for dataset in (data, comparison.rescale_feature(data, sugar, 100))]
    picture = Picture(
        [Frame([build_tree_view(model, with_dots=True)]) for model in trees], ["× 1", "× 100"], revealed=1
    )
    is_same = first_difference(trees[0], trees[1], by_rows=True) is None
    params = {"feature": sugar, "old": trees[0].root.threshold, "new": trees[1].root.threshold}
    yield Step("rescaling", picture, params, [t("choose.moves"), t("choose.stays")], int(is_same))

    tree = grow(melons := samples("watermelon-missing"), max_depth=1)
    calculation = explain(tree).work(str(tree.root.feature))
    row = int(np.flatnonzero(calculation.branch_of_row < 0)[0])
    picture = Picture([Frame([build_growth_view(tree, 0, is_decided)]) for is_decided in (False, True)], revealed=1)
    weight_fraction = format_latex_fraction(calculation.parts.weight[0], calculation.known_weight)
    formula = Formula(
        "w_1",
        r"\frac{|D_1|}{|D_1| + |D_2| + |D_3|}",
        weight_fraction,
        format_result(calculation.parts.weight[0] / calculation.known_weight),
    )
    reached_leaf_count = len(trace(tree, melons.frame.iloc[[row]]).ends.node)
    options = [t(f"choose.{code}") for code in ("no_branch", "largest_branch", "every_branch")]
    yield Step(
        "missing",
        picture,
        {"row": row + 1, "feature": calculation.feature, "known": numbers.format_count(calculation.known_weight)},
        options,
        min(reached_leaf_count, 2),
        [formula],
    )
