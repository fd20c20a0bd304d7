"""The Grow page: step through a tree's growth, guess each split first, or build the tree by hand."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

import dtree_core as dt
from dtree_core import numbers
from dtree_core.model.training import ALGORITHMS
from dtree_core.model.traversal import compute_growth_order
from dtree_core.render.blocks import Block, Heading, TableBlock, Text
from dtree_core.render.catalogue import t
from dtree_core.render.charts import errors
from dtree_core.render.documents import feedback, nodes
from dtree_core.render.viewer import scenes
from dtree_core.render.viewer.track import Event, ViewOptions
from pages.ui import controls, downloads, player, rendering, web
from pages.ui.state import current_tree, data_source, settings
from pages.ui.state.cache import Cached
from pages.ui.state.session import get_session

from . import choices, node_panel

_COLUMN_WIDTHS = [6, 5]
_BUILD_HEIGHT = "max(340px, 100vh - var(--dt-above, 140px) - 6rem)"


def show() -> None:
    """Render the mode selector and options, the growth player or the user's tree, and the selected node's panel."""
    hint_column, mode_column = st.container(key="modes").columns([5, 6], vertical_alignment="center")
    with (
        mode_column,
        st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center", gap="xsmall"),
    ):
        mode = controls.render_tabs(choices.MODE, t("grow.mode"), after_change=_reset_position)
        is_presenting = controls.render_projector_button()
        if not is_presenting and (popover := controls.render_more_settings("grow")).open:
            with popover:
                _render_options(mode)
    with hint_column:
        rendering.render_hint(Text("frame.presenting" if is_presenting and mode == "watch" else f"grow.hint_{mode}"))
        if _should_ignore_edits(mode):
            rendering.render_aside(Text("grow.guess_ignores_edits"))
    left, right = st.columns(_COLUMN_WIDTHS)
    if mode == "build":
        with left:
            selected = _render_built_tree()
        with right, st.container(key="panel"):
            render_build_panel(selected)
    else:
        with left:
            explanation, is_hidden = _render_growth_player(is_guess=mode == "guess")
        with right, st.container(key="panel"):
            if is_hidden:
                render_guess_prompt(explanation, partial(_set_position, choices.STEP.get() + 1))
            else:
                node_panel.render_explanation(explanation, build_guess_feedback(explanation) if mode == "guess" else [])
    web.mount("once", "double_clicks", {})


def _render_options(mode: str) -> None:
    """Render the growth order, gain ratio and LaTeX controls, and the downloads unless `mode` ignores edits."""
    controls.render_choice(choices.ORDER, t("grow.order"), buttons=True, after_change=_reset_position)
    if not ALGORITHMS[current_tree.resolve_algorithm()].uses_gain_ratio:
        controls.render_toggle(choices.WITH_GAIN_RATIO, t("grow.with_gain_ratio"))
    st.button(t("grow.show_latex"), on_click=choices.GROW_TAB.put, args=("latex",))
    if not _should_ignore_edits(mode):
        downloads.render_solution_buttons(with_pruning=False)
        downloads.render_interactive_page_button(current_tree.grow_current_tree())


def _should_ignore_edits(mode: str) -> bool:
    """Return whether edits exist but are unused, since a guess is graded against the algorithm's tree."""
    return mode == "guess" and bool(settings.EDITS.get())


def _render_growth_player(is_guess: bool) -> tuple[Cached[dt.NodeExplanation], bool]:
    """Render the player. Return the current node's explanation, and whether its decision is still hidden."""
    # In guess mode each node has two stops: its decision is hidden at the even one and shown at the odd one.
    tree, stops_per_node = (
        (current_tree.grow_automatic_tree(), 2) if is_guess else (current_tree.grow_current_tree(), 1)
    )
    order = tree.derive(compute_growth_order, choices.ORDER.get())
    position = min(choices.STEP.get(), len(order.value) * stops_per_node - 1)
    order_index, sequence_id = position // stops_per_node, (order.key, stops_per_node)
    current_node, selected_path = int(order.value[order_index]), choices.NODE.get()
    node = current_node if selected_path is None else tree.value.follow(selected_path).id

    view = sequence_id, position
    anchor = player.get_anchor_node("grow", view)

    def on_event(event: Event) -> None:
        if event.stop is not None:
            _set_position(event.stop)
        elif event.node is not None:
            clicked_index = int(np.flatnonzero(order.value == event.node)[0])
            if clicked_index >= order_index:
                _set_position(clicked_index * stops_per_node)
            else:
                _select_node(tree.value, event.node)

    focus_node = anchor or (0 if node == current_node else node)
    scene, track = tree.derive_localised(scenes.growth, order, stops_per_node, order_index, focus_node)
    view_options = ViewOptions(marked=node, follow=True, focus=anchor or None, link="grow")
    player.render_viewer("grow", "steps", sequence_id, scene, track, position, on_event, view_options, view)
    return tree.derive(dt.explain, node), is_guess and position % 2 == 0 and node == current_node


