"""The Prune page: select a subtree with the α slider, step through a method's decisions, or search for a good tree."""

from contextlib import suppress
from functools import partial
from itertools import chain, islice

import streamlit as st

import dtree_core as dt
from dtree_core.numbers import parse_number
from dtree_core.pruning.methods import DEFAULT_METHOD, PruningMethod
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.pruning.path import PathMethod, list_cost_criteria
from dtree_core.pruning.review import PruningParameter
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import t, translate_labels
from dtree_core.render.charts import errors
from dtree_core.render.documents import pruning_decisions
from dtree_core.render.drawing.layout import iter_nodes_by_priority
from dtree_core.render.markup import to_html
from dtree_core.render.viewer import alpha, overfitting, scenes
from dtree_core.render.viewer.track import Event, ViewOptions

from .ui import controls, downloads, messages, player, rendering, web
from .ui.state import current_tree, data_source, settings
from .ui.state.cache import Cached
from .ui.state.session import get_session
from .ui.state.settings import BOOLEAN_CODEC, BRANCH_PATH_CODEC, TABLE, TREE, Positions, Setting

CROSS_VALIDATE: Setting[bool] = Setting("cv", False, BOOLEAN_CODEC, "prune", TABLE)
COMPARED_NODE: Setting[Positions | None] = Setting("weighed", None, BRANCH_PATH_CODEC, "prune", TREE)
SHOW_DETAILS: Setting[bool] = Setting("detail", False, BOOLEAN_CODEC, "prune")


_COLUMN_WIDTHS = [7, 5]


def show() -> None:
    """Run any requested tree search, then render the method selector, the options and the method's view.

    If the method needs validation rows and there are none, offer to hold some out instead.
    """
    run_requested_search()
    hint, header = st.columns([5, 7], vertical_alignment="center")
    with header, st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        method_labels, method = (
            translate_labels("method", current_tree.list_pruning_methods()),
            current_tree.resolve_pruning_method(),
        )
        on_change = partial(_on_method_change, method)
        controls.render_choice(
            settings.METHOD,
            t("prune.method"),
            method_labels,
            method.name,
            after_change=on_change,
            label_visibility="collapsed",
        )
        if not settings.PRESENT.get():
            render_search_button()
        is_presenting = controls.render_projector_button()
        if not is_presenting and (popover := controls.render_more_settings("prune")).open:
            with popover:
                _render_options(method)
                downloads.render_solution_buttons(with_pruning=True)
                if isinstance(method, PathMethod):
                    render_interactive_page_download()
    with hint:
        rendering.render_hint(Text("frame.presenting" if is_presenting else f"prune.hint_{method.name}"))
    if isinstance(method, PathMethod):
        render_alpha_view(method, _COLUMN_WIDTHS)
    elif review := current_tree.compute_pruning_review():
        render_review_view(review, _COLUMN_WIDTHS)
    else:
        st.info(t("prune.needs_validation"))
        st.button(t("prune.hold_out"), on_click=settings.HOLD_OUT.put, args=(data_source.DEFAULT_HOLD_OUT_PERCENT,))


def _render_options(method: PruningMethod) -> None:
    """Render the cost, fold count and detail controls for a `PathMethod`, and nothing for any other `method`."""
    if isinstance(method, PathMethod):
        costs = translate_labels("cost", list_cost_criteria(current_tree.grow_current_tree().value))
        controls.render_choice(settings.COST, t("prune.cost"), costs, current_tree.resolve_pruning_cost(), buttons=True)
        controls.render_number_input(settings.FOLDS, t("prune.folds"))
        controls.render_toggle(SHOW_DETAILS, t("prune.in_detail"))


def _on_method_change(previous_method: PruningMethod) -> None:
    """Reset the settings that do not carry over from `previous_method` to the selected method."""
    if any(
        isinstance(method, PathMethod) and not method.is_penalty
        for method in (previous_method, current_tree.resolve_pruning_method())
    ):
        settings.ALPHA.reset()  # δ is not in the units of α.
    if current_tree.needs_validation():
        settings.APPLIED_DECISION_COUNT.put(0)  # The pruning decisions are revealed one at a time.


