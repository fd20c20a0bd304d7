"""Locate the table in a `RawTable`: its header, its data rows and its named columns.

Titles, rows of units, repeated headers, totals and remarks are skipped, and recorded in the `TableLayout`.
"""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from dtree_core.arrays import Bools, Ints
from dtree_core.data.cells import (
    DEFAULT_MISSING_MARKERS,
    NUMERIC_MISSING_MARKERS,
    normalize_date,
    normalize_name,
    normalize_value,
    normalize_whitespace,
    parse_numeric_cell,
)
from dtree_core.errors import DataError

from .options import MAX_MARGIN_ROWS, Kind, ReadOptions, check_shape, normalize_list_option
from .parsing import EncodedCells, RawTable

type Role = Literal["target", "meta"]

_SAMPLE_ROW_COUNT, _SAMPLE_COLUMN_COUNT, _NUMERIC_SAMPLE_ROW_COUNT = 200, 40, 9
_SMALL_TABLE_ROW_COUNT, _SMALL_TABLE_UNSEEN_WEIGHT = 10, 0.6
"""In a small table a value may be unseen by chance, so it is weaker evidence of a header."""
_MIN_YEAR_DISTANCE = 10
"""A year is a column name if it is this many times the column's range from its median, as above percentages."""

_TOTAL_LABELS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "合計", "總計", "总和"}
_TOTAL_LABELS |= {"average", "mean", "median", "平均", "平均值", "均值"}
_SUBTOTAL_LABELS = ("Subtotal", "subtotal", "SUBTOTAL", "Sub-total", "小计", "小計")
_MARKDOWN_RULE = re.compile(r"[-=:+ ]{3,}")

ORANGE_MISSING_MARK = "~"
_ORANGE_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("c", "continuous", "n", "numeric"), "number"),
    **dict.fromkeys(("d", "discrete", "categorical", "s", "string", "text"), "category"),
}
_ORANGE_TYPE = re.compile(rf"{'|'.join(_ORANGE_KINDS)}|t|time|\S+( +\S+)+|")
"""A discrete column may list its values in place of a type."""
_ORANGE_FLAGS = re.compile(r"(?:(?:class|c|meta|m|ignore|i|weight|w|[^\s=]+=.*)(?: +|$))*+")
_ORANGE_FLAGGED_NAME = re.compile(r"(?P<flags>[cmiw][CDTS]?|[CDTS][cmiw]?)#(?P<name>.+)", re.DOTALL)
"""As in `cD#kind`: a role in lower case and a type in upper case."""


class ColumnDeclaration(NamedTuple):
    """The kind and the role that an ARFF or Orange file declares for a column."""

    kind: Kind | None = None
    role: Role | None = None


@dataclass(frozen=True, eq=False)
class RawColumn:
    """The data cells of one column, as strings."""

    name: str  # Unique in the table, and not empty.
    header_text: str  # The name in the file, which may be empty or a duplicate.
    index: int  # Among the columns of the `RawTable`.
    cells: EncodedCells
    line_numbers: Ints  # (rows,)
    declaration: ColumnDeclaration = field(default_factory=ColumnDeclaration)


class RowGroup(NamedTuple):
    """The line number and the cells of the first of `row_count` rows."""

    line_number: int
    cells: list[str]
    row_count: int = 1

    @classmethod
    def from_table(cls, table: RawTable, row_index: int, row_count: int = 1) -> Self:
        return cls(int(table.line_numbers[row_index]), table.get_row(row_index), row_count)


class SideRemark(NamedTuple):
    """A skipped column to the right of the table, with the line number and the text of its first filled cell."""

    column_index: int
    line_number: int
    text: str
    cell_count: int


@dataclass(frozen=True, eq=False)
class TableLayout:
    """The columns of the table, and the parts of the file that were skipped."""

    columns: list[RawColumn]
    has_header: bool = True
    ambiguous_first_row: RowGroup | None = None  # Set if the first row could be either the header or data.
    titles: RowGroup | None = None
    second_header: RowGroup | None = None
    repeated_headers: RowGroup | None = None
    footers: Sequence[RowGroup] = ()
    side_remarks: Sequence[SideRemark] = ()


