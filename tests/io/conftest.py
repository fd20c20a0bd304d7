import io

import openpyxl
import pytest

from dtree_core.errors import DataError


@pytest.fixture
def catch_data_error():
    """Return a function that calls `function`, expects a DataError, and returns its code and facts."""

    def catch(function, *arguments, **options):
        with pytest.raises(DataError) as caught:
            function(*arguments, **options)
        assert str(caught.value)
        return caught.value.code, caught.value.facts

    return catch


@pytest.fixture
def build_workbook():
    """Return a function that builds .xlsx bytes from the rows of each named sheet. `edit` modifies the last sheet."""

    def build(edit=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(sheet)
        content = io.BytesIO()
        book.save(content)
        return content.getvalue()

    return build
