"""Render and lay out a sequence of subtrees, so that the viewer only has to show, hide and move the cards.

A *state* is an index into the ascending list of steps that the viewer was given.
Nodes without a card form the *silhouette*, which is drawn as thin branches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from xml.etree import ElementTree

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import Ints
from dtree_core.checkpoints import run_checkpoint
from dtree_core.model.subtrees import Subtrees
from dtree_core.model.traversal import order_depth_first
from dtree_core.model.tree import Tree

from .cards import CardKind, compute_edge_width, format_tooltip, render_branch_label, render_card
from .colors import assign_class_colors, build_color_scale
from .export import get_card_kind
from .graphviz_backend import compute_card_bounds, create_graph, render_svg
from .layout import (
    Layout,
    NodeSize,
    compute_layout,
    find_nearest_marked_ancestors,
    select_close_up_sets,
    select_overview_sets,
)

_MAX_LEAF_COUNT, _LEAF_COUNT_PER_CARD, _MAX_DEPTH_BELOW_CARD = 360, 8, 30
_SHADE_COUNT = 12


class PreorderIndex:
    """The nodes in depth-first order, in which each subtree is a contiguous slice."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.order = tree, order_depth_first(tree)
        self.position = np.zeros(len(tree.parent), dtype=np.int64)
        self.position[self.order] = np.arange(len(self.order))
        self.size = tree.sum_over_subtrees(tree.is_present.astype(float)).astype(np.int64)

    def get_subtree_slice(self, node: int) -> slice:
        """Return the slice of `order` that holds `node` and its descendants."""
        return slice(self.position[node], self.position[node] + self.size[node])


@dataclass(frozen=True)
class Silhouette:
    """The nodes drawn as thin branches. Each list but the last two has one item per node, in depth-first order."""

    node: list[int]
    parent: list[int]  # an index into these lists
    collapses: list[int]
    gone: list[int]
    color: list[int]
    question: list[int]
    prediction: list[int]
    rows: list[float]
    colors: list[str]
    words: list[str]  # the texts that `question` and `prediction` index


def build_silhouette(
    preorder: PreorderIndex, card_nodes: list[int], collapse_state: Ints, removal_state: Ints
) -> Silhouette:
    """Select `card_nodes` and the paths to evenly spaced leaves below them, to be drawn as thin branches.

    `collapse_state` and `removal_state` have shape (nodes,).
    """
    tree, schema = preorder.tree, preorder.tree.schema
    has_card = np.zeros(len(tree.parent), dtype=bool)
    has_card[card_nodes] = True
    selected, leaf_positions = has_card.astype(float), np.flatnonzero(tree.is_leaf[preorder.order])
    leaf_ids: Ints = preorder.order[leaf_positions]
    for node in card_nodes:
        first, last = (
            int(leaf_positions.searchsorted(end))
            for end in (preorder.get_subtree_slice(node).start, preorder.get_subtree_slice(node).stop)
        )
        count = min(last - first, _LEAF_COUNT_PER_CARD if node else _MAX_LEAF_COUNT)
        spaced_indices: Ints = np.linspace(first, last - 1, count).astype(np.int64)
        selected[leaf_ids[spaced_indices]] = 1
    levels_below_card = tree.node_depth - tree.node_depth[find_nearest_marked_ancestors(tree, has_card)]
    is_drawn = (tree.sum_over_subtrees(selected) > 0) & (levels_below_card <= _MAX_DEPTH_BELOW_CARD)
    nodes = preorder.order[is_drawn[preorder.order]]
    drawn_ancestors = find_nearest_marked_ancestors(tree, is_drawn)[tree.parent[nodes[1:]]]
    parent = preorder.position[nodes].searchsorted(preorder.position[drawn_ancestors])
    if schema.is_regression:
        (low, high), means = tree.estimate_range, tree.estimate[nodes, 0]
        color, colors = (
            ((means - low) / (high - low or 1) * (_SHADE_COUNT - 1)).round().astype(int),
            build_color_scale(_SHADE_COUNT),
        )
        outcomes, prediction = [numbers.format_significant(mean, 5) for mean in means.tolist()], np.arange(len(nodes))
    else:
        color = prediction = tree.majority[nodes, 0]
        colors, outcomes = assign_class_colors(schema), list(schema.classes)
    features, question = np.unique(tree.splits.by_node.feature[nodes].clip(0), return_inverse=True)
    return Silhouette(
        node=nodes.tolist(),
        parent=[-1, *parent.tolist()],
        collapses=collapse_state[nodes].tolist(),
        gone=removal_state[nodes].tolist(),
        color=color.tolist(),
        question=question.tolist(),
        prediction=(len(features) + prediction).tolist(),
        rows=[int(rows) if rows.is_integer() else rows for rows in tree.statistics.count[nodes].round(2).tolist()],
        colors=colors,
        words=[
            *(f"{schema.features[feature]}?" for feature in features),
            *(f"{schema.targets[0]}: {outcome}" for outcome in outcomes),
        ],
    )