class HeaderEvidence(NamedTuple):
    """Counts of the cells of one row, by how each compares with the column below it."""

    numeric: int = 0  # Numbers or dates above numbers or dates.
    recurring: int = 0  # Values that occur again in the column.
    text_above_numeric: int = 0  # Text above numbers or dates.
    unseen: int = 0  # Values absent from a column whose values repeat.

    @property
    def data_votes(self) -> int:
        return self.numeric + self.recurring

    @property
    def header_votes(self) -> int:
        return self.text_above_numeric + self.unseen


@dataclass(frozen=True)
class HeaderDetector:
    """Finds the header in a sample of a table: its first rows, in its first non-empty columns."""

    rows: list[list[str]]
    is_complete: list[bool]
    """Whether each row fills every column that most rows fill, and has no field beyond the last column."""

    @classmethod
    def from_table(cls, table: RawTable) -> Self:
        sample = table[:_SAMPLE_ROW_COUNT]
        column_indices = np.flatnonzero(sample.is_filled.any(axis=0))[:_SAMPLE_COLUMN_COUNT]
        is_filled = sample.is_filled[:, column_indices]
        filled_counts = is_filled.sum(axis=1)
        is_dense_row = 2 * filled_counts > filled_counts.max()
        is_dense_column = is_filled[is_dense_row].mean(axis=0) > 0.5
        is_complete = is_filled[:, is_dense_column].all(axis=1) & (sample.field_counts <= table.column_count)
        return cls(sample.to_numpy(column_indices).tolist(), is_complete.tolist())

    def collect_evidence(self, row_index: int) -> HeaderEvidence:
        """Compare each cell of a row with the non-missing cells below it."""
        row, rows_below = self.rows[row_index], self.rows[row_index + 1 :]
        has_distinct_cells = len(set(row)) == len(row) > 2
        if has_distinct_cells and 2 * rows_below.count(row) < len(rows_below) - 2:
            rows_below = [other for other in rows_below if other != row]  # Concatenated files repeat their header.
        votes = (
            _classify_cell(cell, [other[index] for other in rows_below if other[index] not in DEFAULT_MISSING_MARKERS])
            for index, cell in enumerate(row)
        )
        return HeaderEvidence(**Counter(filter(None, votes)))

    def find_row_with_names(self, names: Collection[str]) -> int | None:
        """Return the index of the first row that contains two of `names`, or the name if there is only one.

        Return None if none of the first `MAX_MARGIN_ROWS` rows does.
        """
        if name_keys := set(map(normalize_name, names)):
            for row_index, row in enumerate(self.rows[:MAX_MARGIN_ROWS]):
                if len(name_keys.intersection(map(normalize_name, row))) >= min(2, len(name_keys)):
                    return row_index
        return None

    def find_first_row(self) -> tuple[int, bool]:
        """Return the index of the first row below any titles, and whether that row is a header."""
        candidates = range(min(MAX_MARGIN_ROWS, len(self.rows)))
        complete_indices = [index for index in candidates if self.is_complete[index]]
        anchor_index = complete_indices[0] if complete_indices else max(candidates, key=self._count_filled_cells)
        evidence = self.collect_evidence(anchor_index)
        if evidence.header_votes and not evidence.data_votes:
            return anchor_index, True
        # Data rows with empty cells, and above them a header with empty cells, may precede the first complete row.
        first_index = anchor_index
        while first_index and (above := self.collect_evidence(first_index - 1)).data_votes > above.header_votes:
            first_index -= 1
        if first_index:
            # A single cell is a title, except above the second of two columns, where pandas writes a series' name.
            row_above = self.rows[first_index - 1]
            if self._count_filled_cells(first_index - 1) > 1 or (len(row_above) == 2 and not row_above[0]):
                nearest_indices = reversed(range(max(0, first_index - 2), first_index))
                return max(nearest_indices, key=self._count_filled_cells), True
        return first_index, first_index == anchor_index and self.is_header(anchor_index)

    def is_header(self, row_index: int) -> bool:
        """Return whether the row at `row_index` has more evidence of being a header than of being data.

        A number above numbers counts double, unless text heads another such column. pandas' default names 0, 1, 2, …
        are a header.
        """
        *leading_cells, last_cell = self.rows[row_index]
        leading_count = len(leading_cells)
        if leading_count > 2 and leading_cells == list(map(str, range(leading_count))):  # pandas' default names
            return last_cell == str(leading_count) or all(row[-1] != last_cell for row in self.rows[row_index + 1 :])
        evidence = self.collect_evidence(row_index)
        numeric_weight = 1 if evidence.text_above_numeric else 2
        unseen_weight = 1 if len(self.rows) > _SMALL_TABLE_ROW_COUNT else _SMALL_TABLE_UNSEEN_WEIGHT
        data_score = evidence.recurring + numeric_weight * evidence.numeric
        header_score = evidence.text_above_numeric + unseen_weight * evidence.unseen
        if header_score == data_score:
            return evidence.text_above_numeric >= evidence.numeric
        return header_score > data_score

    def is_second_header(self, row_index: int) -> bool:
        """Return whether the row below a header holds units, further names, or the rule of a Markdown table."""
        header, row = self.rows[row_index - 1 : row_index + 1]
        if all(map(_MARKDOWN_RULE.fullmatch, row)) and row not in self.rows[row_index + 1 :]:
            return True
        evidence = self.collect_evidence(row_index)
        if len(row) <= 1 or evidence.data_votes:
            return False
        both_have_gaps = not all(header) and not all(row)
        completes_header = both_have_gaps and all(name or cell for name, cell in zip(header, row, strict=True))
        return bool(evidence.text_above_numeric or (completes_header and evidence.unseen))

    def _count_filled_cells(self, row_index: int) -> int:
        return sum(map(bool, self.rows[row_index]))


