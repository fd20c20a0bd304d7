"""One node's rows as dots and as a table, grouped by a candidate feature or a dragged threshold."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dtree_core.arrays import Floats, Ints, divide_or_zero
from dtree_core.errors import DataError
from dtree_core.explanation.calculation import SplitCalculation
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.splits import Question, format_threshold
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import t
from dtree_core.render.charts import axes
from dtree_core.render.documents import nodes
from dtree_core.render.documents.splitting import get_gain_name
from dtree_core.render.latex import format_result
from dtree_core.render.markup import to_html

from .dots import MOST_NUMBERED, dots, sampled
from .grouping import grouping, heading, number_axes, thumbnail, unsplit
from .plane import has_plane, plane_axes
from .track import to_json

_MOST_STOPS = 120


@dataclass(frozen=True, eq=False)
class ThresholdStops:
    thresholds: Floats
    gains: Floats
    weights: Floats  # (thresholds, 2 sides)
    values: Floats  # (thresholds, 2 sides, classes) of weights, or (thresholds, 2 sides, targets) of means
    best: int

    def nearest(self, threshold: float) -> int:
        return int(np.abs(self.thresholds - threshold).argmin())

    @property
    def middle(self) -> int:
        """Where to start without giving the best one away."""
        return next((each for each in (len(self.gains) // 2, len(self.gains) // 4) if each != self.best), 0)


def threshold_stops(step: NodeExplanation, feature: str) -> ThresholdStops | None:
    """Of very many, evenly spaced ones and the best. None if the feature has no threshold."""
    found, data = step.alternatives(feature), step.tree.data
    if found.empty:
        return None
    gains = found["gain"].to_numpy()
    best = int((gains >= gains.max() - step.tolerance).argmax())
    offered = np.union1d(np.linspace(0, len(found) - 1, _MOST_STOPS).round().astype(int), [best])
    thresholds = found["threshold"].to_numpy()[offered]

    values = data.matrix[data.features.index(feature), step.rows]
    is_known = ~np.isnan(values)
    weights, outcomes = step.weights[is_known], data.outcomes[:, step.rows[is_known]]
    interval = thresholds.searchsorted(values[is_known])

    def on_each_side(amounts: Floats) -> Floats:
        running = np.bincount(interval, amounts, len(thresholds) + 1).cumsum()
        return np.column_stack([running[:-1], running[-1] - running[:-1]])

    sides = on_each_side(weights)
    if data.is_regression:
        parts = [divide_or_zero(on_each_side(weights * target), sides) for target in outcomes]
    else:
        parts = [on_each_side(weights * (outcomes[0] == place)) for place in range(data.class_slices[0].stop)]
    net_gains = gains[offered] - step.candidates["penalty"][feature]
    return ThresholdStops(thresholds, net_gains, sides, np.stack(parts, axis=2), int(offered.searchsorted(best)))


@dataclass(frozen=True)
class Inspection:
    """What the learner has asked to see at a node."""

    with_candidates: bool
    feature: str | None = None  # the one that is picked
    split: Question | None = None  # of that feature; in the table it takes the place of the feature's best
    is_hidden: bool = False  # whether the gains, and the best thresholds, are kept back
    with_gain_ratio: bool = False
    only_picked: bool = False  # whether to group the rows by that feature alone
    with_rows: bool = True  # whether to show them as a table too


def inspector(step: NodeExplanation, asked: Inspection, stops: ThresholdStops | None) -> str:
    """`stops` are those of the picked feature, if its threshold can be dragged."""
    tree, features = step.tree, step.tree.data.features
    shown = sampled(tree.data, step.rows)
    own = dots(tree, step.rows[shown])
    works = _calculations(step, asked) if asked.with_candidates else {}
    groupings = {name: grouping(step, shown, work) for name, work in works.items()}
    pictures = {name: thumbnail(tree, work, own, groupings[name].groups) for name, work in works.items()}
    is_sample = len(shown) < len(step.rows)
    return to_json(
        {
            "node": step.node,
            "dots": own,
            "shares": step.share[shown].round(4).tolist(),
            "groupings": {features.index(name): each for name, each in groupings.items()} | {-1: unsplit(step, shown)},
            "picked": features.index(asked.feature) if asked.feature in groupings else -1,
            "slider": stops and asked.feature in groupings and _slider(step, shown, asked, stops),
            "caption": t("player.dots_sampled", shown=len(shown), count=len(step.rows)) if is_sample else "",
            "html": _candidates(step, asked, pictures)
            + _why(step, asked)
            + (_rows(step, shown) if asked.with_rows else ""),
        }
    )


def _calculations(step: NodeExplanation, asked: Inspection) -> dict[str, SplitCalculation]:
    data, works = step.tree.data, {}
    chosen = {each.feature: each for each in (None if asked.is_hidden else step.question, asked.split) if each}
    for name in [asked.feature] if asked.only_picked and asked.feature else nodes.select_listed_features(step):
        split = chosen.get(name, Question(name))
        if nodes.has_candidate_split(step, name):
            if asked.is_hidden and name not in chosen and data.is_numeric(name):
                thresholds = step.alternatives(name)["threshold"].tolist() or [None]
                split = Question(name, thresholds[len(thresholds) // 2])
            with suppress(DataError):
                works[name] = step.work(name, split.threshold, split.value)
    return works


def _candidates(step: NodeExplanation, asked: Inspection, pictures: dict[str, str]) -> str:
    if not asked.with_candidates:
        return ""
    clickable = not asked.only_picked
    grid = nodes.build_candidate_table(
        step,
        asked.feature,
        asked.is_hidden,
        clickable,
        asked.split,
        asked.with_gain_ratio,
        pictures if clickable else None,
    )
    if len(step.candidates) <= nodes.MAX_CANDIDATE_COUNT:
        return to_html(grid)
    return to_html(grid) + to_html(Text("grow.best_only", shown=nodes.MAX_CANDIDATE_COUNT, count=len(step.candidates)))


def _why(step: NodeExplanation, asked: Inspection) -> str:
    return "" if asked.is_hidden else to_html(nodes.explain_node_decision(step))


def _rows(step: NodeExplanation, shown: Ints) -> str:
    """Row i of the table is dot i."""
    listed = shown[:MOST_NUMBERED]
    first = [each.feature for each in step.tree.node(step.node).conditions[-8:]] + list(step.tied[:1])
    table = to_html(nodes.build_node_row_table(step, listed, first))
    if len(listed) == len(step.rows):
        return table
    return table + f'<p class="dt-aside">{t("grow.some_rows", shown=len(listed), count=len(step.rows))}</p>'


def _slider(step: NodeExplanation, shown: Ints, asked: Inspection, stops: ThresholdStops) -> dict[str, object]:
    tree, data, feature = step.tree, step.tree.data, asked.feature or ""
    x, y = number_axes(step, shown, feature)
    texts = [format_threshold(data, feature, each) for each in stops.thresholds.tolist()]
    places, side = x.normalize(stops.thresholds).clip(0, 1), data.features.index(feature)
    gains = [
        "" if asked.is_hidden else f"{get_gain_name(tree.criterion)} = {format_result(each)}" for each in stops.gains
    ]
    curve = axes.format_path(places, (stops.gains / (stops.gains.max() or 1)).clip(0, 1) * 0.9)
    return {
        "name": t("player.threshold"),
        "places": places.round(4).tolist(),
        "values": texts,
        "labels": [
            [heading(tree, f"{sign} {text}", weight, value) for sign, weight, value in zip("≤>", *parts, strict=True)]
            for text, *parts in zip(texts, stops.weights, stops.values, strict=True)
        ],
        "gains": gains,
        "curve": "" if asked.is_hidden else axes.render_unit_svg(f'<path d="{curve}"/>'),
        "means": y.normalize(stops.values[:, :, 0]).clip(0, 1).round(4).tolist() if y else None,
        "first_left": stops.thresholds.searchsorted(data.matrix[side, step.rows[shown]]).tolist(),
        "on_plane": has_plane(data)
        and [side, np.round(plane_axes(data)[side].normalize(stops.thresholds), 4).tolist()],
    }
