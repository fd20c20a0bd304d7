"""The Data page's tabs: table, columns, ranking, reading options and test file."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import streamlit as st

import dtree_core as dt
from dtree_core.criteria import SQUARED_ERROR
from dtree_core.data.binning import MAX_BINS
from dtree_core.io.options import KINDS
from dtree_core.render.blocks import Cell, TableBlock, Text
from dtree_core.render.catalogue import format_list, t, translate_labels
from dtree_core.render.documents import nodes
from dtree_core.render.documents.splitting import get_gain_name
from dtree_core.render.latex import format_result
from dtree_core.render.viewer.track import ViewOptions
from pages.ui import controls, downloads, messages, player, rendering, uploaders
from pages.ui.state import current_tree, data_source, settings, tasks

from . import diagnostics, editor, state
from .state import get_page_state

_MAX_RANKED_FEATURES = 200
_MAX_ROWS_WITH_TREE_PREVIEW = 200


def render_tabs(has_dataset: bool) -> None:
    """Render the tab bar and the selected tab. `has_dataset` is False if the target is unusable."""
    tabs: dict[str, Callable[[], None]] = {
        "table": partial(_render_table_tab, has_dataset),
        "columns": _render_columns_tab,
        "ranking": _render_ranking_tab,
        "reading": _render_reading_tab,
        "test": _render_test_file_tab,
    }
    hidden_tabs = {"reading"} if data_source.get_sample() or data_source.get_edited_copy() else set()
    hidden_tabs |= set() if has_dataset else {"ranking", "test"}
    selected_tab = controls.render_tabs(
        state.DATA_TAB, t("data.views"), [name for name in tabs if name not in hidden_tabs]
    )
    tabs[selected_tab]()


def _render_table_tab(has_dataset: bool) -> None:
    """Render the CSV download and the table, which is editable if it is small enough.

    With `has_dataset`, an editable table of up to `_MAX_ROWS_WITH_TREE_PREVIEW` rows has the current tree beside it.
    """
    frame = data_source.load_table().value.frame
    # Above the grid, the button also leaves room for the grid's toolbar.
    downloads.render_button(
        t("data.download"), "cleaned.csv", dt.to_csv, data_source.load_table().wrap_part("frame", frame)
    )
    if not editor.is_editable(frame):
        rendering.render_dataframe(frame)
    elif len(frame) > _MAX_ROWS_WITH_TREE_PREVIEW:
        editor.render_grid()
    else:
        grid_column, tree_column = st.columns([3, 2])
        with grid_column:
            editor.render_grid()
        with tree_column, messages.catch_data_errors(), suppress(data_source.MissingTestFileError):
            if has_dataset:
                player.render_tree("edited", current_tree.grow_current_tree(), ViewOptions("460px"), with_plane=False)


def _render_columns_tab() -> None:
    """Render the controls for one column's kind and bin count, and a profile of all columns."""
    table = data_source.load_table()
    columns = dict(enumerate(data_source.list_columns()))
    column_index = min(get_page_state().column_index, len(columns) - 1)
    name_column, kind_column, bins_column = st.columns(3)
    binding = controls.bind_widget("column", column_index, partial(setattr, get_page_state(), "column_index"), columns)
    name_column.selectbox(t("data.column"), list(columns), format_func=columns.__getitem__, **binding)
    kinds = translate_labels("kind", KINDS)
    binding = controls.bind_widget(
        "kind",
        table.value.get_kind(columns[column_index]),
        partial(diagnostics.set_kind, "kind", column_index),
        column_index + 1,
    )
    kind_column.selectbox(t("data.kind"), list(kinds), format_func=kinds.__getitem__, **binding)
    if table.value.get_kind(columns[column_index]) != "category":
        binding = controls.bind_widget(
            "bins",
            dict(settings.BINS.get()).get(column_index),
            partial(diagnostics.set_bins, column_index),
            column_index + 1,
        )
        bins_column.number_input(
            t("data.bins"),
            2,
            MAX_BINS,
            None,
            placeholder=t("word.none"),
            help=t("data.bins_help"),
            **binding,
        )
    uploaders.render_upload_error("kind")
    with st.container(key="tall"):
        rendering.render_blocks([table.derive_localised(_build_column_profile)])