def _classify_cell(cell: str, cells_below: list[str]) -> str | None:
    """Return the field of `HeaderEvidence` that `cell` counts towards, or None if it is no evidence."""
    if cell in DEFAULT_MISSING_MARKERS:
        return None
    sample = [
        normalize_whitespace(other)
        for other in cells_below[:_NUMERIC_SAMPLE_ROW_COUNT]
        if normalize_value(other) not in NUMERIC_MISSING_MARKERS
    ]
    if 2 * sum(map(_is_number_or_date, sample)) > len(sample):
        if _is_number_or_date(normalize_whitespace(cell)):
            return "unseen" if _is_outlying_year(cell, sample) else "numeric"
        if normalize_value(cell) in NUMERIC_MISSING_MARKERS:
            return None
        return "recurring" if cells_below.count(cell) > 1 else "text_above_numeric"
    spellings = set(cells_below)
    value_keys = set(map(normalize_value, spellings))
    # `Sunny` above a column that always writes `sunny` is a name.
    differs_by_case = cell not in spellings and cell.lower() in spellings and len(value_keys) == len(spellings)
    if normalize_value(cell) in value_keys and not differs_by_case:
        return "recurring"
    has_repeated_values = 0 < 4 * len(value_keys) <= 3 * len(cells_below)
    return "unseen" if has_repeated_values else None


def _is_number_or_date(text: str) -> bool:
    return bool(parse_numeric_cell(text) or normalize_date(text))


def _is_outlying_year(cell: str, cells_below: list[str]) -> bool:
    """Return whether `cell` is a year from 1900 to 2100 that is far from the numbers in `cells_below`."""
    numbers = [parsed.get_value(".") for parsed in map(parse_numeric_cell, cells_below) if parsed]
    if not (len(cell) == 4 and cell.isdecimal() and 1900 <= int(cell) <= 2100 and len(set(numbers)) > 1):
        return False
    return abs(int(cell) - statistics.median(numbers)) > _MIN_YEAR_DISTANCE * (max(numbers) - min(numbers))


