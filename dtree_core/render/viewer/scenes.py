"""Scenes and tracks for the tree view: a static tree, its growth, and a pruning review node by node."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from dtree_core.arrays import Ints
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.tree import Tree
from dtree_core.pruning.review import Review
from dtree_core.render.catalogue import t
from dtree_core.render.charts import errors
from dtree_core.render.drawing.animation import Animation, build_animation
from dtree_core.render.drawing.cards import build_legend
from dtree_core.render.drawing.colors import build_color_scale
from dtree_core.render.markup import render_swatch

from .dots import Flow, case_flow, training_flow
from .plane import Plane, plane
from .track import Stop, Track, to_json


def scene(tree: Tree, animation: Animation, regions: Plane | None, flow: Flow | None = None) -> str:
    notes = [t("player.weighted")] * bool(tree.training and tree.is_weighted)
    if flow and flow.dots.rows != [0]:
        shown, count = len(flow.dots.rows), len(tree.data)
        notes.append(t("player.dots_sampled", shown=shown, count=count) if shown < count else t("player.dots"))
    keys = "".join(f"<span>{each}</span>" for each in _key(tree)) + "".join(f"<small>{each}</small>" for each in notes)
    # While a tree grows, the ends of its branches are not all leaves.
    ends = ("more", "more") if animation.final_size else ("one_folded", "folded")
    folded = [*(t(f"player.{each}", count="#") for each in ends), t("player.others")]
    return to_json({"animation": animation, "plane": regions, "flow": flow, "legend": keys, "folded": folded})


def _key(tree: Tree) -> list[str]:
    keys = build_legend(tree)
    if tree.schema.is_regression:
        scale = f'<i class="scale" style="background:linear-gradient(90deg,{",".join(build_color_scale())})"></i>'
        return [f"{escape(tree.schema.targets[0])}: {keys[0][0]}{scale}{keys[-1][0]}"]
    title = escape(", ".join(tree.schema.targets)) + ":"
    return [title, *(render_swatch(color) + escape(name) for name, color in keys)]


def around(tree: Tree, priority: np.ndarray, anchor: int) -> np.ndarray:
    """The same priorities, with all that is under `anchor` first."""
    return priority + tree.mask_subtree(anchor) * (priority.max() + 1) if anchor else priority


def still_scene(
    tree: Tree,
    anchor: int,
    is_being_built: bool,
    with_plane: bool,
    case: dict[int, float] | None = None,
    shape: str | None = None,
) -> str:
    """`case` has the part of a new case that reaches each node. `shape` names the true boundary."""
    subtrees, steps = Subtrees.from_single_tree(tree), np.zeros(1, dtype=np.int64)
    priority = np.isin(np.arange(len(tree.parent)), list(case or ())).astype(np.int64)
    decided_step = (~tree.is_undecided).astype(np.int64) if is_being_built else None
    animation = build_animation(
        subtrees, steps, around(tree, priority, anchor), [anchor], decided_step, is_being_built or bool(case)
    )
    flow = case_flow(case, repr(case)) if case else None
    if is_being_built:
        flow = training_flow(tree, (view.node for view in animation.views), anchor)
    return scene(tree, animation, plane(subtrees, steps, None, shape) if with_plane else None, flow)


_MOST_TICKS = 80
_BLOCK = 100


@dataclass(frozen=True)
class StepWindow:
    """The part of a long sequence of verdicts that the browser has at one time."""

    subtrees: Subtrees
    steps: np.ndarray
    track: str


def growth(tree: Tree, order: np.ndarray, stops_a_node: int, turn: int, anchor: int) -> tuple[str, str]:
    """The scene and the track. With two stops a node, the first shows it still undecided.

    The cards are those around the node of this turn, or around an `anchor` other than 0.
    """
    subtrees, steps, decided_step, track = _growing(tree, order, _near(turn, len(order)), stops_a_node)
    is_grown, current = (decided_step >= len(order) - turn).astype(np.int64), int(order[turn])
    priority = around(tree, is_grown, anchor) * is_grown
    animation = build_animation(subtrees, steps, priority, [anchor or current], decided_step, has_trays=True)
    flow = training_flow(tree, (view.node for view in animation.views), current)
    return scene(tree, animation, plane(subtrees, steps), flow), track


def whole_growth(tree: Tree, order: np.ndarray, with_rows: bool) -> tuple[str, str]:
    """One scene for every step of `order`."""
    subtrees, steps, decided_step, track = _growing(tree, order, range(len(order)), 1)
    priority = (decided_step > 0).astype(np.int64)
    animation = build_animation(subtrees, steps, priority, [0], decided_step, with_rows, order.tolist())
    if not with_rows:
        return scene(tree, animation, None), track
    flow = training_flow(tree, (view.node for view in animation.views), 0)
    return scene(tree, animation, plane(subtrees, steps), flow), track


def _growing(tree: Tree, order: np.ndarray, turns: range, stops_a_node: int) -> tuple[Subtrees, Ints, Ints, str]:
    """The subtrees, their steps for these turns, the step from which each node is undecided, and the track."""
    total = len(order)
    decided_step = np.zeros(len(tree.parent), dtype=np.int64)
    decided_step[order] = total - np.arange(total)
    stops = [
        Stop(turns.stop - each - is_decided, f"{each + 1} / {total}", marked=int(order[each]))
        for each in turns
        for is_decided in (0, 1)[-stops_a_node:]
    ]
    track = _track(stops, total * stops_a_node, turns.start * stops_a_node, [], stops_a_node)
    return (
        Subtrees.from_growth_order(tree, order),
        np.arange(total - turns.stop, total - turns.start + 1),
        decided_step,
        track,
    )


def stretch_start(review: Review, position: int) -> int:
    """A position that stands for its neighbours, so that they share one stretch."""
    return max(review.build_stage(position).positions.start, position - position % _BLOCK)


def verdicts(review: Review, held_out: pd.DataFrame | None, start: int) -> StepWindow:
    stage = review.build_stage(start)
    subtrees, data = stage.subtrees, review.unpruned_tree.data
    turns = _near(start - stage.positions.start, len(stage.positions))
    steps, curves = (
        np.unique(stage.subtree_indices[turns.start : turns.stop]),
        errors.compute_error_curves(subtrees, held_out),
    )
    stops = []
    for turn in turns:
        step, node, position = int(stage.subtree_indices[turn]), int(stage.nodes[turn]), stage.positions[turn]
        figures = [str(subtrees.n_leaves[step]), *(errors.format_error(data, curve[step]) for curve in curves.values())]
        label = f"{position + 1} / {len(review)}" if node >= 0 else t("player.result")
        stops.append(Stop(int(steps.searchsorted(step)), label, figures, node if node >= 0 else None))
    names = [t("figure.leaves"), *(errors.get_error_name(data, rows) for rows in curves)]
    if review.method.needs_validation:
        names[-1] = t("judge.validation_mse" if data.is_regression else "judge.validation_rate")
    return StepWindow(subtrees, steps, _track(stops, len(review) + 1, stage.positions[turns.start], names))


def verdict_scene(stretch: StepWindow, step: int, anchor: int) -> str:
    """The cards around `anchor`, with those of subtree `step` first."""
    subtrees, tree = stretch.subtrees, stretch.subtrees.tree
    is_split = (subtrees.collapse_step > step).astype(np.int64)
    animation = build_animation(subtrees, stretch.steps, around(tree, is_split, anchor) * is_split, [anchor])
    return scene(tree, animation, plane(subtrees, stretch.steps))


def _near(turn: int, count: int) -> range:
    return range(max(0, turn - _BLOCK), min(count, turn + 2 * _BLOCK))


def _track(stops: list[Stop], count: int, first: int, figures: list[str], every: int = 1) -> str:
    ticks = list(range(0, count, every)) if count <= _MOST_TICKS else []
    return to_json(Track(t("player.step"), stops, count, first, figures, ticks))
