"""The reading options, and the size limits of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from dtree_core.data.cells import DECIMAL_MARKS, normalize_whitespace
from dtree_core.errors import DataError, check_choice, check_number

type Kind = Literal["number", "category", "date"]
KINDS: tuple[Kind, ...] = ("number", "category", "date")

SEPARATORS = ("\t", ";", ",", "，", "；", "|", " ", "、", "")
"""A space stands for any run of whitespace, and "" for a table of one column."""
SKIPPED_PARTS = ("second_header", "repeated_header", "footer", "side_remark")
"""The parts of a file that are skipped unless the option `keep` names them."""

MEGABYTE = 2**20
MAX_BYTES = 50 * MEGABYTE
MAX_UNPACKED_BYTES = 100 * MEGABYTE
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = MAX_BYTES // 2
"""The most cells in a text file of `MAX_BYTES`. It bounds the memory for blank lines under a wide header."""
MAX_SHEET_CELLS = 10_000_000
MAX_CELL_LENGTH = 32_767
"""In characters. It is also the limit of Excel."""
MAX_MARGIN_ROWS = 30
"""The number of rows searched for titles above a table, and for footers below it."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `read_table`. None means "detect". docs/data-files.md describes each option."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    first_line: int | None = None
    keep: Sequence[str | int] | None = None
    missing: Sequence[str] | None = None
    not_missing: Sequence[str] | None = None
    decimal: str | None = None
    day_first: bool | None = None
    merge_spellings: Mapping[str, bool] | bool | None = None
    kinds: Mapping[str, Kind] | None = None

    def __post_init__(self) -> None:
        """Raise DataError if `separator`, `decimal`, `first_line` or `keep` is invalid."""
        check_choice("separator", self.separator or "", SEPARATORS)
        check_choice("decimal", self.decimal or ".", DECIMAL_MARKS)
        check_number("first_line", 1 if self.first_line is None else self.first_line, minimum=1, is_integer=True)
        for part in normalize_list_option(self.keep):
            if not part.isdecimal():
                check_choice("keep", part, SKIPPED_PARTS)


def _derive_json_type(annotation: Any) -> type:
    """Return the type that `json.loads` gives for the first member of the union `annotation`."""
    member = get_args(annotation)[0]
    container_types: dict[object, type] = {Sequence: list, Mapping: dict}
    return container_types.get(get_origin(member), member)


FILE_OPTION_TYPES = {
    field.name: _derive_json_type(field.type) for field in fields(ReadOptions) if field.name != "kinds"
}
"""The JSON type of each option that applies to any file. `kinds` applies only to a training table."""


def normalize_list_option(value: Sequence[str | int] | None) -> tuple[str, ...]:
    """Return an option that takes one item or a list as a tuple of whitespace-normalized strings."""
    items = [value] if isinstance(value, str) else value or ()
    return tuple(normalize_whitespace(str(item)) for item in items)


def check_shape(row_count: int = 0, column_count: int = 0) -> None:
    """Raise DataError if `row_count` exceeds `MAX_ROWS` or `column_count` exceeds `MAX_COLUMNS`."""
    if row_count > MAX_ROWS:
        raise DataError("too_many_rows", limit=MAX_ROWS)
    if column_count > MAX_COLUMNS:
        raise DataError("too_many_columns", count=column_count, limit=MAX_COLUMNS)


def check_cell_count(row_count: int, column_count: int) -> None:
    """Raise DataError if a table of this shape has more than `MAX_CELLS` cells."""
    if row_count * column_count > MAX_CELLS:
        raise DataError("too_many_cells", limit=MAX_CELLS)
