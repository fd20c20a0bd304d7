"""Export a tree as DOT or SVG."""

import math
import re
from collections.abc import Collection
from itertools import batched, chain, islice
from typing import Any
from xml.etree import ElementTree

import numpy as np

from dtree_core.errors import check_number, check_type
from dtree_core.model.tree import Tree

from .cards import CardKind, compute_edge_width, format_tooltip, render_branch_label, render_card, render_legend_label
from .colors import LINE_COLOR, TEXT_COLOR
from .graphviz_backend import FONT, create_graph, render_svg
from .layout import find_nearest_marked_ancestors, iter_nodes_by_priority

MAX_DRAWN_NODE_COUNT = 400
_FOLDED_TEMPLATE = "+ {count} leaves"
_MAX_PIXEL_COUNT, _MAX_SIDE_PIXELS = 16_000_000, 8_000
"""Within the canvas limits of mobile browsers."""
_PIXELS_PER_POINT = 4 / 3
_MAX_BITMAP_SCALE = 2
_MIN_DRAWN_NODE_COUNT, _MAX_PAGE_NODE_COUNT = 3, 63
_PAGE_SIZE_POINTS = (500, 620)
"""The width and height available on an A4 page under the report's title."""
_MIN_PAGE_SCALE, _MAX_PAGE_SCALE = 8.1 / 13, 10.5 / 13
"""A card's smallest font size is 13 pt before scaling."""
_LEGEND_KEYS_PER_ROW = 4


def to_dot(tree: Tree) -> str:
    """Write the whole tree in Graphviz's DOT language.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    str

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> dt.to_dot(tree).count("->")
    4
    """
    check_type("tree", tree, Tree)
    graph = _build_card_graph(tree, nodes := np.flatnonzero(tree.is_present).tolist(), {})
    for node in nodes[1:]:
        graph.edge(
            f"n{tree.parent[node]}",
            f"n{node}",
            render_branch_label(tree, node),
            penwidth=str(compute_edge_width(tree, node)),
        )
    return str(graph.source)


def to_svg(
    tree: Tree,
    max_nodes: int = MAX_DRAWN_NODE_COUNT,
    more: str = _FOLDED_TEMPLATE,
    marked: Collection[int] = (),
    max_depth: int | None = None,
    left_to_right: bool = False,
) -> str:
    """Draw a tree.

    Parameters
    ----------
    tree : Tree
    max_nodes : int
        Past this number, the subtrees with the fewest rows are folded.
    more : str
        The words on a folded node, in which {count} is its number of leaves.
    marked : collection of int
        The ids of nodes to highlight.
    max_depth : int, optional
        Deeper nodes are folded.
    left_to_right : bool
        Whether the root is on the left, and not at the top.

    Returns
    -------
    str
        An SVG picture.

    Examples
    --------
    >>> tree = dt.grow(dt.load("datasets/loan-en.csv"))
    >>> "owns_house" in dt.to_svg(tree)
    True
    """
    check_type("tree", tree, Tree)
    node_limit = int(check_number("max_nodes", max_nodes, minimum=_MIN_DRAWN_NODE_COUNT, is_integer=True))
    depth = math.inf if max_depth is None else check_number("max_depth", max_depth, minimum=0, is_integer=True)
    nodes = np.flatnonzero(tree.is_present & (tree.node_depth <= depth)).tolist()
    if len(nodes) > node_limit:
        groups = iter_nodes_by_priority(tree, np.zeros_like(tree.parent), 0, depth + 1)
        nodes = sorted(islice(chain.from_iterable(groups), node_limit))
    footers = {node: more.format(count=count) for node, count in _count_folded_leaves(tree, nodes).items()}
    titles = {f"n{node}": format_tooltip(tree, node, get_card_kind(tree, node)) for node in nodes}
    graph = _build_card_graph(tree, nodes, footers, left_to_right)
    for node in nodes[1:]:
        _add_branch(graph, tree, node, TEXT_COLOR if node in marked else LINE_COLOR)
    return ElementTree.tostring(render_svg(graph.source, titles), encoding="unicode")