_LABEL_BATCH_SIZE = 200  # Each batch holds the Graphviz lock, which blocks other sessions.


@dataclass(frozen=True)
class CardSvg:
    """A card as SVG, and the shift that puts the middle of its top edge at 0, 0."""

    svg: str
    shift: tuple[float, float]
    size: tuple[float, float]


@dataclass(frozen=True)
class NodeView:
    """One node's cards and the states in which they change. The field names are keys in the viewer's JSON."""

    node: int
    parent: int
    edge: float
    answers: list[CardSvg]  # none at the root; a second is for layouts that leave out the parent
    faces: list[CardSvg]  # the second, if there is one, shows from state `turns` on
    turns: int
    collapses: int  # the first state in which it has no children
    gone: int  # the first state without it
    leaves: list[tuple[int, int]]  # (first state, leaf count of its subtree from that state on)


@dataclass(frozen=True)
class Animation:
    views: list[NodeView]
    layouts: list[Layout]
    n_overviews: int  # The layouts after these are used only to give the focus a card.
    silhouette: Silhouette
    final_size: int  # a growing tree's node count. If all nodes fit, each appears at its final position.


def build_animation(
    subtrees: Subtrees,
    steps: Ints,
    priority: Ints,
    anchors: Sequence[int] = (0,),
    decided_step: Ints | None = None,
    has_trays: bool = False,
    reachable: Sequence[int] = (),
) -> Animation:
    """Render and lay out the cards for the subtrees at the ascending `steps`.

    A pruned node becomes a leaf. If `decided_step` is given, each node is instead undecided from that step on. The
    branches of nodes with a higher `priority` get cards first. There are layouts around each of `anchors`, and close-
    ups of the `reachable` nodes for a viewer that cannot request more.
    """
    tree = subtrees.tree
    collapse_state, removal_state = (
        steps.searchsorted(subtrees.collapse_step),
        steps.searchsorted(subtrees.removal_step),
    )
    change_state = collapse_state if decided_step is None else steps.searchsorted(decided_step)
    overviews = select_overview_sets(tree, priority, anchors)
    node_sets = list(dict.fromkeys([*overviews, *select_close_up_sets(tree, reachable)]))
    nodes = sorted({node for node_set in node_sets for node in node_set})
    later_kind: CardKind = "leaf" if decided_step is None else "undecided"
    kinds: dict[int, list[CardKind]] = {}
    for node in nodes:
        initial_kind = get_card_kind(tree, node)
        is_change_visible = change_state[node] < removal_state[node] and (
            decided_step is not None or tree.is_inner[node]
        )
        kinds[node] = (
            [initial_kind]
            if not is_change_visible
            else [initial_kind, later_kind]
            if change_state[node]
            else [later_kind]
        )
    preorder = PreorderIndex(tree)
    detached_nodes = {node for node_set in node_sets for node in node_set[1:] if tree.parent[node] not in node_set}
    cards, leaf_counts = (
        _render_cards(tree, kinds, detached_nodes),
        _count_leaves_by_state(preorder, nodes, collapse_state, removal_state, len(steps)),
    )
    views = [
        NodeView(
            node=node,
            parent=int(tree.parent[node]),
            edge=compute_edge_width(tree, node),
            answers=[cards[name] for name in (f"a{node}", f"b{node}") if name in cards],
            faces=[cards[f"n{node}_{kind}"] for kind in kinds[node]],
            turns=int(change_state[node]),
            collapses=int(collapse_state[node]),
            gone=int(removal_state[node]),
            leaves=leaf_counts[node],
        )
        for node in nodes
    ]
    layouts = [
        compute_layout(
            tree,
            node_set,
            {view.node: _measure_node(view, node_set) for view in views if view.node in node_set},
            anchors[0],
            has_trays,
        )
        for node_set in node_sets
    ]
    final_size = 0 if decided_step is None else tree.n_nodes
    return Animation(
        views, layouts, len(overviews), build_silhouette(preorder, nodes, collapse_state, removal_state), final_size
    )


