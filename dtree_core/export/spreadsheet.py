"""Write CSV files and Excel workbooks in which no text is evaluated as a formula."""

import io
import re
from collections.abc import Callable
from functools import partial

import pandas as pd
import xlsxwriter

from dtree_core import numbers
from dtree_core.data.cells import FORMULA_PREFIX
from dtree_core.errors import check_type

_SIGN_OR_SIGNED_NUMBER = re.compile(r"[+-](?:[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?%?)?", re.ASCII)
"""Matches a sign, alone or before a number. Excel does not evaluate such text, so it needs no escaping."""


def to_csv(frame: pd.DataFrame, verbatim: bool = False) -> bytes:
    """Write a table as CSV that Excel opens safely. Text that would start a formula gets a leading apostrophe.

    Parameters
    ----------
    frame : DataFrame
    verbatim : bool
        Whether the cells are a file's own text. Otherwise such text after an apostrophe gets another, so that it reads
        back as it was.

    Returns
    -------
    bytes
        UTF-8, with the byte order mark that Chinese Excel needs.

    Examples
    --------
    >>> dt.to_csv(pd.DataFrame({"x": ["=A1"]})).decode("utf-8-sig").split()
    ['x', "'=A1"]
    """
    check_type("frame", frame, pd.DataFrame)
    escape_cell = partial(_escape_cell, verbatim=verbatim)
    columns = [_escape_column(frame.iloc[:, position], escape_cell) for position in range(frame.shape[1])]
    header = [escape_cell(name) for name in frame.columns]
    table = pd.concat(columns, axis=1, ignore_index=True)
    return table.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8-sig")


def _escape_column(column: pd.Series, escape_cell: Callable[[object], str]) -> pd.Series:
    """Apply `escape_cell` to a text column. A float column of integers becomes Int64, so it is written without ".0"."""
    if column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53) | column.isna()).all():
        return column.astype("Int64")
    return column if column.dtype.kind in "iufbM" else column.astype("category").map(escape_cell, na_action="ignore")


def _escape_cell(value: object, verbatim: bool) -> str:
    """Format `value`, with a leading apostrophe if it would start a formula. See `to_csv` for `verbatim`."""
    text = numbers.format_label(value)
    is_safe = (
        not FORMULA_PREFIX.match(text) or _SIGN_OR_SIGNED_NUMBER.fullmatch(text) or (verbatim and text.startswith("'"))
    )
    return text if is_safe else f"'{text}"


_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 16, 30


def write_workbook(frame: pd.DataFrame) -> bytes:
    """Return an .xlsx file of `frame`. No string becomes a formula, a link or a number.

    Every column that is not numeric has Excel's Text format, below the last row too. Excel then keeps what is typed
    there, such as a 12-digit student number, a leading zero or the fraction 3/4.
    """
    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as workbook:
        sheet, text_format = workbook.add_worksheet(), workbook.add_format({"num_format": "@"})
        header_format = workbook.add_format({"num_format": "@", "bold": True, "text_wrap": True, "valign": "top"})
        sheet.freeze_panes(1, 1)
        for column_index, (name, column) in enumerate(frame.items()):
            is_numeric = pd.api.types.is_numeric_dtype(column)
            width = min(max(len(str(name)) + 2, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
            sheet.set_column(column_index, column_index, width, None if is_numeric else text_format)
            sheet.write_string(0, column_index, str(name), header_format)
            write_cell = sheet.write_number if is_numeric else sheet.write_string
            for row_index, value in enumerate(column.tolist(), 1):
                if not pd.isna(value) and value != "":
                    write_cell(row_index, column_index, value)
    return content.getvalue()
