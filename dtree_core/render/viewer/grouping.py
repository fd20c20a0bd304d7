"""How one split groups the rows of a node: as places for their dots, and as a small picture for a table."""

from dataclasses import dataclass, field
from html import escape

import numpy as np

from dtree_core import numbers
from dtree_core.arrays import Floats, Ints
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.tree import Tree
from dtree_core.render.catalogue import t
from dtree_core.render.charts.axes import Axis, render_axes
from dtree_core.render.drawing.colors import assign_class_colors, interpolate_color
from dtree_core.render.markup import render_swatch

from .dots import MOST_NUMBERED, Dots

_MOST_GROUPS, _MOST_GROUPS_OF_FEW_ROWS, _MOST_CLASSES_COUNTED = 6, 17, 4


@dataclass(frozen=True)
class Grouping:
    """Lists other than `labels` have an item for each dot. Coordinates run from 0 to 1."""

    feature: str
    labels: list[str]  # the markup of each group's heading
    groups: list[int]
    axes: str = ""  # markup, for a numeric feature
    xs: list[float | None] = field(default_factory=list)  # None for a missing value
    ys: list[float] = field(default_factory=list)  # for a numeric target
    threshold: float = 0.0
    means: list[float] = field(default_factory=list)


def unsplit(step: NodeExplanation, shown: Ints) -> Grouping:
    node = step.tree.node(step.node)
    return Grouping("", [heading(step.tree, "", node.weight, node.value)], [0] * len(shown))


def grouping(step: NodeExplanation, shown: Ints, work: SplitCalculation) -> Grouping:
    """`shown` are positions in the node's rows."""
    tree, parts, named = step.tree, work.parts, _named_branches(work)
    labels = [heading(tree, work.branches[each].branch_label, parts.weight[each], parts.value[each]) for each in named]
    group = np.full(len(work.branches), len(named))
    group[named] = np.arange(len(named))
    if len(named) < len(work.branches):
        labels.append(f"<b>{t('work.more_branches', count=len(work.branches) - len(named))}</b>")
    branch = work.branch_of_row[shown]
    groups = np.where(branch < 0, len(labels), group[branch.clip(0)]).tolist()
    if work.unknown_weight:
        labels.append(f"<b>{t('split.missing')}</b><span>n = {numbers.format_count(work.unknown_weight)}</span>")
    if not tree.data.is_numeric(work.feature):
        return Grouping(work.feature, labels, groups)
    x, y = number_axes(step, shown, work.feature)
    values = tree.data.matrix[tree.data.features.index(work.feature), step.rows[shown]]
    return Grouping(
        feature=work.feature,
        labels=labels,
        groups=groups,
        axes=render_axes("", x, y),
        xs=[None if np.isnan(at) else at for at in x.normalize(values).round(4).tolist()],
        ys=y.normalize(tree.data.outcomes[0, step.rows[shown]]).round(4).tolist() if y else [],
        threshold=round(float(x.normalize(work.branches[0].threshold).clip(0, 1)), 4),
        means=y.normalize(parts.value[:, 0]).clip(0, 1).round(4).tolist() if y else [],
    )


def number_axes(step: NodeExplanation, shown: Ints, feature: str) -> tuple[Axis, Axis | None]:
    """Over the dots' range, so that an outlier which has no dot does not crowd them together."""
    data, rows = step.tree.data, step.rows[shown]
    values = np.append(data.matrix[data.features.index(feature), rows], step.candidates["threshold"][feature])
    x = Axis.from_values(feature, values, "date" if feature in data.date_columns else "number")
    return x, Axis.from_values(data.targets[0], data.outcomes[0, rows]) if data.is_regression else None


def heading(tree: Tree, answer: str, weight: float, value: Floats) -> str:
    """A group's answer, and the counts of all its rows, drawn or not."""
    schema, counts = tree.schema, f"n = {numbers.format_count(weight)}"
    if schema.is_regression:
        counts += t("word.comma") + t(
            "split.mean", mean=" / ".join(numbers.format_significant(mean, 4) for mean in value[:3])
        )
    elif (classes := schema.class_slices[0]).stop <= _MOST_CLASSES_COUNTED:
        pairs = zip(assign_class_colors(schema), value[classes].tolist(), strict=False)
        counts = " ".join(f"<span>{render_swatch(color)}{numbers.format_count(each)}</span>" for color, each in pairs)
    return f'<b title="{escape(answer)}">{escape(answer)}</b><span>{counts}</span>'


def thumbnail(tree: Tree, work: SplitCalculation, dots: Dots, groups: list[int]) -> str:
    """The groups as dots if there are few rows, and otherwise as bars."""
    if dots.are_few:
        pieces: dict[int, str] = {}
        for group, _, color in sorted(zip(groups, dots.styles, dots.colors, strict=True)):
            pieces[group] = pieces.get(group, "") + f'<i style="background:{color}"></i>'
        return f'<span class="thumbnail few">{"".join(f"<span>{each}</span>" for each in pieces.values())}</span>'
    bars = (
        f'<span style="flex:{work.parts.weight[each] / work.weight:.3f}">{_bar(tree, work.parts.value[each])}</span>'
        for each in _named_branches(work)
    )
    return f'<span class="thumbnail">{"".join(bars)}</span>'


def _bar(tree: Tree, value: Floats) -> str:
    if tree.schema.is_regression:
        return f'<i style="flex:1;background:{interpolate_color(value[0], *tree.estimate_range)}"></i>'
    weights = value[tree.schema.class_slices[0]]
    pairs = zip((weights / (weights.sum() or 1)).tolist(), assign_class_colors(tree.schema), strict=False)
    return "".join(
        f'<i style="flex:{100 * share:.1f};background:{color}"></i>' for share, color in pairs if share > 0.005
    )


def _named_branches(work: SplitCalculation) -> list[int]:
    """All of them or, of very many, the heaviest. Few rows leave room for more groups."""
    most = _MOST_GROUPS if len(work.branch_of_row) > MOST_NUMBERED else _MOST_GROUPS_OF_FEW_ROWS
    count = len(work.branches) if len(work.branches) <= most else _MOST_GROUPS - 1
    return sorted((-work.parts.weight).argsort(kind="stable")[:count].tolist())
