"""Graphviz HTML labels: a node's card, the label of the branch that leads to it, and the legend."""

import html
import unicodedata
from typing import Literal

import numpy as np

from dtree_core import numbers
from dtree_core.model.tree import Tree, condition

from .colors import BACKGROUND_COLOR, LINE_COLOR, MUTED_TEXT_COLOR, TEXT_COLOR, assign_class_colors, interpolate_color

CardKind = Literal["question", "leaf", "undecided"]
_TextLine = tuple[str, int, str, bool]
"""The text, its size, its colour, and whether it is bold."""

_SMALL_FONT_SIZE, _LARGE_FONT_SIZE = 13, 15
_MIN_WIDTH, _MARGIN, _BAR_HEIGHT = 56, 10, 6
_WRAP_COLUMN_COUNT, _MAX_COUNTS_LENGTH = 13, 14
_COLUMN_WIDTH = {False: 0.5, True: 0.57}
"""A fraction of the font size, keyed by boldness. It suits common fonts: the browser's may not be the server's."""
_MAX_BAR_COUNT = 3
_LEAF_FILL_ALPHA_HEX = "59"


def render_card(tree: Tree, node: int, kind: CardKind, footer: str = "") -> str:
    """Return the HTML label of `node`: its title, its counts, `footer`, and class bars unless it is a leaf."""
    lines = [(line, _LARGE_FONT_SIZE, TEXT_COLOR, True) for line in _wrap_text(_format_title(tree, node, kind), 2)]
    if kind == "leaf":
        lines.insert(0, (_wrap_text(", ".join(tree.schema.targets), 1)[0] + ":", _SMALL_FONT_SIZE, TEXT_COLOR, False))
    lines += [
        (line, _SMALL_FONT_SIZE, MUTED_TEXT_COLOR, False) for line in (_format_counts(tree, node), footer) if line
    ]
    width = max(_MIN_WIDTH, _estimate_text_width(lines) + _MARGIN)
    cells = _render_cells(lines, width)
    if kind != "leaf" and tree.statistics.weight[node] and not tree.schema.is_regression:
        cells += [
            _render_class_bar(tree, node, class_slice, width - _MARGIN)
            for class_slice in tree.schema.class_slices[:_MAX_BAR_COUNT]
        ]
    border = compute_node_color(tree, node) if kind == "leaf" else LINE_COLOR
    fill = border + _LEAF_FILL_ALPHA_HEX if kind == "leaf" else BACKGROUND_COLOR
    return _render_table(cells, "ROUNDED,DASHED" if kind == "undecided" else "ROUNDED", border, fill)


def render_branch_label(tree: Tree, node: int, from_root: bool = False) -> str:
    """Return the HTML label of the branch to `node`. `from_root` is for an edge that omits the levels in between."""
    branch_condition = condition(tree, node)
    texts = _wrap_text(branch_condition.branch_label, 2)
    if from_root:
        root_branch_text = condition(tree, tree.find_path(node)[1]).branch_label
        texts = [*_wrap_text(root_branch_text, 1), "⋮", *_wrap_text(str(branch_condition), 2)]
    lines = [(line, _SMALL_FONT_SIZE, TEXT_COLOR, False) for line in texts]
    return _render_table(
        _render_cells(lines, _estimate_text_width(lines) + 4), "ROUNDED", BACKGROUND_COLOR, BACKGROUND_COLOR
    )


def format_tooltip(tree: Tree, node: int, kind: CardKind) -> str:
    """Return the untruncated text of a card: its branch condition, title, row count and first eight class weights."""
    branch = f"{condition(tree, node)} → " if node else ""
    target = f"{', '.join(tree.schema.targets)}: " * (kind == "leaf")
    counts = [f"n = {numbers.format_count(tree.statistics.count[node])}"]
    weights = zip(tree.schema.classes[:8], tree.statistics.value[node], strict=False)
    counts += [f"{name}: {numbers.format_count(weight)}" for name, weight in weights]
    return _replace_unprintable(f"{branch}{target}{_format_title(tree, node, kind)} ({'; '.join(counts)})")


def compute_node_color(tree: Tree, node: int) -> str:
    """Return the colour of the majority class at `node`, or of its mean for regression."""
    if tree.schema.is_regression:
        return interpolate_color(tree.estimate[node, 0], *tree.estimate_range)
    return assign_class_colors(tree.schema)[int(tree.majority[node, 0])]


def compute_edge_width(tree: Tree, node: int) -> float:
    """Return the stroke width of the edge to `node`, which is linear in the node's fraction of the root's weight."""
    return round(1.5 + 9 * float(tree.statistics.weight[node] / tree.statistics.weight[0]), 2)


def render_legend_label(tree: Tree) -> str:
    """Return the colour legend as a one-row HTML label, for an exported image."""
    targets = tree.schema.targets[:1] if tree.schema.is_regression else tree.schema.targets
    cells = [
        f"<TD>{_render_text(_wrap_text(', '.join(targets), 1)[0] + ':', _SMALL_FONT_SIZE, TEXT_COLOR, False)}</TD>"
    ]
    for name, color in build_legend(tree):
        label = _render_text(_wrap_text(name, 1)[0], _SMALL_FONT_SIZE, TEXT_COLOR, False)
        cells.append(f'<TD BGCOLOR="{color}" WIDTH="14"></TD><TD>{label}</TD>')
    return f'<<TABLE BORDER="0" CELLSPACING="3"><TR>{"".join(cells)}</TR></TABLE>>'


