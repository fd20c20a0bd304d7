"""Parse a sheet of an Excel workbook into records of strings."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from dtree_core.errors import DataError, check_choice

from .options import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, MEGABYTE
from .parsing import Record

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^>/]*><(?!/)')
_EXCEL_SIGNIFICANT_DIGITS = 15
_COVER_SHEET_NAME = re.compile(
    r"cover|read ?me|instruction|template|about|notes|dictionary|codebook|封面|说明|說明|模板|字典|目录", re.IGNORECASE
)
_SHEET_SAMPLE_ROW_COUNT, _MIN_DATA_ROW_COUNT = 200, 3


class ParsedSheet(NamedTuple):
    """`records` are unstripped, of equal length, and numbered as the sheet's rows. `sheet_names` lists all sheets."""

    records: list[Record]
    name: str
    sheet_names: tuple[str, ...]


def is_workbook(content: bytes) -> bool:
    """Return whether `content` has the signature of an .xls file or of any ZIP archive, such as .xlsx."""
    return content.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE))


def parse_sheet(content: bytes, name: str | None, decimal: str) -> ParsedSheet:
    """Parse the sheet `name`, or the first with data if `name` is None. Numbers get the decimal mark `decimal`.

    Raise DataError if the sheet is unknown, empty or too large, or the workbook is damaged or encrypted.
    """
    with _translate_workbook_errors():
        book = _open_workbook(content)
        names = tuple(book.sheet_names)
        sheet = _find_data_sheet(book) if name is None else _open_sheet(book, check_choice("sheet", name, names))
        return ParsedSheet(_read_records(sheet, decimal), sheet.name, names)


def list_sheet_names(content: bytes) -> tuple[str, ...]:
    """Return the names of all sheets, or an empty tuple if `content` is not a readable workbook."""
    with suppress(DataError), _translate_workbook_errors():
        if is_workbook(content):
            return tuple(_open_workbook(content).sheet_names)
    return ()


def _open_workbook(content: bytes) -> CalamineWorkbook:
    """Open `content` with Calamine. Raise DataError for a ZIP archive that is not an .xlsx file or is too large."""
    if content.startswith(_ZIP_SIGNATURE):
        _check_archive(content)
    return CalamineWorkbook.from_filelike(io.BytesIO(content))


@contextmanager
def _translate_workbook_errors() -> Iterator[None]:
    """Turn the exceptions that a damaged or encrypted workbook raises into DataError."""
    try:
        yield
    except DataError:
        raise
    except PasswordError:
        raise DataError("locked_workbook") from None
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError:
        raise DataError("bad_workbook") from None
    except BaseException as error:
        # Calamine's Rust code panics on some damaged files, with a class that cannot be imported.
        if type(error).__name__ == "PanicException":
            raise DataError("bad_workbook") from None
        raise


def _check_archive(content: bytes) -> None:
    """Raise DataError unless the ZIP archive `content` is an .xlsx file within the size limits."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise DataError("workbook_too_large", limit=MAX_UNPACKED_BYTES // MEGABYTE)
        # Calamine would also open .ods and .xlsb, whose size cannot be checked beforehand in this way.
        if "xl/workbook.xml" not in archive.namelist():
            raise DataError("other_archive")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                _check_sheet_extent(archive.read(member))


def _check_sheet_extent(sheet_xml: bytes) -> None:
    """Raise DataError if the filled cells of `sheet_xml` span more than `MAX_SHEET_CELLS`.

    Calamine allocates the bounding rectangle, gigabytes for one distant cell, before it reports the size.
    """
    cells = _FILLED_CELL.findall(sheet_xml)
    if cells:
        letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
        column_count = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
        _check_sheet_size(int(cells[-1][1]), column_count)


def _check_sheet_size(row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_SHEET_CELLS:
        raise DataError("sheet_too_large", rows=row_count, columns=column_count, limit=MAX_SHEET_CELLS)


def _open_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    """Load the sheet `name` with its merged ranges. Raise DataError if it exceeds `MAX_SHEET_CELLS`."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    _check_sheet_size(sheet.height, sheet.width)
    return sheet


def _find_data_sheet(book: CalamineWorkbook) -> CalamineSheet:
    """Return the first visible sheet that holds data, skipping covers and empty templates.

    If no sheet qualifies, return the one with the most rows of two or more cells. Raise DataError if all visible sheets
    are empty.
    """
    row_counts: dict[str, int] = {}
    for metadata in book.sheets_metadata:
        if metadata.visible == SheetVisibleEnum.Visible and (sheet := _open_sheet(book, metadata.name)).height:
            rows = [row for row in sheet.to_python(nrows=_SHEET_SAMPLE_ROW_COUNT) if len(row) - row.count("") > 1]
            if _has_data_rows(rows[1:]) and not _COVER_SHEET_NAME.search(sheet.name):
                return sheet
            row_counts[sheet.name] = len(rows)
    if not row_counts:
        raise DataError("empty_file")
    return _open_sheet(book, max(row_counts, key=row_counts.__getitem__))


def _has_data_rows(rows: Sequence[Sequence[object]]) -> bool:
    """Return whether some column repeats a value or holds only numbers. A cover's labels and values do neither."""
    columns = ([cell for cell in column if cell != ""] for column in zip(*rows, strict=True))
    return any(
        len(set(cells)) < len(cells) or all(isinstance(cell, int | float) for cell in cells)
        for cells in columns
        if len(cells) >= _MIN_DATA_ROW_COUNT
    )


def _read_records(sheet: CalamineSheet, decimal: str) -> list[Record]:
    """Return the rows of the used range of `sheet` as strings, each with its row number.

    A vertically merged cell is repeated in each of its rows. Raise DataError if `sheet` is empty.
    """
    if sheet.start is None:
        raise DataError("no_rows")
    top, left = sheet.start
    rows = [[_format_cell(cell, decimal) for cell in row] for row in sheet.to_python()]
    # A cell merged over several rows is stored only in the first, and applies to all of them.
    for (first_row, first_column), (last_row, _) in sheet.merged_cell_ranges:
        row_index, column_index = first_row - top, first_column - left
        if row_index >= 0 and 0 <= column_index < sheet.width:
            for row in rows[row_index + 1 : last_row - top + 1]:
                row[column_index] = rows[row_index][column_index]
    return list(enumerate(rows, top + 1))


def _format_cell(cell: object, decimal: str) -> str:
    """Return the cell as Excel writes it to CSV: 0.7 + 0.1 is 0.8, and a duration is hours:minutes:seconds."""
    if isinstance(cell, float):
        # Integers stay exact, because a program other than Excel may have written an id of 16 digits.
        number = cell if cell.is_integer() else float(f"{cell:.{_EXCEL_SIGNIFICANT_DIGITS}g}")
        return repr(number).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" if cell < timedelta() else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
