"""Lessons 7 and 8: overfitting, and pruning with α."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dtree_core.data.dataset import Dataset
from dtree_core.data.sampling import hold_out
from dtree_core.data.synthetic import make_points
from dtree_core.evaluation.scores import evaluate
from dtree_core.growth.builder import grow
from dtree_core.io.loading import load
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.tree import Tree
from dtree_core.pruning.methods import prune, pruning_path
from dtree_core.pruning.model_selection import cross_validate_alpha
from dtree_core.render.blocks import Formula
from dtree_core.render.catalogue import t
from dtree_core.render.charts import errors
from dtree_core.render.charts.axes import Axis
from dtree_core.render.documents import pruning_decisions
from dtree_core.render.drawing.animation import build_animation
from dtree_core.render.latex import format_compact, format_result
from dtree_core.render.viewer import overfitting
from dtree_core.render.viewer.plane import plane
from dtree_core.render.viewer.scenes import scene, still_scene
from dtree_core.render.viewer.track import Frame, Stop, Track, View, to_json, view

from . import illustrations
from .steps import (
    Picture,
    SampleLoader,
    Step,
    build_alpha_picture,
    build_tree_view,
    find_best_index,
    hide_until_answered,
    render_caption,
)

_ALPHA, _ALPHAS = 8, range(13)
_MIN_LEAF_SIZES = (1, 10, 100)


def make_noisy_points(**options: Any) -> tuple[Dataset, Dataset]:
    """Return the (training, test) rows of the app's "points" sample. `options` are passed to `make_points`."""
    return hold_out(load(make_points(**options)), 0.3)


def build_overfitting_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 7's steps: training error by depth, test error, the best depth, and pre-pruning by leaf size."""
    training, test = make_noisy_points()
    tree = grow(training)
    by_depth = Subtrees.from_collapse_steps(tree, tree.depth - tree.node_depth, tree.depth + 1)
    curves = errors.compute_error_curves(by_depth, test.frame)
    training_error, test_error = curves["training"][::-1], curves["held_out"][::-1]
    options = [t("choose.rises"), t("choose.falls")]
    picture = Picture(
        [Frame([_build_depth_view(by_depth, None, 2)]), Frame([_build_depth_view(by_depth, None, tree.depth)])],
        revealed=1,
    )
    params: dict[str, object] = {"depth": tree.depth, "error": f"{training_error[-1]:.0%}"}
    yield Step("deeper", picture, params, options, int(training_error[-1] < training_error[0]))

    guesses = [0, 0.1, 0.3]
    frames = [Frame([_build_depth_view(by_depth, rows, tree.depth)]) for rows in (None, test)]
    error_count = round(test_error[-1] * len(test))
    formula = Formula("e", "", rf"\frac{{{error_count}}}{{{len(test)}}}", rf"{100 * test_error[-1]:.1f}\%")
    nearest = find_best_index((abs(guess - test_error[-1]) for guess in guesses), np.argmin)
    params = {"rows": len(test), "wrong": error_count}
    yield Step(
        "test_set", Picture(frames, revealed=1), params, [f"{guess:.0%}" for guess in guesses], nearest, [formula]
    )

    best = find_best_index(test_error, np.argmin)
    depths = np.arange(tree.depth + 1)
    x = Axis(t("figure.depth"), 0, tree.depth, "count")
    chart = overfitting.error_chart(training, x, depths, {name: curve[::-1] for name, curve in curves.items()}, depths)
    frames = [
        Frame([_build_depth_view(by_depth, test, depth, with_plane=False), view("curve", chart, position=depth)])
        for depth in (1, best)
    ]
    params = {"depth": best, "least": f"{test_error[best]:.1%}", "last": f"{test_error[-1]:.1%}"}
    yield Step("dip", Picture(frames, revealed=1), params, list(map(str, (1, best, tree.depth))), 1)

    trees = [grow(training, min_samples_leaf=min_leaf_size) for min_leaf_size in _MIN_LEAF_SIZES]
    test_errors = [evaluate(model, test).error for model in trees]
    frames = [
        Frame(
            [_build_boundary_view(model)],
            caption=hide_until_answered(render_caption("caption.test_error", error=f"{error:.1%}")),
        )
        for model, error in zip(trees, test_errors, strict=True)
    ]
    best, labels = find_best_index(test_errors, np.argmin), list(map(str, _MIN_LEAF_SIZES))
    params = {"least": _MIN_LEAF_SIZES[best], "error": f"{test_errors[best]:.1%}"}
    frame_labels = [t("frame_name.least_rows", count=min_leaf_size) for min_leaf_size in _MIN_LEAF_SIZES]
    yield Step("pre_pruning", Picture(frames, frame_labels, revealed=best), params, labels, best)


def _build_boundary_view(tree: Tree) -> View:
    """Return a view of the regions of `tree` with the true "wave" boundary."""
    return view("still", still_scene(tree, 0, False, True, shape="wave"))


