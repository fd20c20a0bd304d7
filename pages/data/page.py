"""The Data page: load a table, review how it was read, and choose the targets and features."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from html import escape

import numpy as np
import streamlit as st

import dtree_core as dt
from dtree_core import numbers
from dtree_core.io.table import TASKS
from dtree_core.render.blocks import Text
from dtree_core.render.catalogue import t, translate_labels
from dtree_core.render.drawing.colors import assign_class_colors
from pages.ui import controls, frame, messages, rendering, uploaders
from pages.ui.state import data_source, settings
from pages.ui.state.data_source import Upload
from pages.ui.state.session import get_session

from . import diagnostics, tabs
from .state import get_page_state


def show() -> None:
    """Render the uploader, the target and feature selectors, the diagnostics, the table's summary and its tabs.

    The target and diagnostics come first for an upload; the uploader does for a sample.
    """
    is_upload = not data_source.get_sample() and data_source.has_linked_table()
    top = st.container()
    with top:
        if is_upload and (file := data_source.get_upload()):
            _render_sheet_menu(file)
        else:
            rendering.render_hint(Text("data.hint"))
    left, right = st.columns([1, 3])
    with left:
        _render_table_inputs()
    if not (is_upload or data_source.get_sample()):
        return
    table = data_source.load_table().value
    target_column, diagnostics_column = top.columns([2, 3], border=True) if is_upload else (left, right)
    with target_column, st.container(key="question" if is_upload else None):
        render_target_selector(suggests_alternatives=is_upload)
        data = _load_dataset()
        if data:
            render_target_summary(table, data)
        if data and is_upload and st.button(t("good.find"), help=t("good.find_help"), type="primary"):
            get_session().is_tree_search_requested = True
            frame.navigate_to("prune")
    with right:
        _render_table_summary()
    with diagnostics_column, st.container(key="decisions"):
        if is_upload:
            diagnostics.render_diagnostics(table, data)
        else:  # An edit of a sample may have introduced a typo.
            messages.render_warnings(table.notes)
    with right:
        tabs.render_tabs(has_dataset=data is not None)
    with left:
        if data:
            candidates = {index: name for index, name in enumerate(table.frame.columns) if name not in data.targets}
            features = set(data.features)
            controls.render_multiselect(
                settings.FEATURES,
                t("data.features"),
                candidates,
                [index for index in candidates if candidates[index] in features],
            )
        render_multi_target_checkbox()


def _render_sheet_menu(file: Upload) -> None:
    """Render a menu that rereads `file` from another sheet, if it has several, and any error from doing so."""
    sheet = file.options.get("sheet")
    with suppress(dt.DataError):  # The page shows the error, and the menu offers the other sheets.
        sheet = data_source.load_unedited_table().sheet

    def select_sheet(name: str) -> None:
        uploaders.try_accept("sheet", partial(diagnostics.select_sheet, sheet=name), file)

    uploaders.show_sheet_menu("reading", file, sheet, select_sheet)
    uploaders.render_upload_error("sheet")


def _load_dataset() -> dt.Dataset | None:
    """Return the current dataset, or render its `DataError` and return None."""
    with messages.catch_data_errors():
        return data_source.load_dataset().value
    return None


def _render_table_inputs() -> None:
    """Render the file uploader and the form for pasted cells."""
    if data_source.get_sample() or data_source.has_linked_table():
        uploaders.render_table_uploader()
    else:
        uploaders.request_table()
    # A new key after each paste closes the popover.
    with (
        controls.render_popover(f"pasting {get_page_state().paste_count}", t("data.paste"), width="stretch"),
        st.form("paste", border=False),
    ):
        st.text_area(t("data.paste_label"), key="pasted", height=180, width=480)
        st.form_submit_button(t("data.use_pasted"), on_click=partial(_load_pasted_cells, t("data.pasted")))
    st.caption(t("data.privacy"))


def _load_pasted_cells(name: str) -> None:
    """Use the pasted text as the table, with the file name `name`, or record its `DataError`. Close the popover."""
    cells = Upload(name, st.session_state["pasted"].encode("utf-8-sig"), is_from_file=False)
    is_required_by_url = not (data_source.get_sample() or data_source.has_linked_table())
    uploaders.try_accept("upload", partial(uploaders.use_table, keeps_settings=is_required_by_url), cells)
    get_page_state().paste_count += 1


def _render_table_summary() -> None:
    """Render the table's size, with a sample's description, source and licence, or an upload's file name."""
    row_count, column_count = data_source.load_table().value.frame.shape
    size = {"rows": row_count, "columns": column_count}
    if sample := data_source.get_sample():
        rendering.render_blocks([Text("data.about_sample", **sample.description, **size)])
        rendering.render_aside(Text("data.source", source=sample.source).append_sentence(f"licence.{sample.licence}"))
    elif upload := data_source.get_upload():
        rendering.render_blocks([Text("data.about_upload", name=upload.name, **size)])