_MAX_AUTO_VALIDATED_CELLS = 40_000
_MIN_LABELLED_NODES, _MAX_FULLY_LABELLED_NODES = 7, 20


def render_alpha_view(method: PathMethod, column_widths: list[int]) -> None:
    """Render the tree with its α slider, the error curves, the cross-validation buttons and one node's costs.

    Also render any open search comparison, and with `SHOW_DETAILS` the definition of a penalty method's cost.
    """
    path, alpha_value, held_out = current_tree.compute_pruning_path(), settings.ALPHA.get(), data_source.split_rows()[1]
    subtree_index, in_detail = int(path.value.find_subtree_indices(alpha_value)), SHOW_DETAILS.get()
    has_comparison_path = method.alternative_method and (in_detail or not method.is_optimal)
    scale_arguments = (
        current_tree.compute_pruning_path(method.alternative_method) if has_comparison_path else None,
        held_out,
    )
    scale = path.derive(alpha.ruler, *scale_arguments, 0, in_detail)
    if subtree_index not in scale.value.steps:
        scale = path.derive(alpha.ruler, *scale_arguments, subtree_index, in_detail)
    anchor = player.get_anchor_node("prune", path.key)
    position, node = scale.value.position(alpha_value), _find_compared_node(path.value, subtree_index)
    is_between_stops = abs(scale.value.alphas[position] - alpha_value) > 1e-9 * alpha_value

    left, right = st.columns(column_widths)
    with left:
        exact_stop = scale.value.stop(alpha_value) if is_between_stops else None
        view_options = ViewOptions(marked=node, focus=anchor or None, ghosts=True, exact=exact_stop, link="prune")
        scene = scale.derive_localised(alpha.picture, anchor, held_out, data_source.get_true_boundary())
        track, on_event = scale.derive_localised(alpha.track), partial(_on_alpha_event, path.value)
        player.render_viewer("prune", "alpha", path.key, scene, track, position, on_event, view_options, path.key)
        if error := get_session().upload_errors.pop("alpha", None):
            st.toast(messages.format_markdown(f"error.{error.code}", error.facts))
    with right, st.container(key="panel"):
        render_search_comparison()
        chart = st.container()
        choice = _render_cross_validation(path)
        with chart:
            scene = scale.derive_localised(overfitting.chart, choice)
            player.render_viewer(
                "curve", "curve", path.key, scene, position=position, view_options=ViewOptions(link="prune")
            )
        with st.container(key="of_this_alpha"):
            _render_cost_comparison(path, node, alpha_value)
        if scale.value.rival and (
            difference := pruning_decisions.describe_path_difference(path.value, scale.value.rival)
        ):
            rendering.render_aside(difference)
        if method.is_penalty and in_detail:
            remark, formulas = pruning_decisions.explain_likelihood(path.value.cost)
            rendering.render_blocks([pruning_decisions.build_cost_definition(path.value.cost)])
            rendering.render_aside(remark)
            rendering.render_blocks(formulas)


def _render_cost_comparison(path: Cached[dt.PruningPath], node: int | None, alpha_value: float) -> None:
    """Render the cost of `node` as a leaf and as a subtree, or a hint if `node` is None."""
    if node is None:
        rendering.render_blocks([Text("prune.pick_inner" if path.value.tree.depth else "prune.one_leaf")])
        return
    blocks = path.derive_localised(pruning_decisions.build_cost_comparison, node, alpha_value)
    rendering.render_blocks(block for block in blocks if isinstance(block, Text))
    with st.container(key="working"):
        rendering.render_blocks(block for block in blocks if not isinstance(block, Text))
        if path.value.method.is_penalty:
            rendering.render_aside(Text("weigh.symbols"))