def locate_table(table: RawTable, options: ReadOptions, expected_names: Collection[str] = ()) -> TableLayout:
    """Find the header and the data rows. `expected_names` are the training table's names, for a file of cases.

    Raise DataError if the table is empty, has no data rows, has a ragged row, or exceeds the size limits.
    """
    table = table[int(table.line_numbers.searchsorted(options.first_line or 1)) :]
    if not table.is_filled[:MAX_MARGIN_ROWS].any():
        raise DataError("empty_file")
    kept_parts = normalize_list_option(options.keep)
    detector = HeaderDetector.from_table(table)
    first_index, has_header = _choose_first_row(table, detector, options, expected_names)
    evidence = detector.collect_evidence(first_index)

    second_header = repeated_headers = None
    if has_header:
        names, body = table.get_row(first_index), table[first_index + 1 :]
        if "second_header" not in kept_parts and len(body) > 1 and detector.is_second_header(first_index + 1):
            second_header, body = RowGroup.from_table(body, 0), body[1:]
            names = _merge_header_rows(names, second_header.cells)
        can_repeat = len(detector.rows[first_index]) > 1 and evidence.header_votes
        if "repeated_header" not in kept_parts and can_repeat and (is_repeat := _match_rows(body, names)).any():
            repeated_headers = RowGroup.from_table(body, int(is_repeat.argmax()), int(is_repeat.sum()))
            body = body[~is_repeat]
        is_ambiguous = evidence.data_votes > 0
    else:
        names, body = [""] * table.column_count, table[first_index:]
        is_ambiguous = 2 * evidence.header_votes >= evidence.data_votes > 0
    is_ambiguous = is_ambiguous and options.header is None and not expected_names

    footer_indices = [] if "footer" in kept_parts else _find_footers(body, allow_sparse_rows=bool(expected_names))
    footer_indices = [index for index in footer_indices if str(body.line_numbers[index]) not in kept_parts]
    footers = [RowGroup.from_table(body, index) for index in footer_indices]
    if footers:
        body = body[~np.isin(np.arange(len(body)), footer_indices)]

    names = _align_names(names, int(table.field_counts[first_index]), body)
    return replace(
        build_layout(names, body, keep_side_remarks="side_remark" in kept_parts),
        has_header=has_header,
        ambiguous_first_row=RowGroup.from_table(table, first_index) if is_ambiguous else None,
        titles=RowGroup.from_table(table, 0, first_index) if first_index else None,
        second_header=second_header,
        repeated_headers=repeated_headers,
        footers=footers,
    )


def _choose_first_row(
    table: RawTable, detector: HeaderDetector, options: ReadOptions, expected_names: Collection[str]
) -> tuple[int, bool]:
    """Return the index of the table's first row and whether it is a header. `options` override the detection."""
    if (named_index := detector.find_row_with_names(expected_names)) is not None:
        first_index, is_header = named_index, True
    else:
        first_index, is_header = (0, detector.is_header(0)) if options.first_line else detector.find_first_row()
        if expected_names and all(map(_is_generated_name, expected_names)):  # The training file had no header.
            is_header = False
    is_ragged = table.field_counts[first_index] != table.column_count
    if options.header is False and is_header and is_ragged and first_index + 1 < len(table):
        first_index += 1  # The row is a title that contains separators.
    return first_index, is_header if options.header is None else options.header


def _merge_header_rows(upper_row: list[str], lower_row: list[str]) -> list[str]:
    """Return the names of a two-row header: `upper_row`, unless `lower_row` fills one of its empty cells.

    In that case `lower_row` holds names, not units, and each of its non-empty cells takes precedence.
    """
    pairs = list(zip(upper_row, lower_row, strict=True))
    fills_gap = any(lower and not upper for upper, lower in pairs)
    return [lower or upper for upper, lower in pairs] if fills_gap else upper_row


def _match_rows(table: RawTable, cells: list[str]) -> Bools:
    """Return, for each row of `table`, whether it equals `cells`."""
    is_match = table.get_column(0).is_in(cells[:1])  # Only these rows are converted to Python strings.
    if is_match.any():
        is_match[is_match.copy()] = (table[is_match].to_numpy() == np.array(cells, dtype=object)).all(axis=1)
    return is_match


