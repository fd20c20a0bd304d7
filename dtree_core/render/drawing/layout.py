"""Choose which nodes of a tree get a card, and position the cards.

A tree has layouts with increasing numbers of cards. The viewer shows the largest that stays readable.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dtree_core.arrays import Bools, Ints
from dtree_core.model.tree import Tree

from .graphviz_backend import compute_x_positions

_INITIAL_BRANCH_COUNT = 5


def iter_nodes_by_priority(
    tree: Tree, priority: Ints, anchor: int = 0, max_row_count: float = np.inf
) -> Iterator[list[int]]:
    """Yield groups of node ids, the most important first, that fit in `max_row_count` rows of cards.

    The path to `anchor` comes first, without its middle if it is too long. Then come the branches of the nodes on that
    path, and then those of the other nodes by `priority` and by weight. A wide split's smaller branches come last.
    """
    path = tree.find_path(anchor)
    kept_below_root_count = int(min(len(path) - 1, max_row_count - 1 - tree.is_inner[anchor]))
    kept_path = [0, *path[len(path) - kept_below_root_count :]]
    row_by_node = {node: index for index, node in enumerate(kept_path)}
    child_toward_anchor = dict(pairwise(path))
    yield kept_path

    def compute_heap_key(node: int) -> tuple[int, float, float, int]:
        rank = row_by_node[node] if node in kept_path else priority[node]
        return node not in kept_path, -rank, -tree.statistics.weight[node], node

    heap, deferred = sorted(map(compute_heap_key, kept_path)), list[int]()
    while heap:
        node = heapq.heappop(heap)[-1]
        is_skipped = node in child_toward_anchor and child_toward_anchor[node] not in row_by_node
        if row_by_node[node] + 1 >= max_row_count or is_skipped:
            continue
        children = [
            child
            for child in sort_children_by_weight(tree, node, child_toward_anchor.get(node))
            if child not in row_by_node
        ]
        if len(children) > _INITIAL_BRANCH_COUNT + 1:
            children, smaller = children[:_INITIAL_BRANCH_COUNT], children[_INITIAL_BRANCH_COUNT:]
            deferred += smaller
        row_by_node.update(dict.fromkeys(children, row_by_node[node] + 1))
        yield from filter(None, [children[:2], *([child] for child in children[2:])])
        for child in children:
            heapq.heappush(heap, compute_heap_key(child))
    yield from ([child] for child in deferred)


def sort_children_by_weight(tree: Tree, node: int, first: int | None = None) -> list[int]:
    """Return the children of `node` by descending weight, rotated to start at `first` if that is one of them."""
    children = tree.get_children(node)
    order = (children.start + (-tree.statistics.weight[children.start : children.stop]).argsort(kind="stable")).tolist()
    start = order.index(first) if first in children else 0
    return list(order[start:] + order[:start])


def find_nearest_marked_ancestors(tree: Tree, is_marked: Bools) -> Ints:
    """Return, for each node, the nearest marked node at or above it, shape (nodes,). The root must be marked."""
    nearest = np.arange(len(is_marked))
    for level in tree.levels[1:]:
        nearest[level] = np.where(is_marked[level], nearest[level], nearest[tree.parent[level]])
    return nearest


_TERMINAL_COUNT_RANGES = {3: (0, 7), 4: (2, 9), 5: (3, 11), 6: (4, 11), 8: (5, 16)}
"""For each number of card rows that fits in a panel, the (minimum, maximum) number of terminal cards."""
_CLOSE_UP_ROW_COUNT, _CLOSE_UP_TERMINAL_COUNT = 5, 5
_ROW_GAP = 32
_FOLDED_WIDTH, _STEM_WIDTH = 84, 10


@dataclass(frozen=True)
class NodeSize:
    """The size in points of a node's card and of the branch label above it."""

    width: float
    card_height: float
    answer_height: float


@dataclass(frozen=True)
class Layout:
    """Card positions and bounds in points, by node id. The field names are keys in the viewer's JSON."""

    places: dict[int, tuple[float, float, int]]  # x and y of the centre of each top edge, and the parent card
    stubs: dict[int, tuple[float, float, int]]  # x and y of a card's folded branches, and their first node
    left: float
    right: float
    bottom: float


def select_overview_sets(tree: Tree, priority: Ints, anchors: Iterable[int]) -> list[tuple[int, ...]]:
    """Return the distinct sets of node ids to lay out, for every anchor and panel size."""
    node_sets = (
        nodes
        for anchor in anchors
        for row_count, (min_count, max_count) in _TERMINAL_COUNT_RANGES.items()
        for nodes in _iter_nested_sets(
            tree, iter_nodes_by_priority(tree, priority, anchor, row_count), min_count, max_count
        )
    )
    return list(dict.fromkeys(node_sets))