def _find_compared_node(path: dt.PruningPath, subtree_index: int) -> int | None:
    """Return the clicked node, else the next labelled node to be pruned, else the root.

    A clicked node counts only while it is in subtree `subtree_index`. Return None in place of a leaf of the full tree.
    """
    selected_path, tree = COMPARED_NODE.get(), path.tree
    node = tree.follow(selected_path).id if selected_path is not None else None
    if node is not None and path.removal_step[node] > subtree_index:
        return None if tree.node(node).is_leaf else node
    labelled_count = tree.n_nodes if tree.n_nodes <= _MAX_FULLY_LABELLED_NODES else _MIN_LABELLED_NODES
    labelled = islice(chain.from_iterable(iter_nodes_by_priority(tree, path.collapse_step)), labelled_count)
    unpruned_nodes = sorted(candidate for candidate in labelled if path.collapse_step[candidate] > subtree_index)
    return min(unpruned_nodes, key=lambda candidate: path.collapse_step[candidate], default=0 if tree.depth else None)


def _on_alpha_event(path: dt.PruningPath, event: Event) -> None:
    """Store the node that was clicked or expanded, or the α that was dragged or typed.

    For an invalid typed α, record the `DataError` in the session's `upload_errors["alpha"]` instead.
    """
    if event.node is not None:
        COMPARED_NODE.put(path.tree.node(event.node).branch_path)
    elif event.open:
        COMPARED_NODE.put(path.tree.node(event.open).branch_path)
    elif event.value is not None:
        settings.ALPHA.put(event.value)
    elif event.typed is not None:
        try:
            path.at(alpha_value := parse_number(event.typed))
            settings.ALPHA.put(alpha_value)
        except dt.DataError as error:
            get_session().upload_errors["alpha"] = error


def render_interactive_page_download() -> None:
    """Render the download of the pruning path as an HTML page, running cross-validation first if it is enabled."""
    path, choice = current_tree.compute_pruning_path(), None
    if _should_cross_validate(path.value.tree.data):
        with suppress(dt.DataError):
            choice = path.derive(dt.cross_validate_alpha, settings.FOLDS.get(), settings.SEED.get())
    downloads.render_interactive_page_button(
        path, test_set=data_source.split_rows()[1], choice=choice, alpha=settings.ALPHA.get()
    )


def _is_small_dataset(data: dt.Dataset) -> bool:
    return len(data) * len(data.features) <= _MAX_AUTO_VALIDATED_CELLS


def _should_cross_validate(data: dt.Dataset) -> bool:
    """Return whether cross-validation was requested, or `data` is small enough to run it automatically."""
    return CROSS_VALIDATE.get() or (_is_small_dataset(data) and len(data) >= settings.FOLDS.get())


def _render_cross_validation(path: Cached[dt.PruningPath]) -> Cached[AlphaChoice] | None:
    """Cross-validate α, and render buttons that select the best α and that of the one-standard-error rule.

    A large dataset also gets an opt-in toggle. Return None if cross-validation is off, or after rendering its error.
    """
    data, folds = path.value.tree.data, settings.FOLDS.get()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if not _is_small_dataset(data):
            controls.render_toggle(CROSS_VALIDATE, t("prune.cross_validate"), help=t("prune.cross_validate_help"))
        if not _should_cross_validate(data):
            return None
        with messages.catch_data_errors():
            choice = path.derive(dt.cross_validate_alpha, folds, settings.SEED.get())
            for name, subtree_index in (("best", choice.value.best), ("one_se", choice.value.one_standard_error)):
                alpha_value, error = float(choice.value.alphas[subtree_index]), choice.value.error[subtree_index]
                params = {"leaves": path.value.n_leaves[subtree_index], "error": errors.format_error(data, error)}
                st.button(
                    t(f"prune.{name}"),
                    help=t(f"prune.{name}_help", **params),
                    on_click=settings.ALPHA.put,
                    args=(alpha_value,),
                )
            return choice
    return None