def _find_footers(body: RawTable, allow_sparse_rows: bool) -> list[int]:
    """Return the row indices of the subtotals anywhere in `body`, and of the totals and remarks at its end."""
    end = len(body)
    while end > max(1, len(body) - MAX_MARGIN_ROWS) and _is_last_row_footer(body[:end], allow_sparse_rows):
        end -= 1
    label_columns = (body[:end].get_column(index) for index in range(min(2, body.column_count)))
    is_subtotal = np.any([column.is_in(_SUBTOTAL_LABELS) for column in label_columns], axis=0)
    return [*np.flatnonzero(is_subtotal).tolist(), *range(end, len(body))]


def _is_last_row_footer(body: RawTable, allow_sparse_rows: bool) -> bool:
    """Return whether the last row is a total or a one-cell remark, whose label occurs nowhere else in its column.

    With `allow_sparse_rows`, a row with every field present and only one filled is data.
    """
    filled_cells = [(index, cell) for index, cell in enumerate(body.get_row(-1)) if cell]
    if not filled_cells:
        return False
    (label_index, label), *other_cells = filled_cells
    if normalize_value(label).rstrip(": ") in _TOTAL_LABELS:
        is_footer = bool(other_cells) and all(
            parse_numeric_cell(normalize_whitespace(cell)) or normalize_value(cell) == "-" for _, cell in other_cells
        )
    elif other_cells or parse_numeric_cell(normalize_whitespace(label)):
        is_footer = False
    else:
        is_too_sparse = not allow_sparse_rows and body.is_filled[0].sum() > 2
        is_footer = is_too_sparse or body.field_counts[-1] < body.column_count or label.startswith("```")
    return bool(is_footer and body.get_column(label_index).is_in([label]).sum() == 1)


def _align_names(names: list[str], header_field_count: int, body: RawTable) -> list[str]:
    """Return `names`, shifted right if the rows start with R's row numbers. Raise DataError at a ragged row."""
    used_count = body.column_count
    while used_count > 1 and not names[used_count - 1] and not body.is_filled[:, used_count - 1].any():
        used_count -= 1
    # Separators after the last used column are optional.
    field_counts = np.where(
        body.field_counts > body.column_count, body.field_counts, np.minimum(body.field_counts, used_count)
    )
    expected_count = (
        header_field_count if header_field_count > body.column_count else min(header_field_count, used_count)
    )
    if expected_count == used_count - 1 and (field_counts == used_count).all() and _has_row_numbers(body):
        return ["", *names[:-1]]
    if (is_ragged := field_counts != expected_count).any():
        row_index = int(is_ragged.argmax())
        line_number, field_count = int(body.line_numbers[row_index]), int(field_counts[row_index])
        raise DataError("ragged_row", line=line_number, count=field_count, expected=expected_count)
    return names


def _has_row_numbers(body: RawTable) -> bool:
    """Return whether the first column is 1, 2, 3, and so on. R writes such a column with no name above it."""
    return all(cell == str(number) for number, cell in enumerate(body.get_column(0).to_numpy(), 1))


def build_layout(
    names: Sequence[str],
    body: RawTable,
    declarations: Sequence[ColumnDeclaration] | None = None,
    keep_side_remarks: bool = False,
) -> TableLayout:
    """Give the columns of `body` unique names. `names` and `declarations` have one item for each column.

    An unnamed column is named after its position: X1, X2 and so on. It is skipped if it is empty, or if it is to the
    right of all named columns and less than half filled. `keep_side_remarks` keeps the latter. Raise DataError if
    `body` has no rows or exceeds the size limits.
    """
    if not len(body):
        raise DataError("no_rows")
    header_texts = list(map(normalize_whitespace, names))
    last_named_index = max((index for index, text in enumerate(header_texts) if text), default=len(header_texts))
    reserved_names, index_by_name, side_remarks = set(header_texts), dict[str, int](), []
    for index, name in enumerate(header_texts):
        if not name:
            filled_rows = np.flatnonzero(body.is_filled[:, index])
            if not len(filled_rows):
                continue
            if index > last_named_index and 2 * len(filled_rows) < len(body) and not keep_side_remarks:
                text = normalize_whitespace(body.get_cell(int(filled_rows[0]), index))
                side_remarks.append(SideRemark(index, int(body.line_numbers[filled_rows[0]]), text, len(filled_rows)))
                continue
        if not name or name in index_by_name:
            name = _make_unique_name(name or f"X{index + 1}", reserved_names)
            reserved_names.add(name)
        index_by_name[name] = index
    check_shape(len(body), len(index_by_name))
    declarations = declarations or [ColumnDeclaration()] * len(names)
    columns = [
        RawColumn(name, header_texts[index], index, body.get_column(index), body.line_numbers, declarations[index])
        for name, index in index_by_name.items()
    ]
    return TableLayout(columns, side_remarks=side_remarks)


