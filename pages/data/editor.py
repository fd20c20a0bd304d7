"""An editable grid for small tables. The edited copy is read like any upload, so it gets the same checks."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any
from uuid import uuid4

import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core.data.cells import parse_numeric_cell
from dtree_core.io.options import SKIPPED_PARTS, Kind
from pages.ui import uploaders
from pages.ui.state import data_source, settings
from pages.ui.state.data_source import Upload

from .state import Editor, get_page_state

_MAX_EDITABLE_ROWS, _MAX_EDITABLE_COLUMNS = 1_000, 30


def is_editable(frame: pd.DataFrame) -> bool:
    """Return whether `frame` is within the editable grid's row and column limits."""
    return len(frame) <= _MAX_EDITABLE_ROWS and len(frame.columns) <= _MAX_EDITABLE_COLUMNS


def render_grid() -> None:
    """Render the editable grid, reusing the mounted editor while it shows the current table."""
    table, copy, slot = data_source.load_table(), data_source.get_edited_copy(), data_source.resolve_edited_slot()
    editor = get_page_state().editor
    is_mounted = editor and editor.key in st.session_state and editor.slot == slot
    if not (editor and is_mounted and editor.content_key in (table.key, copy and copy.file.key)):
        cells, source_cells = _format_cells(table.value.frame), _format_cells(_read_source_cells(table.value))
        editor = get_page_state().editor = Editor(f"grid:{uuid4()}", slot, table.value, cells, source_cells, table.key)
    grid_options: dict[str, Any] = {"height": 460, "row_height": 28, "placeholder": "?", "hide_index": False}
    st.data_editor(
        editor.cells, num_rows="dynamic", key=editor.key, on_change=partial(_on_grid_change, editor), **grid_options
    )
    uploaders.render_upload_error("grid")


def _read_source_cells(table: dt.Table) -> pd.DataFrame:
    """Return the cells of `table` with every column read as categories."""
    file, options = data_source.resolve_read_arguments()
    parsed_columns = [name for name in table.frame.columns if table.get_kind(name) != "category"]
    kinds = options.get("kinds", {}) | dict.fromkeys(parsed_columns, "category")
    return file.derive(dt.read_table, **options | {"kinds": kinds}).value.frame


def _format_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` as text, with rows numbered from 1. Missing cells stay missing."""
    cells = frame.astype(object).map(_format_cell, na_action="ignore").astype("str")
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def _build_copy_options(table: dt.Table) -> dict[str, Any]:
    """Return the reading options with which a CSV copy of the cells parses to `table`."""
    categories = {
        name: table.frame[name].cat.categories for name in table.frame.columns if table.get_kind(name) == "category"
    }
    options = {"encoding": "utf-8", "separator": ",", "header": True, "first_line": 1, "decimal": "."}
    return options | {
        "keep": SKIPPED_PARTS,
        "day_first": table.parse_options.day_first,
        "missing": table.parse_options.missing,
        "not_missing": table.parse_options.not_missing,
        "kinds": dict.fromkeys(categories, "category"),
        "merge_spellings": {name: False for name, values in categories.items() if values.str.lower().has_duplicates},
    }


def _format_cell(value: Any) -> str:
    """Format `value` without the ".0" of an integral float or the time of a midnight timestamp."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def apply_changes(cells: pd.DataFrame, changes: dict[str, Any]) -> pd.DataFrame:
    """Return a copy of `cells` with `changes`, the widget state of `st.data_editor`, applied."""
    rows = cells.to_dict("records")
    for row, values in changes["edited_rows"].items():
        rows[int(row)] |= values
    kept_rows = [row for index, row in enumerate(rows) if index not in changes["deleted_rows"]]
    return pd.DataFrame([*kept_rows, *changes["added_rows"]], columns=cells.columns)


def _on_grid_change(editor: Editor) -> None:
    """Store the grid's changes as an edited copy of the table, or record the error if it is unreadable."""
    changes = st.session_state[editor.key]
    nonempty_rows = [row for row in changes["added_rows"] if any(row.get(name) for name in editor.cells)]
    if not (data_source.get_upload(editor.slot) or nonempty_rows or changes["edited_rows"] or changes["deleted_rows"]):
        return  # There is only a new row, which is still empty.
    changes = {
        **changes,
        "added_rows": [_remove_units(row, editor.table) for row in nonempty_rows],
        "edited_rows": {index: _remove_units(row, editor.table) for index, row in changes["edited_rows"].items()},
    }
    typed_columns = {name for row in (*changes["edited_rows"].values(), *nonempty_rows) for name in row}
    cells = apply_changes(_restore_source_text(editor, typed_columns), changes)
    copy = Upload("", cells.to_csv(index=False).encode(), _build_copy_options(editor.table), is_from_file=False)
    editor.content_key = copy.file.key  # If the copy is rejected, the next editor starts from the table in use.
    has_source_text = (cells.fillna("") != apply_changes(editor.cells, changes).fillna("")).any()
    kinds = {name: editor.table.get_kind(name) for name in cells.columns[has_source_text]}
    uploaders.try_accept("grid", partial(_store_copy, editor.slot, kinds), copy)


def _remove_units(row: Mapping[str, Any], table: dt.Table) -> dict[str, Any]:
    """Convert each value that was typed with its column's unit, such as `8:30` or `85%`, to the grid's bare number."""
    converted = dict(row)
    for name in row.keys() & table.parse_options.units.keys():
        if (number := parse_numeric_cell(str(row[name]).strip())) and number.unit == table.parse_options.units[name]:
            converted[name] = _format_cell(number.get_value("."))
    return converted


def _restore_source_text(editor: Editor, typed_columns: Collection[str]) -> pd.DataFrame:
    """Return `editor.cells` with the file's text in each cell where it parses to the same value.

    "Read as categories" then recovers a word that was read as missing, a unit or a leading zero. The values of
    `typed_columns` stay in the grid's notation, which has no units, so that they match what was typed.
    """
    table, cells = editor.table, editor.cells.fillna(editor.source_cells)
    for name in cells.columns.difference(list(typed_columns)):
        text = editor.source_cells[name]
        # The copy is read with a decimal point.
        if (
            table.get_kind(name) == "number"
            and table.parse_options.decimal == "."
            and not text.str.contains("[,，]").any()
        ):
            cells[name] = text
    return cells


def _store_copy(slot: str, kinds: Mapping[str, Kind], copy: Upload) -> None:
    """Validate `copy` and store it in `slot`. The columns in `kinds` keep those kinds.

    An explicit kind is stored only where inference gives another, since it also makes a numeric target a regression.
    Set `EDITED`. Raise `DataError`, storing nothing, if `copy` is unreadable.
    """
    inferred = copy.file.derive(dt.read_table, **copy.options).value
    if overrides := {name: kind for name, kind in kinds.items() if inferred.get_kind(name) != kind}:
        copy = copy.with_options({**copy.options, "kinds": copy.options["kinds"] | overrides})
        copy.file.derive(dt.read_table, **copy.options)
    data_source.store_upload(slot, copy)
    settings.EDITED.put(True)
