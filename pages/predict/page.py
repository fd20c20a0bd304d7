"""The Predict page: apply the current tree to one case or many, list its rules, evaluate it and export it."""

import numpy as np
import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core.pruning.path import PathMethod
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import t
from dtree_core.render.documents import predictions, rules
from dtree_core.render.latex import format_result
from dtree_core.render.markup import to_html
from dtree_core.render.viewer.track import ViewOptions
from pages.ui import controls, downloads, messages, player, rendering, uploaders, web
from pages.ui.state import current_tree, data_source, settings
from pages.ui.state.cache import Cached
from pages.ui.state.case_files import Cases
from pages.ui.state.data_source import Upload

from . import cases, choices, evaluation, exports

_VIEWER_HEIGHT = "calc(100vh - 165px)"


def show() -> None:
    """Render the tab bar, a description of the current pruned tree, and the selected tab for that tree."""
    tree = current_tree.compute_pruned_tree()
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = controls.render_tabs(choices.PREDICT_TAB, t("predict.uses"))
        rendering.render_aside(_describe_tree(tree.value))
    rendering.render_hint(Text(f"predict.hint_{tab}"))
    {
        "case": _render_case_tab,
        "cases": _render_batch_tab,
        "rules": _render_rules_tab,
        "scores": evaluation.render_scores_tab,
        "report": exports.render_report_tab,
        "export": exports.render_export_tab,
    }[tab](tree)


def _describe_tree(tree: dt.Tree) -> Text:
    """Describe the algorithm and the pruning state of `tree`."""
    unpruned_tree, method = current_tree.grow_current_tree().value, current_tree.resolve_pruning_method()
    name = t("build.yours") if settings.EDITS.get() else t(f"short.{current_tree.resolve_algorithm()}")
    review = None if isinstance(method, PathMethod) else current_tree.compute_pruning_review()
    if review and current_tree.count_applied_decisions(review.value) < len(review.value):
        pruning_state = "part_way"
    elif tree.n_leaves == unpruned_tree.n_leaves:
        pruning_state = "unpruned"
    else:
        pruning_state = "at_alpha" if isinstance(method, PathMethod) and method.is_penalty else "pruned"
    return Text(
        f"predict.{pruning_state}",
        name=name,
        leaves=tree.n_leaves,
        before=unpruned_tree.n_leaves,
        alpha=format_result(settings.ALPHA.get()),
    )


def _render_case_tab(tree: Cached[dt.Tree]) -> None:
    """Render the form for one case, its prediction, and its path through `tree`."""
    left, right = st.columns([3, 2])
    with right, st.container(key="panel"):
        answer = st.container()
        case, actual = cases.render_case_form(tree.value)
    case_trace = dt.trace(tree.value, case)
    with answer:
        rendering.render_blocks(predictions.explain_prediction(tree.value, case, case_trace, actual))
    with left:
        # A case with a missing value can reach several leaves.
        leaf = int(case_trace.ends.node[0]) if len(case_trace.ends.node) == 1 else None
        view_options = ViewOptions(_VIEWER_HEIGHT, marked=leaf, lit=case_trace.visits.node[:400].tolist(), follow=True)
        node_fractions = dict(zip(view_options.lit or (), case_trace.visits.part.round(4).tolist(), strict=False))
        player.render_tree("case", tree, view_options, case=node_fractions)