def _render_built_tree() -> Cached[dt.NodeExplanation] | None:
    """Render the user's tree and its comparison with the algorithm's tree.

    Return the explanation of the selected node, else of the next undecided node. If there is neither, return that of
    the root if a feature is selected, and otherwise None.
    """
    tree = current_tree.grow_edited_tree()
    order = compute_growth_order(tree.value, choices.ORDER.get()).tolist()
    undecided_nodes = (node for node in order if tree.value.node(node).stop_reason == "undecided")
    selected_path = choices.NODE.get()
    # A URL can name a candidate without a node. In a complete tree it refers to the root.
    default_node = None if choices.CANDIDATE.get() is None else 0
    node = next(undecided_nodes, default_node) if selected_path is None else tree.value.follow(selected_path).id
    view_options = ViewOptions(_BUILD_HEIGHT, marked=node, follow=True, link="grow")
    player.render_tree("build", tree, view_options, partial(_select_node, tree.value), is_being_built=True)
    render_tree_comparison()
    return None if node is None else tree.derive(dt.explain, node)


def _select_node(tree: dt.Tree, node: int) -> None:
    """Select `node` without moving the player, and clear the selected feature, the cut and the stored guess."""
    _set_position(choices.STEP.get())
    choices.NODE.put(tree.node(node).branch_path)


def _set_position(position: int) -> None:
    """Move the player to `position` and clear the selection."""
    choices.STEP.put(position)
    node_panel.clear_selection()


def _reset_position() -> None:
    """Move the player to position 0 and clear the selection."""
    _set_position(0)


def render_guess_prompt(explanation: Cached[dt.NodeExplanation], reveal: Callable[[], None]) -> None:
    """Render the node with its decision hidden, and call `reveal` when a guess is submitted.

    A click on a feature submits the guess, unless the feature has a threshold to choose first.
    """
    features, feature_index = explanation.value.tree.data.features, choices.CANDIDATE.get()
    feature = features[feature_index] if feature_index is not None and feature_index < len(features) else None
    split = node_panel.get_selected_split(explanation, feature, is_hidden=True)

    def submit_guess(feature_index: int | None, split: dt.Question | None = None) -> None:
        """Call `reveal`, then record and select the guess. A `feature_index` of None means "it is a leaf"."""
        threshold_index = node_panel.find_threshold_index(explanation, split)
        reveal()
        choices.CANDIDATE.put(feature_index)
        choices.CUT.put(threshold_index)
        guess_state = get_session().get_page_state(node_panel.Guess)
        guess_state.node_key = explanation.key
        guess_state.split = None if feature_index is None else (split or dt.Question(features[feature_index]))

    def on_feature_click(feature_index: int) -> None:
        if node_panel.compute_threshold_stops(explanation, features[feature_index]):
            node_panel.select_feature(feature_index)
        else:
            submit_guess(feature_index)

    rendering.render_blocks([Heading(nodes.build_node_title(explanation.value.tree, explanation.value.node))])
    with st.container(key="once_guess", horizontal=True, vertical_alignment="center", gap="xsmall"):
        if split and split.threshold is not None:
            rendering.render_blocks([Text("grow.guess_threshold")])
            st.button(t("grow.check_guess"), type="primary", on_click=submit_guess, args=(feature_index, split))
        else:
            rendering.render_blocks([Text("grow.guess")])
            st.button(t("grow.guess_leaf"), on_click=submit_guess, args=(None,))
    node_panel.render_inspector(explanation, feature, split, is_hidden=True, on_feature=on_feature_click)


def build_guess_feedback(explanation: Cached[dt.NodeExplanation]) -> list[Block]:
    """Return the feedback on the stored guess, or no blocks if that guess was for another node."""
    guess_state = get_session().get_page_state(node_panel.Guess)
    return (
        [feedback.build_guess_feedback(explanation.value, guess_state.split)]
        if guess_state.node_key == explanation.key
        else []
    )


