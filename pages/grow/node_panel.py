"""The node panel: one node's rows, its candidate splits, and the calculation for the selected split."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import streamlit as st

import dtree_core as dt
from dtree_core.render.blocks import Block, Heading, TableBlock, Text
from dtree_core.render.catalogue import t
from dtree_core.render.documents import nodes, reference, splitting
from dtree_core.render.documents.renderers import to_latex
from dtree_core.render.documents.splitting import format_split_impurity_name
from dtree_core.render.latex import format_result
from dtree_core.render.markup import to_html
from dtree_core.render.viewer.inspector import Inspection, ThresholdStops, inspector, threshold_stops
from dtree_core.render.viewer.track import Event, ViewOptions
from pages.ui import controls, player, rendering, web
from pages.ui.state.cache import Cached
from pages.ui.state.session import get_session

from . import choices

_MAX_LISTED_VALUES = 200


@dataclass
class Guess:
    node_key: Hashable = None  # the explanation's cache key, which identifies the table, the tree and the node
    split: dt.Question | None = None  # None for "it is a leaf"


def clear_selection() -> None:
    """Reset the selected node, feature and cut, and discard the stored guess."""
    get_session().get_page_state(Guess).node_key = None
    for setting in (choices.NODE, choices.CANDIDATE, choices.CUT):
        setting.reset()


def select_feature(feature_index: int) -> None:
    """Select the feature at `feature_index` in the dataset's features, and reset the selected cut."""
    choices.CANDIDATE.put(feature_index)
    choices.CUT.reset()


def render_explanation(explanation: Cached[dt.NodeExplanation], feedback: Sequence[Block]) -> None:
    """Render a node's title, the `feedback` blocks, the inspector and the calculation."""
    rendering.render_blocks(
        [Heading(nodes.build_node_title(explanation.value.tree, explanation.value.node)), *feedback]
    )
    feature = get_selected_feature(explanation.value) if nodes.has_run_split_search(explanation.value) else None
    split = get_selected_split(explanation, feature)
    render_inspector(explanation, feature, split)
    render_calculation(explanation, feature, split)


def render_inspector(
    explanation: Cached[dt.NodeExplanation],
    feature: str | None,
    split: dt.Question | None,
    is_hidden: bool = False,
    on_feature: Callable[[int], None] = select_feature,
) -> None:
    """Render the node's rows and candidates. `is_hidden` omits the scores; `on_feature` takes a feature index."""

    def on_event(event: Event) -> None:
        if event.feature is not None:
            on_feature(event.feature)
        elif event.stop is not None:
            choices.CUT.put(event.stop)

    has_candidates = bool(feature) or (is_hidden and len(explanation.value.rows) > 0)
    inspection = Inspection(has_candidates, feature, split, is_hidden, _should_show_gain_ratio(explanation.value))
    stops = compute_threshold_stops(explanation, feature) if split else None
    scene = explanation.derive_localised(inspector, inspection, stops)
    position = find_threshold_index(explanation, split) or 0
    player.render_viewer(
        "split",
        "split",
        explanation.key,
        scene,
        position=position,
        on_event=on_event,
        view_options=ViewOptions(link="grow"),
    )


def render_calculation(explanation: Cached[dt.NodeExplanation], feature: str | None, split: dt.Question | None) -> None:
    """Render the tab bar and the selected detail of `split`: formulas, category values, pseudocode or LaTeX."""
    has_values = (
        split
        and _has_alternatives(explanation.value, split.feature)
        and not compute_threshold_stops(explanation, feature)
    )
    tab_names = ["sums", "cuts", "code"] if has_values else ["sums", "code"]
    if choices.GROW_TAB.get() == "latex":
        tab_names.append("latex")
    with st.container(key="details"):
        tab = controls.render_tabs(choices.GROW_TAB, t("grow.detail"), tab_names)
    if tab == "code":
        rendering.render_blocks([reference.build_pseudocode_table(explanation.value)])
        with (expander := controls.render_expander("source", t("code.source"))):
            if expander.open:
                rendering.render_aside(Text("code.source_note"))
                st.code(reference.get_textbook_source(explanation.value.tree.algorithm), "python", wrap_lines=True)
        return
    if tab == "cuts" and split:
        web.render_html(
            "values",
            to_html(_build_value_table(explanation.value, split)),
            lambda value_index: choices.CUT.put(int(value_index)),
        )
    blocks = explanation.derive_localised(
        _build_calculation, feature, split, _should_show_gain_ratio(explanation.value)
    )
    if tab == "latex":
        st.code(to_latex(blocks), "latex", wrap_lines=True)
    else:
        with st.container(key="of_this_split"), st.container(key="working"):
            rendering.render_blocks(blocks)


