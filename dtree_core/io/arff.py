"""Parse Weka's ARFF format, whose header declares the name and the type of each column."""

import csv
import re
from dataclasses import replace
from typing import NamedTuple, Self

import arff  # type: ignore[import-untyped]
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from dtree_core.errors import DataError

from .options import check_cell_count, check_shape
from .parsing import EncodedCells, RawTable
from .table_detection import ColumnDeclaration, TableLayout, build_layout

_RELATION_PREFIX = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_TOKEN = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^\s{},]++"""
_ATTRIBUTE_LINE = re.compile(rf"@attribute\s+({_TOKEN})\s*(\{{|[a-z]+)\s*({_TOKEN})?", re.IGNORECASE)
"""The groups are the name, the type, and the first category or the date format."""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M+": "%m", "d+": "%d", "H+": "%H", "h+": "%I"}
_DATE_FIELDS |= {"m+": "%M", "s+": "%S", "S+": "%f", "a": "%p", "Z|X+": "%z", "'": ""}
"""The `strptime` directive for each field of a Java date format."""


class _Attribute(NamedTuple):
    """One `@attribute` line. `categories` is None unless it is nominal, and `date_format` is "" unless it has one."""

    line_number: int
    name: str
    categories: list[str] | None
    date_format: str
    sparse_default: str  # The value that a sparse row omits: zero, or the first category.

    @classmethod
    def from_match(cls, match: re.Match[str], line_number: int) -> Self:
        name, type_name, argument = map(_parse_token, match.groups(""))
        if type_name == "{":
            categories = [_parse_token(token).strip() for token in re.findall(_TOKEN, match.string[match.end(2) :])]
            return cls(line_number, name, categories, "", argument)
        return cls(line_number, name, None, argument if type_name.lower() == "date" else "", "0")


def is_arff(text: str) -> bool:
    """Return whether `text` starts with `@relation`, after any blank lines and comments."""
    return _RELATION_PREFIX.match(text) is not None


def parse_arff(text: str) -> TableLayout:
    """Parse a dense or sparse ARFF file. Dates with a declared format are rewritten as ISO 8601.

    Raise DataError for a malformed line, an undeclared category, or a table that is empty or too large.
    """
    lines = [line.strip() for line in text.replace("\t", " ").split("\n")]
    data_start = next((index + 1 for index, line in enumerate(lines) if line[:5].lower() == "@data"), len(lines))
    data_line_numbers = [
        number for number, line in enumerate(lines[data_start:], data_start + 1) if line and not line.startswith("%")
    ]
    attributes = [
        _Attribute.from_match(match, number)
        for number, line in enumerate(lines[:data_start], 1)
        if (match := _ATTRIBUTE_LINE.match(line))
    ]
    check_shape(len(data_line_numbers), len(attributes))
    check_cell_count(len(data_line_numbers), len(attributes))

    table = _parse_data_lines(lines, data_line_numbers, attributes)
    converted_dates = {}
    for index, attribute in enumerate(attributes):
        if attribute.categories is not None:
            _check_categories(table, index, attribute.name, attribute.categories)
        elif attribute.date_format and len(table):
            converted_dates[index] = _convert_dates_to_iso(table.get_column(index), attribute)
    declarations = [ColumnDeclaration(None if attribute.categories is None else "category") for attribute in attributes]
    layout = build_layout([attribute.name or "X" for attribute in attributes], table, declarations)
    columns = [replace(column, cells=converted_dates.get(column.index, column.cells)) for column in layout.columns]
    return replace(layout, columns=columns)


def _parse_data_lines(lines: list[str], data_line_numbers: list[int], attributes: list[_Attribute]) -> RawTable:
    """Split the data lines with liac-arff, with `?` for a missing value. `lines` are all lines of the file."""
    # Every attribute is declared to the library as a string. It supports neither dates nor escapes in names,
    # truncates an "integer", and takes exponential time on a list of categories with no closing brace.
    lines = lines.copy()
    for attribute in attributes:
        lines[attribute.line_number - 1] = f"@attribute a{attribute.line_number - 1} string"
    is_sparse = any(lines[number - 1].startswith("{") for number in data_line_numbers)
    unread_lines = iter(lines)
    try:
        rows = arff.load(unread_lines, return_type=arff.LOD if is_sparse else arff.DENSE)["data"]
    except arff.ArffException, ValueError, csv.Error:
        raise DataError("bad_arff", line=len(lines) - len(list(unread_lines))) from None
    if is_sparse:
        defaults = [attribute.sparse_default for attribute in attributes]
        rows = ([row.get(index, default) for index, default in enumerate(defaults)] for row in rows)
    records = zip(data_line_numbers, ([cell or "?" for cell in row] for row in rows), strict=False)
    try:
        return RawTable.from_records(records, len(attributes) or 1)
    except UnicodeEncodeError:  # An escape such as \ud800 gives a lone surrogate.
        raise DataError("unknown_format") from None


def _check_categories(table: RawTable, column_index: int, name: str, categories: list[str]) -> None:
    """Raise DataError at the first cell of a nominal column that is neither missing nor in `categories`."""
    is_undeclared = ~table.get_column(column_index).is_in(["", "?", *categories])
    if is_undeclared.any():
        row_index = int(is_undeclared.argmax())
        line_number, value = int(table.line_numbers[row_index]), table.get_cell(row_index, column_index)
        raise DataError("undeclared_value", line=line_number, value=value, column=name)


def _parse_token(token: str) -> str:
    """Remove the quotes around `token`, if any, and resolve the backslash escapes inside them."""
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _convert_dates_to_iso(cells: EncodedCells, attribute: _Attribute) -> EncodedCells:
    """Rewrite the cells that match `attribute.date_format` as ISO 8601 in UTC. Other cells are unchanged."""
    any_field, directives = "|".join(f"({field})" for field in _DATE_FIELDS), list(_DATE_FIELDS.values())
    date_format = re.sub(any_field, lambda match: directives[(match.lastindex or 0) - 1], attribute.date_format)
    texts = pd.Series(cells.dictionary.to_pylist())
    try:
        timestamps = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except ValueError, re.error:
        raise DataError("bad_arff", line=attribute.line_number) from None
    iso_texts = timestamps.astype(str).where(timestamps.notna(), texts)
    return EncodedCells(pa.array(iso_texts.tolist(), pa.string()), cells.codes)
