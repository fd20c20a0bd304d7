"""Lessons 9 and 10: CART, regression, forests, and the summary."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from dtree_core import numbers
from dtree_core.evaluation.losses import forest_curve
from dtree_core.evaluation.scores import evaluate
from dtree_core.explanation import comparison
from dtree_core.explanation.comparison import first_difference
from dtree_core.explanation.node import explain
from dtree_core.growth.builder import grow
from dtree_core.growth.forests import grow_forest
from dtree_core.information import gini
from dtree_core.model.prediction import predict_proba
from dtree_core.model.tree import Forest
from dtree_core.pruning.methods import pruning_path
from dtree_core.pruning.model_selection import cross_validate_alpha
from dtree_core.render.blocks import Formula
from dtree_core.render.catalogue import t
from dtree_core.render.documents import nodes, splitting
from dtree_core.render.drawing.colors import assign_class_colors
from dtree_core.render.latex import format_result
from dtree_core.render.viewer.forests import predict_on_grid
from dtree_core.render.viewer.track import Frame

from . import illustrations
from .basics import build_jar_picture
from .pruning import make_noisy_points
from .steps import (
    Picture,
    SampleLoader,
    Step,
    build_alpha_picture,
    build_split_frames,
    build_tree_view,
    find_best_index,
    hide_until_answered,
    render_caption,
)

_TREE_COUNTS = (1, 3, 10, 25, 50)
_DISPLAYED_TREE_COUNT = 3
_EXAMPLE_PROBABILITY = 0.7


def build_cart_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 9's steps: Gini impurity, binary splits, regression by leaf means, and pruning a regression tree."""
    tree = grow(samples("loan"), "cart")
    orange, blue = (int(value) for value in tree.root.value)
    size = orange + blue
    captions = [render_caption("caption.gini", gini=format_result(gini([n, size - n]))) for n in range(size + 1)]
    captions[blue] = hide_until_answered(captions[blue])
    guesses = [0.1, 0.5, 0.9]
    nearest = find_best_index((abs(value - tree.root.impurity) for value in guesses), np.argmin)
    params: dict[str, object] = {"blue": blue, "orange": orange, "gini": format_result(tree.root.impurity)}
    picture, formula = build_jar_picture(size, blue, captions, blue), splitting.build_node_impurity_formula(tree.root)
    yield Step("gini", picture, params, list(map(str, guesses)), nearest, [formula])

    explanation, features = explain(tree), tree.data.features
    calculation = explanation.work(str(explanation.feature))
    params = {"split": nodes.format_node_split(explanation), "gini": format_result(calculation.after)}
    picture = Picture(build_split_frames(explanation), revealed=1)
    yield Step(
        "binary",
        picture,
        params,
        features,
        features.index(calculation.feature),
        [splitting.build_split_impurity_formula(calculation)],
    )

    explanation = explain(grow(samples("ten-points", task="numbers"), "cart", max_depth=1))
    calculation = explanation.work(str(explanation.feature))
    left, right = (numbers.format_significant(mean, 4) for mean in calculation.parts.value[:, 0])
    params = {"split": calculation.branches[0], "left": left, "right": right}
    picture = Picture(build_split_frames(explanation, calculation.feature), revealed=1)
    formulas = [
        splitting.build_impurity_formula(explanation.tree.data, calculation.criterion, calculation.known),
        splitting.build_squared_error_formulas(calculation)[0],
    ]
    yield Step("means", picture, params, formulas=formulas)

    path = pruning_path(grow(samples("noisy-wave"), "cart"))
    choice = cross_validate_alpha(path)
    options = [t("choose.more_steps"), t("choose.fewer_steps")]
    is_smaller = int(path.n_leaves[-1] < path.n_leaves[0])
    yield Step(
        "staircase",
        build_alpha_picture(path, choice.alphas[choice.best]),
        {"leaves": path.n_leaves[0]},
        options,
        is_smaller,
    )