def select_close_up_sets(tree: Tree, nodes: Iterable[int]) -> list[tuple[int, ...]]:
    """Return node sets for two panel widths in which each of `nodes`, and any branches that it has, gets a card."""
    node_sets: dict[tuple[int, ...], None] = {}
    covered, priority = set[int](), np.zeros_like(tree.parent)
    for node in nodes:
        if tree.is_inner[node] or node not in covered:
            nested_sets = list(
                _iter_nested_sets(
                    tree, iter_nodes_by_priority(tree, priority, node, _CLOSE_UP_ROW_COUNT), 0, _CLOSE_UP_TERMINAL_COUNT
                )
            )
            node_sets |= dict.fromkeys([nested_sets[min(1, len(nested_sets) - 1)], nested_sets[-1]])
            covered.update(nested_sets[-1])
    return list(node_sets)


def _iter_nested_sets(
    tree: Tree, groups: Iterable[list[int]], min_count: int, max_count: int
) -> Iterator[tuple[int, ...]]:
    """Yield cumulative unions of `groups` that have `min_count` to `max_count` terminal cards.

    A terminal card has no child in the set. The union of all groups is also yielded if it is within `max_count`.
    """
    nodes: set[int] = set()
    for group in groups:
        nodes.update(group)
        terminal_count = len(nodes - set(tree.parent[list(nodes)].tolist()))
        if terminal_count > max_count:
            return
        if terminal_count >= min_count:
            yield tuple(sorted(nodes))
    yield tuple(sorted(nodes))


def compute_layout(
    tree: Tree, nodes: tuple[int, ...], boxes: Mapping[int, NodeSize], anchor: int, has_trays: bool
) -> Layout:
    """Position the cards of `nodes`, which are sorted and include the root.

    `has_trays` reserves space under each terminal card for the data rows that end there.
    """
    card_parent = {node: _find_card_parent(tree, node, nodes) for node in nodes}
    child_toward_anchor = {int(tree.parent[node]): node for node in tree.find_path(anchor)}
    rows, widths, edges, stubs, folded = {0: 0}, {}, [], {}, []
    for node in nodes:
        rows[node] = rows[card_parent[node]] + 1 if node else 0
        card_children = [other for other in nodes if card_parent[other] == node]
        is_folded = any(child not in card_parent for child in tree.get_children(node))
        widths[node] = max(boxes[node].width, _FOLDED_WIDTH * (is_folded and not card_children))
        folded += [node] * is_folded
        # The id -1 - node is a placeholder for the descendants of node that have no card.
        order = {other: other for other in card_children}
        if is_folded and card_children:
            stubs[node] = next(
                other
                for other in sort_children_by_weight(tree, node, child_toward_anchor.get(node))
                if other not in card_parent
            )
            order[-1 - node], widths[-1 - node] = stubs[node], _FOLDED_WIDTH
        elif not card_children and (is_folded or has_trays):
            order[-1 - node], widths[-1 - node] = node, widths[node]
        edges += [(node, other) for other in sorted(order, key=order.__getitem__)]
    # Folded branches are drawn vertically. Placeholder ids past the last node id reserve their space in each row.
    vertical_edges: list[tuple[int, int]] = []
    for node in folded:
        chain = [-1 - node, *(len(tree.parent) * row + node for row in range(rows[node] + 2, max(rows.values()) + 1))]
        is_tray = has_trays and node in stubs
        widths |= {other: _FOLDED_WIDTH if is_tray and other == chain[1] else _STEM_WIDTH for other in chain[1:]}
        vertical_edges += pairwise(chain)
    xs, row_tops = (
        compute_x_positions(tuple(widths.items()), tuple(edges), tuple(vertical_edges)),
        _compute_row_tops(rows, boxes),
    )
    return Layout(
        places={node: (xs[node], row_tops[rows[node]], card_parent[node]) for node in nodes},
        stubs={node: (xs[-1 - node], row_tops[rows[node] + 1], first) for node, first in stubs.items()},
        left=min(xs[other] - width / 2 for other, width in widths.items()),
        right=max(xs[other] + width / 2 for other, width in widths.items()),
        bottom=max(row_tops[rows[node]] + boxes[node].card_height for node in nodes),
    )


def _find_card_parent(tree: Tree, node: int, nodes: tuple[int, ...]) -> int:
    """Return the parent of `node` if it is in `nodes`, else the root: levels are omitted only just below the root."""
    parent = int(tree.parent[node])
    return parent if parent in nodes or not node else 0


def _compute_row_tops(rows: Mapping[int, int], boxes: Mapping[int, NodeSize]) -> list[float]:
    """Return the y of the top of each row of cards, in points. `rows` maps a node id to its row index."""
    tops = [0.0]
    for row in range(max(rows.values())):
        card_height = max(boxes[node].card_height for node in rows if rows[node] == row)
        label_height = max(boxes[node].answer_height for node in rows if rows[node] == row + 1)
        tops.append(tops[-1] + card_height + _ROW_GAP + label_height)
    return tops