def _build_depth_view(by_depth: Subtrees, test: Dataset | None, depth: int, with_plane: bool = True) -> View:
    """Return a view of the tree with a depth slider set to `depth`, and its decision regions if `with_plane`.

    The slider shows the training error, and the error on `test` if it is given.
    """
    tree, steps, rows = by_depth.tree, np.arange(len(by_depth)), test.frame if test else None
    curves = errors.compute_error_curves(by_depth, rows)
    stops = [
        Stop(step, f"{t('figure.depth')} {tree.depth - step}", [f"{curve[step]:.1%}" for curve in curves.values()])
        for step in reversed(steps.tolist())
    ]
    names = [errors.get_error_name(tree.data, row_set) for row_set in curves]
    track = Track(t("figure.depth"), stops, len(stops), 0, names, list(range(len(stops))))
    regions = plane(by_depth, steps, rows, "wave") if with_plane else None
    scene_json = scene(tree, build_animation(by_depth, steps, by_depth.collapse_step), regions)
    return view("steps", scene_json, to_json(track), depth)


def build_pruning_lesson(samples: SampleLoader) -> Iterator[Step]:
    """Yield lesson 8's steps: the penalty α, local and global cost comparisons, likelihood, and cross-validation."""
    path = pruning_path(grow(samples("watermelon")))
    options = [t("choose.more_leaves"), t("choose.fewer_leaves")]
    is_smaller = int(path.n_leaves[-1] < path.n_leaves[0])
    yield Step(
        "price",
        build_alpha_picture(path, path.alphas[2]),
        {},
        options,
        is_smaller,
        [pruning_decisions.build_cost_definition(path.cost)],
    )

    tree = grow(samples("loan"))
    subtrees = [tree, tree.collapse_nodes(np.array([1])), tree.collapse_nodes(np.array([0]))]
    fit_costs = [sum(leaf.weight * leaf.impurity for leaf in subtree.leaves) for subtree in subtrees]
    names = [t("frame_name.leaves_count", count=subtree.n_leaves) for subtree in subtrees]

    def render_costs(alpha: int, count: int) -> str:
        """Return the cost bars of the first `count` of `subtrees` at `alpha`."""
        rows = [
            (name, fit_cost, alpha * subtree.n_leaves)
            for name, fit_cost, subtree in zip(names, fit_costs, subtrees, strict=True)
        ]
        return illustrations.render_cost_bars(
            rows[:count], 1.2 * max(_ALPHAS) * tree.n_leaves, [t("caption.fit"), t("caption.penalty")]
        )

    labels = list(map(str, _ALPHAS))
    picture = Picture(
        [Frame([build_tree_view(tree, marked=1)], render_costs(alpha, 2)) for alpha in _ALPHAS], labels, "α", 0, _ALPHA
    )
    totals = [fit_cost + _ALPHA * subtree.n_leaves for fit_cost, subtree in zip(fit_costs, subtrees, strict=True)]
    formulas = [
        pruning_decisions.build_tree_cost_formula(f"T_{subtree.n_leaves}", subtree, _ALPHA) for subtree in subtrees
    ]
    params: dict[str, object] = {
        "alpha": _ALPHA,
        "feature": tree.node(1).feature,
        "rise": format_result(fit_costs[1] - fit_costs[0]),
    }
    options = [t("choose.keep"), t("choose.prune")]
    yield Step("comparison", picture, params, options, find_best_index(totals[:2], np.argmin), formulas[:2])

    frames = [Frame([build_tree_view(prune(tree, alpha=alpha))], render_costs(alpha, 3)) for alpha in _ALPHAS]
    best = find_best_index(totals, np.argmin)
    params = {"alpha": _ALPHA, "cost": format_result(totals[best])}
    yield Step("global", Picture(frames, labels, "α", 0, _ALPHA), params, names, best, [formulas[best]])

    frames = [
        Frame(
            [build_tree_view(subtree, with_dots=True)],
            caption=hide_until_answered(
                render_caption(
                    "caption.likelihood", likelihood=format_compact(2**-fit_cost, 3), cost=format_result(fit_cost)
                )
            ),
        )
        for subtree, fit_cost in zip(subtrees, fit_costs, strict=True)
    ]
    formula = Formula(r"C_\alpha(T)", r"-\log_2 L(T) + \alpha|T|")
    yield Step(
        "regularised",
        Picture(frames, names, start=1, revealed=0),
        {},
        names,
        find_best_index(fit_costs, np.argmin),
        [formula],
    )

    path = pruning_path(grow(make_noisy_points()[0]))
    choice = cross_validate_alpha(path)
    params = {"folds": choice.n_folds, "leaves": path.n_leaves[choice.best], "all": path.n_leaves[0]}
    options = [errors.get_error_name(path.tree.data, row_set) for row_set in ("training", "cross_validated")]
    yield Step("cross_validation", build_alpha_picture(path, choice.alphas[choice.best], choice), params, options, 1)