def render_build_panel(explanation: Cached[dt.NodeExplanation] | None) -> None:
    """Render the latest edit's feedback, the edit buttons, and the node's inspector and calculation.

    `HIDE_GAINS` omits the scores and the calculation. `explanation` is None if the tree is complete and no node is
    selected, and a completion message then replaces the node's details.
    """
    if explanation is None:
        rendering.render_blocks(
            [*_build_last_edit_feedback(), Heading(Text("build.complete")), Text("build.select_node")]
        )
        _render_build_actions(None, None)
        return
    is_hidden = choices.HIDE_GAINS.get()
    can_split = nodes.has_run_split_search(explanation.value) or explanation.value.impurity
    feature = node_panel.get_selected_feature(explanation.value, is_hidden) if can_split else None
    split = node_panel.get_selected_split(explanation, feature, is_hidden)
    rendering.render_blocks(
        [*_build_last_edit_feedback(), Heading(nodes.build_node_title(explanation.value.tree, explanation.value.node))]
    )
    _render_build_actions(explanation.value, split)
    node_panel.render_inspector(explanation, feature, split, is_hidden and bool(can_split))
    if not is_hidden:
        node_panel.render_calculation(explanation, feature, split)


def _build_last_edit_feedback() -> list[Text]:
    """Return the feedback on the latest edit, as a list of at most one sentence."""
    tree, edits = current_tree.grow_edited_tree(), current_tree.find_applicable_edits()
    if not edits:
        return []
    text = tree.derive(dt.explain, tree.value.follow(edits[-1][0]).id).derive_localised(
        feedback.build_manual_split_feedback
    )
    return [text] if text else []


def _render_build_actions(explanation: dt.NodeExplanation | None, selected_split: dt.Question | None) -> None:
    """Render the split, make-leaf and undo buttons, disabled where they do not apply, and the two build toggles."""
    # Repeating a node's own split would change nothing but discard the subtree below it.
    can_split = explanation is not None and selected_split is not None and selected_split != explanation.edit
    can_make_leaf = explanation is not None and (explanation.feature is not None or explanation.reason == "undecided")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="build_actions"):
        st.button(
            t("build.split"),
            "once_split",
            type="primary",
            disabled=not can_split,
            on_click=_apply_edit,
            args=(explanation, selected_split),
        )
        st.button(
            t("build.leaf"), "once_leaf", disabled=not can_make_leaf, on_click=_apply_edit, args=(explanation, None)
        )
        st.button(t("build.undo"), disabled=not settings.EDITS.get(), on_click=_undo_edit)
    with st.container(horizontal=True):
        controls.render_toggle(choices.HIDE_GAINS, t("build.hide_gains"))
        controls.render_toggle(settings.FINISH, t("build.finish"))


def render_tree_comparison() -> None:
    """Render the size and errors of the user's tree and of the algorithm's tree."""
    held_out = data_source.split_rows()[1]
    trees = {
        t("build.yours"): current_tree.grow_edited_tree(),
        t(f"short.{current_tree.resolve_algorithm()}"): current_tree.grow_automatic_tree(),
    }
    error_texts = {name: tree.derive_localised(errors.format_tree_errors, held_out) for name, tree in trees.items()}
    rows = [
        [name, str(tree.value.n_leaves), str(tree.value.depth), *error_texts[name].values()]
        for name, tree in trees.items()
    ]
    with st.container(key="against"):
        rendering.render_blocks(
            [TableBlock(["", t("figure.leaves"), t("figure.depth"), *error_texts[t("build.yours")]], rows)]
        )


def _apply_edit(explanation: dt.NodeExplanation, question: dt.Question | None) -> None:
    """Split the explained node on `question`, or make it a leaf if `question` is None. Reset α and the selection."""
    _append_edit(explanation.tree, explanation.node, question)
    node_panel.clear_selection()


def _undo_edit() -> None:
    """Remove the latest edit and select its node."""
    history = settings.EDITS.get()
    settings.EDITS.put(history[:-1])
    node_panel.clear_selection()
    choices.NODE.put(history[-1][0] if history else None)


def _append_edit(tree: dt.Tree, node: int, question: dt.Question | None) -> None:
    """Append one edit at `node` to the history, drop the edits that no longer apply, and reset α.

    Undo removes one such edit.
    """
    history = current_tree.find_applicable_edits()
    settings.ALPHA.reset()  # The α that suited another tree could prune this one away.
    settings.EDITS.put((*history, _encode_edit(tree, node, question)))


def _encode_edit(tree: dt.Tree, node: int, question: dt.Question | None) -> settings.Edit:
    """Return (branch path, column index, threshold, category code). The last three are None for a leaf."""
    if question is None:
        return tree.node(node).branch_path, None, None, None
    values = [numbers.format_label(value) for value in tree.data.categories.get(question.feature, ())]
    code = None if question.value is None else values.index(question.value)
    return tree.node(node).branch_path, data_source.get_column_index(question.feature), question.threshold, code
