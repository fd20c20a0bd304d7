"""A tree or a pruning path with all its explanations worked out beforehand."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
import pandas as pd

from dtree_core.explanation.node import NodeExplanation, route_training_rows
from dtree_core.model.splits import Question
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.traversal import compute_growth_order
from dtree_core.model.tree import Tree
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.pruning.path import PruningPath
from dtree_core.render.blocks import Block, Heading, Text
from dtree_core.render.catalogue import t
from dtree_core.render.documents import nodes, pruning_decisions, splitting
from dtree_core.render.documents.renderers import render_block
from dtree_core.render.drawing.animation import build_animation
from dtree_core.render.drawing.layout import iter_nodes_by_priority
from dtree_core.render.progress import Progress, iterate_with_progress

from . import alpha, overfitting, scenes
from .inspector import Inspection, inspector, threshold_stops
from .plane import plane
from .scenes import scene
from .track import Frame, View, view

MOST_NODES = 400
"""Of a larger tree, the most important ones get a card and an explanation."""
_MOST_NODES_IN_FULL = 45

Sheet = dict[str, object]


def _important(tree: Tree, priority: np.ndarray) -> list[int]:
    if tree.n_nodes <= MOST_NODES:
        return np.flatnonzero(tree.is_present).tolist()
    return list(islice(chain.from_iterable(iter_nodes_by_priority(tree, priority)), MOST_NODES))


def _left_out(tree: Tree, included: int) -> str:
    return t("saved.left_out", shown=included, count=tree.n_nodes) if included < tree.n_nodes else ""


def _html(blocks: Iterable[Block]) -> str:
    return f'<div class="dt-text">{"".join(map(render_block, blocks))}</div>'


def tree_sheet(tree: Tree, with_rows: bool, progress: Progress = None) -> Sheet:
    """It grows step by step or, without its training data, is shown whole."""
    included = _important(tree, np.zeros_like(tree.parent))
    if not tree.training:
        animation = build_animation(
            Subtrees.from_single_tree(tree), np.zeros(1, dtype=np.int64), 0 * tree.parent, reachable=included
        )
        return {
            "tree": view("still", scene(tree, animation, None)),
            "panels": [],
            "note": _left_out(tree, len(included)),
        }
    order = compute_growth_order(tree)
    order = order[np.isin(order, included)]
    rows = route_training_rows(tree, included)
    steps = (
        NodeExplanation(tree, node, rows[node].rows, rows[node].fractions)
        for node in iterate_with_progress(order.tolist(), progress)
    )
    return {
        "tree": view("steps", *scenes.whole_growth(tree, order, with_rows), follow=True),
        "panels": [_node_panel(step, with_rows) for step in steps],
        "note": _left_out(tree, len(included)),
    }


def _node_panel(step: NodeExplanation, with_rows: bool) -> dict[str, object]:
    tree, feature = step.tree, step.feature
    views: list[View] = []
    said: list[Block] = [] if with_rows and feature else [nodes.explain_node_decision(step)]
    with_ratio, in_full = tree.algorithm.uses_gain_ratio, tree.n_nodes <= _MOST_NODES_IN_FULL
    split = step.question or (Question(feature) if feature else None)
    if with_rows and split:
        stops = threshold_stops(step, split.feature) if in_full and split.threshold is not None else None
        asked = Inspection(True, feature, split, with_gain_ratio=with_ratio, only_picked=not in_full, with_rows=in_full)
        position = stops.nearest(split.threshold or 0) if stops else 0
        views = [view("split", inspector(step, asked, stops), position=position, name=str(step.node))]
    elif split:
        said.insert(0, nodes.build_candidate_table(step, with_gain_ratio=with_ratio))
    working: list[Block] = [splitting.build_node_impurity_formula(tree.node(step.node))] if len(step.rows) else []
    if split:
        working = splitting.build_split_calculation(
            tree.data, step.work(split.feature, split.threshold, split.value), with_ratio
        )
    title = render_block(Heading(nodes.build_node_title(tree, step.node)))
    return {"title": title, "frame": Frame(views, _html(said) * bool(said)), "working": _html(working)}


def path_sheet(
    path: PruningPath,
    with_rows: bool,
    held_out: pd.DataFrame | None,
    choice: AlphaChoice | None,
    start: float,
    progress: Progress = None,
) -> Sheet:
    """At each subtree it explains the next node to be pruned."""
    tree, marks = path.tree, alpha.ruler(path, None, held_out, 0)
    included = _important(tree, path.collapse_step)
    animation = build_animation(path, marks.steps, path.collapse_step, reachable=included)
    drawn = scene(tree, animation, plane(path, marks.steps, held_out) if with_rows else None)
    position, steps = marks.position(start), path.find_subtree_indices(marks.alphas)
    explained, first_stop, panel_of = np.unique(steps, return_index=True, return_inverse=True)
    return {
        "tree": view("alpha", drawn, alpha.track(marks), position, ghosts=True),
        "chart": view("curve", overfitting.chart(marks, choice), position=position) if marks.curves else None,
        "panels": [
            _pruning_panel(path, step, float(marks.alphas[stop]))
            for step, stop in zip(iterate_with_progress(explained.tolist(), progress), first_stop.tolist(), strict=True)
        ],
        "panel_of": panel_of.tolist(),
        "note": _left_out(tree, len(included)),
    }


def _pruning_panel(path: PruningPath, step: int, at: float) -> dict[str, object]:
    coming = path.find_pruned_nodes(step + 1).tolist() or [0] * bool(path.tree.depth)
    blocks = pruning_decisions.build_cost_comparison(path, coming[0], at) if coming else [Text("prune.one_leaf")]
    said, working = ([block for block in blocks if isinstance(block, Text) == each] for each in (True, False))
    about = Text("saved.worked_at", name=pruning_decisions.get_threshold_symbol(path), value=alpha.label(path, at))
    return {
        "title": "",
        "frame": Frame(html=_html(said)),
        "working": _html([about, *working]),
        "node": (coming or [0])[0],
    }