def build_forest_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 10's steps: bootstrap samples, instability, voting, and the strengths and weaknesses of trees."""
    tree_labels = [t("frame_name.tree", number=number + 1) for number in range(_DISPLAYED_TREE_COUNT)]
    loan = samples("loan")
    colors = [assign_class_colors(loan)[class_index] for class_index in loan.outcomes[0].tolist()]
    sample_counts = [
        np.bincount(model.config.root_rows, minlength=len(loan))
        for model in grow_forest(loan, _DISPLAYED_TREE_COUNT).trees
    ]
    frames = [Frame(html=illustrations.render_bootstrap_sample(counts.tolist(), colors)) for counts in sample_counts]
    out_of_bag_probability, guesses = (1 - 1 / len(loan)) ** len(loan), [0, 1 / 3, 2 / 3]
    formula = Formula(
        "P",
        r"\left(1 - \frac{1}{n}\right)^n",
        rf"\left(\frac{{{len(loan) - 1}}}{{{len(loan)}}}\right)^{{{len(loan)}}}",
        format_result(out_of_bag_probability),
    )
    nearest = find_best_index((abs(guess - out_of_bag_probability) for guess in guesses), np.argmin)
    yield Step("bootstrap", Picture(frames, tree_labels), {"rows": len(loan)}, ["0", "1/3", "2/3"], nearest, [formula])

    training, test = make_noisy_points(shape="diagonal", noise=0.05)
    forest = grow_forest(training, max(_TREE_COUNTS))
    frames = [Frame(html=_render_forest_surface(Forest((model,)), 1)) for model in forest.trees[:_DISPLAYED_TREE_COUNT]]
    are_different = first_difference(forest.trees[0], forest.trees[1]) is not None
    yield Step(
        "unstable",
        Picture(frames, tree_labels, revealed=1),
        {},
        [t("choose.same"), t("choose.different")],
        int(are_different),
    )

    curve, path = forest_curve(forest, test), pruning_path(grow(training, "cart"))
    pruned_error = evaluate(path.build_subtree(cross_validate_alpha(path).best), test).error
    frames = [
        Frame(
            html=_render_forest_surface(forest, tree_count),
            caption=render_caption("caption.test_error", error=f"{curve[tree_count - 1]:.1%}"),
        )
        for tree_count in _TREE_COUNTS
    ]
    params = {"one": f"{curve[0]:.1%}", "all": f"{curve[-1]:.1%}", "pruned": f"{pruned_error:.1%}", "count": len(curve)}
    picture = Picture(frames, list(map(str, _TREE_COUNTS)), t("frame_name.trees"), 0, len(_TREE_COUNTS) - 1)
    probabilities = predict_proba(forest, test).to_numpy()[:, 0]
    probability, size = probabilities[np.abs(probabilities - _EXAMPLE_PROBABILITY).argmin()], len(curve)
    formula = Formula(
        "P",
        rf"\frac{{1}}{{{size}}} \sum_b P_b",
        rf"\frac{{{size * probability:g}}}{{{size}}}",
        format_result(probability),
    )
    yield Step("vote", picture, params, [t("choose.rises"), t("choose.falls")], int(curve[-1] < curve[0]), [formula])

    links = {"link.rules": "predict?data=loan&use=rules", "link.rescale": "compare?data=iris&experiment=rescale"}
    links["link.missing"] = "grow?data=watermelon-missing"
    trees = [grow(dataset, max_leaf_nodes=4) for dataset in (loan, samples("titanic"), samples("iris"))]
    frames = [Frame([build_tree_view(model)]) for model in trees]
    uses = [t(f"frame_name.{code}") for code in ("loans", "survival", "species")]
    yield Step("strengths", Picture(frames, uses), links=links)

    links = {
        f"link.{experiment}": f"compare?data=watermelon&experiment={experiment}" for experiment in ("drop", "xor", "id")
    }
    melons = samples("watermelon")
    full_tree = grow(melons)
    resampled_trees = (grow(comparison.drop_random_rows(melons, 2, seed)) for seed in count())
    changed_trees = islice(
        (model for model in resampled_trees if model.root.feature != full_tree.root.feature), _DISPLAYED_TREE_COUNT - 1
    )
    labels = [
        t("frame_name.all_rows"),
        *(t("frame_name.without_rows", number=n + 1) for n in range(_DISPLAYED_TREE_COUNT - 1)),
    ]
    yield Step(
        "weaknesses",
        Picture([Frame([build_tree_view(model)]) for model in (full_tree, *changed_trees)], labels),
        links=links,
    )


def _render_forest_surface(forest: Forest, tree_count: int) -> str:
    """Return HTML of the feature plane, shaded by the class probability from the first `tree_count` trees."""
    probabilities = predict_on_grid(forest, tree_count)[:, 1]
    return illustrations.render_probability_surface(
        forest.data, probabilities.reshape(math.isqrt(len(probabilities)), -1)
    )