def to_page_svg(
    tree: Tree, more: str = _FOLDED_TEMPLATE, max_depth: int | None = None, left_to_right: bool = False
) -> str:
    """Return an SVG with subtrees folded until its text is at least 8 pt within the margins of an A4 page."""
    node_limit = min(tree.n_nodes, _MAX_PAGE_NODE_COUNT)
    while True:
        svg = to_svg(tree, max(node_limit, _MIN_DRAWN_NODE_COUNT), more, (), max_depth, left_to_right)
        if _compute_page_scale(ElementTree.fromstring(svg)) >= _MIN_PAGE_SCALE or node_limit <= _MIN_DRAWN_NODE_COUNT:
            return svg
        node_limit -= max(2, node_limit // 8)


def scale_to_page(svg: str) -> str:
    """Return a result of `to_page_svg` with the width and height at which it is printed."""
    root = ElementTree.fromstring(svg)
    width, height = (length * _compute_page_scale(root) for length in _get_size_points(root))
    return re.sub(r'width="[^"]*" height="[^"]*"', f'width="{width:.1f}pt" height="{height:.1f}pt"', svg, count=1)


def _get_size_points(svg: ElementTree.Element) -> list[float]:
    return [float(svg.attrib[side].removesuffix("pt")) for side in ("width", "height")]


def _compute_page_scale(svg: ElementTree.Element) -> float:
    """Return the largest scale, up to `_MAX_PAGE_SCALE`, at which `svg` fits in `_PAGE_SIZE_POINTS`."""
    ratios = (limit / length for limit, length in zip(_PAGE_SIZE_POINTS, _get_size_points(svg), strict=True))
    return min(_MAX_PAGE_SCALE, *ratios)


def to_bitmap_svg(tree: Tree, more: str = _FOLDED_TEMPLATE) -> str:
    """Return an SVG sized in pixels for conversion to PNG, with subtrees folded until its text fits at full size."""
    node_limit = min(tree.n_nodes, MAX_DRAWN_NODE_COUNT)
    while True:
        svg = ElementTree.fromstring(to_svg(tree, max(node_limit, _MIN_DRAWN_NODE_COUNT), more))
        width, height = (float(svg.attrib[side].removesuffix("pt")) * _PIXELS_PER_POINT for side in ("width", "height"))
        scale = min(
            _MAX_BITMAP_SCALE, _MAX_SIDE_PIXELS / max(width, height), math.sqrt(_MAX_PIXEL_COUNT / (width * height))
        )
        if scale >= 1 or node_limit <= _MIN_DRAWN_NODE_COUNT:
            break
        node_limit = int(node_limit * min(scale, 0.8))
    svg.attrib.update(width=str(int(width * scale)), height=str(int(height * scale)))
    return ElementTree.tostring(svg, encoding="unicode")


def get_card_kind(tree: Tree, node: int) -> CardKind:
    """Return the kind of card that `node` has in the finished `tree`."""
    return "question" if tree.is_inner[node] else "leaf"


def _count_folded_leaves(tree: Tree, drawn: list[int]) -> dict[int, int]:
    """Count the leaves that are not in `drawn`, by their nearest drawn ancestor."""
    is_drawn = np.isin(np.arange(len(tree.parent)), drawn)
    ancestors, counts = np.unique(
        find_nearest_marked_ancestors(tree, is_drawn)[tree.is_leaf & ~is_drawn], return_counts=True
    )
    return dict(zip(ancestors.tolist(), counts.tolist(), strict=True))


def _build_card_graph(tree: Tree, nodes: list[int], footers: dict[int, str], left_to_right: bool = False) -> Any:
    """Return a graph with the legend and a card for each of `nodes`, but no edges."""
    graph = create_graph(
        pad="0.15", ranksep="0.25", splines="line", label=_wrap_legend(render_legend_label(tree)), fontname=FONT
    )
    direction, tail, head = ("LR", "e", "w") if left_to_right else ("TB", "s", "n")
    graph.attr(rankdir=direction)
    graph.attr("edge", arrowhead="none", color=LINE_COLOR, tailport=tail, headport=head, fontname=FONT)
    for node in nodes:
        graph.node(f"n{node}", render_card(tree, node, get_card_kind(tree, node), footers.get(node, "")))
    return graph


def _wrap_legend(label: str) -> str:
    """Break the one-row table of `render_legend_label` into rows, so that many classes do not widen the image."""
    title, *keys = re.split("(?=<TD BGCOLOR)", label)
    return title + "</TR><TR><TD></TD>".join(map("".join, batched(keys, _LEGEND_KEYS_PER_ROW, strict=False)))


def _add_branch(graph: Any, tree: Tree, node: int, color: str) -> None:
    """Add the edge to `node`, with its label as a Graphviz node on the edge.

    Graphviz puts an edge label beside the edge, where it could be mistaken for the next edge's.
    """
    edge_attributes = {"penwidth": str(compute_edge_width(tree, node)), "color": color}
    graph.node(f"a{node}", render_branch_label(tree, node), **{"class": "answer"})
    graph.edge(f"n{tree.parent[node]}", f"a{node}", **edge_attributes)
    graph.edge(f"a{node}", f"n{node}", weight="20", **edge_attributes)


def scale_for_png(svg: str) -> str:
    """Return `svg` with its width and height tripled, for a sharp PNG."""
    return re.sub(r'(width|height)="([\d.]+)', lambda match: f'{match[1]}="{3 * float(match[2]):g}', svg, count=2)
