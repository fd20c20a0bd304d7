"""Excel workbooks for tests."""

import io

import openpyxl


def build_workbook(**rows_by_sheet):
    """Return the bytes of an .xlsx file with one sheet for each keyword. A row is any iterable of cells."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    workbook.save(file)
    return file.getvalue()