_MAX_LEGEND_CLASSES = 6


def render_target_selector(suggests_alternatives: bool) -> None:
    """Render the target menu, which is a multiselect if multiple targets are allowed or selected.

    With `suggests_alternatives`, the single-target menu is followed by a button for each other likely target.
    """
    columns, targets = dict(enumerate(data_source.list_columns())), data_source.resolve_target_indices()
    is_multi_target = get_page_state().allows_several_targets or len(targets) > 1
    if is_multi_target:
        controls.render_multiselect(settings.TARGETS, t("data.target"), columns, targets)
    else:
        binding = controls.bind_widget("target", targets[0], _select_target, columns)
        st.selectbox(t("data.target"), list(columns), format_func=columns.__getitem__, **binding)
    table = data_source.load_unedited_table()
    alternatives = [
        column_index
        for column_index in _find_column_indices(table, table.likely_targets)
        if column_index not in targets
    ]
    if suggests_alternatives and alternatives and not is_multi_target:
        with st.container(horizontal=True, vertical_alignment="center"):
            is_guess = settings.TARGETS.is_default and table.target_note.code != "declared_target"
            rendering.render_blocks([Text("data.guessed" if is_guess else "data.others")], width="content")
            for column_index in alternatives:
                st.button(
                    messages.format_literal(columns[column_index]),
                    f"target {column_index}",
                    on_click=_select_target,
                    args=(column_index,),
                )


def _find_column_indices(table: dt.Table, names: Iterable[str]) -> list[int]:
    return list(map(list(table.frame.columns).index, names))


def _select_target(column_index: int) -> None:
    """Make `column_index` the only target. The old targets join an explicit feature list unless excluded."""
    if (features := settings.FEATURES.get()) is not None:
        table = data_source.load_unedited_table()
        excluded = set(_find_column_indices(table, table.excluded))
        old_targets = set(data_source.resolve_target_indices()) - excluded
        settings.FEATURES.put(tuple(sorted({*features, *old_targets} - {column_index})))
    settings.TARGETS.put((column_index,))


def render_multi_target_checkbox() -> None:
    targets = data_source.resolve_target_indices()
    is_multi_target = get_page_state().allows_several_targets or len(targets) > 1
    st.checkbox(
        t("data.several"), **controls.bind_widget("several", is_multi_target, partial(_set_multi_target, targets[0]))
    )


def _set_multi_target(first_target: int, is_allowed: bool) -> None:
    """Allow or forbid multiple targets. Forbidding them keeps only the column `first_target`."""
    get_page_state().allows_several_targets = is_allowed
    if not is_allowed:
        _select_target(first_target)


def render_target_summary(table: dt.Table, data: dt.Dataset) -> None:
    """Render the target's class distribution or numeric range, and the task selector for a numeric target."""
    if data.is_regression:
        low, high = (numbers.format_significant(end, 5) for end in (data.outcomes[0].min(), data.outcomes[0].max()))
        rendering.render_blocks([Text("data.numbers", column=data.targets[0], low=low, high=high)])
    else:
        st.html(_build_class_bar_html(data))
    if len(data.unlabelled):
        rendering.render_aside(Text("note.unlabelled", count=len(data.unlabelled)))
    if all(table.get_kind(name) == "number" and name not in data.bins for name in data.targets):
        task = "numbers" if data.is_regression else "classes"
        controls.render_choice(settings.TASK, t("data.task"), translate_labels("task", TASKS), task, buttons=True)


def _build_class_bar_html(data: dt.Dataset) -> str:
    """Return a stacked bar of the first target's class counts, with a legend of up to `_MAX_LEGEND_CLASSES`."""
    counts = np.bincount(data.outcomes[0]).tolist()
    colors = assign_class_colors(data)[: len(counts)]
    bar = "".join(f'<span style="flex:{n};background:{color}"></span>' for n, color in zip(counts, colors, strict=True))
    legend = [
        f'<span><span class="dt-swatch" style="background:{color}"></span>'
        f"{Text('data.class_rows', name=name, count=count).render(escape)}</span>"
        for name, count, color in zip(data.classes[:_MAX_LEGEND_CLASSES], counts, colors, strict=False)
    ]
    if len(counts) > len(legend):
        legend.append(f"<span>{t('data.all_classes', count=len(counts))}</span>")
    return f'<div class="dt-classes"><div class="bar">{bar}</div><div class="key">{"".join(legend)}</div></div>'
