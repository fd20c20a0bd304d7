import io
import zipfile

import pytest

from dtree_core.io.loading import load, read_table
from dtree_core.io.options import MAX_BYTES, MAX_CELL_LENGTH, MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES


def test_nonexistent_path_is_rejected(tmp_path, catch_data_error):
    assert catch_data_error(read_table, tmp_path / "absent.csv")[0] == "no_file"


def test_file_size_limit_is_enforced(catch_data_error):
    assert catch_data_error(read_table, bytes(MAX_BYTES + 1)) == ("file_too_large", {"limit": 50})


def test_row_limit_is_enforced(catch_data_error):
    assert len(read_table(b"a,b\n" + b"1,2\n" * MAX_ROWS).frame) == MAX_ROWS
    assert catch_data_error(read_table, b"a,b\n" + b"1,2\n" * (MAX_ROWS + 1))[0] == "too_many_rows"
    assert catch_data_error(read_table, b"a,b\n" + b"1,2\n" * (2 * MAX_ROWS))[0] == "too_many_rows"


def test_column_limit_is_enforced(catch_data_error):
    assert read_table((b"1," * MAX_COLUMNS + b"\n") * 3).frame.shape == (3, MAX_COLUMNS)
    assert catch_data_error(read_table, (b"1," * (MAX_COLUMNS + 1) + b"\n") * 3)[0] == "too_many_columns"


def test_cell_limit_counts_blank_lines(catch_data_error):
    row = b"1," * 999 + b"1\n"
    assert catch_data_error(read_table, row * 2 + b"\n" * 100_000 + row)[0] == "too_many_cells"


def test_workbook_unpacked_size_limit_is_enforced(catch_data_error):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_UNPACKED_BYTES + 1))
    assert catch_data_error(read_table, content.getvalue())[0] == "workbook_too_large"


def test_class_limit_is_enforced(catch_data_error):
    rows = "".join(f"{row % 3},name{row}\n" for row in range(200))
    assert catch_data_error(load, f"x,y\n{rows}".encode(), target="y")[0] == "too_many_classes"


def test_ods_archive_is_rejected(catch_data_error):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", "<office:document-content/>")
    assert catch_data_error(read_table, content.getvalue())[0] == "other_archive"


@pytest.mark.parametrize("extra_length", [1, 200_000])
def test_cell_length_limit_is_enforced(catch_data_error, extra_length):
    def build_file(length):
        return f"essay,y\nshort,a\n{'x' * length},b\n".encode()

    assert len(read_table(build_file(MAX_CELL_LENGTH)).frame) == 2
    expected = ("long_line", {"line": 3, "limit": MAX_CELL_LENGTH})
    assert catch_data_error(read_table, build_file(MAX_CELL_LENGTH + extra_length)) == expected