def _is_generated_name(name: str) -> bool:
    """Return whether `name` has the form that unnamed columns get: X1, X2 and so on."""
    return name.startswith("X") and name[1:].isdigit()


def _make_unique_name(name: str, reserved_names: set[str]) -> str:
    """Return the first of `name`, `name.1`, `name.2`, … that is not in `reserved_names`."""
    candidates = (f"{name}.{suffix}" if suffix else name for suffix in range(len(reserved_names) + 1))
    return next(candidate for candidate in candidates if candidate not in reserved_names)


def locate_orange_table(table: RawTable) -> TableLayout | None:
    """Return the layout that the header of an Orange .tab file declares, or None if `table` has no such header.

    The types and roles are either prefixes of the names, or on the second and third lines.
    """
    if _has_orange_flagged_names(table):
        names, declarations = zip(*map(_parse_orange_flagged_name, table.get_row(0)), strict=True)
        return build_layout(names, table[1:], declarations)
    if not _has_orange_type_row(table):
        return None
    has_flag_row = table.line_numbers[2] == table.line_numbers[1] + 1
    flags = table.get_row(2) if has_flag_row else [""] * table.column_count
    declarations = tuple(map(_parse_orange_declaration, table.get_row(1), flags, strict=True))
    return build_layout(table.get_row(0), table[3 if has_flag_row else 2 :], declarations)


def _has_orange_flagged_names(table: RawTable) -> bool:
    """Return whether the first row has Orange's prefixes. `C#` before a few names is more likely the language."""
    names = table.get_row(0) if len(table) else []
    flags = [match["flags"] for name in names if (match := _ORANGE_FLAGGED_NAME.fullmatch(name))]
    return any(flag != "C" for flag in flags) or len(flags) > table.column_count / 2


def _has_orange_type_row(table: RawTable) -> bool:
    """Return whether the second row gives Orange's types. A third line with no flags is blank, and not in `table`."""
    if len(table) < 3 or not all(map(_ORANGE_TYPE.fullmatch, types := table.get_row(1))):
        return False
    third_row = table.get_row(2)
    if not (all(map(_ORANGE_FLAGS.fullmatch, third_row)) or table.line_numbers[2] > table.line_numbers[1] + 1):
        return False
    if {"discrete", "continuous", "class"} & {*types, *third_row}:
        return True
    # In a table of letters, a `c` or a `d` occurs again in its column.
    sample = table[3:_SAMPLE_ROW_COUNT].to_numpy()
    recurrences = [cell in sample[:, index] for index, cell in enumerate(types) if cell in _ORANGE_KINDS]
    return bool(recurrences) and not any(recurrences)


def _parse_orange_flagged_name(cell: str) -> tuple[str, ColumnDeclaration]:
    """Split a header cell such as `cD#kind` into the column's name and its declaration."""
    if not (match := _ORANGE_FLAGGED_NAME.fullmatch(cell)):
        return cell, ColumnDeclaration()
    type_letter = "".join(filter(str.isupper, match["flags"]))
    role_letter = "".join(filter(str.islower, match["flags"]))
    return match["name"], _parse_orange_declaration(type_letter.lower(), role_letter)


def _parse_orange_declaration(type_name: str, flags: str) -> ColumnDeclaration:
    """Translate an Orange type, or list of values, and its space-separated `flags`."""
    flag_set = set(flags.split())
    is_meta = flag_set & {"meta", "m", "ignore", "i", "weight", "w"} or type_name in ("s", "string", "text")
    role: Role | None = "target" if flag_set & {"class", "c"} else "meta" if is_meta else None
    return ColumnDeclaration("category" if " " in type_name else _ORANGE_KINDS.get(type_name), role)