def build_legend(tree: Tree, max_class_count: int = 12) -> list[tuple[str, str]]:
    """Return (name, colour) for the first `max_class_count` classes, or for three values of a numeric target."""
    if tree.schema.is_regression:
        values = np.unique(np.linspace(*tree.estimate_range, 3)).tolist()
        return [
            (numbers.format_significant(value, 3), interpolate_color(value, *tree.estimate_range)) for value in values
        ]
    return list(zip(tree.schema.classes[:max_class_count], assign_class_colors(tree.schema), strict=False))


def _format_title(tree: Tree, node: int, kind: CardKind) -> str:
    """Return "feature?" for a question, the prediction for a leaf, or "?" for an undecided node."""
    if kind == "question":
        return f"{tree.schema.features[tree.splits.by_node.feature[node]]}?"
    return tree.node(node).prediction if kind == "leaf" else "?"


def _format_counts(tree: Tree, node: int) -> str:
    """Return the class weights if they fit in `_MAX_COUNTS_LENGTH` characters, else the row count."""
    if 1 < len(tree.schema.classes) <= _MAX_COUNTS_LENGTH // 3 and len(tree.schema.targets) == 1:
        counts = f"[{', '.join(map(numbers.format_count, tree.statistics.value[node]))}]"
        if len(counts) <= _MAX_COUNTS_LENGTH:
            return counts
    return f"n = {numbers.format_count(tree.statistics.count[node])}"


def _estimate_text_width(lines: list[_TextLine]) -> int:
    """Return the width of the widest of `lines`, in points."""
    return round(max(_count_columns(text) * size * _COLUMN_WIDTH[bold] for text, size, _, bold in lines))


def _render_cells(lines: list[_TextLine], width: int) -> list[str]:
    return [f'<TD WIDTH="{width}" HEIGHT="{line[1] + 2}">{_render_text(*line)}</TD>' for line in lines]


def _render_table(cells: list[str], style: str, border: str, fill: str) -> str:
    """Return a Graphviz HTML label with one row for each of `cells`. `border` and `fill` are colours."""
    rows = "".join(f"<TR>{cell}</TR>" for cell in cells)
    return (
        f'<<TABLE STYLE="{style}" BORDER="1" COLOR="{border}" BGCOLOR="{fill}" CELLBORDER="0" CELLSPACING="0" '
        f'CELLPADDING="0">{rows}</TABLE>>'
    )


def _render_class_bar(tree: Tree, node: int, class_slice: slice, width: int) -> str:
    """Return a table cell with a stacked bar of the class proportions of one target, `width` points wide."""
    widths = np.diff(np.round(tree.estimate[node, class_slice].cumsum() * width), prepend=0).astype(int).tolist()
    cells = "".join(
        f'<TD FIXEDSIZE="TRUE" WIDTH="{segment_width}" HEIGHT="{_BAR_HEIGHT}" BGCOLOR="{color}"></TD>'
        for segment_width, color in zip(widths, assign_class_colors(tree.schema)[class_slice], strict=True)
        if segment_width
    )
    return (
        f'<TD CELLPADDING="3"><TABLE FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{_BAR_HEIGHT}" BORDER="0" '
        f'CELLSPACING="0" CELLPADDING="0"><TR>{cells}</TR></TABLE></TD>'
    )


def _render_text(text: str, size: int, color: str, bold: bool) -> str:
    # Graphviz expands escapes such as \N even in HTML labels, and rejects an empty element.
    escaped = html.escape(text, quote=False).replace("\\", "\\\\").replace("]", "&#93;") or " "
    return f'<FONT POINT-SIZE="{size}" COLOR="{color}">{f"<B>{escaped}</B>" if bold else escaped}</FONT>'


def _replace_unprintable(text: str) -> str:
    """Replace control, surrogate and unassigned characters with spaces."""
    return "".join(" " if unicodedata.category(character) in ("Cc", "Cs", "Cn") else character for character in text)


def _count_columns(text: str) -> int:
    """Return the display width of `text`, in which a wide East Asian character counts as 2."""
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def _wrap_text(text: str, max_line_count: int) -> list[str]:
    """Wrap `text`, at a space, "_" or "-" where possible, and truncate it with "…" after `max_line_count` lines."""
    remainder, lines = _replace_unprintable(text[: _WRAP_COLUMN_COUNT * max_line_count * 2]), list[str]()
    while _count_columns(remainder) > _WRAP_COLUMN_COUNT + 2:
        end = next(end for end in range(len(remainder), 0, -1) if _count_columns(remainder[:end]) <= _WRAP_COLUMN_COUNT)
        if len(lines) == max_line_count - 1:
            return [*lines, remainder[:end] + "…"]
        break_index = max(remainder.rfind(separator, 0, end) for separator in " _-")
        end = break_index + 1 if break_index > 2 else end
        lines.append(remainder[:end].rstrip())
        remainder = remainder[end:]
    return [*lines, remainder]
