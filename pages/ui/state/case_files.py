"""Read a file of cases or test rows with a dataset's schema. Workers import this module."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

import dtree_core as dt
from dtree_core.data.notes import Note
from dtree_core.render.catalogue import LANGUAGES

_KEPT_NOTE_CODES = ("side_remark",)
"""Sparse columns of remarks are dropped from a training table, but are kept in the user's file of cases."""


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows to predict: `values` is parsed and `cells` is the original text. Both frames have the same index."""

    values: pd.DataFrame
    cells: pd.DataFrame
    notes: tuple[Note, ...] = ()


def read_test_rows(data: dt.Dataset, content: bytes) -> pd.DataFrame:
    """Read the file `content`, including its targets, with the schema of `data`."""
    return dt.read_cases(content, data, with_target=True)


def read_in_any_language(data: dt.Dataset, content: bytes, features: tuple[str, ...], sample_path: str | None) -> Cases:
    """Read the cases in `content`. If a column is missing and `data` is a sample, retry in its other languages.

    A sample's column names and values follow the page's language, whereas an uploaded file's do not. `sample_path` is
    the sample's path with a `{lang}` placeholder, or None.
    """
    try:
        return _read_with_schema(data, content, features)
    except dt.DataError as error:
        if error.code != "unknown_column" or not sample_path:
            raise
        reported_error = error
    tables = [dt.read_table(sample_path.replace("{lang}", code)).frame for code in LANGUAGES]
    for source_table in (table for table in tables if table.columns.equals(data.frame.columns)):
        for target_table in (table for table in tables if table is not source_table):
            forward = _Translation.from_tables(source_table, target_table)
            backward = _Translation.from_tables(target_table, source_table)
            try:
                cases = _read_with_schema(forward.translate_dataset(data), content, forward.translate_columns(features))
            except dt.DataError as error:
                reported_error = reported_error if error.code == "unknown_column" else error
            else:
                return replace(cases, values=backward.translate_frame(cases.values))
    raise reported_error


def _read_with_schema(data: dt.Dataset, content: bytes, features: tuple[str, ...]) -> Cases:
    """Read the cases in `content` with the column names and types of `data`."""
    values = dt.read_cases(content, data, features=features, keep=_KEPT_NOTE_CODES)
    return Cases(values, dt.read_cells(content, data, features=features, keep=_KEPT_NOTE_CODES), values.attrs["notes"])


@dataclass(frozen=True)
class _Translation:
    """Maps a sample's column names and category labels from one language to another."""

    column_names: Mapping[str, str]
    category_labels: Mapping[str, Mapping[str, str]]  # keyed by source column name

    @classmethod
    def from_tables(cls, source_table: pd.DataFrame, target_table: pd.DataFrame) -> _Translation:
        """Build the mapping from `source_table` to `target_table`, which are one table in two languages."""
        names = dict(zip(source_table.columns, target_table.columns, strict=True))
        categorical = source_table.select_dtypes("category").columns
        return cls(
            names, {name: dict(zip(source_table[name], target_table[names[name]], strict=True)) for name in categorical}
        )

    def translate_columns(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.column_names[name] for name in names)

    def translate_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with translated column names and category labels. Unknown columns are dropped."""
        translatable_columns = [name for name in frame.columns if name in self.column_names]
        return pd.DataFrame(
            {self.column_names[name]: self._translate_values(name, frame[name]) for name in translatable_columns},
            frame.index,
        )

    def _translate_values(self, name: str, values: pd.Series) -> pd.Series:
        if not (translations := self.category_labels.get(name)):
            return values
        return values.map(lambda label: translations.get(label, label), na_action="ignore").astype("category")

    def translate_dataset(self, data: dt.Dataset) -> dt.Dataset:
        return replace(
            data,
            frame=self.translate_frame(data.frame),
            features=self.translate_columns(data.features),
            targets=self.translate_columns(data.targets),
            bins={self.column_names[name]: bins for name, bins in data.bins.items()},
        )
