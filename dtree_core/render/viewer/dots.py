"""Rows as dots. Of many rows, a seeded sample."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dtree_core.arrays import Ints
from dtree_core.data.dataset import Dataset
from dtree_core.explanation.node import route_training_rows
from dtree_core.model.tree import Tree
from dtree_core.render.drawing.colors import CASE_COLOR, assign_class_styles, get_palette_color, interpolate_color

MOST_DOTS, MOST_NUMBERED = 150, 24
_LARGEST_NUMBER = 99  # that fits in a dot


@dataclass(frozen=True)
class Dots:
    """Each list has an item for each dot."""

    rows: list[int]  # as the table numbers them, from 1
    colors: list[str]
    styles: list[int]  # the shape, by which dots are also sorted
    are_few: bool  # and so drawn large
    is_numbered: bool


@dataclass(frozen=True)
class Flow:
    """Dots on their way down a tree."""

    dots: Dots
    shares: dict[int, dict[int, float]]  # at each node, how much of each dot reaches it
    origin: int  # the node from which they set out when the picture opens
    key: str = ""  # They set out again when it changes.


def sampled(data: Dataset, rows: Ints) -> Ints:
    """Positions in `rows`, shuffled unless they are few. A row that is drawn at a node is also drawn under it."""
    if len(rows) <= MOST_NUMBERED:
        return np.arange(len(rows))
    draw_order = np.random.default_rng(0).permutation(len(data))[rows]
    return draw_order.argsort()[:MOST_DOTS]


def dots(tree: Tree, rows: Ints) -> Dots:
    data, outcomes = tree.data, tree.data.outcomes[0, rows].tolist()
    if data.is_regression:
        styles, colors = [0] * len(rows), [interpolate_color(each, *tree.estimate_range) for each in outcomes]
    else:
        styles = np.array(assign_class_styles(data))[outcomes].tolist() if outcomes else []
        colors = list(map(get_palette_color, styles))
    numbers, are_few = (data.frame.index[rows] + 1).tolist(), len(rows) <= MOST_NUMBERED
    return Dots(numbers, colors, styles, are_few, are_few and max(numbers, default=0) <= _LARGEST_NUMBER)


def training_flow(tree: Tree, nodes: Iterable[int], origin: int) -> Flow:
    rows, shares = sampled(tree.data, np.arange(len(tree.data))), {}
    dot = np.full(len(tree.data), -1)
    dot[rows] = np.arange(len(rows))
    for node, entries in route_training_rows(tree, nodes).items():
        shown = entries.take(dot[entries.rows] >= 0)
        shares[node] = dict(zip(dot[shown.rows].tolist(), shown.fractions.round(4).tolist(), strict=True))
    return Flow(dots(tree, rows), shares, origin)


def case_flow(parts: dict[int, float], key: str) -> Flow:
    """One new case, by the part of it that reaches each node."""
    return Flow(Dots([0], [CASE_COLOR], [0], True, False), {node: {0: part} for node, part in parts.items()}, 0, key)