def render_review_view(review: Cached[dt.Review], column_widths: list[int]) -> None:
    """Render the tree, the method's parameters, the current decision or final summary, and the table of decisions.

    A method that needs validation rows also shows those of the current decision.
    """
    method, position, held_out = (
        review.value.method,
        current_tree.count_applied_decisions(review.value),
        data_source.split_rows()[1],
    )
    view, stage = (review.key, position), review.value.build_stage(position)
    anchor, decision_index = player.get_anchor_node("review", view), position - stage.positions.start

    def on_event(event: Event) -> None:
        if event.stop is not None:
            settings.APPLIED_DECISION_COUNT.put(event.stop)
        elif event.node is not None:
            for clicked_index in (stage.nodes == event.node).nonzero()[0][-1:]:
                settings.APPLIED_DECISION_COUNT.put(stage.positions[clicked_index])

    left, right = st.columns(column_widths)
    with left:
        start = scenes.stretch_start(review.value, position)
        window = review.wrap_part(get_session().language, review.value).derive(scenes.verdicts, held_out, start)
        centre = anchor or max(int(stage.nodes[decision_index]), 0)
        scene = window.derive_localised(scenes.verdict_scene, int(stage.subtree_indices[decision_index]), centre)
        view_options = ViewOptions(follow=True, focus=anchor or None, ghosts=True)
        player.render_viewer(
            "review", "steps", review.key, scene, window.value.track, position, on_event, view_options, view
        )
    with right, st.container(key="panel"):
        for parameter in method.parameters:
            _render_parameter_control(parameter)
        if position < len(review.value):
            rendering.render_blocks(review.derive_localised(pruning_decisions.explain_pruning_decision, position))
        else:
            sizes = {"before": review.value.unpruned_tree.n_leaves, "after": review.value.tree.n_leaves}
            rendering.render_blocks([Text("prune.reviewed" if position else "prune.one_leaf", count=position, **sizes)])
        if len(review.value):
            web.render_html(
                "verdicts",
                to_html(pruning_decisions.build_decision_table(review.value, position)),
                lambda clicked_position: settings.APPLIED_DECISION_COUNT.put(int(clicked_position)),
            )
        if method.needs_validation and position < len(review.value):
            rendering.render_blocks(review.derive_localised(pruning_decisions.build_validation_row_blocks, position))
        if method.needs_validation:
            rendering.render_aside(Text("prune.optimistic"))


def _render_parameter_control(parameter: PruningParameter) -> None:
    setting, label = settings.PRUNING_PARAMETERS[parameter.name], t(f"parameter.{parameter.name}")
    help_text = t(f"parameter.{parameter.name}_help")
    if parameter.is_boolean:
        controls.render_toggle(setting, label, help=help_text)
    else:
        controls.render_slider(setting, label, parameter.slider_values, help=help_text)


def render_search_button() -> None:
    st.button(t("good.find"), help=t("good.find_help"), on_click=_request_search)


def _request_search() -> None:
    get_session().is_tree_search_requested = True


def _cancel_search() -> None:
    get_session().is_tree_search_requested = False


def run_requested_search() -> None:
    """Run a requested search, apply its result and rerun. Call it before rendering, since it changes settings.

    It discards the user's edits, and sets the algorithm, pruning method, cost and α. It renders a cancel button,
    and any `DataError`, which cancels the request.
    """
    if not get_session().is_tree_search_requested:
        return
    st.button(t("good.cancel"), on_click=_cancel_search)
    with messages.catch_data_errors():
        try:
            result = current_tree.run_tree_search().value
        except dt.DataError:
            _cancel_search()
            raise
        _cancel_search()
        for setting in (settings.EDITS, settings.COST):
            setting.reset()
        settings.ALGORITHM.put(result.algorithm)
        settings.METHOD.put(DEFAULT_METHOD)
        settings.ALPHA.put(result.alpha)
        get_session().search_digest, get_session().is_comparison_open = current_tree.compute_search_digest(), True
        st.rerun()


def render_search_comparison() -> None:
    """Render the search's candidates, unless the panel was closed or the search's inputs have changed."""
    if get_session().is_comparison_open and get_session().search_digest == current_tree.compute_search_digest():
        with st.container(border=True):
            rendering.render_blocks(current_tree.build_search_comparison())
            st.button(
                t("good.close"), type="tertiary", on_click=setattr, args=(get_session(), "is_comparison_open", False)
            )
