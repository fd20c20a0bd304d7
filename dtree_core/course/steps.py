"""The records that make up a lesson, and builders of the viewer's pictures for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from dtree_core.data.dataset import Dataset
from dtree_core.explanation.node import NodeExplanation
from dtree_core.io.loading import load
from dtree_core.model.prediction import trace
from dtree_core.model.splits import Question
from dtree_core.model.traversal import compute_growth_order
from dtree_core.model.tree import Tree
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.pruning.path import PruningPath
from dtree_core.render.blocks import Formula, Text
from dtree_core.render.catalogue import get_language
from dtree_core.render.viewer import alpha, overfitting, scenes
from dtree_core.render.viewer.inspector import Inspection, inspector, threshold_stops
from dtree_core.render.viewer.scenes import still_scene
from dtree_core.render.viewer.track import Frame, View, view


@dataclass(frozen=True)
class Picture:
    """Frames shown one at a time. If they have `labels`, the learner selects one with buttons or a slider.

    The field names are keys in the viewer's JSON.
    """

    frames: Sequence[Frame]
    labels: Sequence[str] = ()
    slider: str = ""  # the slider's label, or "" for buttons
    start: int = 0
    revealed: int | None = None  # the index of the frame shown with the answer


@dataclass(frozen=True)
class Step:
    """A question, its answer, formulas, and a sentence to remember, in that order.

    The messages are `step.CODE_ask`, `_answer` and `_remember` in the catalogue, formatted with `params`.
    """

    code: str
    picture: Picture
    params: Mapping[str, object] = field(default_factory=dict)
    options: Sequence[str] = ()
    correct_index: int | None = None
    formulas: Sequence[Formula] = ()
    links: Mapping[str, str] = field(default_factory=dict)  # URLs in the app, by their labels' catalogue keys


@dataclass(frozen=True)
class SampleLoader:
    """Load a sample data set by name, in the current language if it has a translation."""

    directory: Path

    def __call__(self, name: str, **options: Any) -> Dataset:
        translated = self.directory / f"{name}-{get_language()}.csv"
        return load(translated if translated.exists() else self.directory / f"{name}.csv", **options)


def render_caption(key: str, **params: object) -> str:
    """Return the message `key` as escaped HTML."""
    return Text(key, **params).render(escape)


def hide_until_answered(markup: str) -> str:
    """Wrap `markup`, which would reveal the answer, so that it appears only with the answer."""
    return f'<span class="spoiler">{markup}</span>'


def build_tree_view(tree: Tree, with_dots: bool = False, **options: Any) -> View:
    """Return a static view of `tree`. `options` are fields of `ViewOptions`, or the view's `name`."""
    return view("still", still_scene(tree, options.get("marked") or 0, with_dots, True), **options)


def build_case_view(tree: Tree, case: Mapping[str, object]) -> View:
    """Return a view that animates `case` from the root to its leaf."""
    visits = trace(tree, case).visits
    fractions = dict(zip(visits.node.tolist(), visits.part.tolist(), strict=True))
    return view("still", still_scene(tree, 0, False, False, fractions), lit=list(fractions), marked=list(fractions)[-1])


def build_growth_view(tree: Tree, turn: int = 0, is_decided: bool = True, with_controls: bool = False) -> View:
    """Return a view of `tree` at index `turn` of its growth order, before or after that node is decided.

    `with_controls` adds playback controls, and `is_decided` is then ignored.
    """
    order, stops_per_node = compute_growth_order(tree), 1 if with_controls else 2
    scene, track = scenes.growth(tree, order, stops_per_node, turn, 0)
    position = turn if with_controls else 2 * turn + is_decided
    return view("steps" if with_controls else "still", scene, track, position, "growth", follow=True)


def build_split_view(explanation: NodeExplanation, feature: str | None, is_hidden: bool = False) -> View:
    """Return a view of a node's rows grouped by `feature`. If `is_hidden`, gains are omitted and a threshold starts in
    the middle.
    """
    stops = threshold_stops(explanation, feature) if feature and explanation.tree.data.is_numeric(feature) else None
    position = 0 if not stops else stops.middle if is_hidden else stops.best
    split = Question(feature, float(stops.thresholds[position]) if stops else None) if feature else None
    inspection = Inspection(True, feature, split, is_hidden=is_hidden, with_rows=False)
    return view("split", inspector(explanation, inspection, stops), position=position)


def build_split_frames(explanation: NodeExplanation, feature: str | None = None) -> list[Frame]:
    """Return two frames of a node's rows grouped by `feature`: without the gains, then with them.

    If `feature` is None, the first frame is ungrouped and the second uses the node's split feature.
    """
    return [
        Frame([build_split_view(explanation, feature, is_hidden=True)]),
        Frame([build_split_view(explanation, feature or explanation.feature)]),
    ]


def build_alpha_picture(path: PruningPath, revealed_alpha: float, choice: AlphaChoice | None = None) -> Picture:
    """Return the tree with its α slider, which moves to `revealed_alpha` with the answer.

    If `choice` is given, the error chart replaces the decision regions.
    """
    alpha_scale = alpha.ruler(path, None, None, 0)
    views = [view("alpha", alpha.picture(alpha_scale, 0, with_plane=not choice), alpha.track(alpha_scale), ghosts=True)]
    if choice:
        views.append(view("curve", overfitting.chart(alpha_scale, choice)))
    revealed_views = [initial_view | {"position": alpha_scale.position(revealed_alpha)} for initial_view in views]
    return Picture([Frame(views), Frame(revealed_views)], revealed=1)


def find_best_index(values: Any, select: Any = np.argmax) -> int:
    """Return the index that `select`, `np.argmax` or `np.argmin`, finds in the iterable `values`."""
    return int(select(list(values)))
