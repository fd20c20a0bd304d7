"""The cases to predict: rows of an uploaded file or of the current table, or one row edited in a form."""

from datetime import date, datetime, timedelta
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import dtree_core as dt
from dtree_core import numbers
from dtree_core.render.catalogue import t
from dtree_core.render.documents.nodes import format_data_value
from pages.ui import controls
from pages.ui.messages import format_literal
from pages.ui.state import data_source
from pages.ui.state.cache import Cached
from pages.ui.state.case_files import Cases, read_in_any_language
from pages.ui.state.data_source import Upload
from pages.ui.state.settings import SAMPLE_DIRECTORY

from . import choices


def read_file_cases(tree: Cached[dt.Tree], file: Upload) -> Cached[Cases]:
    """Read the cases in the uploaded `file`. Raise `DataError` if it is unreadable or lacks a feature `tree` uses.

    For a sample, `file` may be in any of the sample's languages.
    """
    sample = data_source.get_sample()
    pattern = str(SAMPLE_DIRECTORY / sample.file) if sample and sample.file and "{lang}" in sample.file else None
    return data_source.load_dataset().derive(read_in_any_language, file.file, dt.used_features(tree.value), pattern)


def read_table_cases(rows: Cached[Any]) -> Cached[Cases]:
    """Pair `rows`, a frame of rows of the current table, with their original text."""
    file, options = data_source.resolve_read_arguments()
    return rows.derive(_attach_cells, file.derive(dt.read_cells, **options))


def read_held_out_cases() -> Cached[Cases]:
    """Pair the held-out rows with their original text, from the test file if there is one."""
    rows = data_source.split_rows()[1]
    if test := data_source.get_test_file():
        return rows.derive(_attach_cells, test.file.derive(dt.read_cells, data_source.load_dataset(), with_target=True))
    return read_table_cases(rows)


def _attach_cells(rows: pd.DataFrame, cells: pd.DataFrame) -> Cases:
    return Cases(rows, cells.loc[rows.index])


_MAX_FIELD_COUNT, _MAX_OPTION_COUNT = 40, 500
_UNSEEN_CODE, _MISSING_CODE = -1, -2
"""The option codes for a category that is not in the training data, and for a missing value."""
_EPOCH = datetime(1970, 1, 1)
_MIN_DATE, _MAX_DATE = date(1700, 1, 1), date(2250, 1, 1)


def render_case_form(tree: dt.Tree) -> tuple[pd.DataFrame, str | None]:
    """Render a row picker, and an input for each of up to `_MAX_FIELD_COUNT` features that `tree` splits on.

    Return the case as a one-row frame, and its true outcome, which is None if it is missing or a value is edited.
    """
    data = tree.data
    columns = cycle(st.columns(2))
    with next(columns):
        selected_row = controls.render_row_picker(choices.ROW, after_change=choices.VALUE_OVERRIDES.reset)
    codes = dict(zip(data.features, data.encode(selected_row, data.features)[:, 0].tolist(), strict=True))
    overrides = {
        name: value
        for column_index, value in choices.VALUE_OVERRIDES.get()
        for name in data_source.get_column_names([column_index])
        if name in codes
    }
    codes |= {name: np.nan if value is None else value for name, value in overrides.items()}
    split_features = dict.fromkeys(tree.split_features)
    visible_features = list(split_features)[:_MAX_FIELD_COUNT]
    for name in [name for name in data.features if name in visible_features]:
        with next(columns):
            _render_field(data, name, codes[name])
    values = pd.DataFrame([{name: _decode_value(data, name, code) for name, code in codes.items()}])
    outcomes = selected_row[list(data.targets)].iloc[0]
    return values, None if overrides or outcomes.isna().any() else ", ".join(map(format_data_value, outcomes))


def _decode_value(data: dt.Dataset, name: str, code: float) -> object:
    """Convert the encoded value `code` of the feature `name` to a cell value.

    NaN becomes None, and an out-of-range category code becomes the localized label for an unseen value.
    """
    if np.isnan(code):
        return None
    if name in data.date_columns:
        return pd.Timestamp(_convert_to_datetime(code))
    if data.is_numeric(name):
        return code
    return data.categories[name][int(code)] if 0 <= code < len(data.categories[name]) else t("predict.unseen")


def _convert_to_datetime(days: float) -> datetime:
    """Convert `days` since 1970 to a datetime, clamped to the years 100 to 9999 because a URL may hold any number."""
    first, last = ((datetime(year, 1, 1) - _EPOCH).days for year in (100, 9999))
    return _EPOCH + timedelta(days=min(max(days, first), last))


def _render_field(data: dt.Dataset, name: str, code: float) -> None:
    """Render the date, number or category input for the feature `name`, whose encoded value is `code`."""
    column_index, label, is_known = data_source.get_column_index(name), format_literal(name), not np.isnan(code)
    store_override = partial(_store_override, column_index)
    if name in data.date_columns:
        day = _convert_to_datetime(code).date() if is_known else None
        binding = controls.bind_widget(
            f"case{column_index}",
            day,
            lambda new_value: store_override(new_value and (new_value - _EPOCH.date()).days),
            name,
        )
        st.date_input(label, None, min(_MIN_DATE, day or _MIN_DATE), max(_MAX_DATE, day or _MAX_DATE), **binding)
    elif data.is_numeric(name):
        binding = controls.bind_widget(f"case{column_index}", code if is_known else None, store_override, name)
        st.number_input(label, value=None, step=1.0, format="%g", placeholder=t("predict.unknown"), **binding)
    else:
        values = data.categories[name]
        selected_code = _MISSING_CODE if not is_known else int(code) if 0 <= code < len(values) else _UNSEEN_CODE
        options = {
            category_code: numbers.format_label(value)
            for category_code, value in enumerate(values)
            if category_code < _MAX_OPTION_COUNT or category_code == selected_code
        }
        options |= {_MISSING_CODE: t("predict.unknown"), _UNSEEN_CODE: t("predict.unseen")}
        binding = controls.bind_widget(
            f"case{column_index}",
            selected_code,
            lambda new_value: store_override(None if new_value == _MISSING_CODE else new_value),
            options,
        )
        st.selectbox(label, list(options), format_func=options.__getitem__, **binding)


def _store_override(column_index: int, value: float | None) -> None:
    """Store the encoded `value` as the override for the column at `column_index`. None means a missing value."""
    choices.VALUE_OVERRIDES.put(tuple((dict(choices.VALUE_OVERRIDES.get()) | {column_index: value}).items()))