def _render_batch_tab(tree: Cached[dt.Tree]) -> None:
    """Render an uploader, and the predictions and their CSV download for its file, or else for the default cases.

    In the run that rejects an upload, render the error and no predictions.
    """

    def store_upload(file: Upload) -> None:
        cases.read_file_cases(tree, file)  # Raises `DataError` for an invalid file, before it is stored.
        data_source.store_upload("cases", file)
        choices.USES_CASES_FILE.put(True)

    is_rejected = uploaders.render_uploader("cases", t("predict.upload"), store_upload)
    file = data_source.get_upload("cases") if choices.USES_CASES_FILE.get() else None
    if is_rejected:  # Predictions for other rows could be mistaken for those of the rejected file.
        st.button(t("predict.show_earlier"))
        return
    if file:  # Render the button first: reading fails if the current tree needs a column that the file lacks.
        st.button(t("predict.remove", name=messages.format_literal(file.name)), on_click=_remove_cases)
    kind, loaded_cases = ("file", cases.read_file_cases(tree, file)) if file else _select_default_cases()
    messages.render_warnings(loaded_cases.value.notes)
    values = loaded_cases.wrap_part("values", loaded_cases.value.values)
    cells = loaded_cases.wrap_part("cells", loaded_cases.value.cells)
    table = tree.derive_localised(predictions.build_prediction_frame, values, cells)
    with st.container(horizontal=True, vertical_alignment="center"):
        downloads.render_button(
            t("predict.download"),
            "predictions.csv",
            predictions.write_predictions_csv,
            tree,
            values,
            cells,
            kind="primary",
        )
        rendering.render_blocks([Text(f"predict.of_{kind}", count=len(table), name=file.name if file else "")])
    rendering.render_dataframe(_deduplicate_column_names(table), 400)


def _remove_cases() -> None:
    data_source.store_upload("cases", None)
    choices.USES_CASES_FILE.reset()


def _select_default_cases() -> tuple[str, Cached[Cases]]:
    """Return the kind of rows and the cases: the unlabelled rows, else the held-out rows, else the training rows."""
    data = data_source.load_dataset()
    if len(data.value.unlabelled):
        return "unlabelled", cases.read_table_cases(data.wrap_part("unlabelled", data.value.unlabelled))
    if data_source.split_rows()[1].value is not None:
        return evaluation.get_held_out_kind(), cases.read_held_out_cases()
    return "training", cases.read_table_cases(data.wrap_part("frame", data.value.frame))


def _deduplicate_column_names(table: pd.DataFrame) -> pd.DataFrame:
    """Append spaces to repeated column names, which Streamlit's data grid rejects."""
    names = pd.Series(table.columns)
    repeats = names.groupby(names).cumcount()
    return table.set_axis([name + " " * count for name, count in zip(names, repeats, strict=True)], axis=1)


def _render_rules_tab(tree: Cached[dt.Tree]) -> None:
    """Render the rules beside `tree`, with the path of the selected rule highlighted."""
    tree_rules = tree.derive(dt.to_rules)
    number = min(choices.RULE.get() or 1, len(tree_rules.value))
    leaf = tree_rules.value[number - 1].leaf
    left, right = st.columns([2, 3])

    def select_leaf_rule(node: int) -> None:
        for rule_index in np.flatnonzero([rule.leaf == node for rule in tree_rules.value]).tolist():
            choices.RULE.put(rule_index + 1)

    with left:
        view_options = ViewOptions(
            _VIEWER_HEIGHT, marked=leaf, lit=[node.id for node in tree.value.node(leaf).path], follow=True
        )
        player.render_tree("rule", tree, view_options, select_leaf_rule, with_plane=False)
    with right, st.container(key="tall"):
        rendering.render_blocks(
            [tree.derive_localised(rules.describe_rule_coverage, tree_rules, data_source.load_dataset())]
        )
        as_table = not tree.value.data.is_regression and controls.render_toggle(
            choices.AS_PROBABILITIES, t("predict.as_probabilities")
        )
        grid = rules.build_rule_page(tree.value, tree_rules.value, number - 1, as_table)
        web.render_html("rules", to_html(grid), lambda rule_number: choices.RULE.put(int(rule_number)))
        if tree.value.is_weighted:
            rendering.render_aside(Text("predict.by_weight"))
        if len(grid.rows) < len(tree_rules.value):
            rendering.render_aside(Text("predict.some_rules", shown=len(grid.rows), count=len(tree_rules.value)))