def _should_show_gain_ratio(explanation: dt.NodeExplanation) -> bool:
    return explanation.tree.algorithm.uses_gain_ratio or choices.WITH_GAIN_RATIO.get()


def _build_calculation(
    explanation: dt.NodeExplanation, feature: str | None, split: dt.Question | None, with_gain_ratio: bool
) -> list[Block]:
    """Return the formulas for `split`, or for the node's impurity if `split` is None and the node has rows.

    Without `split`, a `feature` adds a note that it cannot split the node.
    """
    if split:
        calculation = explanation.work(split.feature, split.threshold, split.value)
        return splitting.build_split_calculation(explanation.tree.data, calculation, with_gain_ratio)
    blocks: list[Block] = [Text("grow.no_test", feature=feature)] if feature else []
    if len(explanation.rows):
        blocks.append(splitting.build_node_impurity_formula(explanation.tree.node(explanation.node)))
    return blocks


def get_selected_feature(explanation: dt.NodeExplanation, is_hidden: bool = False) -> str | None:
    """Return the selected feature, else the node's split feature, else the best one, else the dataset's first.

    If `is_hidden`, return None in place of the last two fallbacks.
    """
    features, feature_index = explanation.tree.data.features, choices.CANDIDATE.get()
    if feature_index is not None and feature_index < len(features):
        return features[feature_index]
    return explanation.feature or (None if is_hidden else explanation.best_feature or features[0])


def _has_alternatives(explanation: dt.NodeExplanation, feature: str) -> bool:
    """Return whether the algorithm compares several thresholds or category values for `feature`."""
    algorithm, data = explanation.tree.algorithm, explanation.tree.data
    return algorithm.splitter == "best" and (data.is_numeric(feature) or algorithm.categories != "each")


def compute_threshold_stops(
    explanation: Cached[dt.NodeExplanation], feature: str | None
) -> Cached[ThresholdStops] | None:
    """Return the threshold slider's stops, or None if `feature` has no threshold that can be dragged."""
    data = explanation.value.tree.data
    if not (feature and data.is_numeric(feature) and _has_alternatives(explanation.value, feature)):
        return None
    stops = explanation.derive(threshold_stops, feature) if len(explanation.value.rows) else None
    return stops.wrap_part("stops", stops.value) if stops and stops.value else None


def find_threshold_index(explanation: Cached[dt.NodeExplanation], split: dt.Question | None) -> int | None:
    """Return the index of the slider stop nearest to the threshold of `split`, or the best stop if it has none.

    Return None if `split` is None or its feature has no slider.
    """
    if not (split and (stops := compute_threshold_stops(explanation, split.feature))):
        return None
    return stops.value.best if split.threshold is None else stops.value.nearest(split.threshold)


def get_selected_split(
    explanation: Cached[dt.NodeExplanation], feature: str | None, is_hidden: bool = False
) -> dt.Question | None:
    """Return the selected split on `feature`, else the node's split, else the feature's best.

    If `is_hidden`, a threshold defaults to the middle stop, which does not reveal the best one.
    Return None if `feature` cannot split the node.
    """
    if not (feature and len(explanation.value.rows) and nodes.has_candidate_split(explanation.value, feature)):
        return None
    cut_index, stops = choices.CUT.get(), compute_threshold_stops(explanation, feature)
    if stops and (cut_index is not None or is_hidden):
        thresholds = stops.value.thresholds.tolist()
        threshold_index = stops.value.middle if cut_index is None else min(cut_index, len(thresholds) - 1)
        return dt.Question(feature, thresholds[threshold_index])
    if (
        cut_index is None
        or explanation.value.tree.data.is_numeric(feature)
        or not _has_alternatives(explanation.value, feature)
    ):
        node_split = explanation.value.edit
        return node_split if node_split and node_split.feature == feature else dt.Question(feature)
    values = explanation.value.alternatives(feature)["value"].tolist()
    return dt.Question(feature, value=values[cut_index] if cut_index < len(values) else None)


def _build_value_table(explanation: dt.NodeExplanation, split: dt.Question) -> TableBlock:
    """Return a clickable table that scores each category value against the rest, as the textbook lists them.

    It covers the first `_MAX_LISTED_VALUES` values of `split.feature`, and selects the row of `split.value`.
    """
    values = explanation.alternatives(split.feature)["value"].tolist()[:_MAX_LISTED_VALUES]
    calculations = [explanation.work(split.feature, value=value) for value in values]
    scale = calculations[0].known_weight if calculations and explanation.tree.data.is_regression else 1
    return TableBlock(
        [t("work.test"), format_split_impurity_name(explanation.tree.criterion), "Δ"],
        [
            [str(calculation.branches[0]), format_result(calculation.after * scale), format_result(calculation.gain)]
            for calculation in calculations
        ],
        click_values=range(len(calculations)),
        selected_row=values.index(split.value) if split.value in values else None,
    )