def _build_column_profile(table: dt.Table) -> TableBlock:
    """Return a table of each column's kind, distinct count, missing count and summary of values."""
    rows: list[list[str | Cell]] = []
    for name, column in table.frame.items():
        kind, missing_count = table.get_kind(str(name)), int(column.isna().sum())
        if kind == "category":
            summary = format_list((f"{value} ({count})" for value, count in column.value_counts().iloc[:5].items()), 4)
        else:
            minimum, median, maximum = map(nodes.format_data_value, column.quantile([0, 0.5, 1], "nearest"))
            summary = t("data.range", low=minimum, middle=median, high=maximum)
        rows.append(
            [
                str(name),
                t(f"kind.{kind}"),
                str(column.nunique()),
                Cell(str(missing_count), bar_fraction=missing_count / len(column)),
                summary,
            ]
        )
    return TableBlock(
        [t(f"data.{name}") for name in ("column", "kind", "distinct", "missing", "values")], rows, css_class="records"
    )


def _render_ranking_tab() -> None:
    """Render the candidate features ranked by their score at the root, and buttons that keep the top ones or all."""
    table, training = data_source.load_table().value, data_source.split_rows()[0]
    # An edit can hide the reason for an exclusion, as deleting a row does for a row number.
    empty_columns = table.frame.columns[table.frame.isna().all()]
    unused = {*data_source.list_excluded_columns(), *empty_columns, *training.value.targets} - set(
        training.value.features
    )
    scores = training.derive(
        tasks.compute_root_scores, [name for name in table.frame.columns if name not in unused]
    ).value
    score_labels = (
        {"gain": get_gain_name(SQUARED_ERROR)}
        if training.value.is_regression
        else translate_labels("work", ["gain", "gain_ratio"])
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sort_score = get_page_state().rank_by if get_page_state().rank_by in score_labels else "gain"
        binding = controls.bind_widget("rank", sort_score, partial(setattr, get_page_state(), "rank_by"), score_labels)
        st.segmented_control(
            t("data.rank_by"), list(score_labels), format_func=score_labels.__getitem__, required=True, **binding
        )
        ranked = scores.sort_values(sort_score, ascending=False, kind="stable")
        count = st.number_input(t("data.keep_count"), 1, len(ranked), min(2, len(ranked)), width=140)
        top_feature_indices = tuple(sorted(map(data_source.get_column_index, ranked.index[:count])))
        st.button(t("data.keep"), on_click=settings.FEATURES.put, args=(top_feature_indices,))
        st.button(t("data.keep_all"), on_click=settings.FEATURES.reset, disabled=settings.FEATURES.is_default)
    max_scores = ranked[list(score_labels)].max().replace(0, 1)
    rows: list[list[str | Cell]] = [
        [
            str(name),
            *(Cell(format_result(row[score]), bar_fraction=row[score] / max_scores[score]) for score in score_labels),
        ]
        for name, row in ranked.iloc[:_MAX_RANKED_FEATURES].iterrows()
    ]
    marked_rows = [index for index, name in enumerate(ranked.index) if name in training.value.features]
    with st.container(key="tall"):
        rendering.render_blocks(
            [
                TableBlock(
                    [t("work.feature"), *score_labels.values()],
                    rows,
                    highlighted_rows=marked_rows if len(marked_rows) < len(rows) else (),
                )
            ]
        )
    rendering.render_aside(Text("data.ranking_note", rows=len(training.value)))


def _render_reading_tab() -> None:
    """Render the upload's reading options, a reset button if any is overridden, and the table's first 8 rows."""
    if file := data_source.get_upload():
        uploaders.render_reading_options(
            "reading",
            file,
            data_source.load_table().value,
            partial(uploaders.try_accept, "reading", diagnostics.reread_table),
        )
        sheet_option = {name: value for name, value in file.options.items() if name == "sheet"}
        if file.options != sheet_option:
            reset_options = partial(
                uploaders.try_accept, "reading", diagnostics.reread_table, file.with_options(sheet_option)
            )
            st.button(t("reading.reset"), on_click=reset_options)
        uploaders.render_upload_error("reading")
        rendering.render_dataframe(data_source.load_table().value.frame.iloc[:8])


def _render_test_file_tab() -> None:
    """Render the test file's uploader and, if one is in use, its remove button, warnings and rows."""
    rendering.render_blocks([Text("data.test_about")])
    uploaders.render_test_file_uploader()
    if test := data_source.get_test_file():
        st.button(messages.format_markdown("data.test_remove", {"name": test.name}), on_click=_remove_test_file)
        if (rows := data_source.split_rows()[1].value) is not None:
            messages.render_warnings(rows.attrs["notes"])
            rendering.render_dataframe(rows, 300)


def _remove_test_file() -> None:
    data_source.store_upload("test", None)
    settings.TEST_FILE.reset()