def _render_cards(tree: Tree, kinds: dict[int, list[CardKind]], detached_nodes: set[int]) -> dict[str, CardSvg]:
    """Render the cards in `kinds` and their branch labels.

    The keys are "n{node}_{kind}" for a card, "a{node}" for its branch label, and "b{node}" for the label from the root
    that each of `detached_nodes` needs in layouts that omit its parent.
    """
    labels: dict[str, tuple[str, str]] = {}
    for node, node_kinds in kinds.items():
        titles = {kind: format_tooltip(tree, node, kind) for kind in node_kinds}
        labels |= {f"n{node}_{kind}": (render_card(tree, node, kind), titles[kind]) for kind in node_kinds}
        labels |= {f"a{node}": (render_branch_label(tree, node), titles[node_kinds[0]])} if node else {}
        labels |= (
            {f"b{node}": (render_branch_label(tree, node, from_root=True), titles[node_kinds[0]])}
            if node in detached_nodes
            else {}
        )
    groups_by_name: dict[str, ElementTree.Element] = {}
    for names in batched(labels, _LABEL_BATCH_SIZE, strict=False):
        run_checkpoint()
        graph = create_graph()
        for name in names:
            graph.node(name, labels[name][0], id=name)
        groups = render_svg(graph.source, {name: labels[name][1] for name in names}).iterfind("g/g")
        groups_by_name |= {group.attrib["id"]: group for group in groups}
    return {name: _extract_card_svg(group) for name, group in groups_by_name.items()}


def _extract_card_svg(group: ElementTree.Element) -> CardSvg:
    """Serialize a rendered Graphviz node. This removes the attributes of `group` and its font families in place."""
    left, top, right, bottom = compute_card_bounds(group)
    for text in group.iter("text"):
        del text.attrib["font-family"]
    group.attrib.clear()
    svg = ElementTree.tostring(group, encoding="unicode").replace("\n", "")
    return CardSvg(svg, (round(-(left + right) / 2, 2), -top), (round(right - left, 2), round(bottom - top, 2)))


def _measure_node(view: NodeView, card_nodes: tuple[int, ...]) -> NodeSize:
    """Return the size of `view` in a layout of `card_nodes`."""
    answer_width, answer_height = view.answers[view.parent not in card_nodes].size if view.answers else (0, 0)
    widths, heights = zip(*(face.size for face in view.faces), strict=True)
    return NodeSize(round(max(answer_width, *widths)), round(max(heights)), round(answer_height))


def _count_leaves_by_state(
    preorder: PreorderIndex, nodes: list[int], collapse_state: Ints, removal_state: Ints, state_count: int
) -> dict[int, list[tuple[int, int]]]:
    """Return, for each of `nodes`, (state, leaf count of its subtree) at every state in which that count changes."""
    # A node is a leaf in the states from start up to, but not including, stop.
    start, stop = collapse_state[preorder.order], np.maximum(removal_state, collapse_state)[preorder.order]
    leaf_counts = {}
    for node in nodes:
        subtree_slice = preorder.get_subtree_slice(node)
        added = np.bincount(start[subtree_slice], minlength=state_count + 1)
        removed = np.bincount(stop[subtree_slice], minlength=state_count + 1)
        changes = (added - removed)[:-1]
        states = np.flatnonzero(changes)
        leaf_counts[node] = list(zip(states.tolist(), changes.cumsum()[states].tolist(), strict=True))
    return leaf_counts
